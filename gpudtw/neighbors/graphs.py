"""Neighbours as sparse graphs, in the form that scikit-learn takes for metric="precomputed".

A row lists its edges nearest first. A distance of 0 is stored, since a missing entry means "far".
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

# For some series, the distance to the nearest of some others, and its position among those.
Nearest: TypeAlias = Callable[[np.ndarray, np.ndarray], Any]

FEW_COMPONENTS = 16


def graph_of(distances: np.ndarray, indices: np.ndarray, columns: int) -> csr_matrix:
    starts = np.arange(0, indices.size + 1, indices.shape[1])
    return csr_matrix((distances.ravel(), indices.ravel(), starts), shape=(len(indices), columns))


def symmetric_and_connected(graph: csr_matrix, nearest: Nearest) -> csr_matrix:
    """The graph with bridges between its parts, and every edge in both directions, at the lesser of its distances."""
    count = graph.shape[0]
    rows, columns, distances = (
        np.arange(count).repeat(np.diff(graph.indptr)),
        graph.indices.astype(np.int64),
        graph.data,
    )
    while True:
        links = csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape=graph.shape)
        components, owners = connected_components(links, directed=False)
        if components == 1:
            break
        # One part at a time finds the shortest bridges. Many parts would take too many searches, so half go at once.
        leaves = owners == np.bincount(owners).argmin() if components <= FEW_COMPONENTS else owners % 2 == 1
        starts, ends = np.flatnonzero(leaves), np.flatnonzero(~leaves)
        lengths, places = (part[:, 0] for part in nearest(starts, ends))
        best = _least_of_each(owners[starts], lengths)
        bridges = starts[best], ends[places[best]], lengths[best]
        rows, columns, distances = map(np.concatenate, zip((rows, columns, distances), bridges, strict=True))

    rows, columns, distances = np.concatenate([rows, columns]), np.concatenate([columns, rows]), np.tile(distances, 2)
    # SciPy's spanning trees would lose the edge between two equal series.
    distances[(distances == 0) & (rows != columns)] = np.finfo(np.float32).tiny
    kept = _least_of_each(rows * count + columns, distances)
    kept = kept[np.lexsort((distances[kept], rows[kept]))]
    return csr_matrix(
        (distances[kept], columns[kept], rows[kept].searchsorted(np.arange(count + 1))), shape=graph.shape
    )


def _least_of_each(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each key has its least value."""
    order = np.argsort(values, kind="stable")
    return order[np.unique(keys[order], return_index=True)[1]]
