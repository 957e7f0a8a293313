"""Soft-DTW (Cuturi and Blondel 2017) of one pair and of all pairs, with its derivatives."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from gpudtw._core.arrays import Array, cast, namespace
from gpudtw._core.batch import Pairing
from gpudtw._core.hints import ResultArray, Series, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import distance_engine, soft_engine, tiles
from gpudtw._engine.progress import Progress
from gpudtw._engine.soft_engine import Matched
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options, SoftOptions, SoftPairOptions
from gpudtw._inputs.parameters import parse_flag
from gpudtw._inputs.reading import read_collection
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import harmonize, read_pair, refuse_overflow
from gpudtw.measures.softness import Derivatives, parse_gamma
from gpudtw.measures.window import NO_WINDOW, SelfWindow, Window

Want: TypeAlias = Literal["value", "gradients", "alignment"]

BLOCK_VALUES = 1 << 20


@public_function
def soft_dtw(
    x: Series, y: Series, *, gamma: float = 1.0, divergence: bool = False, **options: Unpack[SoftPairOptions]
) -> float:
    """The soft minimum, over all warping paths, of the sum of squared differences (Cuturi and Blondel 2017).

    At gamma=0 it is `distance` squared. Above 0 it is smaller, and may be negative. To train with it, use
    `gpudtw.torch`.

    Returns
    -------
    float
        The value.

    Examples
    --------
    >>> round(gpudtw.soft_dtw([0, 1, 2], [0, 2]), 4)
    0.1227
    >>> gpudtw.soft_dtw([0, 1, 2], [0, 1, 2], divergence=True)
    0.0
    """
    settings = Options.parse(options)
    return _pair(x, y, gamma, divergence, settings, "value")[0]


@public_function
def soft_dtw_grad(
    x: Series, y: Series, *, gamma: float = 1.0, divergence: bool = False, **options: Unpack[SoftPairOptions]
) -> tuple[float, ResultArray, ResultArray]:
    """Soft-DTW, and its gradients by both series.

    Returns
    -------
    value : float
        What `soft_dtw` gives.
    by_x, by_y : array
        Each has the shape and kind of its series, and is 0 on padding.

    Examples
    --------
    >>> gpudtw.soft_dtw_grad([0, 5], [1, 5], gamma=0)
    (1.0, array([-2.,  0.]), array([2., 0.]))
    """
    settings = Options.parse(options)
    value, (by_x, by_y) = _pair(x, y, gamma, divergence, settings, "gradients")
    return value, by_x, by_y


@public_function
def soft_alignment(x: Series, y: Series, *, gamma: float = 1.0, **options: Unpack[SoftPairOptions]) -> ResultArray:
    """The probability that a warping path passes through each cell, where paths are weighted by exp(-cost / gamma).

    Returns
    -------
    array of shape (len(x), len(y))
        The probabilities, without padding. It is of the input's kind (NumPy, CuPy or PyTorch), on its device.

    Examples
    --------
    >>> gpudtw.soft_alignment([0, 1, 2], [0, 2], gamma=0.1).round(2)
    array([[1. , 0. ],
           [0.5, 0.5],
           [0. , 1. ]])
    """
    settings = Options.parse(options)
    return _pair(x, y, gamma, False, settings, "alignment")[1][0]


@public_function
def soft_pairwise(
    X: SeriesCollection,
    Y: SeriesCollection | None = None,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    out: ResultArray | None = None,
    **options: Unpack[SoftOptions],
) -> ResultArray:
    """The soft-DTW value of each series of X (rows) with each series of Y (columns). It has no gradient.

    Parameters
    ----------
    out : array or None
        An array or memmap of the result's shape and dtype, to fill and return.

    Returns
    -------
    array of shape (len(X), len(Y))
        The values. It is of the input's kind (NumPy, CuPy or PyTorch), on its device.

    Examples
    --------
    >>> gpudtw.soft_pairwise([[0, 1, 2], [0, 2]], divergence=True).round(3)
    array([[0.   , 0.736],
           [0.736, 0.   ]])
    """
    settings = Options.parse(options)
    gamma, divergence = parse_gamma(gamma), parse_flag("divergence", divergence)
    location = ArrayLocation.of_untracked(X, Y, out)
    with location.entered():
        x = read_collection(X, "X", settings.layout)
        y = x if Y is None or Y is X else read_collection(Y, "Y", settings.layout)
        x, y = harmonize(x, y, settings, soft=True)
        result = results.matrix(location, (len(x), len(y)), out, x, y)
        pairing, xp = Pairing.TRIANGLE if x is y else Pairing.RECTANGLE, namespace(result)
        soft_engine.compute(
            x, y, pairing, gamma, settings, location, distance_engine.into_matrix(result, pairing, len(y))
        )

        def against_itself(side: Collection, window: Window) -> Array:
            values, own = xp.empty(len(side), side.dtype), settings.replace(window=window, progress=False)
            soft_engine.compute(side, side, Pairing.MATCHED, gamma, own, location, distance_engine.into_vector(values))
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
        return location.deliver(result) if out is None else out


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
    location = ArrayLocation.of(x, y) if want == "gradients" else ArrayLocation.of_untracked(x, y)
    with location.entered():
        sides = read_pair(x, y, options, soft=True)
        effort = soft_engine.effort(sides[0].channels, want != "value")
        chosen = soft_engine.backend_for(*sides, 1, effort, options, location)
        with Progress(3 if divergence else 1, options.progress, "Soft-DTW") as progress, chosen.session() as backend:
            left, right = (tiles.by_length(side, options.window).batch(slice(0, 1), backend) for side in sides)
            matched = Matched(backend, location, gamma, on_progress=progress.advance)
            value, wanted, arrays = matched.empty(left), None, []
            if want == "gradients":
                wanted = Derivatives(*(matched.zeros(left, side.shape[0], side.channels) for side in sides))
                arrays = [side.in_callers_layout(array) for side, array in zip(sides, wanted, strict=False)]
            elif want == "alignment":
                arrays = [matched.zeros(left, len(left.values), len(right.values))]
                wanted = Derivatives(alignment=arrays[0])
            (matched.fill_divergence if divergence else matched.fill)(left, right, value, wanted)
            value = refuse_overflow(value, sides[0], len(left.values) + len(right.values))
            return float(value[0]), [location.deliver(cast(array[0], sides[0].dtype)) for array in arrays]
