"""Motifs and discords, from as little of the profile as settles them.

Both start from upper bounds: a few stretches are searched for, and their neighbours carried along to those around them.
"""

from bisect import bisect, insort

import numpy as np

from gpudtw.profiles.joins import Join
from gpudtw.subsequence.candidates import greedy_picks

CARRIED_GAPS = 4  # A neighbour is carried past so many other searched stretches, since it may suit better than theirs.
LEAST_BATCH = 256  # stretches in one search. Fewer would not repay laying out all the others.


def find_discords(join: Join, k: int) -> np.ndarray:
    """The stretch with the greatest bound is the top discord once that bound is exact, and so on down."""
    starts, length, reach = join.x.starts, join.x.shape[0], join.reach or 0
    is_exact = ~_has_partner(starts, reach)
    eligible, batch = np.flatnonzero(~is_exact), max(LEAST_BATCH, len(starts) // length)
    while True:
        ranked = eligible[np.argsort(-join.distances[eligible], kind="stable")]
        picks = ranked[greedy_picks(starts[ranked], reach, k)]
        if is_exact[picks].all():
            return picks
        # Only a bound above the k-th of the exact distances can hide a discord.
        exact = ranked[is_exact[ranked]]
        so_far = exact[greedy_picks(starts[exact], reach, k)]
        floor = join.distances[so_far[-1]] if len(so_far) == k else 0
        open_picks = picks[~is_exact[picks]]
        doubtful = np.concatenate([open_picks, ranked[~is_exact[ranked] & (join.distances[ranked] >= floor)]])
        spacing = min(length - 1, len(doubtful) // (2 * batch))
        rows = np.union1d(open_picks, doubtful[greedy_picks(starts[doubtful], spacing, batch)])
        join.search(rows)
        is_exact[rows] = True
        join.carry(rows, min(length, CARRIED_GAPS * (spacing + 1)), floor)
        batch += batch // 4  # Where bounds settle little, this keeps the number of rounds small.


def find_motifs(join: Join, k: int) -> np.ndarray:
    """The bounds suggest a cap. Only pairs within it are searched for, unless they then hold too few motifs."""
    length, count = join.x.shape[0], len(join.x)
    rows = np.arange(0, count, max(1, min(length // 2, count // LEAST_BATCH)))
    join.search(rows)
    join.carry(rows, length // 2)
    ranked = np.argsort(join.distances, kind="stable")
    rows = np.sort(ranked[greedy_picks(join.x.starts[ranked], length // 4, LEAST_BATCH)])
    join.search(rows)
    join.carry(rows, length)
    guesses = _pick_pairs(join, np.inf, k + k // 2)  # A better pair can displace others, so a few are spare.
    cap = join.distances[guesses[-1]] if len(guesses) >= k else np.inf
    join.search(cap=cap)
    if len(picks := _pick_pairs(join, cap, k)) < k and cap < np.inf:
        join.search()
        picks = _pick_pairs(join, np.inf, k)
    return picks


def _has_partner(starts: np.ndarray, reach: int) -> np.ndarray:
    return (starts - starts[0] > reach) | (starts[-1] - starts > reach)


def _pick_pairs(join: Join, cap: float, most: int) -> np.ndarray:
    """The stretches whose pairs are taken, nearest first. Of equal pairs, that with the earliest starts comes first."""
    within = np.flatnonzero((join.distances <= cap) & (join.distances < np.inf))
    firsts, seconds = np.sort(join.x.starts[np.stack([within, join.indices[within]])], axis=0)
    order, reach = np.lexsort((seconds, firsts, join.distances[within])), join.reach or 0
    picks: list[int] = []
    taken: list[int] = []
    for row, *pair in zip(*(part[order].tolist() for part in (within, firsts, seconds)), strict=True):
        if all(bisect(taken, start + reach) == bisect(taken, start - reach - 1) for start in pair):
            picks.append(row)
            if len(picks) == most:
                break
            for start in pair:
                insort(taken, start)
    return np.array(picks, np.int64)
