"""Long tables, recordings and series in columns: what is decided, what is refused, and what the refusals offer."""

import gzip
import re
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings, strategies

import gpudtw
from tests.public_data import data_file

NAN = np.nan


@pytest.fixture
def path_of(tmp_path):
    def write(text, name="data.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def assert_series(found, expected):
    assert isinstance(found.X, np.ndarray if len(set(map(len, expected))) == 1 else list)
    for series, values in zip(found.X, expected, strict=True):
        np.testing.assert_array_equal(series, np.array(values, np.float64), strict=True)


def listed(values):
    return None if values is None else values.tolist()


def offers(source, **options):
    """What each offer of the refusal reads when it is pasted."""
    with pytest.raises(ValueError, match="To read it, pass") as refusal:
        gpudtw.read(source, **options)
    pasted = re.findall(r"(?:pass|; or) (.*?) for \d+ series", str(refusal.value))
    return [gpudtw.read(source, **options | eval(f"dict({text})")) for text in pasted]


@pytest.mark.parametrize(
    ("text", "X", "y", "ids"),
    [
        ("id,time,value\n1,0,.5\n1,1,1.5\n2,0,9.5\n2,1,8.5", [[0.5, 1.5], [9.5, 8.5]], None, ["1", "2"]),
        (
            "id,time,x,y,label\n1,0,.5,1,a\n1,1,1.5,2,a\n2,0,9,3,b",
            [[[0.5, 1], [1.5, 2]], [[9, 3]]],
            ["a", "b"],
            ["1", "2"],
        ),
        ("unique_id,ds,y\n007,2020-01-02,1\nNA,2020-01-01,5\n007,2020-01-01,2\n", [[2, 1], [5]], None, ["007", "NA"]),
        (
            "shop,date,sales,\na,Feb 1 2000,\u22121,\na,Jan 1 2000,2,\nb,Jan 1 2000,3,\n",
            [[2, -1], [3]],
            None,
            ["a", "b"],
        ),
        ("id,value\n1,1.5\n1,2.5\n2,3.5\n", [[1.5, 2.5], [3.5]], None, ["1", "2"]),
        ("Time (s),X\n0.01,5.5\n0.02,6.5\n0.03,7.5", [[5.5, 6.5, 7.5]], None, None),
        ("year,anomaly\n1999,0.5\n1998,0.25\n2000,1\n", [[0.25, 0.5, 1]], None, None),
        ("date,time,v\n2020-01-02,01:00,3\n2020-01-01,23:00,1\n2020-01-02,00:00,2\n", [[1, 2, 3]], None, None),
        ("date,v\n13/02/2024,2\n01/02/2024,1\n", [[1, 2]], None, None),
        ("timestamp,v\n1700000000000000001,2\n1700000000000000000,1\n", [[1, 2]], None, None),
        ("date,v,notes\n2020-01-01,1,\n2020-01-02,2,sale\n", [[1, 2]], None, None),
        ("country,2001,2002,2003\nFR,.5,1.5,2.5\nDE,1,2,3", [[0.5, 1.5, 2.5], [1, 2, 3]], ["FR", "DE"], ["FR", "DE"]),
        ("t1,t10,t2\n.5,2.5,1.5\n", [[0.5, 1.5, 2.5]], None, None),
        ("2024-02-01,2024-01-01\n1.5,.5\n", [[0.5, 1.5]], None, None),
        ("0,walk,.5,1.5\n1,run,1.5,.5\n2,run,1,2\n", [[0.5, 1.5], [1.5, 0.5], [1, 2]], ["walk", "run", "run"], None),
        ("2000,2001,2002\n.5,1.5,2.5\n", [[0.5, 1.5, 2.5]], None, None),
        ("id,t0,t1\n007,1.5,2.5\n7,1,2\n", [[1.5, 2.5], [1, 2]], None, ["007", "7"]),
        ("walk,.5\nrun,1.5,2.5,.5\nwalk,2.5,3.5", [[0.5], [1.5, 2.5, 0.5], [2.5, 3.5]], ["walk", "run", "walk"], None),
        ("v\n1.5\n2.5\n\n\n5.5", [[1.5, 2.5, NAN, NAN, 5.5]], None, None),
        ("v\n1.5\n\n2.5\n\n5.5\n\n", [[1.5, 2.5, 5.5]], None, None),
        ("date,month,v\n2023-12-31,12,1\n2024-01-01,1,2\n", [[1, 2]], None, None),
        ("date,hour,v\n2023-12-31 23:00,23,1\n2024-01-01 00:00,0,2\n", [[1, 2]], None, None),
        ("date,day,v\n2024-01-02,Tue,2\n2024-01-01,Mon,1\n", [[1, 2]], None, None),
        ("date,step,v\n2024-01-01,1,2\n2024-01-01,0,1\n2024-01-02,0,3\n", [[1, 2, 3]], None, None),
        ("date,v\n28/02/24,2\n13/02/24,1\n01/03/24,3\n", [[1, 2, 3]], None, None),
        ("date,v\n20240101,2\n20231231,1\n", [[1, 2]], None, None),
        ("period,v\nQ1 2024,2\nQ4 2023,1\n", [[1, 2]], None, None),
        ("year,quarter,v\n2024,Q1,2\n2023,Q4,1\n", [[1, 2]], None, None),
        ("yr,month,v\n2023,12,1\n2024,1,2\n", [[1, 2]], None, None),
        ("Year,DOY,hour,v\n2024,1,23,1\n2024,2,0,2\n", [[1, 2]], None, None),
        ("week,v\n2024-W01,2\n2023-W52,1\n", [[1, 2]], None, None),
        ("time,v\n0 days 23:00:00,1\n1 days 00:00:00,2\n", [[1, 2]], None, None),
        ("time,v\n00:58.5,1\n00:59,2\n01:00.5,3\n", [[1, 2, 3]], None, None),
        ("id,time,v\na,d_10,2\na,d_9,1\n", [[1, 2]], None, ["a"]),
        ("id,t,v\na,2,3\na,0,1\na,1,2\n", [[1, 2, 3]], None, ["a"]),
        ("sku,Nov-23,Dec-23,Jan-24\na,1,2,3\nb,4,5,6\n", [[1, 2, 3], [4, 5, 6]], ["a", "b"], ["a", "b"]),
        ("sku,30-Dec,31-Dec,1-Jan\na,1,2,3\nb,4,5,6\n", [[1, 2, 3], [4, 5, 6]], ["a", "b"], ["a", "b"]),
        ("sku,202311,202312,202401\na,1,2,3\nb,4,5,6\n", [[1, 2, 3], [4, 5, 6]], ["a", "b"], ["a", "b"]),
        ('"t0" "t1"\n"1" 0.5 1.5\n"2" 2.5 3.5\n', [[0.5, 1.5], [2.5, 3.5]], None, None),
        ("label,a,b\n1.1,.5,1.5\n1.10,2.5,3.5\n", [[0.5, 1.5], [2.5, 3.5]], ["1.1", "1.10"], None),
    ],
)
def test_tables_with_one_plausible_reading(path_of, text, X, y, ids):
    found = gpudtw.read(path_of(text))
    assert_series(found, X)
    assert (listed(found.y), listed(found.ids)) == (y, ids)


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("time,a,b\n0,.5,1.5\n1,2.5,3.5\n", [[[[0.5, 1.5], [2.5, 3.5]]], [[0.5, 2.5], [1.5, 3.5]]]),
        ("target,.5,1.5\nother,1.5,2.5\nother,1,2\n", [[[1.5, 2.5], [1, 2]], [[0.5, 1.5], [1.5, 2.5], [1, 2]]]),
        ("sit,.5\nrun,1.5,2.5\nwalk,2.5,3.5\n", [[[0.5], [1.5, 2.5], [2.5, 3.5]]]),
        ("sensor,time,value\n1,0,.5\n1,1,1.5\n2,0,9.5\n2,1,8.5", [[[0.5, 1.5], [9.5, 8.5]]]),
        ("id,time,v,age\na,0,1,30\na,1,2,30\nb,0,3,41\nb,1,4,41\n", [[[1, 2], [3, 4]]]),
        ("time,v\n23:59,1\n00:00,2\n", [[[1, 2]], [[2, 1]]]),
        ("day,v\n31,1\n1,2\n", [[[1, 2]], [[2, 1]]]),
        ("date,v\n31122023,1\n01012024,2\n", [[[1, 2]], [[2, 1]]]),
        ("date,v\n12.2023,1\n1.2024,2\n", [[[1, 2]], [[2, 1]]]),
        ("date,v\nDec 31,1\nJan 1,2\n", [[[1, 2]]]),
        (
            "T,p\n21.5,1\n20,2\n25,3\n",
            [[[1, 2, 3]], [[[21.5, 1], [20, 2], [25, 3]]], [[21.5, 20, 25], [1, 2, 3]], [[2, 1, 3]]],
        ),
        ("sold,sent,v\n2024-01-01,2024-01-09,1\n2024-01-02,2024-01-05,2\n", [[[1, 2]], [[2, 1]]]),
        (
            "date,index,v\n2024-01-01,9.5,1\n2024-01-02,9.7,2\n",
            [[[1, 2]], [[[9.5, 1], [9.7, 2]]], [[9.5, 9.7], [1, 2]]],
        ),
        ("id,time,v,weight\na,0,1,70kg\na,1,2,71kg\n", [[[1, 2]]]),
        (
            "id,date,seconds,v\na,2024-01-01,50,1\na,2024-01-02,40,2\na,2024-01-03,60,3\n",
            [[[1, 2, 3]], [[[50, 1], [40, 2], [60, 3]]]],
        ),
        ("sku,0,15,30\na,.5,1,0\n", [[[0.5, 1, 0]], [[0, 15, 30], [0.5, 1, 0]]]),
        ("sku,2001,2002\na,1999,1980\n", [[[1999, 1980]], [[2001, 2002], [1999, 1980]]]),
        ("sensor,time,v\n1,0,.5\n1,1,1\n2,0,2\n2,1,3\nx,0,4\n", [[[0.5, 1], [2, 3], [4]]]),
        ("east,west\n1.5,2\n,\n3,4\n", [[[[1.5, 2], [NAN, NAN], [3, 4]]], [[1.5, NAN, 3], [2, NAN, 4]]]),
    ],
)
def test_unclear_tables_offer_each_reading(path_of, text, readings):
    for found, X in zip(offers(path_of(text)), readings, strict=True):
        assert_series(found, X)


