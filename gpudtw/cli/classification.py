"""`gpudtw classify` and `gpudtw loo`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._distributed.dispatch import connected
from gpudtw._inputs.labels import Labels
from gpudtw.cli import flags, inputs, saving
from gpudtw.cli.output import ids_or_positions, note, present, print_json, printable, spreadsheet_text

METHODS = "knn", "adaptive", "centroid"
Neighbors = Annotated[int, typer.Option("-k", "--neighbors", min=1, help="How many neighbours vote.")]


def classify(
    train: flags.Train,
    test: Annotated[Path, typer.Argument(metavar="TEST", help="The series to classify; labels are optional.")],
    method: Annotated[str, typer.Option(help="knn, centroid, or adaptive for DTW_A beside DTW_D and DTW_I.")] = "knn",
    k: Neighbors = 1,
    threshold: Annotated[float | None, typer.Option(help="For adaptive: use this instead of learning it.")] = None,
    centroids: Annotated[int | None, typer.Option(min=1, help="For centroid: how many a class; 1 by default.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="For centroid: of the random choices.")] = None,
    rotations: flags.Rotations = False,
    output: flags.Table = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.TunableDistance,
) -> None:
    """Classify TEST by its nearest series in TRAIN. Prints the error, or the predictions if TEST has no labels."""
    options = dtw.options()
    if method not in METHODS:
        raise ValueError(f"--method must be one of {', '.join(METHODS)}; got {method!r}.")
    for flag, used, methods in [
        ("-k", k != 1, ["knn"]),
        ("--rotations", rotations, ["knn"]),
        ("--mode", options["mode"] != "dependent", ["knn", "centroid"]),
        ("--window auto", dtw.learns_window, ["knn"]),
        ("--threshold", threshold is not None, ["adaptive"]),
        ("--measure", options["measure"] != "dtw", ["knn", "adaptive"]),
        ("--cost", options["cost"] != "squared", ["knn", "adaptive"]),
        ("--penalty", options["penalty"] != 0, ["knn", "adaptive"]),
        ("--centroids", centroids is not None, ["centroid"]),
        ("--seed", seed is not None, ["centroid"]),
    ]:
        if used and method not in methods:
            raise ValueError(f"{flag} does not apply to --method {method}.")
    _refuse_learning_with_rotations(dtw, rotations)
    saving.check_target(output, [train, test], saving.CSV)
    known, unknown = reader.collections(train=train, test=test)
    X, y, queries, truth = known.X, inputs.labels_of(known, train), unknown.X, unknown.y
    if truth is not None and not {*map(_number_or_text, np.unique(y))} & {*map(_number_or_text, np.unique(truth))}:
        note(f"warning: {train} and {test} have no label in common, so every prediction will count as wrong.")

    report: dict[str, Any] = {"method": method} | present(ids=unknown.ids, output=output)
    if method == "knn":
        # The estimator would import scikit-learn, which takes longer than most searches.
        labels, window = Labels.of_classes(y, len(X)), options.pop("window")
        if dtw.learns_window:
            window = gpudtw.select_window(X, y, k=k, **options).window
        voters = gpudtw.kneighbors(queries, X, k=k, window=window, rotations=rotations, **options).indices
        report["window"], predictions = window, labels.classes[labels.winners(voters)]
        rivals = {f"{k}-NN": predictions}
    elif method == "centroid":
        condensed = gpudtw.NearestCentroid(centroids or 1, random_state=seed or 0, **options).fit(X, y)
        report["window"], predictions = options["window"], condensed.predict(queries)
        rivals = {"Nearest centroid": predictions}
    else:
        del options["mode"]
        adaptive = gpudtw.AdaptiveClassifier(threshold="auto" if threshold is None else threshold, **options).fit(X, y)
        explained = adaptive.explain(queries)
        report |= {"window": options["window"], "threshold": adaptive.threshold_}
        predictions = explained.predictions
        rivals = {"DTW_D": explained.dependent, "DTW_I": explained.independent, "DTW_A": predictions}

    errors = {name: None if truth is None else _error(guesses, truth) for name, guesses in rivals.items()}
    columns = present(id=ids_or_positions(unknown), prediction=predictions, label=truth)
    if output is not None:
        saving.save_columns(output, columns)
    if json:
        print_json(report | {"error": list(errors.values())[-1], "errors": errors, "predictions": predictions})
    elif truth is None and output is not None:
        print(printable(f"Wrote the predictions to {output}"))
    elif truth is None and unknown.ids is not None:
        saving.save_columns(None, columns)
    elif truth is None:
        print(*map(spreadsheet_text, predictions.tolist()), sep="\n")
    else:
        if dtw.learns_window:
            print(f"Learned window: radius {report['window']}")
        if method == "adaptive":
            print(f"Threshold: {report['threshold']:.4g}; DTW_I chosen for {explained.chose_independent.sum()} series")
        for name, guesses in rivals.items():
            print(_summary(name, _error(guesses, truth), len(truth)))


def loo(
    train: flags.Train,
    k: Neighbors = 1,
    plot: flags.Plot = None,
    rotations: flags.Rotations = False,
    scheduler: flags.Scheduler = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="A folder that keeps progress, for a rerun to resume.")
    ] = None,
    json: flags.Json = False,
    *,
    reader: inputs.CollectionReader,
    dtw: flags.TunableDistance,
) -> None:
    """The leave-one-out error of the nearest-neighbour rule."""
    options = dtw.options()
    _refuse_learning_with_rotations(dtw, rotations)
    if plot is not None and not dtw.learns_window:
        raise ValueError("--plot draws the error of every window, so it needs --window auto.")
    saving.check_target(plot, [train], saving.PICTURES)
    (found,) = reader.collections(train=train)
    X, y = found.X, inputs.labels_of(found, train)
    report: dict[str, Any]
    if dtw.learns_window:
        del options["window"]
        with connected(scheduler) as client:
            selection = gpudtw.select_window(X, y, k=k, client=client, checkpoint=checkpoint, **options)
        report = {"error": selection.errors.min(), "percent": selection.errors.argmin(), **vars(selection)}
        saving.save_picture(plot, lambda _: gpudtw.plot.window_errors(selection))
    else:
        with connected(scheduler) as client:
            result = gpudtw.leave_one_out(
                X, y, k=k, rotations=rotations, client=client, checkpoint=checkpoint, **options
            )
        report = {"error": result.error, "window": options["window"], "predictions": result.predictions}
    if json:
        print_json(report | present(ids=found.ids))
        return
    if dtw.learns_window:
        print(f"Learned window: radius {report['window']} ({report['percent']}%)")
    print(_summary(f"Leave-one-out {k}-NN", report["error"], len(y)))


def _refuse_learning_with_rotations(dtw: flags.TunableDistance, rotations: bool) -> None:
    if rotations and dtw.learns_window:
        raise ValueError("--window auto cannot be combined with --rotations.")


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
