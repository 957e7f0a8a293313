"""`gpudtw align`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._inputs.reading import read_collection
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.saving import PICTURES


def align(
    x: Annotated[Path, typer.Argument(metavar="X", help="A file with the first series.")],
    y: Annotated[Path, typer.Argument(metavar="Y", help="A file with the second; it may be X again.")],
    rows: Annotated[tuple[int, int] | None, typer.Option(help="Which series of X and of Y, from 0.")] = None,
    output: flags.Output = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Distance,
) -> None:
    """Find the warping path of two series. Without -o it is printed as CSV: a step of X, then one of Y.

    With --mode independent, each line starts with its channel.
    """
    options = dtw.options()
    saving.check_target(output, [x, y])
    saving.check_target(plot, [x, y], PICTURES)
    pair = [_pick(reader, path, row) for path, row in zip((x, y), rows or (None, None), strict=True)]
    distance, path = gpudtw.align(*pair, **options)

    def draw(pyplot: Any) -> Any:
        _, axes = pyplot.subplots(1, 2, figsize=(13, 4.8), width_ratios=(4, 3), layout="constrained")
        gpudtw.plot.alignment(*pair, ax=axes[0], **options)
        return gpudtw.plot.cost_matrix(*pair, ax=axes[1], **options)

    saving.save_picture(plot, draw)
    table = np.vstack([np.insert(one, 0, c, axis=1) for c, one in enumerate(path)]) if isinstance(path, list) else path
    saving.report({"distance": distance}, "path", table, output, json, f"Distance {distance:.6g}, {len(table)} steps")


def with_rows_apart(arguments: list[str]) -> list[str]:
    """`--rows` takes its numbers as `0 1` or `0,1`, and Typer knows only the first form."""
    parted: list[str] = []
    for argument in arguments:
        if argument.startswith("--rows="):
            parted, argument = [*parted, "--rows"], argument.removeprefix("--rows=")
        parted += argument.rstrip(",").split(",") if parted[-1:] == ["--rows"] else [argument]
    return parted


def _pick(reader: inputs.CollectionReader, path: Path, row: int | None) -> np.ndarray:
    x = read_collection(reader.collection(path)[0], str(path), "time_first")
    if row is None and len(x) > 1:
        raise ValueError(f"{path} holds {len(x)} series. Choose one from each file, as in --rows 0 1.")
    if not 0 <= (row or 0) < len(x):
        raise ValueError(f"--rows names series {row} of {path}, which has series 0 to {len(x) - 1}.")
    return x.series(row or 0)