def test_naming_a_column_settles_the_header(path_of):
    found = gpudtw.read(path_of("sku,1,2,3\na,4,5,6\n"), id="sku")
    assert (found.X.tolist(), listed(found.ids)) == ([[4, 5, 6]], ["a"])


def test_runs_of_a_number_are_offered_as_ids(path_of):
    assert_series(offers(path_of("subject,value\n1,.5\n1,1.5\n2,2.5\n2,3.5\n"))[0], [[0.5, 1.5], [2.5, 3.5]])


def test_steps_without_names_are_not_taken_for_series(path_of):
    walks = np.random.default_rng(0).normal(size=(300, 30)).cumsum(axis=0)
    ticks = np.arange(1, 11) / 100
    long = [[series, step, series + step / 7] for series in (1, 2, 3) for step in range(4)]
    for table, shape in [(walks, (1, 300, 30)), (np.c_[ticks, walks[:10, 0]], (1, 10)), (long, (3, 4))]:
        assert offers(path_of(pd.DataFrame(table).to_csv(header=False, index=False)))[0].X.shape == shape
    assert gpudtw.read(path_of(pd.DataFrame(walks.T).to_csv(header=False, index=False))).X.shape == (30, 300)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,time,v\na,1,1\n", {"id": "ID"}, "there is no column 'ID'; the columns are 'id', 'time', 'v'"),
        ("id,time,v\na,1,1\nb,1,3\na,1,2\n", {}, "line 4, column 'time', id 'a': the time 1 repeats"),
        ("id,time,v\na,1,1\n\n# note\na,2,x\nb,1,3\n", {}, "line 5, column 'v': 'x' is not a plain number"),
        ("id,time,v\na,1,1\n,2,2\na,3,3\n", {}, "line 3, column 'id': the id is missing"),
        ("id,time,v\na,1,1\na,2,1\nb,1,\n", {}, "line 4, column 'time', id 'b': the series has no values"),
        ("id,time,v,label\na,1,1,p\na,2,1,q\n", {}, "the label in column 'label' changes within a series"),
        ("date,v\n2024-01-01,1\nsoon,2\n2024-01-03,2\n", {}, "line 3, column 'date': 'soon' is not a date"),
        ("date,v\n2024-01-01,1\n,2\n", {}, "line 3, column 'date': the time is missing"),
        ("date,v\n01/02/2024,1\n02/01/2024,2\n", {}, "line 2, column 'date': dates such as '01/02/2024' can be read"),
        ("date,v\n1/1/60,1\n1/1/90,2\n1/1/05,3\n", {}, "the century of dates"),
        ("date,price\n2020-01-01,$5\n2020-01-02,$6\n", {}, r"line 2, column 'price': '\$5' is not a plain number"),
        ("date,v\n23/12/30,1\n23/12/31,2\n24/01/01,3\n", {}, "dates such as '23/12/30' can be read in two ways"),
        ("id,time,v,w\na,0,1,-\na,1,2,-\na,2,3,5\n", {}, "line 2, column 'w': '-' is not a plain number"),
        ("a;1.500;950\nb;2.250;1.100\n", {}, "line 1: the point in '1.500' could mark decimals or thousands"),
        (".5,1.5,2.5\n,,\n1.5,2.5,3.5\n", {}, "line 2: the row is empty"),
        ("a,b,c\n.5,1.5,2.5\n1.5,2.5", {}, "line 3: the file ends in the middle of a row"),
        ("v\n1.5\n2\x005\n", {}, "this is not UTF-8 text"),
        ("v\n1.5\n2.5\n", {"align_times": True}, "align_times needs times"),
        ("a,a\n1.5,2\n", {"values": "a"}, "several columns are named 'a'"),
        ("a,b\n1.5,2\n", {"values": "a", "id": "a"}, "the options name a column twice"),
    ],
)
def test_faults_name_the_file_the_column_and_the_line(path_of, text, options, message):
    with pytest.raises(ValueError, match=r"data\.csv: .*" + message):
        gpudtw.read(path_of(text), **options)


