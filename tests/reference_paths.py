"""Textbook warping paths and DBA. It imports nothing from gpudtw."""

import numpy as np

from tests import reference


def table(x, y, window=None):
    x, y = reference.columns(x), reference.columns(y)
    return reference.table(x, y, reference.radius(window, len(x), len(y)))


def path(x, y, window=None):
    costs = np.pad(table(x, y, window), (1, 0), constant_values=np.inf)
    steps = [(len(x), len(y))]
    while steps[-1] != (1, 1):
        i, j = steps[-1]
        steps.append(min([(i - 1, j - 1), (i - 1, j), (i, j - 1)], key=costs.__getitem__))
    return np.array(steps[::-1]) - 1


def dba_step(centre, X, weights, window=None, mode="dependent"):
    centre, X = reference.columns(centre), [reference.columns(x) for x in X]
    if mode == "independent":
        channels = range(centre.shape[1])
        return np.hstack([dba_step(centre[:, c], [x[:, c] for x in X], weights, window) for c in channels])
    sums, counts = np.zeros_like(centre), np.zeros((len(centre), 1))
    for x, weight in zip(X, weights, strict=True):
        for i, j in path(centre, x, window):
            sums[i] += weight * x[j]
            counts[i] += weight
    return sums / counts


def cost(centre, X, weights, **options):
    return np.dot(weights, reference.pairwise([centre], X, **options)[0] ** 2)
