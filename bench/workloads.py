"""Inputs for the benchmarks, and the number of cells in them."""

from collections.abc import Sequence

import numpy as np

from gpudtw.options import Window


def random_walks(count: int, length: int, channels: int = 1, dtype: str = "float64", seed: int = 0) -> np.ndarray:
    """(count, length), or (count, length, channels) for several channels."""
    shape = (count, length) if channels == 1 else (count, length, channels)
    return np.random.default_rng(seed).standard_normal(shape, np.dtype(dtype)).cumsum(axis=1)


def cells_within(lengths: Sequence[int], window: float | None) -> float:
    """The cells inside the band, over each pair of these series once."""
    distinct, counts = np.unique(lengths, return_counts=True)
    radii = Window.parse(window).radii(distinct)
    corner = np.maximum(0, np.minimum.outer(distinct, distinct) - np.maximum.outer(radii, radii) - 1)
    cells = np.outer(distinct, distinct) - corner * (corner + 1)
    return float((cells * (np.outer(counts, counts) - np.diag(counts))).sum() / 2)