def test_options_that_contradict_are_refused():
    pairs = {"form": "columns", "id": "a"}, {"form": "rows", "time": "a"}
    for options in *pairs, {"form": "wide"}, {"header": "yes"}, {"labels": None}:
        with pytest.raises(ValueError, match=r"be one of|does not apply"):
            gpudtw.read("data.csv", **options)


def test_aligned_times_and_interpolation_fill_a_long_table(path_of):
    path = path_of("id,time,v\na,1,1\na,3,3\na,4,0\nb,2,5\nb,3,6\n")
    assert_series(gpudtw.read(path), [[1, 3, 0], [5, 6]])
    found = gpudtw.read(path, align_times=True)
    assert_series(found, [[1, NAN, 3, 0], [NAN, 5, 6, NAN]])
    assert [times.tolist() for times in found.times] == [[1, 2, 3, 4]] * 2
    np.testing.assert_array_equal(gpudtw.interpolate_missing(found.X), [[1, 2, 3, 0], [5, 5, 6, NAN]])


def test_dates_that_read_both_ways_in_one_order_stay_text(path_of):
    assert gpudtw.read(path_of("date,v\n01/03/2024,2\n01/02/2024,1\n")).times[0].tolist() == [
        "01/02/2024",
        "01/03/2024",
    ]


