"""Compiles every kernel with NVRTC, which needs no GPU, and reports registers, spills and instructions a cell."""

import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import nvidia
from cuda.bindings import nvrtc

from gpudtw._backends.cuda import path_plans, paths, plans, soft_plans
from gpudtw._backends.cuda.source import ABSOLUTE, COMPILER_OPTIONS, PENALISED, ROOTED, instance, source_of, variant_of
from gpudtw.measures import ERP, LCSS, MSM, TWE, WDTW, Frechet
from gpudtw.measures.cost import Cost
from gpudtw.measures.measure import Measure

REPORT = Path(__file__).parents[1] / "build" / "kernel-report.json"
DTYPES = np.dtype(np.float32), np.dtype(np.float64)
PLAIN_FAMILIES = "pack", "place", "sliding_max", "standardize"  # templates of the dtype alone
VARIANTS = 0, ABSOLUTE, PENALISED, ABSOLUTE | PENALISED
# The most instructions a cell in float32, for one channel and no band.
MEASURES = {MSM(): 14.2, TWE(): 9.0, ERP(): 6.0, LCSS(): 6.6, Frechet(): 3.7, WDTW(): 5.5}
PENALTY_INSTRUCTIONS = 1.4  # a cell, at most


def kernels(variants: tuple[int, ...] = VARIANTS) -> Iterator[tuple[str, float | None]]:
    """Each kernel that a launch can ask for, with the most instructions a cell that it may take.

    Band kernels appear in their general form, of which those for one radius are special cases.
    """
    yield from ((instance(family, DTYPES[1]), None) for family in ("moments", "pack_stretches"))
    yield from ((instance("stretch_bounds", DTYPES[1], second), None) for second in (False, True))
    for dtype in DTYPES:
        yield from ((instance(family, dtype), None) for family in (*PLAIN_FAMILIES, "soft_planes", "matched_sums"))
        flags = product((False, True), repeat=3)
        yield from {name: None for some in flags for name in soft_plans.kernel_names(dtype, *some)}.items()
        yield from {
            instance("trace", dtype, path_plans.lane_width(dtype, many)): None for many in (False, True)
        }.items()
        for variant in variants:
            yield from cell_kernels(dtype, variant)


def cell_kernels(dtype: np.dtype, variant: int) -> Iterator[tuple[str, float | None]]:
    yield instance("listed_gaps", dtype, variant & ABSOLUTE), None
    yield from ((instance("gaps", dtype, capped, variant & ABSOLUTE), None) for capped in (False, True))
    extra = PENALTY_INSTRUCTIONS * bool(variant & PENALISED)
    for multichannel in (False, True):
        shapes, limits = plans.shapes(dtype, multichannel), (3.4, 3.8) if dtype.itemsize == 4 else (9, 9)
        free, in_band = (None if multichannel else round(limit + extra, 1) for limit in limits)
        for banded, limit in ((False, free), (True, in_band)):
            for width in shapes.strips:
                yield instance("strips", dtype, width, multichannel, banded, variant), limit
            yield instance("relay", dtype, shapes.relay, multichannel, banded, variant), limit
        for width in shapes.band:
            yield instance("band", dtype, width, shapes.band_steps, multichannel, plans.ANY_WALLS, variant), in_band
        for family in ("record_strips", "record_relay"):
            yield instance(family, dtype, path_plans.lane_width(dtype, multichannel), multichannel, variant), None
        yield instance("fill_table", dtype, paths.table_width(variant), multichannel, variant), None


def measure_kernels(measure: Measure, dtype: np.dtype) -> Iterator[tuple[str, float | None]]:
    cost = Cost(measure=measure)
    for channels in (1, 2):
        variant, multichannel = variant_of(cost, channels * len(cost.formula(1).planes)), channels > 1
        shapes, lanes = plans.shapes(dtype, multichannel, variant), path_plans.lane_width(dtype, multichannel, variant)
        for banded in (False, True):
            limit = MEASURES[measure] if dtype.itemsize == 4 and not (multichannel or banded) else None
            for width in shapes.strips:
                yield instance("strips", dtype, width, multichannel, banded, variant), limit
            yield instance("relay", dtype, shapes.relay, multichannel, banded, variant), limit
        for family, width in (
            ("record_strips", lanes),
            ("record_relay", lanes),
            ("fill_table", paths.table_width(variant)),
        ):
            yield instance(family, dtype, width, multichannel, variant), None
        yield instance("trace", dtype, lanes), None


