"""Subsequence search on the CPU, beside wildboar's port of the UCR Suite. Rates count points."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.workloads import random_walks
from gpudtw.measures.window import Window
from tests.public_data import data_file


def workload(data, length):
    if data == "walk":
        return random_walks(1, length, seed=1)[0], random_walks(1, 5_000_000)[0]
    lead = np.load(data_file("long/mitdb100.npy"))[:, 0].astype(np.float64)
    return lead[300 : 300 + length].copy(), lead[2000:].copy()  # the query is not in what is searched


@pytest.mark.parametrize("library", ["gpudtw", "wildboar"])
@pytest.mark.parametrize("window", [0.05, 0.2])
@pytest.mark.parametrize("length", [128, 421, 1024])
@pytest.mark.parametrize("data", ["walk", "ECG"])
def test_search(race, data, length, window, library):
    query, series = workload(data, length)
    call = partial(gpudtw.search, query, series, window=window, device="cpu", n_jobs=1, progress=False)
    expected = call()
    if library == "wildboar":
        from wildboar.distance import pairwise_subsequence_distance

        share = (Window.parse(window).radius(length) + 0.5) / length
        options = {"metric": "scaled_dtw", "metric_params": {"r": share}, "return_index": True}

        def call():
            distance, start = pairwise_subsequence_distance(query, series, **options)
            assert (distance, start) == (pytest.approx(expected.distances[0], rel=1e-4), expected.starts[0])

    race(
        f"search, {data}, query {length}, {window:.0%}",
        library,
        call,
        len(series),
        3,
        rounds=1 if library == "wildboar" else 3,
    )
