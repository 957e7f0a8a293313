"""Reading large tables, beside `pandas.read_csv`. Rates count bytes; the target is at most 1.5 times pandas' time."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import gpudtw

BYTES, BLOCK_VALUES = 100_000_000, 200_000

# The file's name, its columns of samples, its labels, the share of gaps, and how pandas writes and reads it.
TABLES = {
    "wide": ("wide.csv", 1000, None, 0, {}),
    "one column": ("column.csv", 1, None, 0, {}),
    "header, text labels": ("named.csv", 200, ["walk", "run"], 0, {"header": 0}),
    "tabs, whole labels": ("tabs.tsv", 500, [1, 2], 0, {"sep": "\t"}),
    "spaces": ("spaces.txt", 200, None, 0, {"sep": " "}),
    "four columns, text labels": ("narrow.csv", 4, ["walk", "run"], 0, {"header": 0}),
    "spaces, whole labels": ("labelled.txt", 200, [1, 2], 0, {"sep": " "}),
    "tabs": ("plain.tsv", 200, None, 0, {"sep": "\t"}),
    "gaps, unequal lengths": ("gaps.csv", 50, None, 0.05, {}),
    "decimal commas": ("commas.csv", 200, None, 0, {"sep": ";", "decimal": ","}),
}
DIGITS = {"6 decimals": "%.6f", "17 digits": "%.17g"}


@pytest.fixture(scope="module", params=[(kind, digits) for kind in TABLES for digits in DIGITS], ids=", ".join)
def table(request, tmp_path_factory):
    """The case's name, the file, the options of `read_csv`, and the values of the block of rows that it repeats."""
    kind, digits = request.param
    name, width, classes, gaps, options = TABLES[kind]
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("loading") / name
    values = np.char.mod(DIGITS[digits], rng.normal(size=(BLOCK_VALUES // width, width))).astype(np.float64)
    values[:, 1:][rng.random((len(values), width - 1)) < gaps] = np.nan
    frame, options = pd.DataFrame(values).add_prefix("t"), {"header": None} | options
    if classes:
        frame.insert(0, "label", rng.choice(classes, len(frame)))
    block = frame.to_csv(**options | {"header": False}, index=False, float_format=DIGITS[digits])
    header = "" if options["header"] is None else ",".join(frame.columns) + "\n"
    path.write_text(header + block * round(BYTES / len(block)))
    yield f"load, {kind}, {digits}", path, options, values
    path.unlink()


@pytest.mark.parametrize("library", ["gpudtw", "pandas"])
def test_load(race, table, library):
    case, path, options, values = table
    call = partial(gpudtw.load, path) if library == "gpudtw" else partial(pd.read_csv, path, **options)
    if library == "gpudtw":
        found = np.concatenate(call()[0][: len(values)])
        expected = values[~np.isnan(values)]
        np.testing.assert_array_equal(found[~np.isnan(found)][: expected.size], expected)
    race(case, library, call, path.stat().st_size, 1 / 1.5, scales=False)


LONG_ROWS, LONG_IDS = 10_000_000, 100_000


@pytest.fixture(scope="module", params=["by id", "by time", "shuffled", "by id, numbers", "shuffled, numbers"])
def long_table(request, tmp_path_factory):
    """Ids and times are text and dates, unless the case says numbers."""
    rng, path, steps = np.random.default_rng(0), tmp_path_factory.mktemp("loading") / "long.csv", LONG_ROWS // LONG_IDS
    ids, times = np.arange(LONG_IDS), np.arange(steps)
    if "numbers" not in request.param:
        ids, times = np.char.mod("store%d", ids), pd.date_range("2020-01-01", periods=steps).astype(str)
    frame = pd.DataFrame({"value": rng.normal(size=LONG_ROWS).round(4)}, pd.MultiIndex.from_product([ids, times]))
    if "shuffled" in request.param:
        frame = frame.sample(frac=1, random_state=0)
    elif request.param == "by time":
        frame = frame.sort_index(level=1)
    frame.to_csv(path, index_label=["id", "time"])
    yield f"read a long table, {request.param}", path
    path.unlink()


def read_and_sort(path):
    return pd.read_csv(path).sort_values(["id", "time"])


@pytest.mark.parametrize("library", ["gpudtw", "pandas"])
def test_long_table(race, long_table, library):
    case, path = long_table
    call = partial(gpudtw.read if library == "gpudtw" else read_and_sort, path)
    if library == "gpudtw":
        assert call().X.shape == (LONG_IDS, LONG_ROWS // LONG_IDS)
    race(case, library, call, path.stat().st_size, 1 / 1.5, scales=False)
