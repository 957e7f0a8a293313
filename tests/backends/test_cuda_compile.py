"""Every kernel compiles for real, within its budget."""

import re

import pytest

pytest.importorskip("cuda.bindings")

from bench import kernel_report
from gpudtw._backends.cuda.source import ABSOLUTE, FOLDER, PENALISED
from gpudtw.measures import TWE


@pytest.mark.exhaustive
def test_no_kernel_spills_or_exceeds_its_instructions():
    # `make kernel-report` has every shape of every variant. Here the widest stands for the others.
    listed = kernel_report.kernels((ABSOLUTE | PENALISED,))
    widest = dict({re.sub(r"\d+", "", name): (name, limit) for name, limit in listed}.values())
    rows = kernel_report.report([*kernel_report.kernels((0,)), *widest.items()])
    assert {row["kernel"].partition("<")[0] for row in rows} == {path.stem for path in FOLDER.glob("*.cu")}
    assert [row for row in rows if row["spill_bytes"]] == []
    assert [row for row in rows if row["limit"] and not 3 <= row["instructions_per_cell"] <= row["limit"]] == []
    shared = [row for row in rows if re.match(r"shared_rows<float, \d+, 0>", row["kernel"])]
    assert [round(row["register_reads_per_cell"]) for row in shared] == [6, 6]


@pytest.mark.parametrize("architecture", ["sm_89", "sm_120"])
def test_slow_float64_is_spared_the_comparisons(architecture):
    assert 2 <= kernel_report.float64_per_cell(kernel_report.FLOAT64_KERNEL, architecture) <= 2.2


@pytest.mark.parametrize("measure", kernel_report.MEASURES, ids=repr)
@pytest.mark.exhaustive
def test_no_measure_spills_or_exceeds_its_instructions(measure):
    # `make kernel-report` has them all. TWE uses every part of measure.cuh.
    listed = [kernel for dtype in kernel_report.DTYPES for kernel in kernel_report.measure_kernels(measure, dtype)]
    pattern = r"strips<float, 24, false, false" + r"|\w*strips<double, 4" * (measure == TWE())
    rows = kernel_report.report(kernel for kernel in listed if re.match(pattern, kernel[0]))
    assert [row for row in rows if row["spill_bytes"]] == []
    assert 3 <= rows[0]["instructions_per_cell"] <= rows[0]["limit"]
    assert kernel_report.compile_kernel(rows[-1]["kernel"], "sm_75")[0].startswith(b"\x7fELF")


@pytest.mark.parametrize(("architecture", "dtype"), [("sm_75", "<double"), ("sm_120", "<float")])
def test_each_family_compiles_for_old_and_new_cards(architecture, dtype):
    names = (name for name, _ in kernel_report.kernels((0,)) if dtype in name)
    one_of_each = {name.partition("<")[0]: name for name in reversed(list(names))}
    for name in one_of_each.values():
        assert kernel_report.compile_kernel(name, architecture)[0].startswith(b"\x7fELF")
