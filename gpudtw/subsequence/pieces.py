"""A piece of a recording as the bounds take it: in float64, or rounded to float32 with a margin for that."""

from typing import Any, NamedTuple

import numpy as np

from gpudtw._core.arrays import FLOAT32, Array, to_host
from gpudtw._pruning.margins import Margin
from gpudtw.measures.cost import SQUARED

MOST_SPREADS = 1 << 13  # A stretch that lies further than this many of its deviations from the centre is too blurred.
MOST_BLURRED = 1 / 32  # of the stretches


class Piece(NamedTuple):
    planes: Array  # (channels, time)
    moments: Array  # (channels, 3, stretches); see scanning.py
    margin: Margin | None = None  # if it is rounded


def rounded_scores(xp: Any, piece: Piece, length: int, independent: bool) -> Piece | None:
    """The piece in float32, for a search among z-scores. Stretches that this would blur get no bound."""
    planes, moments, _ = piece
    low, high = xp.nanmin(planes, axis=1)[:, None], xp.nanmax(planes, axis=1)[:, None]
    centre, reach = low / 2 + high / 2, xp.maximum(high / 2 - low / 2, 1e-300)
    scales = (moments[:, 1] * reach).astype(FLOAT32)
    blurred = scales > MOST_SPREADS
    if int(xp.count_nonzero(blurred)) > MOST_BLURRED * blurred.size:
        return None
    rounded = xp.empty(moments.shape, FLOAT32)
    rounded[:, 0], rounded[:, 2] = (moments[:, 0] - centre) / reach, moments[:, 2]
    rounded[:, 1] = xp.where(blurred, np.float32(np.nan), scales)
    # A score is (sample - origin) * scale + shift. Rounding the first two moves it by up to twice the scale, in units
    # of rounding. No score exceeds the root of the length, which bounds the other roundings and that of the query.
    peak = 2 * float(xp.where(scales <= MOST_SPREADS, scales, np.float32(0)).max()) + 9 * length**0.5
    margin = Margin.of(SQUARED, peak, 2 * length, len(planes), independent)
    return margin and Piece(((planes - centre) / reach).astype(FLOAT32), rounded, margin)


def rounded_values(xp: Any, piece: Piece, query: Array, independent: bool) -> Piece | None:
    """The piece in float32, for a search among plain values. Like the query, it is measured from the query's start."""
    planes, own_peak = piece.planes - query[:1].T, float(to_host(abs(query - query[:1]).max()))
    peak = max(own_peak, float(xp.nanmax(abs(planes))))
    margin = Margin.of(SQUARED, peak, 2 * len(query), len(planes), independent)
    if margin is None or peak > MOST_SPREADS * own_peak:
        return None
    return Piece(planes.astype(FLOAT32), piece.moments.astype(FLOAT32), margin)
