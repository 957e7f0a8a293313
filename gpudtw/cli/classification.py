"""`gpudtw classify` and `gpudtw loo`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw.cli import inputs
from gpudtw.cli.output import print_json, spreadsheet_text

Train = Annotated[Path, typer.Argument(metavar="TRAIN", help="A file of labelled series.")]
Window = Annotated[str | None, typer.Option(help="A radius (12), a share (10%), or auto to learn it.")]
Neighbors = Annotated[int, typer.Option("-k", "--neighbors", min=1, help="How many neighbours vote.")]


def classify(
    train: Train,
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The series to classify; labels are optional.")],
    method: Annotated[str, typer.Option(help="knn, or adaptive for DTW_A beside DTW_D and DTW_I.")] = "knn",
    k: Neighbors = 1,
    threshold: Annotated[float | None, typer.Option(help="For adaptive: use this instead of learning it.")] = None,
    rotations: inputs.Rotations = False,
    window: Window = None,
    mode: inputs.Mode = "dependent",
    normalize: inputs.Normalize = False,
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """Classify TEST by its nearest series in TRAIN. Prints the error, or the predictions if TEST has no labels."""
    options = inputs.shared_options(None if window == "auto" else window, mode, dtype, device, jobs)
    given = {
        "knn": {"--threshold": threshold is not None},
        "adaptive": {
            "-k": k != 1,
            "--rotations": rotations,
            "--mode": mode != "dependent",
            "--window auto": window == "auto",
        },
    }
    if method not in given:
        raise ValueError(f"--method must be one of {', '.join(given)}; got {method!r}.")
    if unusable := [flag for flag, used in given[method].items() if used]:
        raise ValueError(f"{unusable[0]} does not apply to --method {method}.")
    X, y = _labelled(train, labels, normalize)
    queries, truth = inputs.read(test, labels, normalize)

    report: dict[str, Any] = {"method": method}
    if method == "knn":
        options["window"] = "auto" if window == "auto" else options["window"]
        model = gpudtw.KNeighborsClassifier(k, rotations=rotations, **options).fit(X, y)
        report["window"], predictions = model.window_, model.predict(queries)
        rivals = {f"{k}-NN": predictions}
    else:
        del options["mode"]
        adaptive = gpudtw.AdaptiveClassifier(threshold="auto" if threshold is None else threshold, **options).fit(X, y)
        explained = adaptive.explain(queries)
        report |= {"window": options["window"], "threshold": adaptive.threshold_}
        predictions = explained.predictions
        rivals = {"DTW_D": explained.dependent, "DTW_I": explained.independent, "DTW_A": predictions}

    errors = {name: None if truth is None else _error(guesses, truth) for name, guesses in rivals.items()}
    if json:
        print_json(report | {"error": list(errors.values())[-1], "errors": errors, "predictions": predictions})
    elif truth is None:
        print(*map(spreadsheet_text, predictions.tolist()), sep="\n")
    else:
        if window == "auto":
            print(f"Learned window: radius {report['window']}")
        if method == "adaptive":
            print(f"Threshold: {report['threshold']:.4g}; DTW_I chosen for {explained.chose_independent.sum()} series")
        for name, guesses in rivals.items():
            print(_summary(name, _error(guesses, truth), len(truth)))


def loo(
    train: Train,
    k: Neighbors = 1,
    rotations: inputs.Rotations = False,
    window: Window = None,
    mode: inputs.Mode = "dependent",
    normalize: inputs.Normalize = False,
    dtype: inputs.Dtype = None,
    device: inputs.Device = "auto",
    jobs: inputs.Jobs = None,
    labels: inputs.Labels = "auto",
    json: inputs.Json = False,
) -> None:
    """The leave-one-out error of the nearest-neighbour rule."""
    options = inputs.shared_options(None if window == "auto" else window, mode, dtype, device, jobs)
    if rotations and window == "auto":
        raise ValueError("--window auto cannot be combined with --rotations.")
    X, y = _labelled(train, labels, normalize)
    report: dict[str, Any]
    if window == "auto":
        del options["window"]
        selection = gpudtw.select_window(X, y, k=k, **options)
        report = {"error": selection.errors.min(), "percent": selection.errors.argmin(), **vars(selection)}
    else:
        result = gpudtw.leave_one_out(X, y, k=k, rotations=rotations, **options)
        report = {"error": result.error, "window": options["window"], "predictions": result.predictions}
    if json:
        print_json(report)
        return
    if window == "auto":
        print(f"Learned window: radius {report['window']} ({report['percent']}%)")
    print(_summary(f"Leave-one-out {k}-NN", report["error"], len(y)))


def _labelled(path: Path, labels: str, normalize: bool) -> tuple[Any, np.ndarray]:
    X, y = inputs.read(path, labels, normalize)
    if y is None:
        raise ValueError(f"{path} has no labels. If a column holds them, say which with --labels first or last.")
    return X, y


def _error(predictions: np.ndarray, truth: np.ndarray) -> float:
    if (predictions.dtype.kind in "OU") != (truth.dtype.kind in "OU"):
        # One file mixes text with numbers, and so holds its numbers as text too.
        predictions, truth = (np.array(list(map(_number_or_text, side)), object) for side in (predictions, truth))
    return float(np.mean(predictions != truth))


def _number_or_text(label: Any) -> float | str:
    try:
        return float(label)
    except ValueError:
        return str(label)


def _summary(name: str, error: float, count: int) -> str:
    return f"{name} error: {error:.4f} ({round(error * count)} of {count} wrong)"
