"""`gpudtw motifs` and `gpudtw discords`."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import gpudtw
from tests.samples import stack

LEVELS, DAYS = stack(1, 120, 2)[0], pd.date_range("2024-01-01", periods=120).strftime("%Y-%m-%d")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"date": DAYS, "a": LEVELS[:, 0], "b": LEVELS[:, 1]}).to_csv("levels.csv", index=False)


def test_motifs_come_with_their_times(cli):
    status, out, _ = cli("motifs", "levels.csv", "--length", 10, "-k", 2, "--window", 2)
    found, expected = pd.read_csv(io.StringIO(out)), gpudtw.motifs(LEVELS, 10, k=2, window=2)
    assert (status, found[["first", "second"]].to_numpy().tolist()) == (0, expected.starts.tolist())
    assert found["distance"].tolist() == pytest.approx(expected.distances)
    assert found["second_time"].tolist() == DAYS[expected.starts[:, 1]].tolist()


@pytest.mark.parametrize("command", ["motifs", "discords"])
@pytest.mark.parametrize("more", [[], ["--profile"]])
def test_pictures(cli, command, more):
    pytest.importorskip("matplotlib")
    assert cli(command, "levels.csv", "-l", 10, "-k", 2, "--plot", "found.png", "-o", "found.csv", *more)[0] == 0
    assert Path("found.png").stat().st_size > 5000
    assert len(pd.read_csv("found.csv")) == 2


def test_discords_of_one_channel_as_json(cli):
    found = json.loads(cli("discords", "levels.csv", "-l", 10, "-k", 3, "--channel", 1, "--no-normalize", "--json")[1])
    expected = gpudtw.discords(LEVELS[:, 1], 10, k=3, normalize=False)
    assert (found["starts"], found["neighbors"]) == (expected.starts.tolist(), expected.neighbors.tolist())
    assert found["times"] == DAYS[expected.starts].tolist()


@pytest.mark.parametrize(
    ("flags", "message"),
    [("-l 61", "--length must be"), ("-l 9 --channel 2", "does not exist"), ("-l 9 --profile", "needs --plot")],
)
def test_mistakes(cli, flags, message):
    status, _, err = cli("discords", "levels.csv", *flags.split())
    assert status == 2
    assert message in err
