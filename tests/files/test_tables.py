"""Delimited text with a series in each row."""

import io

import numpy as np
import pandas as pd
import pytest

from gpudtw.files import delimited, load

X = np.random.default_rng(0).normal(size=(6, 5))
Y = [1, 2, 1, 2, 3, 1]
CLEAN = "1,0.5,1.25,-2.5\n2,0.75,1.5,3.25\n1,2.5,-1.5,4.5\n"
CLEAN_X = [[0.5, 1.25, -2.5], [0.75, 1.5, 3.25], [2.5, -1.5, 4.5]]
NAN = np.nan


@pytest.fixture(params=["whole", "in runs of lines"])
def read(request, tmp_path, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(delimited, "_whole_file", lambda *_: None)

    def read(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return load(tmp_path / name, **options)

    return read


def assert_loaded(loaded, series, labels=None):
    X, y = loaded
    assert isinstance(X, np.ndarray if len(set(map(len, series))) == 1 else list)
    for found, expected in zip(X, series, strict=True):
        assert found.flags.writeable
        np.testing.assert_array_equal(found, np.array(expected, dtype=np.float64), strict=True)
    assert (y if y is None else y.tolist()) == labels


def savetxt(values, **options):
    text = io.StringIO()
    np.savetxt(text, values, **options)
    return text.getvalue()


@pytest.mark.parametrize(("name", "delimiter"), [("a.txt", " "), ("a.csv", ","), ("a.tsv", "\t")])
def test_savetxt_output(read, name, delimiter):
    assert_loaded(read(savetxt(X, delimiter=delimiter), name), X)
    assert_loaded(read(savetxt(X, delimiter=delimiter, header="5 steps", footer="end"), name), X)
    assert_loaded(read(savetxt(np.c_[Y, X], delimiter=delimiter), name), X, Y)
    assert_loaded(read(savetxt(X[0]), name), X[:1])


def test_whole_numbers_and_series_from_zero_are_samples(read):
    counts = np.random.default_rng(1).integers(0, 500, (30, 12))
    assert_loaded(read(savetxt(counts, fmt="%d"), "a.txt"), counts)
    assert_loaded(read(pd.DataFrame(counts).to_csv(index=False)), counts)
    assert_loaded(read(savetxt(X - X[:, :1]), "a.txt"), X - X[:, :1])


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", [None, list("abcde"), [f"t{i}" for i in range(5)]])
def test_dataframe_output(read, index, header, columns):
    frame = pd.DataFrame(X, columns=columns)
    assert_loaded(read(frame.to_csv(index=index, header=header)), X)
    words = ["01A", "NA", "1", "walk, fast", "target", "target"]
    assert_loaded(read(frame.assign(label=words).to_csv(index=index, header=header)), X, words)
    frame.insert(0, "Class", Y)
    assert_loaded(read(frame.to_csv(index=index, header=header)), X, Y)


@pytest.mark.parametrize("index", [None, pd.date_range("2020-01-01", periods=4, freq="h")])
@pytest.mark.parametrize("name", ["value", "y"])
def test_lone_column_is_one_series(read, index, name):
    series = pd.Series([0.5, NAN, 1.5, 2.5], index=index, name=name)
    for options in ({}, {"index": False}, {"header": False}):
        assert_loaded(read(series.to_csv(**options)), [series])


def test_top_of_a_lone_column(read):
    with pytest.raises(ValueError, match="line 1: '0' could be a header or values"):
        read(pd.Series(X[0]).to_csv(index=False))
    assert_loaded(read("Run 7\n\nvalue\n0.5\n1.5\n2.5\n"), [[0.5, 1.5, 2.5]])
    assert_loaded(read("date,value\n2024-01-01,\n2024-01-02,2\n"), [[NAN, 2]])
    assert_loaded(read("0\n3\n1\n"), [[0, 3, 1]])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  \n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.split()),
        "Gestures, May 2024\nRows,3\n\nlabel,a,b,c\n" + CLEAN,
        "Gestures,,,\n" + CLEAN,
        CLEAN.replace("-", "\u2212"),
        "label,400.5,401,401.5\n" + CLEAN,
        "label,values\n" + CLEAN,
        "# label,a,b,c\n" + CLEAN + "# 3,0.5,0.5,0.5\n",
        "label,a,b,c\n,mV,mV,mV\n" + CLEAN,
        'Gestures,"May\n' + CLEAN,
    ],
)
def test_spellings_of_one_table(read, text):
    assert_loaded(read(text, "DATA.CSV"), CLEAN_X, [1, 2, 1])


