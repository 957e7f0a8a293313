"""Textbook DTW under any point cost and penalty. It imports nothing from gpudtw."""

import numpy as np
from numba import njit

from tests import reference


def cosine(x, y):
    lengths = np.linalg.norm(x, axis=2) * np.linalg.norm(y, axis=1)
    with np.errstate(invalid="ignore"):
        return np.where(lengths > 0, 1 - (x * y).sum(axis=2) / lengths, x.any(axis=2) | y.any(axis=1))


BUILT_IN = {
    "squared": lambda x, y: ((x - y) ** 2).sum(axis=2),
    "absolute": lambda x, y: abs(x - y).sum(axis=2),
    "euclidean": lambda x, y: np.linalg.norm(x - y, axis=2),
    "cosine": cosine,
}


def point_costs(x, y, cost):
    x, y = reference.columns(x), reference.columns(y)
    return np.array([[cost(a, b) for b in y] for a in x], float) if callable(cost) else BUILT_IN[cost](x[:, None], y)


@njit(cache=True)
def accumulated(points, r, penalty):
    """With a row and a column of border."""
    n, m = points.shape
    costs = np.full((n + 1, m + 1), np.inf)
    costs[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if -r - max(0, n - m) <= j - i <= r + max(0, m - n):
                best = min(costs[i, j], costs[i, j + 1] + penalty, costs[i + 1, j] + penalty)
                costs[i + 1, j + 1] = points[i, j] + best
    return costs


def table(x, y, cost="squared", penalty=0, window=None):
    return accumulated(point_costs(x, y, cost), reference.radius(window, len(x), len(y)), float(penalty))[1:, 1:]


def distance(x, y, cost="squared", mode="dependent", **options):
    x, y = reference.columns(x), reference.columns(y)
    if mode == "independent":
        return sum(distance(x[:, channel], y[:, channel], cost, **options) for channel in range(x.shape[1]))
    return table(x, y, cost, **options)[-1, -1] ** (0.5 if cost == "squared" else 1)


def pairwise(X, Y=None, **options):
    return np.array([[distance(x, y, **options) for y in (X if Y is None else Y)] for x in X])


def paired(X, Y, **options):
    return np.array([distance(x, y, **options) for x, y in zip(X, Y, strict=True)])


def path(x, y, penalty=0, **options):
    costs = np.pad(table(x, y, penalty=penalty, **options), (1, 0), constant_values=np.inf)
    steps = [(len(x), len(y))]
    while steps[-1] != (1, 1):
        i, j = steps[-1]
        ways = {(i - 1, j - 1): 0, (i - 1, j): penalty, (i, j - 1): penalty}
        steps.append(min(ways, key=lambda cell: costs[cell] + ways[cell]))
    return np.array(steps[::-1]) - 1
