"""`gpudtw cluster`."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._core.location import HOST
from gpudtw._core.messages import counted, warn
from gpudtw._inputs.options import Options
from gpudtw._inputs.reading import read_collection
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import ids_or_positions, note, present
from gpudtw.cli.saving import PICTURES, SERIES
from gpudtw.clustering.comparison import Comparison
from gpudtw.clustering.hierarchy import LINKAGES
from gpudtw.clustering.selection import METHODS, Trials
from gpudtw.files.dataset import Dataset, as_text


def cluster(
    x: flags.SeriesFile,
    k: Annotated[
        str, typer.Option("-k", "--clusters", help="How many clusters, or a range such as 2:10 to choose from.")
    ],
    method: Annotated[str, typer.Option(help=f"One of {', '.join(METHODS)}.")] = "kmeans",
    linkage: Annotated[str | None, typer.Option(help=f"For a hierarchy: {', '.join(LINKAGES)}.")] = None,
    gamma: Annotated[float | None, typer.Option(help="For k-means: use soft-DTW with this smoothing.")] = None,
    starts: Annotated[int, typer.Option(min=1, help="Keep the best of so many runs.")] = 1,
    sample_size: Annotated[int | None, typer.Option(min=1, help="Judge medoids and scores by so many series.")] = None,
    seed: flags.Seed = 0,
    rotations: flags.Rotations = False,
    output: flags.Output = None,
    centers: Annotated[Path | None, typer.Option(help="Write the centres to a .npy, .npz or .csv file.")] = None,
    plot: flags.Plot = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.Distance,
) -> None:
    """Cluster the series of X. Without -o, each one's cluster is printed on a line."""
    options, counts, is_scored = Options.parse(dtw.options()), _parse_counts(k), ":" in k
    for flag, value, needed in ("--gamma", gamma, "kmeans"), ("--linkage", linkage, "hierarchical"):
        if value is not None and method != needed:
            raise ValueError(f"{flag} is for --method {needed}.")
    saving.check_target(output, [x])
    saving.check_target(centers, [x], SERIES)
    saving.check_target(plot, [x], PICTURES)
    if output and centers and output.resolve() == centers.resolve():
        raise ValueError(f"-o and --centers both name {output}.")
    (dataset,) = reader.collections(x=x)
    saving.check_series_fit(centers, dataset.X)
    comparison = Comparison.of(read_collection(dataset.X, "X", "time_first"), rotations, options, HOST)
    settings = {"linkage": linkage or LINKAGES[0], "n_init": starts, "sample_size": sample_size or "auto"}
    trials = Trials(comparison, counts, method, seed, is_scored=is_scored, gamma=gamma, **settings)
    found, selection = trials.best, trials.selection()
    if found.warning:
        warn(found.warning)
    if centers is not None:
        saving.save_series(centers, found.centres, reader.layout)
    saving.save_picture(plot, partial(_draw, dataset, trials, is_scored))

    sizes = np.bincount(found.labels, minlength=selection.k)
    effort = "" if found.iterations is None else f" after {counted(found.iterations, 'iteration')}"
    summary = f"Inertia {found.inertia:.6g}{effort}; sizes {', '.join(map(str, sizes))}"
    medoids = None if found.medoids is None else ids_or_positions(dataset)[found.medoids]
    report = present(inertia=found.inertia, n_iter=found.iterations, sizes=sizes, medoids=medoids, ids=dataset.ids)
    if is_scored:
        note("Clusters  Silhouette  Inertia")
        for count, score, inertia in zip(*selection[2:], strict=True):
            note(f"{count:8}  {score:10.4f}  {inertia:.6g}")
        summary = f"Chose {selection.k} clusters. {summary}"
        report |= {name: getattr(selection, name) for name in ("k", "candidates", "scores", "inertias")}
    columns = None if dataset.ids is None else {"id": dataset.ids, "cluster": found.labels}
    saving.report(report, "labels", found.labels, output, json, summary, columns)


def _parse_counts(text: str) -> range:
    if ends := re.fullmatch(r"\s*(\d+)(?::(\d+))?\s*", text):
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if 1 <= first <= last:
            return range(first, last + 1)
    raise ValueError(f"-k takes a number of clusters from 1 up, or a rising range such as 2:10; got {text!r}.")


def _draw(dataset: Dataset, trials: Trials, is_scored: bool, pyplot: Any) -> Any:
    """The clusters, with any scores above them and any hierarchy beside."""
    found = trials.best
    panels: Any = None
    if is_scored or trials.tree is not None:
        across = math.ceil(math.sqrt(len(found.centres)))
        down, has_tree = -(-len(found.centres) // across) + is_scored, trials.tree is not None
        size = 3.2 * across + 4.5 * has_tree, max(2.3 * down, 0.15 * min(len(found.labels), 60) * has_tree)
        figure = pyplot.figure(figsize=size, layout="constrained")
        grid = figure.add_gridspec(down, across + has_tree, width_ratios=[3.2] * across + [4.5] * has_tree)
        if is_scored:
            gpudtw.plot.cluster_scores(trials.selection(), ax=figure.add_subplot(grid[0, :across]))
        if trials.tree is not None:
            names = as_text(ids_or_positions(dataset))
            gpudtw.plot.dendrogram(
                trials.tree, names, n_clusters=len(found.centres), ax=figure.add_subplot(grid[:, -1])
            )
        panels = []
        for row, column in (divmod(number, across) for number in range(len(found.centres))):
            panels.append(
                figure.add_subplot(grid[is_scored + row, column], sharey=panels[0] if panels else None, xlabel="Step")
            )
    return gpudtw.plot.clusters(dataset.X, found.labels, found.centres, normalize=False, layout="time_first", ax=panels)
