"""`gpudtw average` and `synthesize`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gpudtw
from gpudtw._core.messages import counted
from gpudtw.averaging import synthesis
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.inputs import is_binary
from gpudtw.cli.output import print_json, printable
from gpudtw.cli.saving import PICTURES
from gpudtw.files.dataset import as_text
from gpudtw.files.text import quoted


def average(
    x: flags.SeriesFile,
    weights: Annotated[
        Path | None, typer.Option(help="A file with a weight for each series, by id or in order.")
    ] = None,
    max_iter: Annotated[int, typer.Option(min=0, help="The most iterations.")] = 30,
    seed: flags.Seed = 0,
    output: flags.Output = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Warping,
) -> None:
    """Average the series of X by DBA. Without -o the average is printed as CSV, a step a line."""
    options, sources = dtw.options(), [x, weights or x]
    saving.check_target(output, sources)
    saving.check_target(plot, sources, PICTURES)
    (found,) = reader.collections(x=x)
    X, shares = found.X, None if weights is None else _weights(weights, found.ids)
    series, cost, n_iter = gpudtw.dba(X, weights=shares, max_iter=max_iter, random_state=seed, **options)
    saving.save_picture(plot, lambda _: gpudtw.plot.average(X, series, layout="time_first"))
    summary = f"Cost {cost:.6g} after {counted(n_iter, 'iteration')}"
    if reader.layout == "channels_first" and is_binary(output):
        series = series.T
    saving.report({"cost": cost, "n_iter": n_iter}, "series", series, output, json, summary)


def _weights(path: Path, ids: np.ndarray | None) -> np.ndarray:
    found = gpudtw.read(path, form="rows", labels="none")
    weights = np.concatenate(found.X)
    if ids is None or found.ids is None or len(weights) != len(found.ids):
        return weights
    by_id = dict(zip(as_text(found.ids), weights, strict=True))
    if missing := [name for name in as_text(ids) if name not in by_id]:
        raise ValueError(f"{path} has no weight for the id {quoted(missing[0])}.")
    return np.array([by_id[name] for name in as_text(ids)])


def synthesize(
    train: flags.Train,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .npz file, which holds the labels too.")],
    n: Annotated[int | None, typer.Option("-n", "--count", min=1, help="How many; as TRAIN by default.")] = None,
    method: Annotated[str, typer.Option(help=f"The weights: {', '.join(synthesis.METHODS)}.")] = "distance",
    seed: flags.Seed = 0,
    plot: flags.Plot = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Warping,
) -> None:
    """Make new labelled series. They are weighted averages within each class of TRAIN."""
    options = dtw.options()
    saving.check_target(output, [train], (".csv", ".npz"))
    saving.check_target(plot, [train], PICTURES)
    (found,) = reader.collections(train=train)
    X, y = found.X, inputs.labels_of(found, train)
    saving.check_series_fit(output, X)
    new, new_labels = gpudtw.synthesize(X, y, n=n, method=method, random_state=seed, **options)
    saving.save_series(output, new, reader.layout, new_labels)
    saving.save_picture(plot, lambda _: gpudtw.plot.clusters(new, new_labels, layout="time_first"))
    if json:
        print_json({"count": len(new), "output": str(output)})
    else:
        print(printable(f"Wrote {len(new)} series to {output}"))