def test_gzipped_text(tmp_path):
    for name, text in [("a.csv.gz", "a,0.5,1.5\nb,1,2\n"), ("a.ts.gz", "@data\n0.5,1.5:a\n1,2:b\n")]:
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
        assert_series(gpudtw.read(tmp_path / name), [[0.5, 1.5], [1, 2]])
        (tmp_path / name).write_bytes(gzip.compress(text.encode())[:-9])
        with pytest.raises(ValueError, match="not a whole gzip file"):
            gpudtw.read(tmp_path / name)


@pytest.mark.parametrize("outlier", ["x" * 100_000 + ",0.5", "a," + ",".join(["0.5"] * 3000)])
def test_one_long_label_or_row_costs_only_its_own_memory(path_of, outlier):
    path = path_of("a,0.5,1.5\nb,1.5,2.5\n" * 5000 + outlier + "\n" + "a,0.5,1.5\n" * 5000)
    tracemalloc.start()
    found = gpudtw.read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(found.X), len(found.X[10_000]), found.y[10_000]) == (15_001, outlier.count(","), outlier.split(",")[0])
    assert peak < 100e6  # Padding every row to the longest would take 360 MB or more.


@strategies.composite
def collections(draw):
    """Series by id, of (time, channels) values."""
    ids = draw(strategies.lists(strategies.text('ab07 ,"é=-', min_size=1, max_size=4), min_size=2, max_size=4))
    rng, channels = np.random.default_rng(draw(strategies.integers(0, 99))), draw(strategies.integers(1, 3))
    scale = 10.0 ** draw(strategies.integers(-20, 12))
    return {
        f"s{name}{n}": scale * rng.normal(size=(draw(strategies.integers(2, 6)), channels))
        for n, name in enumerate(ids)
    }


