"""One series on the time axis of another."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._core.arrays import to_host, to_numpy
from gpudtw._core.hints import ResultArray, Series
from gpudtw._core.location import ArrayLocation
from gpudtw._inputs.options import LayoutOption, parse_layout
from gpudtw._inputs.reading import read_series
from gpudtw._inputs.signatures import public_function


@public_function
def warp(y: Series, path: ArrayLike | list[ArrayLike], *, layout: LayoutOption = None) -> ResultArray:
    """Put y on the time axis of x. Each step of x gets the mean of the steps of y that it is matched with.

    Parameters
    ----------
    y : array-like
        The second series of the alignment, or anything else with its steps, such as its times or other features.
    path : array of shape (steps, 2), or a list of them
        That of `align(x, y)`. A list has one for each channel. Steps of x before its first get that one's value.

    Returns
    -------
    array
        As y, but as long as the path goes in x.

    Examples
    --------
    >>> x, y = [0, 5, 0], [0, 0, 4, 6, 0]
    >>> gpudtw.warp(y, gpudtw.align(x, y).path)
    array([0., 5., 0.])
    """
    location = ArrayLocation.of_untracked(y)
    with location.entered():
        series = read_series(y, "y", parse_layout(layout))
        values, paths = to_host(series.series(0)), read_paths(path, (np.inf, series.longest))
        if len(paths) not in (1, series.channels):
            raise ValueError(f"path holds {len(paths)} paths, but y has {series.channels} channels.")
        parts = [_means(part, own) for part, own in zip(np.split(values, len(paths), axis=1), paths, strict=True)]
        return location.deliver(series.in_callers_layout(np.hstack(parts).astype(series.dtype)))


def read_paths(path: Any, lengths: tuple[float, float]) -> list[np.ndarray]:
    """One path, or a list with one for each channel, between series of these lengths."""
    is_split = isinstance(path, list) and bool(path) and to_numpy(path[0]).ndim == 2
    paths = list(map(to_numpy, path if is_split else [path]))
    for own in paths:
        if own.ndim != 2 or own.shape[1] != 2 or not len(own) or own.dtype.kind not in "iu":
            raise ValueError(f"path must be integers of shape (steps, 2), but is {own.dtype} of shape {own.shape}.")
        for name, steps, length in zip("xy", own.T, lengths, strict=True):
            if steps.min() < 0 or steps.max() >= length:
                raise ValueError(f"path has steps {steps.min()} to {steps.max()} of {name}, which has {length}.")
        if (own[1:, 0] < own[:-1, 0]).any():
            raise ValueError("path must run forwards. One from librosa runs backwards, so pass path[::-1].")
    return [own.astype(np.int64) for own in paths]


def _means(values: np.ndarray, path: np.ndarray) -> np.ndarray:
    rows, columns = path.T
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    means = np.add.reduceat(values[columns].astype(np.float64), firsts) / np.diff(firsts, append=len(rows))[:, None]
    return means[rows[firsts].searchsorted(np.arange(rows[-1] + 1))]
