"""Requests that would exhaust the machine are capped or refused, with their cause."""

import itertools
import threading
import time
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

import gpudtw
from gpudtw._engine import distance_engine
from tests.samples import stack


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))


def test_threads_never_outnumber_cores(monkeypatch):
    threads, tile_distances = set(), distance_engine.Plan.tile_distances
    monkeypatch.setattr(
        distance_engine.Plan,
        "tile_distances",
        lambda *given: threads.add(threading.current_thread()) or tile_distances(*given),
    )
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    gpudtw.pairwise(stack(700, 100), n_jobs=10**9, device="cpu")
    assert 0 < len(threads) <= 2


@pytest.mark.parametrize("windows", [range(10**6), itertools.islice(itertools.count(), 10**6)])
def test_too_many_windows_are_refused(windows):
    with pytest.raises(ValueError, match="up to 100,000 windows"):
        gpudtw.select_window(stack(4, 9), [0, 1, 0, 1], windows=windows)


def test_a_radius_that_takes_in_everything_is_refused_at_once(little_memory):
    X = stack(3_000, 600)
    gpudtw.paired(X[:99], X[:99])
    began = time.process_time()
    with pytest.raises(MemoryError, match=r"pairs lie within radius=1e\+09.*kneighbors"):
        gpudtw.radius_neighbors(X, radius=1e9, device="cpu")
    assert time.process_time() - began < 20  # The whole search would take minutes.


def test_neighbours_that_outgrow_memory_are_refused_as_they_do(little_memory):
    with pytest.raises(MemoryError, match="pairs lie within radius"):
        gpudtw.radius_neighbors(stack(1_000, 3), radius=1e9, device="cpu")


def test_matches_that_outgrow_memory_are_refused(little_memory):
    with pytest.raises(MemoryError, match=r"stretches may be matches.*max_distance"):
        gpudtw.search([0, 1], np.arange(2e6), k=None, max_distance=9, device="cpu")
