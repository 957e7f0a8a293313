"""Commands on tables: the flags that read them, and the ids and times in what they write."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpudtw
from tests.public_data import data_file
from tests.samples import assert_close, stack

LONG = "id,time,v,label\n007,0,0,low\n007,1,1,low\n=1+1,0,7,high\n=1+1,1,8,high\nc,0,0,low\nc,1,2,low\n"
STEPS = pd.DataFrame(stack(2, 30).T, pd.date_range("2024-01-01", periods=30, name="date"), ["a b", "c,d"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("long.csv").write_text(LONG)
    STEPS.to_csv("steps.csv")


def test_a_matrix_carries_ids(cli):
    status, out, err = cli("pairwise", "long.csv", "--cost", "absolute")
    assert (status, out) == (0, "id,007,'=1+1,c\n007,0.0,14.0,1.0\n'=1+1,14.0,0.0,13.0\nc,1.0,13.0,0.0\n")
    assert err.startswith("long.csv: 3 series of length 2, 1 channel, 2 distinct labels; ids '007', '=1+1', 'c'")
    cli("pairwise", "long.csv", "--cost", "absolute", "-o", "d.csv", "--condensed")
    assert Path("d.csv").read_text() == "x,y,distance\n007,'=1+1,14.0\n007,c,1.0\n'=1+1,c,13.0\n"
    report = json.loads(cli("pairwise", "long.csv", "steps.csv", "--y-form", "columns", "--json")[1])
    assert (report["ids"], report["y_ids"]) == (["007", "=1+1", "c"], ["a b", "c,d"])


def test_predictions_carry_ids(cli):
    Path("new.csv").write_text("shop,day,v\n12,1,7\n12,2,9\n005,1,0\n005,2,0\n")
    flags = "--test-id", "shop", "--test-time", "day"
    assert cli("classify", "long.csv", "new.csv", *flags)[1] == "id,prediction\n12,high\n005,low\n"
    assert "0 of 3 wrong" in cli("classify", "long.csv", "long.csv", "-o", "p.csv")[1]
    assert Path("p.csv").read_text() == "id,prediction,label\n007,low,low\n'=1+1,high,high\nc,low,low\n"
    assert json.loads(cli("loo", "long.csv", "--json")[1])["ids"] == ["007", "=1+1", "c"]
    assert "would be overwritten" in cli("classify", "long.csv", "new.csv", "-o", "new.csv")[2]


def test_weights_are_matched_by_id(cli):
    Path("w.csv").write_text("id,weight\nc,0\n007,0\n'=1+1,1\n")
    assert cli("average", "long.csv", "--weights", "w.csv")[1] == "7.0\n8.0\n"
    Path("w.csv").write_text("id,weight\nc,0\n7,0\nd,1\n")
    assert "no weight for the id '007'" in cli("average", "long.csv", "--weights", "w.csv")[2]


def test_errors_name_the_id(cli):
    Path("late.csv").write_text("id,time,v\na,0,1\na,1,2\nb,1,3\n")
    assert "late.csv series 1 ('b') has NaN at position 0" in cli("pairwise", "late.csv", "--align-times")[2]
    assert cli("pairwise", "late.csv", "--align-times", "--interpolate")[0] == 0


def test_offered_flags_can_be_pasted(cli):
    Path("odd.csv").write_text('name,"it\'s, odd",lat,lon,t0,t1,t2\na,p,.5,.6,1,2,3\na,q,.7,.8,4,5,6\n')
    for name, shapes in [("steps.csv", [[1, 1], [2, 2]]), ("odd.csv", [[2, 2]])]:
        status, _, err = cli("pairwise", name)
        pasted = re.findall(r"(?:pass|; or) (.*?) for \d+ series", err)
        assert status == 2
        assert [json.loads(cli("pairwise", name, "--json", *shlex.split(one))[1])["shape"] for one in pasted] == shapes


def test_matches_carry_times_and_channels_go_by_name(cli):
    STEPS.iloc[10:16, ::-1].to_csv("query.csv", index=False)
    assert cli("search", "query.csv", "steps.csv", "--no-normalize", "-o", "m.csv")[0] == 0
    assert Path("m.csv").read_text() == "start,distance,time\n10,0.0,2024-01-11\n"
    np.save("one.npy", STEPS["a b"].iloc[3:9])
    assert json.loads(cli("search", "one.npy", "steps.csv", "--values", "a b", "--json")[1])["times"] == ["2024-01-04"]
    assert "there is no column 'ab'" in cli("search", "query.csv", "steps.csv", "--values", "ab")[2]


def test_a_shared_flag_is_dropped_only_where_it_has_no_use(cli):
    STEPS.iloc[10:16].to_csv("query.csv", index=False)
    assert cli("search", "query.csv", "steps.csv", "--time", "date")[1].endswith("2024-01-11\n")
    Path("other.csv").write_text("id,time,price\na,0,1\nb,0,2\n")
    assert "other.csv: there is no column 'v'" in cli("pairwise", "long.csv", "other.csv", "--values", "v")[2]
    assert "--form" not in cli("search", "query.csv", "long.csv", "--id", "id")[2]


def test_align_reads_recordings_as_search_does(cli):
    x, y = stack(2, 200, 12)
    np.save("x.npy", x)
    np.savetxt("y.csv", y, delimiter=",")
    assert_close(json.loads(cli("align", "x.npy", "y.csv", "--json")[1])["distance"], gpudtw.distance(x, y))
    lines = cli("align", "steps.csv", "steps.csv", "--x-values", "a b", "--y-values", "c,d")[1].splitlines()
    assert (lines[0], lines[-1]) == ("x,y,x_time,y_time", "29,29,2024-01-30,2024-01-30")
    report = json.loads(cli("align", "long.csv", "long.csv", "--ids", "c", "007", "--json")[1])
    assert (report["distance"], report["x_id"], report["y_id"]) == (1, "c", "007")
    np.save("few.npy", stack(5, 12))
    assert "--rows" in cli("align", "few.npy", "few.npy")[2]


def test_public_tables(cli):
    stocks, water = data_file("tables/stocks.csv"), data_file("tables/yearly-water-usage.csv")
    assert cli("cluster", stocks, "-k", 2, "--normalize", "-o", "out.csv", "--plot", "out.png")[0] == 0
    clusters = pd.read_csv("out.csv")
    assert (clusters.id.tolist(), set(clusters.cluster)) == (["MSFT", "AMZN", "IBM", "GOOG", "AAPL"], {0, 1})
    pd.read_csv(water).Water[20:30].to_csv("query.csv", index=False)
    assert cli("search", "query.csv", water, "--no-normalize")[1] == "start,distance,time\n20,0.0,1905\n"
