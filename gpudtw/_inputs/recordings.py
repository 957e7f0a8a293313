"""A query, and the long recording in which it is sought."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpudtw._core.arrays import FLOAT64, Array, to_host
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import joined
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.frames import column_names, refuse_reordered
from gpudtw._inputs.reading import LAYOUT_ADVICE, read_series, real_array, refuse_masked, refuse_swapped

MAX_QUERY_STEPS = 1 << 24


def read_query(query: Any, layout: str | None) -> Collection:
    """A copy on the host, in float64."""
    with ArrayLocation.of_untracked(query).entered():
        x = read_series(query, "query", layout)
        if x.longest < x.source.shape[1]:
            raise ValueError(f"query has NaN at position {x.longest}.")
        if x.longest > MAX_QUERY_STEPS:
            raise ValueError(f"query may have up to {MAX_QUERY_STEPS:,} steps, but has {x.longest:,}.")
        return replace(x, source=np.array(to_host(x.source), FLOAT64), work_dtype=FLOAT64)


def read_recording(series: Any, query: Collection) -> Array:
    """The samples as (time, channels). None of them is read."""
    samples = real_array(series, "series")
    refuse_masked(series, "series")
    refuse_reordered("query and series", query.column_names, column_names(series))
    shape = samples.shape
    if samples.size == 0 and len(shape) == 1:
        return np.empty((0, query.channels))
    samples = samples.reshape(-1, 1) if samples.ndim < 2 else samples.T if query.channels_first else samples
    if samples.ndim > 2 or samples.shape[1] != query.channels:
        raise ValueError(
            joined(
                f"query and series must have the same channels, but have shapes {query.given_shape} and {shape}. ",
                LAYOUT_ADVICE,
            )
        )
    return samples


def read_lone_recording(series: Any, name: str, layout: str | None) -> Array:
    """As `read_recording`, where no query tells the axes."""
    samples = real_array(series, name)
    refuse_masked(series, name)
    if samples.ndim not in (1, 2) or 0 in samples.shape[1:]:
        raise ValueError(f"{name} must be (time,) or (time, channels), but has shape {samples.shape}.")
    if samples.ndim == 2 and layout is None:
        refuse_swapped(name, samples.shape)
    return samples[:, None] if samples.ndim == 1 else samples.T if layout == "channels_first" else samples


def require_no_infinity(samples: Array, offset: int, name: str = "series") -> None:
    infinite = (abs(samples) == np.inf).any(axis=1)
    if bool(infinite.any()):
        position = offset + int(infinite.argmax())
        raise ValueError(f"{name} has an infinite value at position {position}. Mark missing samples with NaN.")
