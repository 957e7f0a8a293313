"""The series that a cost compares, where those are not the caller's own: slopes, weighted channels, unit vectors."""

from dataclasses import replace

import numpy as np

from gpudtw._core.arrays import FLOAT64, Array, cast, namespace
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.reading import read_collection
from gpudtw.measures.cost import Cost

DROPPED_STEPS = 2  # by a derivative: the first and the last


def changes_series(cost: Cost) -> bool:
    return cost.measure.derivative or cost.measure.channel_weights is not None or cost.traits.on_unit_vectors


def transformed(x: Collection, cost: Cost, dtype: np.dtype) -> Collection:
    """A copy in `dtype`, on the same device. Its results keep the dtype of x."""
    measure = cost.measure
    if measure.channel_weights is not None and len(measure.channel_weights) != x.channels:
        raise ValueError(
            f"channel_weights has {len(measure.channel_weights)} weights, but {x.name} has {x.channels} channels."
        )
    if measure.derivative and x.length_range[0] <= DROPPED_STEPS:
        index = int(x.lengths.argmin())
        raise ValueError(f"A derivative needs at least 3 steps, but {x.name_of(index)} has {x.lengths[index]}.")
    dropped, pieces = DROPPED_STEPS * measure.derivative, []
    wide = replace(x, work_dtype=FLOAT64)
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in x.chunks():
            batch = wide.take(chunk, trim=False)
            if isinstance(x.source, list):  # They lie end to end, and the slopes across their seams go unused.
                values = cast(transformed_points(batch.values, cost), dtype)
                pieces += [
                    values[start : start + n - dropped]
                    for start, n in zip(batch.starts.tolist(), batch.lengths.tolist(), strict=True)
                ]
            else:
                pieces.append(cast(transformed_points(batch.values.reshape(len(batch), -1, x.channels), cost), dtype))
    source = pieces if isinstance(x.source, list) else namespace(pieces[0]).concatenate(pieces)
    return replace(read_collection(source, x.name, "time_first"), dtype=x.dtype)


def gradient_before_units(original: Collection, by_units: Array) -> Array:
    """The gradient by the (time, channels) points of one series, from that by their unit vectors."""
    xp, by_units = namespace(by_units), cast(by_units, FLOAT64)
    points = xp.asarray(replace(original, work_dtype=FLOAT64).take(slice(0, 1), trim=False).values)
    units = transformed_points(points, Cost("cosine"))
    norms = (points * units[:, :-1]).sum(axis=1) + units[:, -1]
    across = by_units - units * (units * by_units).sum(axis=1)[:, None]
    return xp.where(xp.isnan(points), 0.0, across[:, :-1] / norms[:, None])


def transformed_points(values: Array, cost: Cost) -> Array:
    """Time and channels are the last two axes. NaN padding stays NaN."""
    xp, measure = namespace(values), cost.measure
    if measure.derivative:
        before, point, after = values[..., :-2, :], values[..., 1:-1, :], values[..., 2:, :]
        values = ((point - before) + (after - before) / 2) / 2
    if measure.channel_weights is not None:
        values = values * xp.asarray(np.array(measure.channel_weights))
    if not cost.traits.on_unit_vectors:
        return values
    # 1 - cos is half the squared distance of unit vectors. A point of zeros gets a direction of its own.
    peaks = abs(values).max(axis=-1)[..., None]
    is_zero = (peaks == 0).astype(FLOAT64) + 0 * peaks
    values = xp.concatenate([values / (peaks + is_zero), is_zero], axis=-1)  # This keeps the squares in range.
    return values / xp.sqrt((values * values).sum(axis=-1))[..., None]
