"""The compiled reader of large tables, against Python's `float` and the line reader."""

import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

from gpudtw.files import load, rows
from gpudtw.files.bulk import scan_block
from gpudtw.files.columns import Roles
from gpudtw.files.table_format import TableFormat

COLUMN, NO_ROLES = TableFormat(",", ".", [], 1, [["0.5"]]), Roles(None, frozenset())
ODD_CELLS = ["", " ", "?", "NA", "nan", "-nan", "inf", "1e", "1e400", "1e-320", ".", "-", "+.5", "5.", " 7 ", "1_0"]
ODD_CELLS += ['"2"', '""', '"a', 'a"', '"a" ', '"a""b"', '" a"', '"a,b"', "é", "# x", "#", "\t", "1 2", "1,5", "0x1"]


@pytest.mark.parametrize("spelling", ["%r", "%.17g", "%.18e", "%.30e", "%.6f", "%.3E"])
def test_every_float_is_rounded_correctly(spelling):
    rng = np.random.default_rng(0)
    values = rng.normal(size=50_000) * 10.0 ** rng.integers(-200, 12, 50_000)
    cells = [spelling % value for value in values.tolist()]
    block = scan_block("\n".join([*cells, ""]).encode(), COLUMN, NO_ROLES)
    assert block.samples.tobytes() == np.array(list(map(float, cells))).tobytes()


def test_near_ties_are_right_or_left_alone():
    decided = 0
    for value in np.random.default_rng(0).uniform(1, 1e6, 300).tolist():
        with localcontext(prec=100):
            tie = (Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2
        for digits in (18, 24, 27, 33, 70):
            cell = f"{tie:.{digits}e}"
            if block := scan_block(f"{cell}\n".encode(), COLUMN, NO_ROLES):
                assert block.samples[0] == float(cell)
                decided += 1
    assert decided >= 300


@pytest.mark.parametrize("delimiter", [",", ";", "\t", None])
@pytest.mark.parametrize(("label", "dropped"), [(None, []), (0, []), (-1, []), (1, [0]), (None, [-1]), (2, [])])
def test_whatever_it_reads_is_what_the_line_reader_reads(delimiter, label, dropped):
    rng, accepted = random.Random(0), 0
    layout = TableFormat(delimiter, "," if delimiter == ";" else ".", [], 1, [["0"]])
    roles = Roles(label, frozenset(dropped))
    for _ in range(1500):
        cells = [rng.choice(ODD_CELLS if rng.random() < 0.3 else ["1", "-25e-1"]) for _ in range(rng.randint(1, 5))]
        text = f"{(delimiter or ' ').join(cells)}\n".encode()
        if scanned := scan_block(text, layout, roles):
            parsed, accepted = rows._parse_lines(1, text, layout, roles), accepted + 1
            np.testing.assert_array_equal(scanned.samples, parsed.samples, err_msg=repr(text), strict=True)
            assert list(map(str.strip, scanned.labels)) == list(map(str.strip, parsed.labels)), text
    assert accepted > 300


def test_only_an_unusual_block_is_read_by_line(tmp_path, monkeypatch):
    parse, blocks = rows._parse_lines, []
    monkeypatch.setattr(rows, "_parse_lines", lambda *block: blocks.append(block[0]) or parse(*block))
    half = "0.5,1.5\r\n" * 200_000
    (tmp_path / "a.csv").write_text(f"{half}1e-320,inf\n{half}", newline="")
    X, _ = load(tmp_path / "a.csv")
    assert (X.shape, X[200_000].tolist(), len(blocks)) == ((400_001, 2), [1e-320, np.inf], 1)
    (tmp_path / "a.csv").write_text(f"{half}\n{half}0.5,oops\n", newline="")
    with pytest.raises(ValueError, match="line 400002: 'oops'"):
        load(tmp_path / "a.csv")
