"""Work that does not fit on the card is divided and tried again."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from gpudtw._core import gpu_library
from gpudtw._engine import workers
from tests.host_cuda.memory import OutOfMemoryError
from tests.samples import stack

X = stack(48, 24, dtype=np.float32)
RECORDING = stack(1, 3000)[0]
WALKS = stack(12, 160, dtype=np.float32)
LONG = stack(2, 1100, dtype=np.float32)
CALLS = {
    "pairwise": lambda **options: [gpudtw.pairwise(X, **options)],
    "paired": lambda **options: [gpudtw.paired(X, X[::-1], **options)],
    "kneighbors": lambda **options: gpudtw.kneighbors(X, k=2, window=3, **options),
    "lower_bound": lambda **options: [gpudtw.lower_bound(X, X[:30], window=3, **options)],
    "search": lambda **options: gpudtw.search(X[0], RECORDING, k=3, window=2, **options),
    "align": lambda **options: gpudtw.align(*LONG, **options),
    "align_paired": lambda **options: [path for _, path in gpudtw.align_paired(WALKS, WALKS[::-1], **options)],
    "dba": lambda **options: gpudtw.dba(WALKS, init=WALKS[0], max_iter=2, **options),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_card_with_half_the_memory_gives_the_same_bits(machine, call):
    gpudtw.distance(X[0], X[1], device="cuda")  # the card's size is read once, so tiles stay as large
    expected = CALLS[call](device="cuda")
    machine.capacity = machine.peak // 2
    for found, wanted in zip(CALLS[call](device="cuda"), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("call", "room"),
    [
        (lambda: [gpudtw.select_window(X, np.arange(48) % 2, windows=[0, 4], device="cuda").errors], X.nbytes),
        (lambda: gpudtw.dba(np.tile(X, (8, 1)), init=X[0], max_iter=2, device="cuda")[:2], 16 * X.nbytes),
        (lambda: gpudtw.search(X[0], RECORDING, k=3, window=2, device="cuda"), RECORDING.nbytes // 2),
    ],
    ids=["select_window", "dba", "search"],
)
def test_a_full_card_divides_the_work(machine, call, room):
    expected = call()
    machine.capacity = room
    for found, wanted in zip(call(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-6)


def test_a_retry_from_any_allocation_keeps_the_neighbours(machine, monkeypatch):
    """A tile may fail with its candidates half merged."""
    search, reserve, allocations, failing = partial(gpudtw.kneighbors, X[:2, :8], X[2:5, :8]), machine.reserve, 0, 0

    def fail_once(size):
        nonlocal allocations
        allocations += size > 0
        if size > 0 and allocations == failing:
            raise OutOfMemoryError
        reserve(size)

    expected = search(device="cuda")
    monkeypatch.setattr(machine, "reserve", fail_once)
    search(device="cuda")
    for number in range(3, allocations + 1):  # the first two are the result
        allocations, failing = 0, number
        np.testing.assert_array_equal(search(device="cuda"), expected)


def test_paths_need_little_room_beside_their_series(machine):
    expected = gpudtw.align_paired(X, X[::-1], device="cuda")
    machine.capacity = 3 * X.nbytes
    for found, wanted in zip(gpudtw.align_paired(X, X[::-1], device="cuda"), expected, strict=True):
        np.testing.assert_array_equal(found.path, wanted.path)


def test_the_cost_of_an_average_is_summed_in_parts(machine):
    members = stack(64, 24, 3)
    expected = gpudtw.dba(members, init=members[0], max_iter=0, device="cuda").cost
    machine.capacity = machine.peak // 2
    assert gpudtw.dba(members, init=members[0], max_iter=0, device="cuda").cost == expected


def test_a_pair_that_cannot_fit_is_an_error(machine):
    gpudtw.distance(X[0], X[1], device="cuda")
    machine.capacity = 64
    with pytest.raises(MemoryError):
        gpudtw.pairwise(X, device="cuda")
    machine.capacity = 4 * LONG.nbytes  # room for the series, but not for one strip of moves
    with pytest.raises(MemoryError):
        gpudtw.align(*LONG, device="cuda")


def test_a_card_that_was_too_full_to_start_is_tried_again(machine, monkeypatch):
    def full(**_):
        raise RuntimeError("cudaErrorMemoryAllocation: out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(gpu_library.cupy().cuda, "Stream", full)
        with pytest.raises(RuntimeError, match=r"out of memory\. Free some[^.]*\.$"):
            gpudtw.distance(X[0], X[1], device="cuda")
    assert gpudtw.distance(X[0], X[0], device="cuda") == 0


@pytest.mark.parametrize("error", [OutOfMemoryError(), RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: out of memory")])
@pytest.mark.parametrize("threads", [1, 3])
def test_every_part_runs_once(threads, error):
    seen = []

    def work(span, _):
        if span.stop - span.start > 3:
            raise error.with_traceback(None)
        seen.extend(range(span.start, span.stop))

    spans = (slice(first, first + 10) for first in range(0, 20_000, 10))
    workers.run_within_memory(work, spans, threads, lambda _: None, workers.halves)
    assert sorted(seen) == list(range(20_000))


def test_other_errors_are_not_retried():
    tried = []

    def work(span, _):
        tried.append(span)
        raise RuntimeError("launch failed")

    with pytest.raises(RuntimeError, match="launch failed"):
        workers.run_within_memory(work, [slice(0, 8)], 1, lambda _: None, workers.halves)
    assert tried == [slice(0, 8)]
