"""Runs a row: checks the answers, then times the calls in turn."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bench.peers import PRUNED, Calls
from bench.survey.row import Row, Size

OURS = "gpudtw"
ROUNDS = 5
SAMPLE_SECONDS = 0.004  # briefer calls are repeated for this long
ENOUGH_SECONDS = 0.3  # no more rounds for a call that has had this much
LEADER_ONCE_SECONDS, OTHERS_ONCE_SECONDS = 2, 0.05
FAST_ENOUGH_SECONDS = 0.001  # A briefer call has no target.
FAR_SLOWER, NOT_OVERHEAD_SECONDS = 2.5, 0.0005


class Timing(NamedTuple):
    size: str
    batch: bool
    seconds: float
    peers: dict[str, float]
    disagree: list[str]

    @property
    def fastest_peer(self) -> str | None:
        return min(self.peers, key=self.peers.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.seconds if self.peers else None

    @property
    def target(self) -> int:
        return 5 if self.batch else 1

    @property
    def missed(self) -> bool:
        return self.ratio is not None and self.ratio < self.target and self.seconds >= FAST_ENOUGH_SECONDS


def measure(row: Row, with_peers: bool) -> Iterator[Timing]:
    dropped: set[str] = set()
    for position, size in enumerate(row.sizes):
        inputs = row.inputs(*size)
        peers = row.peer_calls(inputs) if with_peers else {}
        calls = {OURS: row.our_call(inputs)} | {peer: call for peer, call in peers.items() if peer not in dropped}
        first, disagree = _check(row, calls)
        seconds = _best_times(calls, first, peers_are_warm=position > 0)
        timing = Timing(describe_size(size), row.batch and position > 0, seconds.pop(OURS), seconds, disagree)
        if position > 0 and seconds:
            limit = max(FAR_SLOWER * min(seconds.values()), NOT_OVERHEAD_SECONDS)
            dropped = {peer for peer in seconds if seconds[peer] > limit}
            if PRUNED in seconds:  # it may be wrong at the next size
                dropped.discard("dtaidistance")
        yield timing


def describe_size(size: Size) -> str:
    return " x ".join(f"{number:,}" for number in size)


def timed(
    call: Callable[[], Any], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    start = clock()
    for _ in range(repeats):
        result = call()
    return (clock() - start) / repeats, result


def agree(ours: Any, theirs: Any, tolerance: float) -> bool:
    """Within a share of the largest value. Axes of length 1 are ignored."""
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(agree(*both, tolerance) for both in zip(ours, theirs, strict=True))
    ours, theirs = (np.asarray(answer, np.float64).squeeze() for answer in (ours, theirs))
    largest = np.abs(ours).max(initial=0, where=np.isfinite(ours))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=tolerance * largest, equal_nan=True)


def _check(row: Row, calls: Calls) -> tuple[dict[str, float], list[str]]:
    """The time of each first call, and the peers whose answer differs."""
    seconds, result = timed(calls[OURS])
    first, expected, disagree = {OURS: seconds}, row.answer(result), []
    for peer in list(calls)[1:]:
        first[peer], result = timed(calls[peer])
        if peer in row.unchecked or agree(expected, result, row.tolerance):
            continue
        if peer == PRUNED:
            del first[peer]
        else:
            disagree.append(peer)
    return first, disagree


def _best_times(calls: Calls, first: dict[str, float], peers_are_warm: bool) -> dict[str, float]:
    """Calls take turns, so that a busy spell falls on all of them."""
    best, spent = dict(first), dict.fromkeys(first, 0.0)
    if peers_are_warm:  # their first call is then a fair time, and slow peers are most of the survey's
        for rank, peer in enumerate(sorted(first.keys() - {OURS}, key=first.__getitem__)):
            if first[peer] > (LEADER_ONCE_SECONDS if rank == 0 else OTHERS_ONCE_SECONDS):
                spent[peer] = math.inf
    for turn in range(ROUNDS):
        for name in best:
            if spent[name] < ENOUGH_SECONDS or (name == OURS and turn < 2):
                repeats = math.ceil(SAMPLE_SECONDS / best[name])
                seconds = timed(calls[name], repeats)[0]
                best[name], spent[name] = min(best[name], seconds), spent[name] + seconds * repeats
    return best
