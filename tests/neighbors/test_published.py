"""Agreement with other implementations, on public data."""

import csv
import json

import numpy as np
import pytest

import gpudtw
from tests.public_data import FOLDER, data_file, train_and_test


@pytest.mark.parametrize("name", ["BasicMotions", "GunPoint", "ItalyPowerDemand"])
def test_tsml_distances(device, name):
    train, _, test, _ = train_and_test(name)
    X = np.concatenate([train, test])
    with data_file(f"published/tsml_distances_{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 1000
    for row in rows if device == "cpu" else rows[::25]:
        radius = int(json.loads(row["params"])["w"] * X.shape[1])
        distance = gpudtw.distance(X[int(row["i"])], X[int(row["j"])], window=radius, device=device)
        assert distance**2 == pytest.approx(float(row["distance"]), rel=1e-9)


LARGE = "FiftyWords", "Haptics"


def published(name):
    path = FOLDER / "published" / name
    rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
    return [
        pytest.param(row, id=row["dataset"], marks=[pytest.mark.exhaustive] * (row["dataset"] in LARGE)) for row in rows
    ]


@pytest.mark.parametrize("row", published("ucr_errors.csv"))
def test_ucr_errors(row):
    train, y, test, truth = train_and_test(row["dataset"])
    selection = gpudtw.select_window(train, y)
    assert selection.errors.argmin() == int(row["learned_window_percent"])
    for window, column in ((0, "euclidean_error"), ("auto", "learned_window_error"), (None, "unconstrained_error")):
        model = gpudtw.KNeighborsClassifier(window=window).fit(train, y)
        assert f"{1 - model.score(test, truth):.4f}" == row[column]


@pytest.mark.parametrize("row", published("uea_accuracy.csv"))
def test_uea_accuracy(row):
    train, y, test, truth = train_and_test(row["dataset"])
    explained = gpudtw.AdaptiveClassifier().fit(train, y).explain(test)
    assert round(np.mean(explained.dependent == truth), 3) == float(row["dependent"])
    assert round(np.mean(explained.independent == truth), 3) == float(row["independent"])
    assert np.mean(explained.predictions == truth) >= float(row["adaptive"]) - 0.015
