"""`gpudtw align`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._inputs.reading import read_collection
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import present, times_at
from gpudtw.cli.saving import PICTURES
from gpudtw.files.dataset import Dataset, as_text
from gpudtw.files.results import result_file
from gpudtw.files.text import quoted

IMAGE_CHANNELS = 6  # From so many on, a plot shows them all.


def align(
    x: Annotated[Path, typer.Argument(metavar="X", help="A file with the first series.")],
    y: Annotated[Path, typer.Argument(metavar="Y", help="A file with the second; it may be X again.")],
    rows: Annotated[tuple[int, int] | None, typer.Option(help="Which series of X and of Y, from 0.")] = None,
    ids: Annotated[tuple[str, str] | None, typer.Option(help="Which series of X and of Y, by id.")] = None,
    output: flags.Output = None,
    warped: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write Y on the steps of X, as .npy or .csv.")
    ] = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Distance,
) -> None:
    """Find the warping path of two series. Without -o it is printed as CSV: a step of X, then one of Y.

    With --mode independent, each line starts with its channel. If a file has times, they follow the steps.
    """
    options = dtw.options()
    saving.check_target(output, [x, y])
    saving.check_target(warped, [x, y])
    if warped is not None and output is not None and warped.resolve() == output.resolve():
        raise ValueError("-o and --warped name the same file.")
    saving.check_target(plot, [x, y], PICTURES)
    if rows and ids:
        raise ValueError("Choose the series by --rows or by --ids, not both.")
    collections = reader.collections(one_series=not (rows or ids), x=x, y=y)
    left, right = map(_pick, (x, y), collections, rows or ids or (None, None))
    pair = left.X[0], right.X[0]
    distance, path = gpudtw.align(*pair, **options)

    def draw(pyplot: Any) -> Any:
        _, axes = pyplot.subplots(1, 2, figsize=(13, 4.8), width_ratios=(4, 3), layout="constrained")
        channel = None if pair[0].shape[1] >= IMAGE_CHANNELS and not isinstance(path, list) else 0
        gpudtw.plot.alignment(*pair, path=path, channel=channel, ax=axes[0], **options).set_title(
            f"DTW distance {distance:.4g}"
        )
        return gpudtw.plot.cost_matrix(*pair, path=path, ax=axes[1], **options)

    summary = f"Distance {distance:.6g}"
    if warped is not None:
        _save_warped(
            warped, gpudtw.warp(pair[1], path, layout="time_first"), left, collections[1].channels, reader.layout
        )
    saving.save_picture(plot, draw)
    table = np.vstack([np.insert(one, 0, c, axis=1) for c, one in enumerate(path)]) if isinstance(path, list) else path
    times = present(x_time=times_at(left, table[:, -2]), y_time=times_at(right, table[:, -1]))
    columns = dict(zip(("channel", "x", "y")[-table.shape[1] :], table.T, strict=True)) | times if times else None
    names = present(x_id=left.ids, y_id=right.ids)
    facts = {"distance": distance} | {key: name.tolist()[0] for key, name in names.items()} | times
    saving.report(facts, "path", table, output, json, f"{summary}, {len(table)} steps", columns)


def _save_warped(path: Path, series: np.ndarray, x: Dataset, channels: list[str] | None, layout: str | None) -> None:
    """As text, it keeps the names of Y's channels and takes the times of X."""
    times = times_at(x, np.arange(len(series)))
    if path.suffix.lower() == ".csv" and (channels or times is not None):
        names = channels or [f"channel{number}" for number in range(series.shape[1])]
        columns = dict(zip(names, series.T, strict=True))
        saving.save_columns(path, present(**{"x_time" if "time" in columns else "time": times}) | columns)
        return
    is_turned = layout == "channels_first" and inputs.is_binary(path)
    series = series[:, 0] if series.shape[1] == 1 else series.T if is_turned else series
    with result_file(path, series.shape, series.dtype) as stored:
        stored[...] = series


def with_rows_apart(arguments: list[str]) -> list[str]:
    """`--rows` takes its numbers as `0 1` or `0,1`, and Typer knows only the first form."""
    parted: list[str] = []
    for argument in arguments:
        if argument.startswith("--rows="):
            parted, argument = [*parted, "--rows"], argument.removeprefix("--rows=")
        parted += argument.rstrip(",").split(",") if parted[-1:] == ["--rows"] else [argument]
    return parted


def _pick(path: Path, found: Dataset, choice: int | str | None) -> Dataset:
    x = read_collection(found.X, str(path), "time_first")
    if choice is None and len(x) > 1:
        raise ValueError(f"{path} holds {len(x)} series. Choose one from each file, as in --rows 0 1 or --ids A B.")
    if isinstance(choice, str):
        names = [] if found.ids is None else as_text(found.ids)
        if names.count(choice) != 1:
            raise ValueError(f"{path} has {names.count(choice)} series with the id {quoted(choice)}; --ids needs one.")
        choice = names.index(choice)
    if not 0 <= (row := choice or 0) < len(x):
        raise ValueError(f"--rows names series {row} of {path}, which has series 0 to {len(x) - 1}.")
    ids = None if found.ids is None else found.ids[row : row + 1]
    return Dataset([x.series(row)], ids=ids, times=found.times and [found.times[row]])
