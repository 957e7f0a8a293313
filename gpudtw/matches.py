"""Greedy selection of matches that do not overlap, and the cutoff that it allows."""

import threading

import numpy as np

from gpudtw.backends.cpu.arrange import greedy_picks


class Pool:
    """The candidates that may yet be matches. Threads share one.

    The k-th best match so far is no safe cutoff, since a later, better match can displace two earlier
    ones. But no match can displace two candidates that are over twice the exclusion apart, so the k-th
    best at that spacing is safe, and only what ranks above it need be kept.
    """

    def __init__(self, k: int | None, exclusion: int, max_distance: float, dtype: np.dtype) -> None:
        self.k, self.exclusion, self.dtype = k, exclusion, dtype
        with np.errstate(over="ignore"):
            self.cutoff = float(dtype.type(max_distance))
        self._parts = [(np.empty(0, np.int64), np.empty(0, dtype))]
        self._unranked = 0
        self._lock = threading.Lock()

    def add(self, starts: np.ndarray, distances: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            distances = distances.astype(self.dtype)
        within = distances <= self.cutoff
        if within.any():
            with self._lock:
                self._parts.append((starts[within], distances[within]))
                self._unranked += int(within.sum())
                if self.k is not None and 16 * self._unranked > len(self._parts[0][0]):  # sorts stay amortised
                    self._tighten(self.k)

    def emptied(self) -> "Pool":
        """A pool for another process, which starts from this one's cutoff."""
        return Pool(self.k, self.exclusion, self.cutoff, self.dtype)

    def candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """Starts and distances, as `add` takes them."""
        with self._lock:
            return self._ranked()

    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        """Distances and starts, best first."""
        starts, distances = self.candidates()
        picks = greedy_picks(starts, self.exclusion, self.k or len(starts))
        return distances[picks], starts[picks]

    def _ranked(self) -> tuple[np.ndarray, np.ndarray]:
        starts, distances = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.lexsort((starts, distances))
        self._parts, self._unranked = [(starts[order], distances[order])], 0
        return self._parts[0]

    def _tighten(self, k: int) -> None:
        starts, distances = self._ranked()
        picks = greedy_picks(starts, 2 * self.exclusion, k)
        if len(picks) == k:
            self.cutoff = float(distances[picks[-1]])
            self._parts = [(starts[: picks[-1] + 1], distances[: picks[-1] + 1])]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _lock=threading.Lock())
