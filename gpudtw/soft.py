"""Soft-DTW (Cuturi and Blondel 2017) of one pair and of all pairs, with its derivatives."""

import math
from dataclasses import replace
from typing import Any, Literal, TypeAlias

import numpy as np

from gpudtw import backends, engine, results, small, soft_engine, tiles
from gpudtw.arrays import Array, Home, namespace
from gpudtw.batch import Batch, Layout
from gpudtw.options import Options, Window, WindowOption, parse_flag
from gpudtw.plain import even_layout
from gpudtw.progress import Progress
from gpudtw.reading import read_collection, read_series
from gpudtw.series import Collection
from gpudtw.soft_engine import Matched
from gpudtw.softness import Derivatives, parse_gamma
from gpudtw.units import refuse_overflow

Want: TypeAlias = Literal["value", "gradients", "alignment"]

BLOCK_VALUES = 1 << 20
SMALL_PAIR_CELLS = 1 << 22


def soft_dtw(
    x: Any,
    y: Any,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    window: WindowOption = None,
    dtype: Any = None,
    device: Any = "auto",
    progress: bool | None = None,
) -> float:
    """The soft minimum, over all warping paths, of the sum of squared differences.

    Parameters
    ----------
    x, y
        Series, each (time,) or (time, channels). Trailing NaN is padding.
    gamma
        The smoothing, in the units of the squared differences. At 0 the result is `distance` squared.
        Above 0 it is smaller, and may be negative.
    divergence
        Subtract half of each series' value against itself, so that equal series give 0.

    The other options are those of `pairwise`.
    """
    options = Options.parse(window, dtype=dtype, device=device, progress=progress)
    return _pair(x, y, gamma, divergence, options, "value")[0]


def soft_dtw_grad(
    x: Any,
    y: Any,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    window: WindowOption = None,
    dtype: Any = None,
    device: Any = "auto",
    progress: bool | None = None,
) -> tuple[float, Any, Any]:
    """`soft_dtw`, and its gradients by x and by y. Each has its series' shape, and is 0 on padding."""
    options = Options.parse(window, dtype=dtype, device=device, progress=progress)
    value, (by_x, by_y) = _pair(x, y, gamma, divergence, options, "gradients")
    return value, by_x, by_y


def soft_alignment(
    x: Any,
    y: Any,
    *,
    gamma: float = 1.0,
    window: WindowOption = None,
    dtype: Any = None,
    device: Any = "auto",
    progress: bool | None = None,
) -> Any:
    """The probability that a path passes through each cell, as (steps of x, steps of y), without padding.

    Paths are weighted by exp(-cost / gamma). The options are those of `soft_dtw`.
    """
    options = Options.parse(window, dtype=dtype, device=device, progress=progress)
    return _pair(x, y, gamma, False, options, "alignment")[1][0]


def soft_pairwise(
    X: Any,
    Y: Any = None,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    out: Any = None,
    window: WindowOption = None,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Any:
    """`soft_dtw` of each series of X (rows) with each series of Y (columns).

    Collections, the other options and the result are as in `pairwise`.
    """
    options = Options.parse(window, "dependent", dtype, device, n_jobs, progress)
    gamma, divergence = parse_gamma(gamma), parse_flag("divergence", divergence)
    if out is None and not divergence and (sides := small.batches(X, Y, options, 4 * soft_engine.effort(1))):
        values = np.empty(tuple(map(len, sides)), sides[0].values.dtype)
        backends.CPU.soft(*sides, Layout.RECTANGLE, gamma, Home(), values, None, soft_engine.no_tick)
        if np.isfinite(values).all():
            return values if Y is not None and Y is not X else np.triu(values) + np.triu(values, 1).T
    home = Home.of(X, Y, out)
    with home.entered():
        x = read_collection(X, "X")
        x, y = soft_engine.harmonized(x, x if Y is None or Y is X else read_collection(Y, "Y"), options.dtype)
        result = results.matrix(home, (len(x), len(y)), out, x, y)
        layout, xp = Layout.TRIANGLE if x is y else Layout.RECTANGLE, namespace(result)
        soft_engine.compute(x, y, layout, gamma, options, home, engine.into_matrix(result, layout, len(y)))

        def against_itself(side: Collection) -> Array:
            values, quiet = xp.empty(len(side), side.dtype), replace(options, progress=False)
            soft_engine.compute(side, side, Layout.MATCHED, gamma, quiet, home, engine.into_vector(values))
            return values

        if x is y:
            diagonal = xp.arange(len(x))
            result[diagonal, diagonal] = own = against_itself(x)
        if divergence:
            _subtract_means(result, *((own, own) if x is y else map(against_itself, (x, y))))
        return home.deliver(result) if out is None else out


def _subtract_means(matrix: Array, of_rows: Array, of_columns: Array) -> None:
    """A block at a time, so that no second matrix is made."""
    rows = max(1, BLOCK_VALUES // len(of_columns))
    for first in range(0, len(of_rows), rows):
        block = matrix[first : first + rows]
        block -= (of_rows[first : first + rows, None] + of_columns) / 2


def _pair(x: Any, y: Any, gamma: Any, divergence: Any, options: Options, want: Want) -> tuple[float, list[Any]]:
    gamma, divergence = parse_gamma(gamma), parse_flag("divergence", divergence)
    pair = small.pair(x, y, options)
    if pair and pair[0].size * len(y) <= SMALL_PAIR_CELLS:  # the general route would take longer to set up
        left, right = (_alone(side, options.window) for side in pair[:2])
        value, arrays = _evaluate(
            Matched(backends.CPU, Home(), gamma), left, right, divergence, want, (np.shape(x), np.shape(y))
        )
        if math.isfinite(value[0]):
            return float(value[0]), arrays
    home = Home.of(x, y)
    with home.entered():
        sides = soft_engine.harmonized(read_series(x, "x"), read_series(y, "y"), options.dtype)
        chosen = soft_engine.backend_for(
            *sides, 1, soft_engine.effort(sides[0].channels, want != "value"), options, home
        )
        with Progress(3 if divergence else 1, options.progress, "Soft-DTW") as progress, chosen.session() as backend:
            left, right = (tiles.by_length(side, options.window).batch(slice(0, 1), backend) for side in sides)
            matched, shapes = Matched(backend, home, gamma, tick=progress.advance), (sides[0].shape, sides[1].shape)
            value, arrays = _evaluate(matched, left, right, divergence, want, shapes)
            refuse_overflow(value, sides[0], len(left.values) + len(right.values))
            return float(value[0]), [home.deliver(array) for array in arrays]


def _alone(series: np.ndarray, window: Window) -> Batch:
    return Batch(series.reshape(len(series), -1), *even_layout(1, len(series), window.radius(len(series))))


def _evaluate(
    matched: Matched, x: Batch, y: Batch, divergence: bool, want: Want, shapes: tuple[tuple[int, ...], ...]
) -> tuple[Array, list[Array]]:
    """`shapes` are the series' own, with any padding."""
    value, wanted, arrays = matched.empty(x), None, []
    if want == "gradients":
        arrays = [matched.zeros(x, *shape) for shape in shapes]
        wanted = Derivatives(*(array.reshape(1, -1, x.channels) for array in arrays))
    elif want == "alignment":
        arrays = [matched.zeros(x, len(x.values), len(y.values))]
        wanted = Derivatives(alignment=arrays[0])
    (matched.fill_divergence if divergence else matched.fill)(x, y, value, wanted)
    return value, [array[0] for array in arrays]
