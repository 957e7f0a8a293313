"""`gpudtw pairwise`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._distributed.dispatch import connected
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import print_json, printable
from gpudtw.files.results import result_file, write_csv


def pairwise(
    x: Annotated[Path, typer.Argument(metavar="X", help="The series of the rows.")],
    y: Annotated[Path | None, typer.Argument(metavar="[Y]", help="The series of the columns; X by default.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .npy or .csv file, or a resumable .zarr store.")
    ] = None,
    condensed: Annotated[bool, typer.Option("--condensed", help="Only the upper triangle, as a vector.")] = False,
    rotations: flags.Rotations = False,
    plot: flags.Plot = None,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Distance,
) -> None:
    """Compute a matrix of DTW distances. Without -o it is printed as CSV."""
    options = dtw.options()
    options.update(condensed=condensed, rotations=rotations)
    paths = [x] if y is None else [x, y]
    stored = output is not None and output.suffix.lower() == ".zarr"
    if stored and plot is not None:
        raise ValueError("--plot needs the matrix in memory, so it cannot be combined with a .zarr output.")
    saving.check_target(None if stored else output, paths, (*saving.TABLES, ".zarr"))
    saving.check_target(plot, paths, saving.PICTURES)
    collections, classes = zip(*(reader.collection(path) for path in paths), strict=True)

    def compute(out: Any) -> Any:
        with connected(scheduler) as client:
            return gpudtw.pairwise(*collections, out=out, client=client, **options)

    def draw(distances: np.ndarray) -> None:
        saving.save_picture(plot, lambda _: gpudtw.plot.distance_matrix(distances, labels=None if y else classes[0]))

    if output is None:
        distances = compute(None)
        draw(distances)
        if json:
            print_json({"shape": distances.shape, "distances": distances})
        else:
            write_csv(distances, sys.stdout)
        return

    rows, columns = len(collections[0]), len(collections[-1])
    shape = (rows * (rows - 1) // 2,) if condensed else (rows, columns)
    single = all(collection[0].dtype.char == "f" for collection in collections)
    if stored:
        compute(output)
    else:
        with result_file(output, shape, options["dtype"] or (np.float32 if single else np.float64)) as out:
            draw(compute(out))
    if json:
        print_json({"shape": shape, "output": str(output)})
    else:
        print(printable(f"Wrote {' x '.join(map(str, shape))} distances to {output}"))
