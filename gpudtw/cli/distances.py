"""`gpudtw pairwise`."""

import sys
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, TextIO

import numpy as np
import typer

import gpudtw
from gpudtw._distributed.dispatch import connected
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import cells_of, ids_or_positions, present, print_json, printable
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
    found = reader.collections(x=x) if y is None else reader.collections(x=x, y=y)
    collections, ids = [one.X for one in found], present(ids=found[0].ids, y_ids=found[-1].ids if y else None)
    write_text = partial(_write_with_ids, ids_or_positions(found[0]), ids_or_positions(found[-1])) if ids else write_csv

    def compute(out: Any) -> Any:
        with connected(scheduler) as client:
            return gpudtw.pairwise(*collections, out=out, client=client, **options)

    def draw(distances: np.ndarray) -> None:
        saving.save_picture(plot, lambda _: gpudtw.plot.distance_matrix(distances, labels=None if y else found[0].y))

    if output is None:
        distances = compute(None)
        draw(distances)
        if json:
            print_json({"shape": distances.shape, "distances": distances} | ids)
        else:
            write_text(distances, sys.stdout)
        return

    rows, columns = len(collections[0]), len(collections[-1])
    shape = (rows * (rows - 1) // 2,) if condensed else (rows, columns)
    single = all(collection[0].dtype.char == "f" for collection in collections)
    if stored:
        compute(output)
    else:
        dtype = options["dtype"] or (np.float32 if single else np.float64)
        with result_file(output, shape, dtype, write_text) as out:
            draw(compute(out))
    if json:
        print_json({"shape": shape, "output": str(output)} | ids)
    else:
        print(printable(f"Wrote {' x '.join(map(str, shape))} distances to {output}"))


def _write_with_ids(x_ids: np.ndarray, y_ids: np.ndarray, distances: np.ndarray, file: TextIO) -> None:
    """A matrix gets ids above and before it. A condensed one becomes a line for each pair."""
    rows, columns = cells_of(x_ids), cells_of(y_ids)
    if distances.ndim == 1:
        file.write("x,y,distance\n")
        file.writelines(f"{a},{b},{value}\n" for (a, b), value in zip(combinations(rows, 2), distances, strict=True))
        return
    file.write(",".join(["id", *columns]) + "\n")
    for name, row in zip(rows, distances, strict=True):
        file.write(name + ",")
        write_csv(row[None], file)
