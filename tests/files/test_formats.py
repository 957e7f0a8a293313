"""The .ts, .arff and NumPy formats, and agreement between formats."""

import random
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import gpudtw
from gpudtw.files import load
from tests import ROOT
from tests.public_data import data_file

TS = "# two channels\n@problemName Demo\n@classLabel true 1 2\n@data\n1,2,3:4,?,6:1\n7,8:9,10:2.0\n"
ARFF = "@relation demo\n@attribute 't 0' numeric\n@ATTRIBUTE t1 REAL\n@attribute kind {01A,'b, c'}\n@data\n"
TSF = (
    "@relation demo\n@attribute series_name string\n@attribute start_timestamp date\n@frequency monthly\n@data\n"
    "007:2024-01-31 00-00-00:1,?,3\nT2:2024-02-29 00-00-00:4,5\n"
)
FUZZ_ROUNDS = 400
RELATIONAL = (
    "@relation demo\n@attribute series relational\n@attribute a numeric\n@attribute b numeric\n"
    "@attribute c numeric\n@end series\n@attribute target {1,2}\n@data\n"
    "'1,2,3\\n4,?,6',1\n\"7,8,?\\n9,10,?\",2\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, name, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("text", "name"),
    [(TS, "a.ts"), (TS.replace("@classLabel true 1 2\n", ""), "a.ts"), (RELATIONAL, "a.arff")],
)
def test_channels_gaps_and_unequal_lengths(read, text, name):
    X, y = read(text, name)
    np.testing.assert_array_equal(X[0], [[1, 4], [2, np.nan], [3, 6]])
    np.testing.assert_array_equal(X[1], [[7, 9], [8, 10]])
    np.testing.assert_array_equal(y, np.array([1, 2]), strict=True)
    assert read(text, name, labels="none")[1] is None


def test_ts_timestamps_targets_and_no_labels(read):
    X, y = read("@targetLabel true\n@data\n(2020-01-01 00:00:00,1.5),(2020-01-01 00:01:00,2):0.25\n", "a.ts")
    assert (X.tolist(), y.tolist()) == ([[1.5, 2]], [0.25])
    X, y = read("@classLabel false\n@data\n1,2:3,4\n", "a.ts")
    assert (X.tolist(), y) == ([[[1, 3], [2, 4]]], None)


def test_flat_arff(read):
    X, y = read(ARFF + "1,2,01A\n% note\n3, 4, 'b, c'\n", "a.arff")
    assert (X.tolist(), y.tolist()) == ([[1, 2], [3, 4]], ["01A", "b, c"])
    numeric = ARFF.replace("{01A,'b, c'}", "numeric") + "1,2,0.5\n"
    assert read(numeric, "a.arff")[1] is None
    assert read(numeric, "a.arff", labels="last")[1].tolist() == [0.5]
    assert read(numeric.replace("kind", "target"), "a.arff")[1].tolist() == [0.5]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (TS + "1,x:3,4:1\n", "a.ts", "line 7: 'x' is not a plain number"),
        (TS + "1,2:1\n", "a.ts", "line 7: expected 2 channels, found 1"),
        (TS + "1,2:3,4\n", "a.ts", "line 7: expected ':' and a label"),
        (TS + "1,2:3,4:5\n", "a.ts", "line 7: the header does not list the label '5'"),
        ("@equalLength true\n@seriesLength 3\n" + TS, "a.ts", "line 8: @seriesLength is 3"),
        ("1,2:1\n", "a.ts", "line 1: expected a header line"),
        ("@data\n", "a.ts", "it holds no series"),
        (ARFF + "1,01A\n", "a.arff", "line 6: the header declares 3 values, but there are 2"),
        (ARFF + "1,2,?\n", "a.arff", "line 6: the label is missing"),
        (ARFF + "1,2,01\n", "a.arff", "line 6: the header does not list the label '01'"),
        (ARFF + "{0 1}\n", "a.arff", "line 6: sparse ARFF"),
        (RELATIONAL + "'1,2,3',1\n", "a.arff", "line 11: 1 channels"),
        ("", "a.arff", "there is no @data line"),
        ("1,2\n", "a.npy", "this is not a whole NumPy file"),
        ("", "a.npz", "this is not a whole NumPy file"),
        ("1,2\n", "a.xlsx", "the ending gives the format"),
    ],
)
def test_broken_files(read, text, name, message):
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        read(text, name)


@pytest.mark.parametrize("name", ["a.csv", "a.ts", "a.arff"])
def test_text_must_be_utf8(tmp_path, name):
    (tmp_path / name).write_text("1,2\n", encoding="utf-16")
    with pytest.raises(ValueError, match=f"{name}: this is not UTF-8"):
        load(tmp_path / name)


def test_options_that_cannot_apply(read):
    with pytest.raises(ValueError, match="labels cannot be 'left'"):
        read(TS, "a.ts", labels="left")
    with pytest.raises(ValueError, match="labels cannot be 'index'"):
        read(TS, "a.ts", labels="index")


