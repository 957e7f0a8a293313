"""`gpudtw demo`."""

import time
from types import MappingProxyType
from typing import Annotated

import numpy as np
import typer

import gpudtw
from gpudtw import _backends
from gpudtw._core.location import ArrayLocation
from gpudtw._inputs import results
from gpudtw.cli import flags
from gpudtw.cli.output import print_json
from gpudtw.datasets import cylinder_bell_funnel

LENGTH = 128


class SinglePrecision(flags.Execution):
    overrides = MappingProxyType({"dtype": {"default": "float32"}})


def demo(
    series: Annotated[int | None, typer.Option(min=2, help="How many; by default 3,000, or 20,000 on a GPU.")] = None,
    json: flags.Json = False,
    *,
    execution: SinglePrecision,
) -> None:
    """Time a distance matrix of generated series."""
    options = execution.options()
    options["device"], name = _backends.best_device(options["device"])
    count = series or (3000 if options["device"] == "cpu" else 20_000)
    results.require_room(ArrayLocation(), (count, count), np.dtype(options["dtype"]), "Lower --series.")
    X, y = cylinder_bell_funnel(count, LENGTH)
    gpudtw.pairwise(X[: 200 + count // 10], **options)  # This compiles the kernels.
    start = time.perf_counter()
    distances = gpudtw.pairwise(X, **options)
    seconds = time.perf_counter() - start

    pairs = count * (count - 1) // 2
    rate = pairs * LENGTH**2 / seconds
    np.fill_diagonal(distances, np.inf)
    accuracy = float(np.mean(y[distances.argmin(axis=1)] == y))
    if json:
        print_json(
            {
                "device": name,
                "series": count,
                "seconds": seconds,
                "cells_per_second": rate,
                "accuracy": accuracy,
            }
        )
        return
    print(f"Data:    {count:,} Cylinder-Bell-Funnel series of length {LENGTH}, {distances.dtype}")
    print(f"Device:  {name}")
    print(f"Speed:   {pairs:,} distances in {seconds:.2f} s, {rate / 1e9:,.1f} billion cells a second")
    print(f"Check:   {accuracy:.1%} of the series have a nearest neighbour of their own shape")
