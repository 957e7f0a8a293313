"""Stores that several callers or machines use at once."""

import errno
import multiprocessing
import os
import threading
from pathlib import Path

import numpy as np
import pytest

import gpudtw
from gpudtw._distributed import store
from tests.samples import stack

zarr = pytest.importorskip("zarr")

X = stack(12, 20)
ROUNDS = 200


def call_in_step(folder, windows, barrier, outcomes):
    """A round's outcome is the matrix, or the error."""
    gpudtw.pairwise(X, out=Path(folder, f"warm-up-{os.getpid()}.zarr"))
    found = []
    for number, window in enumerate(windows):
        barrier.wait(60)
        try:
            found.append(gpudtw.pairwise(X, window=window, out=Path(folder, f"{number}.zarr"))[:])
        except Exception as error:
            found.append(repr(error))
    outcomes.put((windows, found))


def test_two_callers_create_one_store(tmp_path):
    context, expected = multiprocessing.get_context("spawn"), {w: gpudtw.pairwise(X, window=w) for w in (1, 9)}
    barrier, outcomes = context.Barrier(2), context.Queue()
    plans = [1] * 2 * ROUNDS, [1] * ROUNDS + [9] * ROUNDS
    callers = [context.Process(target=call_in_step, args=(tmp_path, plan, barrier, outcomes)) for plan in plans]
    for caller in callers:
        caller.start()
    results = [zip(*outcomes.get(timeout=300), strict=True) for _ in callers]
    for caller in callers:
        caller.join()
    for number, both in enumerate(zip(*results, strict=True)):
        refusals = [found for _, found in both if isinstance(found, str)]
        assert len(refusals) == (number >= ROUNDS), refusals
        assert all(text.startswith("ValueError") and "other options (window=" in text for text in refusals)
        for window, found in both:
            if not isinstance(found, str):
                np.testing.assert_array_equal(found, expected[window])
                np.testing.assert_array_equal(zarr.open(tmp_path / f"{number}.zarr")[:], found)


def test_a_caller_that_loses_the_race_overwrites_nothing(tmp_path, monkeypatch):
    first = gpudtw.pairwise(X, window=1, out=tmp_path / "d.zarr")[:]
    monkeypatch.setattr(store, "_is_vacant", lambda _: True)  # as it was when this caller looked
    with pytest.raises(ValueError, match="other options"):
        gpudtw.pairwise(X, window=9, out=tmp_path / "d.zarr")
    np.testing.assert_array_equal(gpudtw.pairwise(X, window=1, out=tmp_path / "d.zarr")[:], first)


def test_a_file_system_without_hard_links(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    np.testing.assert_array_equal(gpudtw.pairwise(X, out=tmp_path / "d.zarr")[:], gpudtw.pairwise(X))


def test_chunks_that_show_up_late_are_waited_for(tmp_path, monkeypatch):
    """As on NFS, where a client may go on seeing a folder as it was before a worker wrote to it."""
    write, path = store.Store.write, tmp_path / "d.zarr"

    def write_unseen(self, chunks):
        write(self, chunks)
        (path / "c").rename(tmp_path / "unseen")
        threading.Timer(0.7, (tmp_path / "unseen").rename, [path / "c"]).start()

    monkeypatch.setattr(store.Store, "write", write_unseen)
    np.testing.assert_array_equal(gpudtw.pairwise(X, out=path)[:], gpudtw.pairwise(X))
