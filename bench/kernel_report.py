"""Compiles every kernel with NVRTC, which needs no GPU, and reports registers, spills and instructions a cell."""

import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product, starmap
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
SOFT_FAMILIES = "soft_planes", "soft_entries", "squared_gaps", "gap_gradients"
PLAIN_FAMILIES = "pack", "pack_stretches", "place", "sliding_max", "standardize"  # templates of the dtype alone
VARIANTS = 0, ABSOLUTE, PENALISED, ABSOLUTE | PENALISED
# The most instructions a cell in float32, for one channel and no band.
MEASURES = {MSM(): 14.2, TWE(): 9.0, ERP(): 6.0, LCSS(): 6.6, Frechet(): 3.7, WDTW(): 5.5}
FLOAT64_OPCODES = "DADD", "DFMA", "DMUL", "DSETP"
FLOAT64_KERNEL = "strips<double, 32, false, false, 0>"
PENALTY_INSTRUCTIONS = 1.4  # a cell, at most


def kernels(variants: tuple[int, ...] = VARIANTS) -> Iterator[tuple[str, float | None]]:
    """Each kernel that a launch can ask for, with the most instructions a cell that it may take.

    Band kernels appear in their general form, of which those for one radius are special cases.
    """
    yield instance("moments", DTYPES[1]), None
    for dtype in DTYPES:
        yield from ((instance("stretch_bounds", dtype, second), None) for second in (False, True))
        yield from ((instance(family, dtype), None) for family in (*PLAIN_FAMILIES, *SOFT_FAMILIES, "matched_sums"))
        yield from ((instance("stepped", dtype, origins), None) for origins in {False, dtype.itemsize == 8})
        flags = product(range(3), *[(False, True)] * 3)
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
        for width in shapes.shared_rows:
            yield instance("shared_rows", dtype, width, variant), free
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


def loops(cubin: bytes) -> Iterator[list[tuple[str, str]]]:
    """The opcodes and operands between each backward branch and its target."""
    disassembler = next(path for folder in nvidia.__path__ for path in Path(folder).rglob("nvdisasm"))
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        lines = subprocess.check_output([disassembler, "-c", file.name], text=True).splitlines()
    labels = {line.rstrip(":"): number for number, line in enumerate(lines) if line.startswith(".L_")}
    for number, line in enumerate(lines):
        if (branch := re.search(r"BRA.*\((\.L_\w+)\)", line)) and labels[branch[1]] < number:
            body = "\n".join(lines[labels[branch[1]] : number + 1])
            yield re.findall(r"\*/\s+(?:@!?U?P\d+\s+)?([A-Z0-9]+)\S*(.*?);", body)


def per_cell(cubin: bytes) -> tuple[float, float]:
    """The instructions and the register reads of the main loop on sm_90.

    A cell has one three-way minimum, or two comparisons of doubles.
    """
    found = []
    for loop in loops(cubin):
        opcodes = Counter(opcode for opcode, _ in loop)
        if (cells := opcodes["VIMNMX3"] or opcodes["DSETP"] / 2) >= 16:
            found.append((round(len(loop) / cells, 2), round(sum(starmap(register_reads, loop)) / cells, 2)))
    return min(found)


def register_reads(opcode: str, operands: str) -> int:
    """A register that is named twice is read once, and a double takes two. Uniform registers are read elsewhere."""
    sources = operands if opcode.startswith("ST") else operands.partition(",")[2]
    return len(set(re.findall(r"\bR\d+", sources))) * (2 if opcode in FLOAT64_OPCODES else 1)


def float64_per_cell(name: str, architecture: str) -> float:
    """The float64 instructions of the main loop, under the squared cost. A cell has one fused multiply-add."""
    counts = (Counter(opcode for opcode, _ in loop) for loop in loops(compile_kernel(name, architecture)[0]))
    return round(
        min(sum(map(loop.__getitem__, FLOAT64_OPCODES)) / loop["DFMA"] for loop in counts if loop["DFMA"] >= 16), 2
    )


def describe(kernel: tuple[str, float | None]) -> dict[str, Any]:
    name, limit = kernel
    cubin, log = compile_kernel(name, "sm_90")
    instructions, reads = per_cell(cubin) if limit else (None, None)
    return {
        "kernel": name,
        "registers": max(map(int, re.findall(r"Used (\d+) registers", log))),
        "spill_bytes": sum(map(int, re.findall(r"(\d+) bytes spill stores", log))),
        "instructions_per_cell": instructions,
        "register_reads_per_cell": reads,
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
    print(f"{'sm_90':<44} registers  spill bytes  register reads and instructions a cell (one channel)")
    for row in rows:
        count = (
            "{register_reads_per_cell:5.2f}  {instructions_per_cell:5.2f} (limit {limit})".format(**row)
            if row["limit"]
            else "-"
        )
        print(f"{row['kernel']:<44} {row['registers']:>9} {row['spill_bytes']:>12}  {count}")
    for architecture in "sm_89", "sm_120":
        print(f"{architecture}: {float64_per_cell(FLOAT64_KERNEL, architecture)} float64 instructions a cell")
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text(json.dumps(rows, indent=1) + "\n")
