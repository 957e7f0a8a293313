"""Motifs, discords and the profile under DTW, beside STUMPY's Euclidean profile. Rates count pairs."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.workloads import random_walks
from tests.public_data import data_file

LENGTH = 256
OURS = {
    "discords": (partial(gpudtw.discords, k=3), 2),
    "motifs": (partial(gpudtw.motifs, k=3), 1 / 1.5),
    "profile": (gpudtw.profile, 1 / 6),
}
PEER_SAMPLES = 40_000  # STUMPY takes the same time for each pair, whatever their number.


def recording(data, count):
    return (
        random_walks(1, count)[0]
        if data == "walk"
        else np.load(data_file("long/mitdb100.npy"))[:count, 0].astype(float)
    )


@pytest.mark.parametrize("library", ["gpudtw", "stumpy"])
@pytest.mark.parametrize("work", OURS)
@pytest.mark.parametrize("count", [40_000, 200_000])
@pytest.mark.parametrize("data", ["ECG", "walk"])
def test_against_stump(race, monkeypatch, data, count, work, library):
    series, (function, target) = recording(data, count), OURS[work]
    call = partial(function, length=LENGTH, window=0.05, device="cpu", n_jobs=1, progress=False)
    if library == "stumpy":
        stumpy, series = pytest.importorskip("stumpy"), series[:PEER_SAMPLES]
        call = partial(stumpy.stump, m=LENGTH)
        euclidean = gpudtw.profile(series[:3000], LENGTH, window=0, exclusion=LENGTH // 4).distances
        np.testing.assert_allclose(call(series[:3000]).P_, euclidean, rtol=1e-5)
    call(series[:6000])
    race(f"{work}, {data}, {count:,}", library, partial(call, series), len(series) ** 2 / 2, target, rounds=1)
