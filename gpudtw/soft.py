"""Soft-DTW (Cuturi and Blondel 2017) of one pair and of all pairs, with its derivatives."""

from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from gpudtw import engine, results, soft_engine, tiles
from gpudtw.arrays import Array, Home, cast, namespace
from gpudtw.batch import Layout
from gpudtw.options import Options, SoftOptions, SoftPairOptions
from gpudtw.parameters import parse_flag
from gpudtw.progress import Progress
from gpudtw.reading import read_collection
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.soft_engine import Matched
from gpudtw.softness import Derivatives, parse_gamma
from gpudtw.units import harmonize, read_pair, refuse_overflow
from gpudtw.window import NO_WINDOW, SelfWindow, Window

Want: TypeAlias = Literal["value", "gradients", "alignment"]

BLOCK_VALUES = 1 << 20


@public_function
def soft_dtw(
    x: Any, y: Any, *, gamma: float = 1.0, divergence: bool = False, **options: Unpack[SoftPairOptions]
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
    settings = Options.parse(options)
    return _pair(x, y, gamma, divergence, settings, "value")[0]


@public_function
def soft_dtw_grad(
    x: Any, y: Any, *, gamma: float = 1.0, divergence: bool = False, **options: Unpack[SoftPairOptions]
) -> tuple[float, Any, Any]:
    """`soft_dtw`, and its gradients by x and by y. Each has its series' shape, and is 0 on padding."""
    settings = Options.parse(options)
    value, (by_x, by_y) = _pair(x, y, gamma, divergence, settings, "gradients")
    return value, by_x, by_y


@public_function
def soft_alignment(x: Any, y: Any, *, gamma: float = 1.0, **options: Unpack[SoftPairOptions]) -> Any:
    """The probability that a path passes through each cell, as (steps of x, steps of y), without padding.

    Paths are weighted by exp(-cost / gamma). The options are those of `soft_dtw`.
    """
    settings = Options.parse(options)
    return _pair(x, y, gamma, False, settings, "alignment")[1][0]


@public_function
def soft_pairwise(
    X: Any,
    Y: Any = None,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    out: Any = None,
    **options: Unpack[SoftOptions],
) -> Any:
    """`soft_dtw` of each series of X (rows) with each series of Y (columns).

    Collections, the other options and the result are as in `pairwise`.
    """
    settings = Options.parse(options)
    gamma, divergence = parse_gamma(gamma), parse_flag("divergence", divergence)
    home = Home.of_untracked(X, Y, out)
    with home.entered():
        x = read_collection(X, "X", settings.layout)
        y = x if Y is None or Y is X else read_collection(Y, "Y", settings.layout)
        x, y = harmonize(x, y, settings, soft=True)
        result = results.matrix(home, (len(x), len(y)), out, x, y)
        layout, xp = Layout.TRIANGLE if x is y else Layout.RECTANGLE, namespace(result)
        soft_engine.compute(x, y, layout, gamma, settings, home, engine.into_matrix(result, layout, len(y)))

        def against_itself(side: Collection, window: Window) -> Array:
            values, own = xp.empty(len(side), side.dtype), settings.replace(window=window, progress=False)
            soft_engine.compute(side, side, Layout.MATCHED, gamma, own, home, engine.into_vector(values))
            return values

        def self_terms(side: Collection, partners: Collection) -> tuple[Array, Array]:
            """Each series against itself, with a column for each length of partner; and each partner's column."""
            lengths, columns = np.unique(partners.lengths * (settings.window is not NO_WINDOW), return_inverse=True)
            windows = [SelfWindow(settings.window.share, settings.window.steps, int(length)) for length in lengths]
            return xp.stack([against_itself(side, window) for window in windows], axis=1), xp.asarray(columns)

        if x is y:
            diagonal = xp.arange(len(x))
            result[diagonal, diagonal] = against_itself(x, settings.window)
        if divergence:
            of_rows = self_terms(x, y)
            _subtract_self_terms(result, *of_rows, *(of_rows if x is y else self_terms(y, x)))
        return home.deliver(result) if out is None else out


def _subtract_self_terms(matrix: Array, x_terms: Array, y_places: Array, y_terms: Array, x_places: Array) -> None:
    """A block at a time, so that no second matrix is made."""
    height = max(1, BLOCK_VALUES // len(y_terms))
    for first in range(0, len(x_terms), height):
        rows = slice(first, first + height)
        block = matrix[rows]
        block -= (x_terms[rows][:, y_places] + y_terms[:, x_places[rows]].T) / 2
        namespace(block).maximum(block, block.dtype.type(0), out=block)  # Rounding can take near twins below 0.


def _pair(x: Any, y: Any, gamma: Any, divergence: Any, options: Options, want: Want) -> tuple[float, list[Any]]:
    gamma, divergence = parse_gamma(gamma), parse_flag("divergence", divergence)
    home = Home.of(x, y) if want == "gradients" else Home.of_untracked(x, y)
    with home.entered():
        sides = read_pair(x, y, options, soft=True)
        effort = soft_engine.effort(sides[0].channels, want != "value")
        chosen = soft_engine.backend_for(*sides, 1, effort, options, home)
        with Progress(3 if divergence else 1, options.progress, "Soft-DTW") as progress, chosen.session() as backend:
            left, right = (tiles.by_length(side, options.window).batch(slice(0, 1), backend) for side in sides)
            matched = Matched(backend, home, gamma, tick=progress.advance)
            value, wanted, arrays = matched.empty(left), None, []
            if want == "gradients":
                wanted = Derivatives(*(matched.zeros(left, side.shape[0], side.channels) for side in sides))
                arrays = [side.in_callers_layout(array) for side, array in zip(sides, wanted, strict=False)]
            elif want == "alignment":
                arrays = [matched.zeros(left, len(left.values), len(right.values))]
                wanted = Derivatives(alignment=arrays[0])
            (matched.fill_divergence if divergence else matched.fill)(left, right, value, wanted)
            value = refuse_overflow(value, sides[0], len(left.values) + len(right.values))
            return float(value[0]), [home.deliver(cast(array[0], sides[0].dtype)) for array in arrays]
