"""Silhouettes (Rousseeuw 1987), summed a block of distances at a time."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._core.arrays import off_gpu
from gpudtw._core.hints import RandomState, ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._engine.progress import Progress
from gpudtw._inputs.labels import Labels
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_count, parse_random_state
from gpudtw._inputs.reading import read_collection
from gpudtw._inputs.signatures import public_function
from gpudtw.clustering.comparison import Comparison

SIDE = 2048  # of a block. The blocks fix the order of the sums, so threads change no bit.
MOST_SUMS = 1 << 22  # With more, only one block's rows keep sums, and each pair is measured from both sides.


@public_function
def silhouette(
    X: SeriesCollection,
    labels: ArrayLike,
    *,
    sample_size: int | None = None,
    random_state: RandomState = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> ResultArray:
    """How well each series fits its cluster, from -1 to 1, as scikit-learn's `silhouette_samples`. No matrix is kept.

    It is (b - a) / max(a, b), where a is the series' mean distance to the rest of its cluster, and b is its least mean
    distance to another cluster. A series that is alone in its cluster gets 0.

    Parameters
    ----------
    labels : array-like
        The cluster of each series. There must be at least 2, and fewer than there are series.
    sample_size : int or None
        Estimate the means from so many random series, and at least two of each cluster. None takes them all.

    Returns
    -------
    array of shape (len(X),)
        The silhouettes. Their mean scores the clustering.

    Examples
    --------
    >>> gpudtw.silhouette([[0, 1, 0], [0, 0, 2, 0], [0, 9, 0], [0, 10, 0]], ["low", "low", "high", "high"]).round(2)
    array([0.88, 0.87, 0.87, 0.88])
    """
    settings, rng = Options.parse(options), parse_random_state(random_state)
    location, labels = ArrayLocation.of_untracked(X), off_gpu(labels)
    with location.entered():
        x = read_collection(X, "X", settings.layout)
        clusters, everyone = Labels.read(labels, len(x), "labels"), np.arange(len(x))
        require_scorable(len(clusters.classes), len(x))
        sample = everyone
        if sample_size is not None and parse_count("sample_size", sample_size) < len(x):
            of_each = [rng.permutation(own)[:2] for own in clusters.groups()]
            sample = np.unique(np.concatenate([rng.choice(len(x), sample_size, replace=False), *of_each]))
        comparison = Comparison.of(x, rotations, settings, location)
        values = silhouettes(comparison, clusters.codes[None], everyone, sample)[0]
        return location.deliver(values.astype(comparison.x.dtype))


def require_scorable(clusters: int, series: int) -> None:
    if not 2 <= clusters < series:
        raise ValueError(f"A silhouette needs at least 2 clusters, and fewer than the {series} series; got {clusters}.")


def silhouettes(
    comparison: Comparison, labelings: np.ndarray, rows: np.ndarray, columns: np.ndarray, known: Any = None
) -> np.ndarray:
    """Of the series `rows` against the series `columns`, under each row of cluster numbers in `labelings`.

    The labelings share every distance. `known` may hold them all already.
    """
    from scipy.sparse import csc_array  # It is slow to import.

    firsts = np.cumsum([0, *(labelings.max(axis=1) + 1)])  # All their clusters are numbered in one run.
    numbers = (labelings + firsts[:-1, None])[:, columns].T
    entries = np.ones(numbers.size), numbers.ravel(), np.arange(len(columns) + 1) * len(labelings)
    members = csc_array(entries, shape=(firsts[-1], len(columns)))
    sizes, is_counted = members.sum(axis=1), np.isin(rows, columns)

    is_whole = known is None and len(rows) == len(columns) and comparison.is_symmetric
    mirrors = is_whole and len(rows) * firsts[-1] <= MOST_SUMS
    height = SIDE if mirrors else int(np.clip(MOST_SUMS // firsts[-1], 1, SIDE))
    sums, result = np.zeros((firsts[-1], len(rows) * mirrors)), np.empty((len(labelings), len(rows)))
    blocks = [
        (slice(top, top + height), range(top * mirrors, len(columns), SIDE)) for top in range(0, len(rows), height)
    ]
    with Progress(sum(len(lefts) for _, lefts in blocks), comparison.options.progress, "Silhouettes") as bar:
        for down, lefts in blocks:
            own = sums[:, down] if mirrors else np.zeros((firsts[-1], len(rows[down])))
            for across in (slice(left, left + SIDE) for left in lefts):
                if known is None:
                    block = comparison.quiet().matrix(rows[down], columns[across])
                else:
                    block = known[down, across].copy()
                # Not every cost puts a series at 0 from itself.
                block[np.intersect1d(rows[down], columns[across], return_indices=True)[1:]] = 0
                own += members[:, across] @ block.T
                if mirrors and across != down:
                    sums[:, across] += members[:, down] @ block
                bar.advance(1)
            for labels, first, end, values in zip(labelings, firsts, firsts[1:], result, strict=False):
                values[down] = _from_sums(own[first:end], sizes[first:end], labels[rows[down]], is_counted[down])
    return result


def _from_sums(sums: np.ndarray, sizes: np.ndarray, labels: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """`sums` is (clusters, series). A series that `is_counted` is among its own cluster's `sizes`."""
    places = labels, np.arange(len(labels))
    with np.errstate(divide="ignore", invalid="ignore"):
        within = sums[places] / (sizes[labels] - is_counted)
        means = np.where(sizes[:, None] > 0, sums / sizes[:, None], np.inf)
        means[places] = np.inf
        between = means.min(axis=0)
        return np.nan_to_num((between - within) / np.maximum(within, between))