def euclidean_kernels(dtype: np.dtype) -> Iterator[tuple[str, float | None]]:
    """With one channel, they are those of the absolute cost."""
    return ((name, None) for name, _ in cell_kernels(dtype, ROOTED) if re.match(r"\w+<\w+, (\d+, )+true", name))


def compile_kernel(name: str, architecture: str) -> tuple[bytes, str]:
    """The cubin, as CuPy would build it, and the assembler's report."""
    _, program = nvrtc.nvrtcCreateProgram(source_of(name).encode(), b"kernel.cu", 0, [], [])
    nvrtc.nvrtcAddNameExpression(program, name.encode())
    options = [*COMPILER_OPTIONS, f"-arch={architecture}", "-ftz=true", "--ptxas-options=-v"]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    if status:
        raise RuntimeError(f"{name} does not compile for {architecture}:\n{log.decode()}")
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    nvrtc.nvrtcDestroyProgram(program)
    return bytes(cubin), log.decode()


def loops(cubin: bytes) -> Iterator[Counter[str]]:
    """The opcodes between each backward branch and its target."""
    disassembler = next(path for folder in nvidia.__path__ for path in Path(folder).rglob("nvdisasm"))
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        lines = subprocess.check_output([disassembler, "-c", file.name], text=True).splitlines()
    labels = {line.rstrip(":"): number for number, line in enumerate(lines) if line.startswith(".L_")}
    for number, line in enumerate(lines):
        if (branch := re.search(r"BRA.*\((\.L_\w+)\)", line)) and labels[branch[1]] < number:
            body = "\n".join(lines[labels[branch[1]] : number + 1])
            yield Counter(re.findall(r"\*/\s+(?:@!?U?P\d+\s+)?([A-Z0-9]+)", body))


def instructions_per_cell(cubin: bytes) -> float:
    """In the main loop. A cell has one three-way minimum, or two comparisons of doubles."""
    counted = ((loop.total(), loop["VIMNMX3"] or loop["DSETP"] / 2) for loop in loops(cubin))
    return round(min(total / cells for total, cells in counted if cells >= 16), 2)


def describe(kernel: tuple[str, float | None]) -> dict[str, Any]:
    name, limit = kernel
    cubin, log = compile_kernel(name, "sm_90")
    return {
        "kernel": name,
        "registers": max(map(int, re.findall(r"Used (\d+) registers", log))),
        "spill_bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
        "instructions_per_cell": limit and instructions_per_cell(cubin),
        "limit": limit,
    }


def report(listed: Iterable[tuple[str, float | None]]) -> list[dict[str, Any]]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(describe, dict(listed).items()))


if __name__ == "__main__":
    of_measures = (kernel for both in product(MEASURES, DTYPES) for kernel in measure_kernels(*both))
    rows = report([*kernels(), *euclidean_kernels(DTYPES[0]), *euclidean_kernels(DTYPES[1]), *of_measures])
    for measure in MEASURES:
        cost = Cost(measure=measure)
        variants = (variant_of(cost, channels * len(cost.formula(1).planes)) for channels in (1, 2))
        for variant, row in product(variants, rows):
            row["kernel"] = row["kernel"].replace(str(variant), type(measure).__name__)
    print(f"{'sm_90':<44} registers  spill bytes  instructions a cell (one channel)")
    for row in rows:
        count = f"{row['instructions_per_cell']:.2f} (limit {row['limit']})" if row["limit"] else "-"
        print(f"{row['kernel']:<44} {row['registers']:>9} {row['spill_bytes']:>12}  {count}")
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text(json.dumps(rows, indent=1) + "\n")
