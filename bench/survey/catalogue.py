"""Every row of the survey."""

import dataclasses
import inspect
import re
from collections.abc import Iterable

import gpudtw
from bench.survey import (
    averages,
    bounds,
    commands,
    distances,
    neighbors,
    paths,
    plots,
    preparation,
    soft,
    subsequences,
    unraced,
)

SECTIONS = {
    "Distances": distances.ROWS,
    "Paths": paths.ROWS,
    "Bounds": bounds.ROWS,
    "Neighbours": neighbors.ROWS,
    "Subsequence search": subsequences.ROWS,
    "Averaging and clustering": averages.ROWS,
    "Soft-DTW": soft.ROWS,
    "Files and preparation": preparation.ROWS,
    "Timed alone": unraced.ROWS,
    "Plots": plots.ROWS,
    "Commands": commands.ROWS,
}
ROWS = {row.name: row for rows in SECTIONS.values() for row in rows}


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if re.search(pattern, name, re.IGNORECASE)]


def left_out(names: Iterable[str]) -> list[str]:
    """The public functions and estimators that none of these rows calls."""
    covered = {re.split("[,.]", name)[0] for name in names}
    public = {name: getattr(gpudtw, name) for name in gpudtw.__all__ if name not in covered}
    return [
        name
        for name, value in public.items()
        if not (inspect.ismodule(value) or hasattr(value, "_fields") or dataclasses.is_dataclass(value))
    ]
