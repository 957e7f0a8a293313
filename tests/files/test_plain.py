"""The short cut for tables of nothing but numbers, against the reader that works out the layout."""

import random

import numpy as np
import pytest

from gpudtw.files import load, rows, table
from gpudtw.files.plain import read_plain

ODD_CELLS = ["", " ", "?", "nan", "inf", "e", "-", "1_0", '"2"', "2020-01-01", "1.2.2020", "1,5", "1;5", "\t1", "# x"]
ODD_CELLS += ["label", "\ufeff1", "1\r2", "1\n", "é"]


def outcome(path, labels):
    try:
        return load(path, labels=labels)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("bulk_bytes", [0, 1000])
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("a_TRAIN.txt", "  ")])
def test_it_changes_no_result_and_no_message(tmp_path, monkeypatch, bulk_bytes, name, delimiter):
    monkeypatch.setattr(rows, "BULK_BYTES", bulk_bytes)
    rng, path, accepted = random.Random(0), tmp_path / name, 0
    for _ in range(600):
        fractions, width, end = rng.choice([0, 0.5, 1]), rng.randint(1, 6), rng.choice(["\n", "\r\n"])
        lines = [
            [rng.choice([row, row, rng.randrange(2)])]
            + [round(rng.random(), 3) if rng.random() < fractions else rng.randrange(4) for _ in range(width - 1)]
            for row in range(rng.randint(1, 6))
        ]
        if rng.random() < 0.4:
            rng.choice(lines)[rng.randrange(width)] = rng.choice(ODD_CELLS)
        text = end.join(delimiter.join(map(str, line)) for line in lines) + rng.choice(["", end, end * 2])
        path.write_bytes(text.encode())
        labels, accepted = rng.choice(["auto", "none"]), accepted + (read_plain(path) is not None)
        with monkeypatch.context() as patch:
            patch.setattr(table, "read_plain", lambda _: None)
            expected = outcome(path, labels)
        np.testing.assert_equal(outcome(path, labels), expected, err_msg=repr(text))
    assert accepted > 80
