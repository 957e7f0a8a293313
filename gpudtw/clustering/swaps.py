"""FasterPAM (Schubert and Rousseeuw 2021): swap a medoid for another candidate as soon as that lowers the loss.

`distances[c, p]` is from point p to candidate c. The loss is the weighted sum of each point's distance to its nearest
medoid. Since every point knows its two nearest, one pass over a candidate's row prices its swap with every medoid.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gpudtw._core.jit import kernel

ENTRIES_AT_ONCE = 1 << 25  # between two chances for Ctrl-C
LEAST_GAIN = 1e-12  # of the sums that it is taken from. A smaller one may be rounding, and could cycle.


def faster_pam(distances: np.ndarray, weights: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, float]:
    """Medoids that no single swap improves, sorted, and their loss."""
    candidates, points = distances.shape
    medoids, position, unchanged = start.copy(), 0, 0
    if len(medoids) == 1:
        medoids[0] = np.einsum("cp,p->c", distances, weights).argmin()
    while len(medoids) > 1 and unchanged < candidates:
        count = max(ENTRIES_AT_ONCE // points, len(medoids))
        position, unchanged = _try_swaps(distances, weights, medoids, position, unchanged, count)
    return np.sort(medoids), float((distances[medoids].min(axis=0) * weights).sum())


@kernel
def _try_swaps(distances: Any, weights: Any, medoids: Any, position: int, unchanged: int, count: int) -> Any:
    """Try so many candidates from `position` on. Returns the next one, and how many in a row have failed."""
    candidates, points = distances.shape
    # For each point, the places in `medoids` of its nearest and its second nearest, and their distances.
    places, nearest = np.empty((2, points), np.int64), np.empty((2, points))
    removals, changes = np.empty(len(medoids)), np.empty(len(medoids))
    for point in range(points):
        _rank(distances, medoids, point, places, nearest)
    least_gain = _price_removals(weights, places, nearest, removals)

    for _ in range(count):
        row, shared = distances[position], 0.0
        for place in range(len(medoids)):
            changes[place] = removals[place]
        for point in range(points):
            if row[point] < nearest[0, point]:  # It moves to the candidate, whichever medoid goes.
                shared += weights[point] * (row[point] - nearest[0, point])
                changes[places[0, point]] += weights[point] * (nearest[0, point] - nearest[1, point])
            elif row[point] < nearest[1, point]:  # It does so only if its own medoid goes.
                changes[places[0, point]] += weights[point] * (row[point] - nearest[1, point])
        leaving, unchanged = changes.argmin(), unchanged + 1
        if changes[leaving] + shared < -least_gain:
            medoids[leaving], unchanged = position, 1
            for point in range(points):
                if places[0, point] == leaving or places[1, point] == leaving:
                    _rank(distances, medoids, point, places, nearest)
                else:
                    _offer(row[point], leaving, point, places, nearest)
            least_gain = _price_removals(weights, places, nearest, removals)
        position = (position + 1) % candidates
        if unchanged >= candidates:
            break
    return position, unchanged


@register_jitable
def _rank(distances: Any, medoids: Any, point: int, places: Any, nearest: Any) -> None:
    nearest[0, point] = nearest[1, point] = np.inf
    for place in range(len(medoids)):
        _offer(distances[medoids[place], point], place, point, places, nearest)


@register_jitable
def _offer(distance: float, place: int, point: int, places: Any, nearest: Any) -> None:
    if distance < nearest[0, point]:
        places[1, point], nearest[1, point] = places[0, point], nearest[0, point]
        places[0, point], nearest[0, point] = place, distance
    elif distance < nearest[1, point]:
        places[1, point], nearest[1, point] = place, distance


@register_jitable
def _price_removals(weights: Any, places: Any, nearest: Any, removals: Any) -> float:
    """What the loss would rise by without each medoid. Returns the least gain that counts."""
    removals[:], total = 0, 0.0
    for point in range(len(weights)):
        removals[places[0, point]] += weights[point] * (nearest[1, point] - nearest[0, point])
        total += weights[point] * abs(nearest[1, point])
    return LEAST_GAIN * total
