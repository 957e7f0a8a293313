"""Greedy selection of matches that do not overlap, and the cutoff that it allows."""

import threading

import numpy as np

from gpudtw._core.jit import kernel
from gpudtw._core.location import HOST
from gpudtw._inputs.results import require_room_to_grow

BYTES_PER_CANDIDATE = 64  # at the peak of a sort
ADVICE = "Lower max_distance or k."


class Pool:
    """The candidates that may yet be matches. Threads share one.

    The k-th best match so far is no safe cutoff, since a later, better match can displace two earlier
    ones. But no match can displace two candidates that are over twice the exclusion apart, so the k-th
    best at that spacing is safe, and only what ranks above it need be kept.
    """

    def __init__(self, k: int | None, exclusion: int, max_distance: float, cutoff: float, dtype: np.dtype) -> None:
        """A distance between `max_distance` and `cutoff` differs from the former by rounding, and counts as it."""
        self.k, self.exclusion, self.dtype = k, exclusion, dtype
        with np.errstate(over="ignore"):
            self.max_distance, self.cutoff = float(dtype.type(max_distance)), float(dtype.type(cutoff))
        self._parts = [(np.empty(0, np.int64), np.empty(0, dtype))]
        self._unranked = 0
        self._lock = threading.Lock()

    def add(self, starts: np.ndarray, distances: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            distances = distances.astype(self.dtype)
        within = distances <= self.cutoff
        if within.any():
            with self._lock:
                self._parts.append((starts[within], np.minimum(distances[within], self.max_distance)))
                self._unranked += int(within.sum())
                count = self._unranked + len(self._parts[0][0])
                require_room_to_grow(HOST, count * BYTES_PER_CANDIDATE, f"{count:,} stretches may be matches.", ADVICE)
                # This keeps the sorts amortised.
                if self.k is not None and 16 * self._unranked > len(self._parts[0][0]):
                    self._tighten(self.k)

    def emptied(self) -> "Pool":
        """A pool for another process, which starts from this one's cutoff."""
        return Pool(self.k, self.exclusion, self.max_distance, self.cutoff, self.dtype)

    def candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """Starts and distances, as `add` takes them."""
        with self._lock:
            return self._ranked()

    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances and starts, best first."""
        starts, distances = self.candidates()
        picks = greedy_picks(starts, self.exclusion, self.k or len(starts))
        return distances[picks], starts[picks]

    def drop_displaced(self, unscanned: int) -> None:
        """Forget the candidates that nothing from the start `unscanned` on can turn into matches.

        Later candidates can displace a match only through a chain of ever better ones to its right. A match that has
        no better one within reach on that side is safe, and shields all that lies to its left.
        """
        starts, distances = self.candidates()
        picks = greedy_picks(starts, self.exclusion, len(starts))
        ranks = np.argsort(starts)  # of the candidates, from left to right
        closed = picks[starts[picks] + self.exclusion < unscanned]
        closed = closed[np.argsort(starts[closed])]
        reaches = starts[ranks].searchsorted(starts[closed, None] + [0, self.exclusion + 1]).ravel()
        safe = closed[np.minimum.reduceat(np.append(ranks, 0), reaches)[::2] == closed]
        if len(safe):
            kept = starts > starts[safe[-1]] + self.exclusion
            kept[picks] = True
            self._parts = [(starts[kept], distances[kept])]

    def _ranked(self) -> tuple[np.ndarray, np.ndarray]:
        starts, distances = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((starts, distances))
        self._parts, self._unranked = [(starts[order], distances[order])], 0
        return self._parts[0]

    def _tighten(self, k: int) -> None:
        starts, distances = self._ranked()
        picks = greedy_picks(starts, 2 * self.exclusion, k)
        if len(picks) == k:
            if distances[picks[-1]] < self.max_distance:
                self.cutoff = float(distances[picks[-1]])
            self._parts = [(starts[: picks[-1] + 1], distances[: picks[-1] + 1])]

    def __getstate__(self) -> dict[str, object]:
        """A copy or a pickle shares neither the lock nor the list with this pool."""
        return vars(self) | {"_lock": None, "_parts": list(self._parts)}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def greedy_picks(starts: np.ndarray, exclusion: int, most: int) -> np.ndarray:
    """Where the starts are, taken in order, that lie over `exclusion` from every earlier pick."""
    zones, numbers = np.unique(starts // (exclusion + 1), return_inverse=True)  # A zone holds one pick at most.
    picks, taken = np.empty(min(most, len(starts)), np.int64), np.full(len(zones) + 2, -1)
    return picks[: _pick(starts, numbers, exclusion, taken, picks)]


@kernel
def _pick(starts: np.ndarray, zones: np.ndarray, exclusion: int, taken: np.ndarray, picks: np.ndarray) -> int:
    """`taken` has the start picked in each zone, with a spare place at both ends."""
    count = 0
    for number in range(len(starts)):
        free = count < len(picks)
        for near in range(zones[number], zones[number] + 3):
            free &= taken[near] < 0 or abs(taken[near] - starts[number]) > exclusion
        if free:
            taken[zones[number] + 1], picks[count] = starts[number], number
            count += 1
    return count
