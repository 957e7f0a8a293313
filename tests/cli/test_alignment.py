"""`gpudtw align` with steps and windows, and `gpudtw locate`."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpudtw
from gpudtw.measures import DTW, Itakura, Slanted
from tests.samples import walks


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("x.csv").write_text("time,v\n10,0\n20,5\n30,0\n")
    Path("y.csv").write_text("time,level\n1,9\n2,0\n3,4\n4,6\n5,0\n6,9\n")


@pytest.mark.parametrize(
    ("flag", "window"), [("itakura", Itakura()), ("Itakura:3", Itakura(3)), ("slanted:4", Slanted(4))]
)
def test_align_takes_steps_and_windows_and_writes_the_warped_series(cli, flag, window):
    x, y = walks([30, 40], 6)
    np.save("x.npy", x.T), np.save("y.npy", y.T)
    flags = "--window", flag, "--measure", "dtw:step=symmetric2,normalized=true", "--layout", "channels_first"
    report = json.loads(cli("align", "x.npy", "y.npy", *flags, "--warped", "w.npy", "--json", "--plot", "a.png")[1])
    distance, path = gpudtw.align(x, y, window=window, measure=DTW("symmetric2", normalized=True))
    assert (report["distance"], report["path"]) == (distance, path.tolist())
    np.testing.assert_array_equal(np.load("w.npy"), gpudtw.warp(y, path).T)


def test_warped_text_has_the_times_of_x_and_the_names_of_y(cli):
    assert cli("align", "x.csv", "y.csv", "--measure", "dtw:open_begin=true,open_end=true", "--warped", "w.csv")[0] == 0
    assert Path("w.csv").read_text() == "time,level\n10,0.0\n20,5.0\n30,0.0\n"
    assert "would be overwritten" in cli("align", "x.csv", "y.csv", "--warped", "y.csv")[2]
    assert "slanted:50" in cli("align", "x.csv", "y.csv", "--window", "slanted")[2]


def test_locate(cli):
    status, out, _ = cli("locate", "x.csv", "y.csv", "--cost", "absolute", "--plot", "found.svg")
    assert (status, out) == (0, "start,end,distance,time,last_time\n1,5,2.0,2,5\n")
    assert "Matches: 1" in Path("found.svg").read_text()
    assert json.loads(cli("locate", "x.csv", "y.csv", "--max-distance", "1", "--json")[1])["ends"] == []
