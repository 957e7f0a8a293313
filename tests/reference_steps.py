"""Step patterns, open ends and shaped windows as a textbook loop over a matrix of point costs."""

import numpy as np

from gpudtw.measures import Itakura, Slanted

# Each way lists the cells that it pays for, as (rows back, columns back, weight), after the cell that it comes from.
WAYS = {
    "symmetric1": [((1, 1), (0, 0, 1)), ((1, 0), (0, 0, 1)), ((0, 1), (0, 0, 1))],
    "symmetric2": [((1, 1), (0, 0, 2)), ((1, 0), (0, 0, 1)), ((0, 1), (0, 0, 1))],
    (0.5, 3.0, 1.25): [((1, 1), (0, 0, 0.5)), ((1, 0), (0, 0, 3)), ((0, 1), (0, 0, 1.25))],
    "asymmetric": [((1, 1), (0, 0, 1)), ((1, 0), (0, 0, 1)), ((1, 2), (0, 0, 1))],
    "symmetricP1": [((1, 1), (0, 0, 2)), ((2, 1), (1, 0, 2), (0, 0, 1)), ((1, 2), (0, 1, 2), (0, 0, 1))],
    "symmetricP2": [
        ((1, 1), (0, 0, 2)),
        ((3, 2), (2, 1, 2), (1, 0, 2), (0, 0, 1)),
        ((2, 3), (1, 2, 2), (0, 1, 2), (0, 0, 1)),
    ],
}
WAYS["symmetricP05"] = [
    *WAYS["symmetricP1"],
    ((3, 1), (2, 0, 2), (1, 0, 1), (0, 0, 1)),
    ((1, 3), (0, 2, 2), (0, 1, 1), (0, 0, 1)),
]


def allowed(n, m, window):
    i, j = np.indices((n, m))
    if isinstance(window, Slanted):
        return (abs(j * (n - 1) - i * (m - 1)) <= window.radius * (n - 1)) | (n == 1) | (m == 1)
    if isinstance(window, Itakura):
        slopes = np.array([window.slope, 1 / window.slope])[:, None, None] * (n / m)
        from_start, from_end = np.round(slopes * j, 2), np.round(n - 1 - slopes * (m - 1) + slopes * j, 2)
        return (i <= from_start[0]) & (i >= from_start[1]) & (i >= from_end[0]) & (i <= from_end[1])
    radius = n + m if window is None else window
    return (j - i >= -radius - max(0, n - m)) & (j - i <= radius + max(0, m - n))


def table(costs, measure, window=None, penalty=0):
    """The accumulated costs, and for each cell the cells of its way, from the one that it comes from."""
    (n, m), came = costs.shape, {}
    costs, totals = np.where(allowed(n, m, window), costs, np.inf).tolist(), np.full((n, m), np.inf).tolist()
    for i, j in np.ndindex(n, m):
        if i == 0 and (j == 0 or measure.open_begin):
            totals[i][j] = costs[i][j]
        for (down, across), *paid in WAYS[measure.step]:
            if i >= down and j >= across:
                total = totals[i - down][j - across] + penalty * abs(down - across)
                for a, b, weight in paid:
                    total += weight * costs[i - a][j - b]
                if total < totals[i][j]:
                    totals[i][j], came[i, j] = total, [(i - a, j - b) for a, b, *_ in [(down, across), *paid[:-1]]]
    return np.array(totals), came


def path_to(came, cell):
    path = [cell]
    while path[0] in came:
        path = came[path[0]] + path
    return np.array(path)


def align(costs, measure, window=None, penalty=0):
    (n, m), (totals, came) = costs.shape, table(costs, measure, window, penalty)
    last = totals[-1]
    if measure.normalized:
        last = last / (n if measure.step == "asymmetric" else n + np.arange(1, m + 1))
    end = int(last.argmin()) if measure.open_end else m - 1
    return last[end], path_to(came, (n - 1, end))


def locate(costs, measure, k, penalty=0):
    """Each match as a cost, a start and an end. The measure must have an open beginning."""
    (totals, came), found = table(costs, measure, None, penalty), []
    for end in np.argsort(totals[-1], kind="stable").tolist():
        start = path_to(came, (len(costs) - 1, end))[0, 1]
        if len(found) < k and totals[-1, end] < np.inf and all(end < a or b <= start for _, a, b in found):
            found.append((totals[-1, end], start, end + 1))
    return np.array(found).reshape(-1, 3).T
