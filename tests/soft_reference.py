"""Textbook soft-DTW (Cuturi and Blondel 2017) in plain loops. It imports nothing from gpudtw."""

import numpy as np
from numba import njit

from tests.reference import columns, radius


@njit(cache=True)
def _tables(costs, gamma, r):
    n, m = costs.shape
    totals, softmins = np.full((n + 1, m + 1), np.inf), np.full((n + 2, m + 2), -np.inf)
    totals[0, 0] = 0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            a, b, c = totals[i - 1, j - 1], totals[i - 1, j], totals[i, j - 1]
            if -r - max(0, n - m) <= j - i <= r + max(0, m - n) and min(a, b, c) < np.inf:
                least = min(a, b, c)
                weight = np.exp((least - a) / gamma) + np.exp((least - b) / gamma) + np.exp((least - c) / gamma)
                softmins[i, j] = least - gamma * np.log(weight)
                totals[i, j] = costs[i - 1, j - 1] + softmins[i, j]
    expected = np.zeros((n + 2, m + 2))
    expected[n, m] = totals[n, m] < np.inf
    for i in range(n, 0, -1):
        for j in range(m, 0, -1):
            for after in ((i + 1, j), (i, j + 1), (i + 1, j + 1)):
                expected[i, j] += expected[after] * np.exp((softmins[after] - totals[i, j]) / gamma)
    return totals[n, m], expected[1:-1, 1:-1]


def of_costs(costs, gamma=1.0, window=None):
    """The value and the expected alignment."""
    return _tables(np.array(costs, np.float64), float(gamma), radius(window, *np.shape(costs)))


def everything(x, y, gamma=1.0, window=None):
    """The value, both gradients as (time, channels), and the expected alignment."""
    x, y = columns(x), columns(y)
    gaps = x[:, None] - y[None]
    value, alignment = of_costs((gaps**2).sum(axis=2), gamma, window)
    pulls = 2 * alignment[:, :, None] * gaps
    return value, pulls.sum(axis=1), -pulls.sum(axis=0), alignment


def value(x, y, gamma=1.0, window=None, divergence=False):
    room = radius(window, len(x), len(y)) + abs(len(x) - len(y))
    own = (value(x, x, gamma, room) + value(y, y, gamma, room)) / 2 if divergence else 0
    return everything(x, y, gamma, window)[0] - own


def pairwise(X, Y=None, **options):
    return np.array([[value(x, y, **options) for y in (X if Y is None else Y)] for x in X])
