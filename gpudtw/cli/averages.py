"""`gpudtw align`, `average`, `cluster` and `synthesize`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw import plot as pictures
from gpudtw import synthesis
from gpudtw.cli import inputs, saving
from gpudtw.cli.output import note, print_json, printable
from gpudtw.cli.saving import PICTURES, SERIES, Plot
from gpudtw.series import read_collection

Collection = Annotated[Path, typer.Argument(metavar="X", help="A file of series.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="A .npy or .csv file.")]
Seed = Annotated[int, typer.Option(min=0, help="Of the random choices.")]


def align(
    x: Annotated[Path, typer.Argument(metavar="X", help="A file with the first series.")],
    y: Annotated[Path, typer.Argument(metavar="Y", help="A file with the second; it may be X again.")],
    rows: Annotated[tuple[int, int] | None, typer.Option(help="Which series of X and of Y, from 0.")] = None,
    output: Output = None,
    plot: Plot = None,
    window: inputs.Window = None,
    mode: inputs.Mode = "dependent",
    normalize: inputs.Normalize = False,
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """Find the warping path of two series. Without -o it is printed as CSV: a step of X, then one of Y.

    With --mode independent, each line starts with its channel.
    """
    options = inputs.shared_options(window, mode, dtype, device, jobs)
    saving.check_target(output, [x, y])
    saving.check_target(plot, [x, y], PICTURES)
    pair = [_pick(path, labels, normalize, row) for path, row in zip((x, y), rows or (None, None), strict=True)]
    distance, path = gpudtw.align(*pair, **options)

    def draw(pyplot: Any) -> Any:
        _, axes = pyplot.subplots(1, 2, figsize=(13, 4.8), width_ratios=(4, 3), layout="constrained")
        pictures.alignment(*pair, ax=axes[0], **options)
        return pictures.cost_matrix(*pair, ax=axes[1], **options)

    saving.save_picture(plot, draw)
    table = np.vstack([np.insert(one, 0, c, axis=1) for c, one in enumerate(path)]) if isinstance(path, list) else path
    _report({"distance": distance}, "path", table, output, json, f"Distance {distance:.6g}, {len(table)} steps")


def average(
    x: Collection,
    weights: Annotated[Path | None, typer.Option(help="A file with a weight for each series.")] = None,
    max_iter: Annotated[int, typer.Option(min=0, help="The most iterations.")] = 30,
    seed: Seed = 0,
    output: Output = None,
    plot: Plot = None,
    window: inputs.Window = None,
    mode: inputs.Mode = "dependent",
    normalize: inputs.Normalize = False,
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """Average the series of X by DBA. Without -o the average is printed as CSV, a step a line."""
    options, sources = inputs.shared_options(window, mode, dtype, device, jobs), [x, weights or x]
    saving.check_target(output, sources)
    saving.check_target(plot, sources, PICTURES)
    X = inputs.read(x, labels, normalize)[0]
    shares = None if weights is None else np.concatenate(gpudtw.load(weights, labels="none")[0])
    series, cost, n_iter = gpudtw.dba(X, weights=shares, max_iter=max_iter, random_state=seed, **options)
    saving.save_picture(plot, lambda _: pictures.average(X, series))
    summary = f"Cost {cost:.6g} after {n_iter} iterations"
    _report({"cost": cost, "n_iter": n_iter}, "series", series, output, json, summary)


def cluster(
    x: Collection,
    k: Annotated[int, typer.Option("-k", "--clusters", min=1, help="How many clusters.")],
    gamma: Annotated[float | None, typer.Option(help="Use soft-DTW with this smoothing.")] = None,
    starts: Annotated[int, typer.Option(min=1, help="Keep the best of so many runs.")] = 1,
    seed: Seed = 0,
    output: Output = None,
    centers: Annotated[Path | None, typer.Option(help="Write the centres to a .npy, .npz or .csv file.")] = None,
    plot: Plot = None,
    window: inputs.Window = None,
    mode: inputs.Mode = "dependent",
    normalize: inputs.Normalize = False,
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """Cluster the series of X by k-means. Without -o, each one's cluster is printed on a line."""
    options = inputs.shared_options(window, mode, dtype, device, jobs)
    saving.check_target(output, [x])
    saving.check_target(centers, [x], SERIES)
    saving.check_target(plot, [x], PICTURES)
    if output and centers and output.resolve() == centers.resolve():
        raise ValueError(f"-o and --centers both name {output}.")
    X = inputs.read(x, labels, normalize)[0]
    saving.check_series_fit(centers, X)
    model = gpudtw.KMeans(k, gamma=gamma, n_init=starts, random_state=seed, **options).fit(X)
    if centers is not None:
        saving.save_series(centers, model.cluster_centers_)
    saving.save_picture(plot, lambda _: pictures.clusters(X, model.labels_, model.cluster_centers_))
    sizes = np.bincount(model.labels_, minlength=k)
    summary = f"Inertia {model.inertia_:.6g} after {model.n_iter_} iterations; sizes {', '.join(map(str, sizes))}"
    report = {"inertia": model.inertia_, "n_iter": model.n_iter_, "sizes": sizes}
    _report(report, "labels", model.labels_, output, json, summary)


def synthesize(
    train: inputs.Train,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .npz file, which holds the labels too.")],
    n: Annotated[int | None, typer.Option("-n", "--count", min=1, help="How many; as TRAIN by default.")] = None,
    method: Annotated[str, typer.Option(help=f"The weights: {', '.join(synthesis.METHODS)}.")] = "distance",
    seed: Seed = 0,
    plot: Plot = None,
    window: inputs.Window = None,
    mode: inputs.Mode = "dependent",
    normalize: inputs.Normalize = False,
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """Make new labelled series as weighted averages within each class of TRAIN."""
    options = inputs.shared_options(window, mode, dtype, device, jobs)
    saving.check_target(output, [train], (".csv", ".npz"))
    saving.check_target(plot, [train], PICTURES)
    X, y = inputs.read_labelled(train, labels, normalize)
    saving.check_series_fit(output, X)
    new, new_labels = gpudtw.synthesize(X, y, n=n, method=method, random_state=seed, **options)
    saving.save_series(output, new, new_labels)
    saving.save_picture(plot, lambda _: pictures.clusters(new, new_labels))
    if json:
        print_json({"count": len(new), "output": str(output)})
    else:
        print(printable(f"Wrote {len(new)} series to {output}"))


def _pick(path: Path, labels: str, normalize: bool, row: int | None) -> np.ndarray:
    x = read_collection(inputs.read(path, labels, normalize)[0], str(path))
    if row is None and len(x) > 1:
        raise ValueError(f"{path} holds {len(x)} series. Choose one from each file, as in --rows 0 1.")
    if not 0 <= (row or 0) < len(x):
        raise ValueError(f"--rows names series {row} of {path}, which has series 0 to {len(x) - 1}.")
    return x.series(row or 0)


def _report(facts: dict[str, Any], name: str, array: np.ndarray, output: Path | None, json: bool, summary: str) -> None:
    """The array goes to the file, or else to standard output, where nothing else may then go."""
    if output is not None or not json:
        saving.save_array(output, array)
    if json:
        print_json(facts | ({name: array} if output is None else {"output": str(output)}))
    elif output is None:
        note(summary)
    else:
        print(printable(f"{summary}. Wrote the {name} to {output}"))
