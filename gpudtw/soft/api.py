"""Soft-DTW (Cuturi and Blondel 2017) of one pair and of all pairs, with its derivatives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, Unpack, get_args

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
from gpudtw._inputs.reading import read_collection, read_series
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.transforms import gradient_before_units
from gpudtw._inputs.units import harmonize, read_pair, refuse_overflow
from gpudtw.measures.cost import SQUARED
from gpudtw.measures.softness import Derivatives, parse_gamma
from gpudtw.measures.window import NO_WINDOW, SelfWindow, Window

Want: TypeAlias = Literal["value", "gradients", "alignment"]
SoftCost: TypeAlias = Literal["squared", "cosine"]

BLOCK_VALUES = 1 << 20


@public_function
def soft_dtw(
    x: Series,
    y: Series,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    cost: SoftCost = "squared",
    **options: Unpack[SoftPairOptions],
) -> float:
    """The soft minimum, over all warping paths, of the sum of point costs (Cuturi and Blondel 2017).

    At gamma=0 it is the least cost of a path: by default, `distance` squared. Above 0 it is smaller, and may be
    negative. To train with it, use `gpudtw.torch`.

    Parameters
    ----------
    cost : {"squared", "cosine"}
        The cost of matching two points: their squared differences summed over channels, or their cosine distance.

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
    settings = _settings(options, cost)
    return _pair(x, y, gamma, divergence, settings, "value")[0]


@public_function
def soft_dtw_grad(
    x: Series,
    y: Series,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    cost: SoftCost = "squared",
    **options: Unpack[SoftPairOptions],
) -> tuple[float, ResultArray, ResultArray]:
    """Soft-DTW, and its gradients by both series.

    Parameters
    ----------
    cost : {"squared", "cosine"}
        The cost of matching two points: their squared differences summed over channels, or their cosine distance.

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
    settings = _settings(options, cost)
    value, (by_x, by_y) = _pair(x, y, gamma, divergence, settings, "gradients")
    return value, by_x, by_y


@public_function
def soft_alignment(
    x: Series, y: Series, *, gamma: float = 1.0, cost: SoftCost = "squared", **options: Unpack[SoftPairOptions]
) -> ResultArray:
    """The probability that a warping path passes through each cell, where paths are weighted by exp(-cost / gamma).

    Parameters
    ----------
    cost : {"squared", "cosine"}
        The cost of matching two points: their squared differences summed over channels, or their cosine distance.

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
    settings = _settings(options, cost)
    return _pair(x, y, gamma, False, settings, "alignment")[1][0]


@public_function
def soft_pairwise(
    X: SeriesCollection,
    Y: SeriesCollection | None = None,
    *,
    gamma: float = 1.0,
    divergence: bool = False,
    cost: SoftCost = "squared",
    out: ResultArray | None = None,
    **options: Unpack[SoftOptions],
) -> ResultArray:
    """The soft-DTW value of each series of X (rows) with each series of Y (columns). It has no gradient.

    Parameters
    ----------
    out : array or None
        An array or memmap of the result's shape and dtype, to fill and return.
    cost : {"squared", "cosine"}
        The cost of matching two points: their squared differences summed over channels, or their cosine distance.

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
    settings = _settings(options, cost)
    gamma, divergence = parse_gamma(gamma), parse_flag("divergence", divergence)
    location = ArrayLocation.of_untracked(X, Y, out)
    with location.entered():
        x = read_collection(X, "X", settings.layout)
        y = x if Y is None or Y is X else read_collection(Y, "Y", settings.layout)
        x, y = harmonize(x, y, settings, soft=True)
        gamma, settings = gamma * (scale := _cost_scale(settings)), settings.replace(cost=SQUARED)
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
        if scale != 1:
            result /= scale
        return location.deliver(result) if out is None else out


def _settings(options: Mapping[str, Any], cost: Any) -> Options:
    if not isinstance(cost, str) or cost not in get_args(SoftCost):
        raise ValueError(
            f'For soft-DTW, cost must be "squared" or "cosine", got {cost!r}. gpudtw.torch takes functions too.'
        )
    return Options.parse({**options, "cost": cost})


def _cost_scale(options: Options) -> int:
    """The kernels sum squared gaps, which between unit vectors are twice the cosine distance."""
    return 1 + options.cost.traits.on_unit_vectors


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
        scale, effort = _cost_scale(options), soft_engine.effort(sides[0].channels, want != "value")
        chosen = soft_engine.backend_for(*sides, 1, effort, options.replace(cost=SQUARED), location)
        with Progress(3 if divergence else 1, options.progress, "Soft-DTW") as progress, chosen.session() as backend:
            left, right = (tiles.by_length(side, options.window).batch(slice(0, 1), backend) for side in sides)
            matched = Matched(backend, location, gamma * scale, on_progress=progress.advance)
            value, wanted = matched.empty(left), None
            if want == "gradients":
                wanted = Derivatives(*(matched.empty(left, side.shape[0], side.channels) for side in sides))
            elif want == "alignment":
                wanted = Derivatives(alignment=matched.empty(left, len(left.values), len(right.values)))
            (matched.fill_divergence if divergence else matched.fill)(left, right, value, wanted)
            value = refuse_overflow(value, sides[0], len(left.values) + len(right.values))
            arrays, dtype = [array[0] for array in wanted or () if array is not None], sides[0].dtype
            if want == "gradients":
                if scale != 1:
                    sides = read_series(x, "x", options.layout), read_series(y, "y", options.layout)
                    arrays = [gradient_before_units(*own) / scale for own in zip(sides, arrays, strict=True)]
                arrays = [side.in_callers_layout(array) for side, array in zip(sides, arrays, strict=True)]
            return float(value[0]) / scale, [location.deliver(cast(array, dtype)) for array in arrays]
