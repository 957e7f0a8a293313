"""Soft-DTW (Cuturi and Blondel 2017) of one pair and of all pairs, with its derivatives."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from gpudtw import backends, results, soft_engine
from gpudtw.arrays import Array, Home
from gpudtw.backends.protocol import Form
from gpudtw.batch import Layout
from gpudtw.options import Options, WindowOption, parse_flag
from gpudtw.progress import Progress
from gpudtw.series import Collection, read_collection, read_series
from gpudtw.softness import Derivatives, parse_gamma

BLOCK_VALUES = 1 << 20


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
    gamma, divergence, home = parse_gamma(gamma), parse_flag("divergence", divergence), Home.of(X, Y, out)
    with home.entered():
        x = read_collection(X, "X")
        x, y = soft_engine.harmonized(x, x if Y is None or Y is X else read_collection(Y, "Y"), options.dtype)
        result = results.matrix(home, (len(x), len(y)), out, x, y)
        layout, holder = Layout.TRIANGLE if x is y else Layout.RECTANGLE, backends.holding(result)

        def place(tile: Layout, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
            form = Form.PLAIN if tile is layout else Form.MIRRORED
            holder.place(holder.receive(block), rows, columns, result, form, len(y))

        def against_itself(side: Collection) -> Array:
            values = holder.xp.empty(len(side), side.dtype)

            def note(_: Layout, rows: np.ndarray, __: np.ndarray, block: Array) -> None:
                values[holder.receive(rows)] = holder.receive(block)

            soft_engine.compute(side, side, Layout.MATCHED, gamma, replace(options, progress=False), home, note)
            return values

        soft_engine.compute(x, y, layout, gamma, options, home, place)
        if x is y:
            diagonal = holder.xp.arange(len(x))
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


def _pair(
    x: Any, y: Any, gamma: Any, divergence: Any, options: Options, want: Literal["value", "gradients", "alignment"]
) -> tuple[float, list[Any]]:
    gamma, divergence, home = parse_gamma(gamma), parse_flag("divergence", divergence), Home.of(x, y)
    with home.entered():
        sides = soft_engine.harmonized(read_series(x, "x"), read_series(y, "y"), options.dtype)
        effort = soft_engine.effort(sides[0].channels, want != "value")
        chosen = soft_engine.backend_for(*sides, 1, effort, options, home)
        with Progress(3 if divergence else 1, options.progress, "Soft-DTW") as progress, chosen.session() as backend:
            matched = soft_engine.Matched(backend, home, gamma, tick=progress.advance)
            left, right = (side.take(slice(0, 1), options.window) for side in sides)
            left.values, right.values = backend.receive(left.values), backend.receive(right.values)
            value, wanted, shapes = matched.empty(left), None, []
            if want == "gradients":
                shapes = [side.shape for side in sides]
                wanted = Derivatives(*(matched.zeros(left, shape[0], left.channels) for shape in shapes))
            elif want == "alignment":
                shapes = [(len(left.values), len(right.values))]
                wanted = Derivatives(alignment=matched.zeros(left, *shapes[0]))
            (matched.fill_divergence if divergence else matched.fill)(left, right, value, wanted)
            soft_engine.refuse_overflow(value, sides[0], len(left.values) + len(right.values))
            arrays = (array for array in wanted or () if array is not None)
            return float(value[0]), [
                home.deliver(array.reshape(shape)) for array, shape in zip(arrays, shapes, strict=True)
            ]
