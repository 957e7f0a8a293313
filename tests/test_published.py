"""Agreement with other implementations, on public data."""

import csv
import json

import numpy as np
import pytest

import gpudtw
from tests.public_data import data_file, train_and_test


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
