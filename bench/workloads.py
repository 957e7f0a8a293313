"""Inputs for the benchmarks, and the number of cells in them."""

from collections.abc import Sequence

import numpy as np

from gpudtw.datasets import cylinder_bell_funnel
from gpudtw.measures.window import Window


def random_walks(count: int, length: int, channels: int = 1, dtype: str = "float64", seed: int = 0) -> np.ndarray:
    """(count, length), or (count, length, channels) for several channels."""
    shape = (count, length) if channels == 1 else (count, length, channels)
    return np.random.default_rng(seed).standard_normal(shape, np.dtype(dtype)).cumsum(axis=1)


def two_walks(length: int, channels: int = 1) -> tuple[np.ndarray, ...]:
    return tuple(random_walks(2, length, channels))


def one_collection(count: int, length: int, channels: int = 1) -> tuple[np.ndarray]:
    return (random_walks(count, length, channels),)


def two_collections(count: int, length: int, channels: int = 1) -> tuple[np.ndarray, np.ndarray]:
    return random_walks(count, length, channels), random_walks(count, length, channels, seed=1)


def queries_and_candidates(queries: int, candidates: int, length: int, channels: int = 1) -> tuple[np.ndarray, ...]:
    return random_walks(queries, length, channels), random_walks(candidates, length, channels, seed=1)


def query_and_recording(length: int, points: int, channels: int = 1) -> tuple[np.ndarray, np.ndarray]:
    return random_walks(1, length, channels, seed=1)[0], random_walks(1, points, channels)[0]


def odd_lengths(count: int, longest: int) -> tuple[list[np.ndarray]]:
    """Between half of `longest` and all of it."""
    lengths = np.random.default_rng(0).integers(longest // 2, longest, count) | 1
    return ([x[:length].copy() for x, length in zip(random_walks(count, longest), lengths, strict=True)],)


def one_long_among_short(count: int, length: int, longest: int) -> tuple[list[np.ndarray]]:
    X = list(random_walks(count, length))
    X[count // 2] = random_walks(1, longest, seed=1)[0]
    return (X,)


def labelled(count: int, length: int, channels: int = 1, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Three classes of Cylinder-Bell-Funnel series."""
    drawn, labels = zip(
        *(cylinder_bell_funnel(count, length, seed * channels + c) for c in range(channels)), strict=True
    )
    return drawn[0] if channels == 1 else np.stack(drawn, axis=2), labels[0]


def train_and_queries(count: int, length: int, channels: int = 1) -> tuple[np.ndarray, ...]:
    """Labelled series, their labels, and as many series again."""
    return *labelled(count, length, channels), labelled(count, length, channels, seed=1)[0]


def cells_within(lengths: Sequence[int], window: float | None) -> float:
    """The cells inside the band, over each pair of these series once."""
    distinct, counts = np.unique(lengths, return_counts=True)
    radii = Window.parse(window).radii(distinct)
    corner = np.maximum(0, np.minimum.outer(distinct, distinct) - np.maximum.outer(radii, radii) - 1)
    cells = np.outer(distinct, distinct) - corner * (corner + 1)
    return float((cells * (np.outer(counts, counts) - np.diag(counts))).sum() / 2)
