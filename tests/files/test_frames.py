"""Frames and dicts: `read` takes them, and calls that need a collection send them there."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gpudtw
from tests.samples import stack

DAYS = pd.date_range("2024-01-01", periods=2)
LONG = pd.DataFrame({"id": [7, 7, 3, 3], "time": [*DAYS[::-1]] * 2, "v": [2, 1, 4, 3]})
SERIES = {key: part.set_index("time").v for key, part in LONG.groupby("id", sort=False)}
SOURCES = {
    "long": LONG,
    "indexed": LONG.set_index(["id", "time"]),
    "unnamed levels": LONG.set_index(["id", "time"]).rename_axis([None, None]).v,
    "dates first": LONG.set_index(["time", "id"]).rename_axis([None, None]),
    "nested times": LONG.groupby("id", sort=False).agg(list),
    "extension types": LONG.astype({"id": "category", "v": "Int64"}).assign(time=LONG.time.dt.to_period("D")),
    "polars": pl.from_pandas(LONG),
    "groupby": LONG.groupby("id", sort=False),
    "dict of series": SERIES,
    "dict of frames": {key: series.reset_index() for key, series in SERIES.items()},
    "dict of columns": LONG.to_dict("list"),
    "nested": pd.DataFrame({"id": list(SERIES), "v": list(SERIES.values())}),
}
WIDE = pd.DataFrame({"north": [1.0, np.nan, 3], "south": [50.0, 60, 70]}, pd.date_range("2024-01-01", periods=3))


@pytest.mark.parametrize("name", SOURCES)
def test_read_takes_what_a_collection_refuses(name):
    found = gpudtw.read(SOURCES[name])
    assert (found.X.tolist(), found.ids.tolist()) == ([[1, 2], [3, 4]], [7, 3])
    np.testing.assert_array_equal(found.times[1], DAYS)
    if name != "unnamed levels":
        for call in gpudtw.pairwise, gpudtw.znormalize, gpudtw.interpolate_missing, gpudtw.KMeans(1).fit:
            with pytest.raises(ValueError, match=r"gpudtw\.read\(X"):
                call(SOURCES[name])


def test_a_frame_of_steps_is_no_collection():
    tall = pd.DataFrame(stack(40, 3), columns=["x", "y", "z"])
    for frame in WIDE, WIDE.set_axis([101, 102], axis=1), pl.from_pandas(WIDE.reset_index(names="date")), tall:
        with pytest.raises(ValueError, match=r'has a time step in each row.*gpudtw\.read\(X, form="columns"\)\.X'):
            gpudtw.interpolate_missing(frame)
    with pytest.raises(ValueError, match=r"Pass gpudtw\.read\(X\)\.X\.$"):
        gpudtw.pairwise(LONG.assign(shop=list("aabb")).drop(columns="id"))
    found = gpudtw.read(WIDE, form="columns")
    assert gpudtw.interpolate_missing(found.X).tolist() == [[1, 2, 3], [50, 60, 70]]
    assert found.ids.tolist() == ["north", "south"]


def test_frames_of_series_stay_collections():
    days = pd.DataFrame(stack(3, 24), WIDE.index, [f"h{hour}" for hour in range(24)])
    for frame in days, WIDE.dropna().T, pl.DataFrame(stack(30, 4)):
        np.testing.assert_array_equal(gpudtw.pairwise(frame), gpudtw.pairwise(frame.to_numpy()))


def test_dicts_and_cells_of_arrays():
    found = gpudtw.read({"a": [[1, 2], [3, 4]], ("b", 1): np.array([[5, 6]])})
    assert ([x.tolist() for x in found.X], found.ids.tolist()) == ([[[1, 2], [3, 4]], [[5, 6]]], ["a", ("b", 1)])
    assert found.times is found.channels is found.y is None
    nested = pl.DataFrame({"x": [[1, 2], [3]], "z": [[4, 5], [6]], "label": ["p", "q"]})
    X, y = gpudtw.load(nested)
    assert ([x.tolist() for x in X], y.tolist()) == ([[[1, 4], [2, 5]], [[3, 6]]], ["p", "q"])
    assert gpudtw.read(nested, values="z").channels == ["z"]


def test_dicts_of_series_keep_their_keys_order_and_gaps():
    assert gpudtw.read({"day": [3, 1, 2], "night": [4, 5, 6]}).ids.tolist() == ["day", "night"]
    assert gpudtw.read({"day": [1, 2, 3], "v": [4, 5, 6]}).X.tolist() == [[4, 5, 6]]
    assert gpudtw.read({"a": LONG.sort_values("v").v}).X.tolist() == [[1, 2, 3, 4]]
    np.testing.assert_array_equal(gpudtw.read({"a": np.ma.masked_equal([1, -9, 3], -9)}).X, [[1, np.nan, 3]])


def test_unused_columns_may_hold_anything():
    frame = LONG.assign(empty=pd.array([None] * 4, "Int64"), tags=[None, ["a"], [], ["b"]])
    assert gpudtw.read(frame, values="v").X.tolist() == [[1, 2], [3, 4]]


def test_reading_leaves_the_frame_alone():
    frame = pd.DataFrame(stack(3, 4))
    gpudtw.read(frame).X[:] = 0
    np.testing.assert_array_equal(frame, stack(3, 4))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({}, {}, "holds no series"),
        ({"a": [1], "b": [[1, 2]]}, {}, "the series 'b' has shape"),
        ({"a": [1], "b": ["x"]}, {}, "the series 'b' is not an array of numbers"),
        ({"a": [1], "b": [None]}, {}, "id 'b': the series has no values"),
        ({"a": LONG, "b": WIDE}, {}, "the frame 'b' is empty, or has other columns"),
        (LONG, {"header": True}, "header cannot be True"),
        (LONG.assign(v=[1, "x", 2, 3]), {}, "row 1, column 'v': 'x' is not a plain number"),
    ],
)
def test_faults(source, options, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.read(source, **options)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_columns_in_another_order_are_refused(kind):
    a = kind(dict(zip("abc", stack(3, 9), strict=True)))
    b = a[["c", "b", "a"]]
    for call in [
        lambda: gpudtw.distance(a, b),
        lambda: gpudtw.align(a, b),
        lambda: gpudtw.soft_dtw(a, b),
        lambda: gpudtw.pairwise([a, b]),
        lambda: gpudtw.pairwise([a], [b]),
        lambda: gpudtw.search(a, b),
        lambda: gpudtw.KNeighborsClassifier(1, normalize=True).fit([a], [0]).predict([b]),
        lambda: gpudtw.KMeans(1).fit([a]).predict([b]),
    ]:
        with pytest.raises(ValueError, match="the same columns in different orders"):
            call()
    assert gpudtw.distance(a, a) == 0
