"""`gpudtw cluster` with methods and ranges, and `gpudtw neighbors`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpudtw
from tests.clustering.test_clustering import shapes

X, _ = shapes(15)
IDS = ["=$^$", *(f"s{number}" for number in range(1, 15))]
TABLE = ["long.csv", "--id", "name", "--time", "step", "--values", "level"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"name": np.repeat(IDS, 40), "step": np.tile(range(40), 15), "level": X.ravel()}).to_csv(
        "long.csv", index=False
    )


@pytest.mark.parametrize(("method", "measure"), [("kmeans", "dtw"), ("kmedoids", "msm"), ("hierarchical", "msm")])
def test_a_range_is_scored_chosen_from_and_drawn(cli, method, measure):
    pytest.importorskip("matplotlib")
    command = ["cluster", *TABLE, "-k", "2:5", "--method", method, "--measure", measure]
    status, out, err = cli(*command, "--json", "--plot", "groups.png")
    found, expected = (
        json.loads(out),
        gpudtw.select_clusters(X, range(2, 6), method=method, measure=measure, random_state=0),
    )
    assert (status, found["k"], found["labels"], found["ids"]) == (0, expected.k, expected.labels.tolist(), IDS)
    assert found["scores"] == pytest.approx(expected.scores)
    assert f"{expected.scores[0]:.4f}" in err
    assert set(found.get("medoids", IDS[:1])) < set(IDS)
    assert Path("groups.png").stat().st_size > 5000
    assert f"Chose {expected.k} clusters" in cli(*command, "-o", "groups.csv")[1]
    assert Path("groups.csv").read_text().startswith(f"id,cluster\n'=$^$,{expected.labels[0]}\n")


def test_neighbors_are_listed_by_id(cli):
    expected = gpudtw.kneighbors(X, k=2, window=3)
    assert cli("neighbors", *TABLE, "-k", 2, "--window", 3, "-o", "near.csv")[0] == 0
    found = pd.read_csv("near.csv")
    assert found.columns.tolist() == ["id", "rank", "neighbor", "distance"]
    assert (found["id"][:3].tolist(), found["rank"][:3].tolist()) == (["'=$^$", "'=$^$", "s1"], [1, 2, 1])
    assert found["neighbor"].str.lstrip("'").tolist() == [IDS[index] for index in expected.indices.ravel()]
    np.testing.assert_allclose(found["distance"], expected.distances.ravel())
    np.save("few.npy", X[:3])
    across = json.loads(cli("neighbors", *TABLE, "few.npy", "--json")[1])
    assert across["neighbor"] == gpudtw.kneighbors(X, X[:3], k=3).indices.ravel().tolist()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("cluster -k 5:2", "rising range"),
        ("cluster -k 0", "from 1 up"),
        ("cluster -k 1:3", "at least 2 clusters"),
        ("cluster -k 16 --method kmedoids", "holds 15 series"),
        ("cluster -k 2 --measure msm", "--method kmedoids"),
        ("cluster -k 2 --method kmedoids --gamma 1", "--gamma is for --method kmeans"),
        ("cluster -k 2 --linkage ward", "--linkage is for"),
        ("cluster -k 2 --method dbscan", "--method must be"),
        ("neighbors -k 15", "only 14 series"),
        ("neighbors -o long.csv", "would be overwritten"),
    ],
)
def test_mistakes(cli, command, message):
    status, _, err = cli(*command.split(), *TABLE)
    assert status == 2
    assert message in err