def test_padding_is_trimmed_and_gaps_stay(read):
    series = [[0.5, NAN, 1.5], [2.5], [NAN, 3.5]]
    assert_loaded(read("1\t0.5\tNaN\t1.5\n2\t2.5\tNaN\tNaN\n1\t?\t3.5\t\n", "a_TRAIN.tsv"), series, [1, 2, 1])
    assert_loaded(read("0.5,,1.5\n2.5\nNA,3.5\n"), series)
    assert_loaded(read("0.5,1.5,a\n2.5,3.5,4.5,b\n"), [[0.5, 1.5], [2.5, 3.5, 4.5]], ["a", "b"])
    assert_loaded(read("0.5,1.5,7\n2.5,8\n", labels="last"), [[0.5, 1.5], [2.5]], [7, 8])
    assert_loaded(read("0.5,1.5,NaN\n2.5,3.5,NaN\n"), [[0.5, 1.5], [2.5, 3.5]])


def test_a_class_may_be_called_sum(read):
    assert_loaded(read("sum,0.5,1.5\nx,1.5,2.5\nsum,2,4\n"), [[0.5, 1.5], [1.5, 2.5], [2, 4]], ["sum", "x", "sum"])


def test_labels_option(read):
    table = np.loadtxt(io.StringIO(CLEAN), delimiter=",")
    assert_loaded(read(CLEAN, labels="none"), table)
    assert_loaded(read(CLEAN, labels="index"), CLEAN_X)
    assert_loaded(read(CLEAN, labels="last"), table[:, :-1], [-2.5, 3.25, 4.5])
    assert_loaded(read(pd.DataFrame(X).to_csv(), labels="first"), X[:, 1:], X[:, 0].tolist())
    assert_loaded(read("label,a,b,c\n" + CLEAN, labels="none"), CLEAN_X)
    assert_loaded(read(CLEAN.replace("\n2,", "\n01A,"), labels="first"), CLEAN_X, ["1", "01A", "1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (savetxt(np.c_[np.arange(1, 7), X]), 'could be labels, an index or samples. To read it, pass labels="first"'),
        (savetxt(np.c_[np.ones(6), X]), "could be labels, an index or samples"),
        (savetxt(np.c_[X, Y]), 'last column .* labels="last" .* labels="none"'),
        ("weight,t0,t1,t2\n0.5,1.5,2.5,3.5\n", "'weight' is not named like the samples"),
        ("a,0.5,0.6,x\nb,0.7,0.8,y\n", "several columns could hold the labels"),
        ("time,x,z\n0.1,0.5,0.6\n0.2,0.7,0.8\n", "rows look like time steps"),
        ("0,1,2\n5,3,4\n", "line 1: '0,1,2' could be a header or values"),
        ("0.5\t1,234\n0.7\t2,345\n", "line 1: the comma in '1,234' could mark decimals or thousands"),
        ("0,5;1,5\n0,7;1.234\n", "line 2: '1.234' is not a plain number with a decimal comma"),
        (CLEAN + "\n2,0.5,oops\x1b,1.5\n", r"line 5: 'oops\\x1b' is not a plain number"),
        (CLEAN.replace("1.25", "1_25"), "line 1: '1_25'"),
        (CLEAN + ",0.5,1.5,2.5\n", "line 4: the label is missing"),
        (CLEAN + "2,NaN,NaN,NaN\n", "line 4: the series has no values"),
        ("a,b\n0.5,1.5\n0.5,1.5,2.5\n", "line 3: 3 values, but the header names 2"),
        ("value,note\n0.5,ok\n1.5,ok\n", "each labelled row has a single value"),
        ("value\n0,5\n12\n-3,25\n", "line 2: the commas could separate two columns or mark decimals"),
        ("value\n#DIV/0!\n0.5\n", "line 2, column 'value': '#DIV/0!'"),
        ("date,value\n2024-01-01,about 1\n2024-01-02,2\n2024-01-03,3\n", "line 2, column 'value': 'about 1'"),
        ("date;value\n2024-01-01;0,5\n2024-01-02;1.200,5\n", "line 3, column 'value': '1.200,5'"),
        ("date,value\n2024-01-01,1\n2024-01-02,2\nTotal,3\n", "line 4: the last row is a total"),
        ("label,a,b\nx,0.5,1.5\nx,1.5,2.5\nTotal,2,4\n", "line 4: the last row is a total"),
        ('label,a,b\n"two\nlines",0.5,1.5\nx,1.5,2.5\n', "line 2: a quote does not close"),
        ("value\nNaN\nNaN\n", "line 2: the series has no values"),
        ("value\nabout 1\n2\n3\n4\n", "line 2: 'about'"),
        ("", "no rows of numbers"),
        ("a,b,c\n", "no rows of numbers"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=r"data\.csv: .*" + message):
        read(text)


def test_large_table_is_exact(tmp_path):
    values = np.random.default_rng(0).normal(size=(1100, 130)) * 1e-3
    pd.DataFrame(values).assign(label=["a", "b"] * 550).to_csv(tmp_path / "large.csv")
    assert_loaded(load(tmp_path / "large.csv"), values, ["a", "b"] * 550)


def test_cell_that_spans_lines_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text('a,b,label\n0.5,1.5,"two\nlines"\n')
    with pytest.raises(ValueError, match="line 2: a quote does not close"):
        load(tmp_path / "a.csv")