def test_npy_is_as_stored(tmp_path):
    values = np.arange(6, dtype=np.int16).reshape(2, 3)
    np.save(tmp_path / "a.npy", values)
    np.save(tmp_path / "one.npy", values[0])
    X, y = load(tmp_path / "a.npy")
    np.testing.assert_array_equal(X, values, strict=True)
    assert y is None
    assert load(tmp_path / "one.npy")[0].shape == (1, 3)
    assert [part.tolist() for part in load(tmp_path / "a.npy", labels="first")] == [[[1, 2], [4, 5]], [0, 3]]


@pytest.mark.parametrize("labels", [[1, 2], [1.0, 2.0], ["1", "2.0"], [b"1", b"2"]])
def test_npz_labels_agree_with_text(tmp_path, labels):
    np.savez(tmp_path / "a.npz", X=np.ones((2, 3, 2), np.float32), y=labels)
    X, y = load(tmp_path / "a.npz")
    np.testing.assert_array_equal(X, np.ones((2, 3, 2)), strict=True)
    np.testing.assert_array_equal(y, np.array([1, 2]), strict=True)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.array([[1], [1, 2]], dtype=object)}, "need pickle"),
        ({"a": [[1]], "b": [[2]]}, "cannot tell series from labels"),
        ({"X": [[1, 2]], "y": [1, 2]}, "labels have shape"),
        ({"X": [[1j]]}, "expected real numbers"),
    ],
)
def test_npz_refusals(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "folder", "endings"),
    [
        ("GunPoint", "ucr", (".ts", ".tsv")),
        ("GunPoint", "ucr", (".ts", ".txt")),
        ("GunPoint", "ucr", (".ts", ".arff")),
        ("DodgerLoopDay", "ucr", (".tsv", ".ts")),
        ("PickupGestureWiimoteZ", "ucr", (".tsv", ".ts")),
        ("BasicMotions", "uea", (".ts", ".arff")),
    ],
)
def test_archive_formats_agree(name, folder, endings):
    X, y = load(data_file(f"{folder}/{name}/{name}_TRAIN{endings[0]}"))
    other_X, other_y = load(data_file(f"formats/{name}_TRAIN{endings[1]}"))
    np.testing.assert_array_equal(y, other_y, strict=True)
    for series, other in zip(X, other_X, strict=True):
        np.testing.assert_array_equal(series, other, strict=True)


@pytest.mark.parametrize("name", ["DodgerLoopDay", "PickupGestureWiimoteZ", "CBF"])
def test_archive_tables_need_no_archive_name(read, name):
    path = data_file(f"ucr/{name}/{name}_TRAIN.tsv")
    np.testing.assert_array_equal(read(path.read_text(), "renamed.tsv")[1], np.loadtxt(path, usecols=0))


def test_import_leaves_pandas_out():
    code = "import sys, gpudtw.files; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_ts_channels_are_joined_by_time(tmp_path):
    (tmp_path / "a.ts").write_text("@data\n(0,1),(1,2),(10,3):(0,10),(10,30):a\n(1,4):(2,5):b\n")
    found = gpudtw.read(tmp_path / "a.ts")
    np.testing.assert_array_equal(found.X[0], [[1, 10], [2, np.nan], [3, 30]])
    assert [times.tolist() for times in found.times] == [[0, 1, 10], [1, 2]]
    assert gpudtw.read(tmp_path / "a.ts", align_times=True).X.shape == (2, 4, 2)


def test_tsf_has_names_and_times(tmp_path):
    (tmp_path / "a.tsf").write_text(TSF)
    found = gpudtw.read(tmp_path / "a.tsf")
    np.testing.assert_array_equal(found.X[0], [1, np.nan, 3])
    assert found.ids.tolist() == ["007", "T2"]
    assert found.times[0].astype("M8[D]").astype(str).tolist() == ["2024-01-31", "2024-02-29", "2024-03-31"]


def test_an_array_takes_a_form(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((5, 2)))
    shapes = [load(tmp_path / "a.npy", form=form)[0].shape for form in ("rows", "columns", "recording")]
    assert shapes == [(5, 2), (2, 5), (1, 5, 2)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (TS, "a.ts"),
        ("@data\n(2020-01-01 00:00,1),(2020-01-02 00:00,2):(2020-01-01 00:00,3):a\n", "a.ts"),
        (TSF, "a.tsf"),
        (ARFF + "1,2,01A\n3, 4, 'b, c'\n", "a.arff"),
        (RELATIONAL, "a.arff"),
        ("id,date,v,label\na,1/2/20,1.5,p\na,1/3/20,2,p\nb,1/2/20,3,q\n", "a.csv"),
        ("1,0.5,1.5,2.5\n2,0.75,1.5\n1,2.5,-1.5,4.5\n", "a.csv"),
    ],
)
def test_damaged_files_give_a_result_or_a_value_error(read, text, name):
    pieces = [*",:()'\"\\?@#%{}\n\t -.0", "", "1e999", "nan", "9" * 30, "\u00b2", "@data\n", "@attribute ", "true"]
    rng, results = random.Random(0), 0
    for _ in range(FUZZ_ROUNDS):
        damaged = text
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(damaged) + 1)
            damaged = damaged[:start] + rng.choice(pieces) + damaged[start + rng.choice([0, 1, 1, 3, 20]) :]
        with suppress(ValueError):
            X, y = read(damaged, name)
            assert y is None or len(y) == len(X), damaged
            results += 1
    assert 0 < results < FUZZ_ROUNDS
