"""The measures as their papers define them, in plain loops. A measure is read only for its name and parameters."""

import numpy as np
from numba import njit

from tests import reference, reference_costs

KINDS = {"MSM": 0, "TWE": 1, "ERP": 2, "LCSS": 3, "Frechet": 4}


@njit(cache=True)
def euclidean(a, b):
    return abs(a[0] - b[0]) if len(a) == 1 else np.sqrt(((a - b) ** 2).sum())


@njit(cache=True)
def split_or_merge(point, before, other, c):
    total = 0.0
    for k in range(len(point)):
        is_between = before[k] <= point[k] <= other[k] or before[k] >= point[k] >= other[k]
        total += c if is_between else c + min(abs(point[k] - before[k]), abs(point[k] - other[k]))
    return total


@njit(cache=True)
def edit_table(kind, x, y, r, p, q):
    """Step 0 of x and y is a point of zeros. LCSS maximises, and outside its band no pair matches."""
    n, m = len(x) - 1, len(y) - 1
    table, gap = np.full((n + 1, m + 1), 0.0 if kind == 3 else np.inf), np.full(x.shape[1], p)
    table[0, 0] = 0
    if kind == 2:
        table[1:, 0] = np.cumsum(np.array([euclidean(point, gap) for point in x[1:]]))
        table[0, 1:] = np.cumsum(np.array([euclidean(point, gap) for point in y[1:]]))
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            diagonal, up, left, d = table[i - 1, j - 1], table[i - 1, j], table[i, j - 1], euclidean(x[i], y[j])
            inside = -r - max(0, n - m) <= j - i <= r + max(0, m - n)
            if kind == 3:
                table[i, j] = diagonal + 1 if inside and d <= p else max(up, left)
            elif inside and kind == 0:
                up, left = up + split_or_merge(x[i], x[i - 1], y[j], p), left + split_or_merge(y[j], y[j - 1], x[i], p)
                table[i, j] = min(diagonal + np.abs(x[i] - y[j]).sum(), up, left)
            elif inside and kind == 1:
                match = d + euclidean(x[i - 1], y[j - 1]) + 2 * p * abs(i - j)
                up, left = up + euclidean(x[i], x[i - 1]) + p + q, left + euclidean(y[j], y[j - 1]) + p + q
                table[i, j] = min(diagonal + match, up, left)
            elif inside and kind == 2:
                table[i, j] = min(diagonal + d, up + euclidean(x[i], gap), left + euclidean(y[j], gap))
            elif inside:
                table[i, j] = max(d, min(diagonal, up, left))
    return table


def compared(x, measure):
    x = reference.columns(x)
    if measure.derivative:
        x = np.array([((x[i] - x[i - 1]) + (x[i + 1] - x[i - 1]) / 2) / 2 for i in range(1, len(x) - 1)])
    return x if measure.channel_weights is None else x * measure.channel_weights


def table(x, y, measure, window=None, cost="squared", penalty=0):
    """Of series that are already `compared`, with a row and a column of border."""
    name, (n, m) = type(measure).__name__, (len(x), len(y))
    radius = reference.radius(window, n, m)
    if name in KINDS:
        p, q = [*list(vars(measure).values())[2:], 0.0, 0.0][:2]
        return edit_table(KINDS[name], *(np.pad(side, [(1, 0), (0, 0)]) for side in (x, y)), radius, p, q)
    points = reference_costs.point_costs(x, y, cost)
    if name == "WDTW":
        points = points / (1 + np.exp(-measure.g * (abs(np.arange(n)[:, None] - np.arange(m)) - max(n, m) / 2)))
    return reference_costs.accumulated(points, radius, float(penalty))


def distance(x, y, measure, mode="dependent", **options):
    x, y, name = compared(x, measure), compared(y, measure), type(measure).__name__
    channels = [slice(k, k + 1) for k in range(x.shape[1])] if mode == "independent" else [slice(None)]
    lasts = np.array([table(x[:, some], y[:, some], measure, **options)[-1, -1] for some in channels])
    if name == "LCSS":
        return (1 - lasts / min(len(x), len(y))).sum()
    return (lasts ** (0.5 if name not in KINDS and options.get("cost", "squared") == "squared" else 1)).sum()


def pairwise(X, Y=None, **options):
    return np.array([[distance(x, y, **options) for y in (X if Y is None else Y)] for x in X])