def as_table(series, form):
    """The frame, its options, and the series that it holds."""
    days = pd.date_range("2023-12-29", periods=6)
    if form in ("rows", "columns"):
        series = {name: values[:, 0] for name, values in series.items()}
        frame = pd.DataFrame({name: pd.Series(values, days[: len(values)]) for name, values in series.items()})
        if form == "columns":
            return frame.rename_axis("when").reset_index().iloc[::-1], {"time": "when"}, series
        return (
            frame.set_axis([f"t{n}" for n in range(len(frame))]).T.rename_axis("who").reset_index(),
            {"id": "who"},
            series,
        )
    series = dict(list(series.items())[:1]) if form == "recording" else series
    parts = [
        pd.DataFrame(values).add_prefix("c").assign(who=name, when=days[: len(values)])
        for name, values in series.items()
    ]
    frame = pd.concat(parts).sort_index(kind="stable")  # This interleaves the series.
    series = {name: values[:, 0] if values.shape[1] == 1 else values for name, values in series.items()}
    return frame, {"time": "when"} | ({"id": "who"} if form == "long" else {}), series


@pytest.mark.parametrize("form", ["rows", "columns", "recording", "long"])
@pytest.mark.parametrize("source", ["csv", "semicolons", "parquet", "pandas", "polars"])
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(collections())
def test_collections_come_back_from_every_form_and_source(tmp_path, form, source, series):
    frame, options, series = as_table(series, form)
    frame, path = frame.reset_index(drop=True), tmp_path / ("a.parquet" if source == "parquet" else "a.csv")
    if source == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_csv(path, index=False, **({"sep": ";", "decimal": ","} if source == "semicolons" else {}))
    found = gpudtw.read({"pandas": frame, "polars": pl.from_pandas(frame)}.get(source, path), form=form, **options)
    assert_series(found, list(series.values()))
    assert listed(found.ids) == (None if form == "recording" else list(series))
    if form != "rows":
        np.testing.assert_array_equal(found.times[0], pd.date_range("2023-12-29", periods=len(found.X[0])))


@pytest.mark.parametrize(
    ("name", "offer", "count", "lengths", "channels"),
    [
        ("stocks.csv", None, 5, (68, 123), 1),
        ("ChickWeight.csv", 0, 50, (2, 12), 1),
        ("EuStockMarkets.csv", 1, 4, (1860, 1860), 1),
        ("Uschange.csv", 0, 1, (187, 187), 5),
        ("Accelerometer.csv", 0, 1, (480, 480), 3),
        ("S06R02E0.csv", 0, 1, (7040, 7040), 9),
        ("135_UCR_Anomaly_InternalBleeding16_TEST.csv", None, 1, (7501, 7501), 1),
        ("flights.csv", None, 1, (144, 144), 1),
        ("yearly-water-usage.csv", None, 1, (79, 79), 1),
        ("time_series_covid19_confirmed_global.csv", 0, 249, (66, 66), 1),
        ("synthetic_control.data", None, 600, (60, 60), 1),
        ("m1_yearly_dataset.tsf", None, 181, (15, 58), 1),
    ],
)
def test_public_tables_need_at_most_the_first_offer(name, offer, count, lengths, channels):
    path = data_file(f"tables/{name}")
    X = (gpudtw.read(path) if offer is None else offers(path)[offer]).X
    assert (len(X), (min(map(len, X)), max(map(len, X))), X[0][0].size) == (count, lengths, channels)
