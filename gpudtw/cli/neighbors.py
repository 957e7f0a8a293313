"""`gpudtw neighbors`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gpudtw
from gpudtw._core.messages import counted
from gpudtw._distributed.dispatch import connected
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import ids_or_positions, print_json, printable

USUAL_COUNT = 5


def neighbors(
    x: flags.SeriesFile,
    y: Annotated[
        Path | None, typer.Argument(metavar="[Y]", help="The series to search; the rest of X by default.")
    ] = None,
    k: Annotated[int | None, typer.Option("-k", "--neighbors", min=1, help="How many; up to 5 by default.")] = None,
    output: flags.Table = None,
    rotations: flags.Rotations = False,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Distance,
) -> None:
    """List the nearest series to each series of X. Without -o they are printed as CSV."""
    options = dtw.options()
    saving.check_target(output, [x, y or x], saving.CSV)
    found = reader.collections(x=x) if y is None else reader.collections(x=x, y=y)
    ids, others = ids_or_positions(found[0]), ids_or_positions(found[-1])
    available = len(others) - (y is None)
    if (k := k or max(1, min(USUAL_COUNT, available))) > available:
        raise ValueError(f"{counted(k, 'neighbour')} cannot be found: {y or x} has only {available} series to offer.")
    with connected(scheduler) as client:
        distances, indices = gpudtw.kneighbors(
            *(one.X for one in found), k=k, rotations=rotations, client=client, **options
        )
    ranks = np.tile(np.arange(1, k + 1), len(ids))
    columns = {"id": ids.repeat(k), "rank": ranks, "neighbor": others[indices.ravel()], "distance": distances.ravel()}
    if output is not None or not json:
        saving.save_columns(output, columns)
    if json:
        print_json(columns if output is None else {"k": k, "output": str(output)})
    elif output is not None:
        print(printable(f"Wrote {counted(k, 'neighbour')} for each of {len(ids)} series to {output}"))
