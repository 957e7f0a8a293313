"""Textbook DTW in plain loops. It imports nothing from gpudtw."""

import math
from decimal import Decimal

import numpy as np
from numba import njit


def radius(window, n, m):
    if window is None:
        return max(n, m)
    return math.ceil(Decimal(str(window)) * max(n, m)) if isinstance(window, float) else window


def columns(series):
    series = np.asarray(series, np.float64)
    return np.ascontiguousarray(series.reshape(len(series), -1))


@njit(cache=True)
def table(x, y, r):
    n, m = len(x), len(y)
    costs = np.full((n + 1, m + 1), np.inf)
    costs[0, 0] = 0
    for i in range(n):
        for j in range(m):
            if -r - max(0, n - m) <= j - i <= r + max(0, m - n):
                point = 0.0
                for channel in range(x.shape[1]):
                    point += (x[i, channel] - y[j, channel]) ** 2
                costs[i + 1, j + 1] = point + min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
    return costs[1:, 1:]


def distance(x, y, window=None, mode="dependent"):
    x, y = columns(x), columns(y)
    if mode == "independent":
        return sum(distance(x[:, channel], y[:, channel], window) for channel in range(x.shape[1]))
    return math.sqrt(table(x, y, radius(window, len(x), len(y)))[-1, -1])


def pairwise(X, Y=None, **options):
    return np.array([[distance(x, y, **options) for y in (X if Y is None else Y)] for x in X])


def paired(X, Y, **options):
    return np.array([distance(x, y, **options) for x, y in zip(X, Y, strict=True)])


def znormalize(series):
    series = np.asarray(series, np.float64)
    constant = series.max(axis=0) == series.min(axis=0)
    return np.where(constant, 0, (series - series.mean(axis=0)) / np.where(constant, 1, series.std(axis=0)))


def rotated_pairwise(X, Y, **options):
    return np.array([pairwise([np.roll(x, shift, 0) for shift in range(len(x))], Y, **options).min(axis=0) for x in X])


def envelope(series, r):
    windows = [series[max(0, step - r) : step + r + 1] for step in range(len(series))]
    return np.array([part.min(axis=0) for part in windows]), np.array([part.max(axis=0) for part in windows])


def lower_bound(x, y, r, method):
    """For equal lengths and dependent channels."""
    x, y = columns(x), columns(y)
    if method == "kim":
        ends = ((x[0] - y[0]) ** 2).sum() + ((x[-1] - y[-1]) ** 2).sum() * (len(x) > 1)
        return math.sqrt(max(ends, ((x.max(0) - y.max(0)) ** 2).sum(), ((x.min(0) - y.min(0)) ** 2).sum()))
    projection = np.clip(x, *envelope(y, len(y) if method == "yi" else r))
    second = ((y - np.clip(y, *envelope(projection, r))) ** 2).sum() if method == "improved" else 0
    return math.sqrt(((x - projection) ** 2).sum() + second)


def search(query, series, k=1, normalize=True, exclusion=None, max_distance=np.inf, **options):
    """Greedy selection over every stretch."""
    prepared = znormalize if normalize else np.asarray
    stretches = {start: columns(series[start : start + len(query)]) for start in range(len(series) - len(query) + 1)}
    scored = [
        (distance(prepared(columns(query)), prepared(stretch), **options), start)
        for start, stretch in stretches.items()
        if not np.isnan(stretch).any()
    ]
    return greedy(scored, k, len(query) // 2 if exclusion is None else exclusion, max_distance)


def greedy(scored, k, exclusion, max_distance=np.inf):
    picks = []
    for score, start in sorted(scored):
        if score <= max_distance and len(picks) != k and all(abs(start - other) > exclusion for _, other in picks):
            picks.append((score, start))
    return [score for score, _ in picks], [start for _, start in picks]
