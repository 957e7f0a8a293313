"""Files that commands write beside their report: pictures, and series. Each appears whole or not at all."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TextIO

import numpy as np

import gpudtw
from gpudtw.cli.output import note, present, print_json, printable, spreadsheet_text, write_columns
from gpudtw.files.results import check_writable, result_file, whole_file, write_csv

CSV = (".csv",)
PICTURES, TABLES, SERIES = (".png", ".pdf", ".svg"), (".npy", ".csv"), (".npy", ".npz", ".csv")


def check_target(path: Path | None, inputs: Iterable[Path], endings: tuple[str, ...] = TABLES) -> None:
    """Refuse an output path that cannot be written or would replace an input, before any work is done."""
    if path is None:
        return
    check_writable(path, endings)
    target, sources = path.expanduser(), map(Path.expanduser, inputs)
    if target.exists() and any(source.exists() and target.samefile(source) for source in sources):
        raise ValueError(f"{path} is an input file, and would be overwritten. Name another output.")
    if endings == PICTURES:
        try:
            gpudtw.plot.require_matplotlib()
        except ImportError as error:
            raise RuntimeError(str(error)) from error


def save_picture(path: Path | None, draw: Callable[[Any], Any]) -> None:
    """`draw` is given pyplot, and returns the axes that it drew on."""
    if path is None:
        return
    from matplotlib import pyplot

    if not pyplot.get_fignums():
        pyplot.switch_backend("agg")  # No display is needed, so none is looked for.
    figure = np.ravel(draw(pyplot))[0].figure
    try:
        with whole_file(path, PICTURES) as temporary:
            figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=130)
    finally:
        pyplot.close(figure)


def save_columns(path: Path | None, columns: dict[str, np.ndarray]) -> None:
    """As CSV with a header. Without a path they are printed."""
    if path is None:
        write_columns(columns, sys.stdout)
        return
    with whole_file(path, CSV) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        write_columns(columns, file)


def report_columns(columns: dict[str, Any], output: Path | None, json: bool, name: str = "matches") -> None:
    """As CSV, or as JSON whose fields are the columns' plurals."""
    if output is not None or not json:
        save_columns(output, columns)
    if json:
        print_json({f"{title}s": values for title, values in columns.items()} | present(output=output))
    elif output is not None:
        print(printable(f"Wrote the {name} to {output}"))


def report(
    facts: dict[str, Any],
    name: str,
    array: np.ndarray,
    output: Path | None,
    json: bool,
    summary: str,
    columns: dict[str, np.ndarray] | None = None,
) -> None:
    """The array goes to the file, or else to standard output, where nothing else may then go.

    As text it is replaced by `columns`, which add ids or times to it.
    """

    def write_text(values: np.ndarray, file: TextIO) -> None:
        return write_columns(columns, file) if columns else write_csv(values, file)

    if output is not None:
        with result_file(output, array.shape, array.dtype, write_text) as stored:
            stored[...] = array
    elif not json:
        write_text(array, sys.stdout)
    if json:
        print_json(facts | ({name: array} if output is None else {"output": str(output)}))
    elif output is None:
        note(summary)
    else:
        print(printable(f"{summary}. Wrote the {name} to {output}"))


def check_series_fit(path: Path | None, X: Any) -> None:
    if np.ndim(X[0]) == 2 and X[0].shape[1] > 1 and path is not None and path.suffix.lower() == ".csv":
        raise ValueError(f"{path}: a .csv file holds one channel, but the series have {X[0].shape[1]}; use .npz")


def save_series(path: Path, X: Any, layout: str | None, y: np.ndarray | None = None) -> None:
    """Save series as `gpudtw.load` reads them, with NaN after the end of a shorter one. A .npy file holds no labels."""
    stack = np.full((len(X), max(map(len, X)), *X[0].shape[1:]), np.nan, X[0].dtype)
    for row, series in zip(stack, X, strict=True):
        row[: len(series)] = series
    with whole_file(path, SERIES) as temporary:
        if path.suffix.lower() == ".csv":
            with temporary.open("w", encoding="utf-8", newline="") as text:
                _write_rows(stack.reshape(stack.shape[:2]), y, text)
            return
        if layout == "channels_first" and stack.ndim == 3:
            stack = stack.swapaxes(1, 2)
        with temporary.open("wb") as binary:
            if path.suffix.lower() == ".npy":
                np.save(binary, stack)
            elif y is None:
                np.savez(binary, X=stack)
            else:
                np.savez(binary, X=stack, y=y.astype(str) if y.dtype == object else y)


def _write_rows(table: np.ndarray, y: np.ndarray | None, file: TextIO) -> None:
    if y is None:
        write_csv(table, file)
        return
    file.write(",".join(["label", *(f"t{step}" for step in range(table.shape[1]))]) + "\n")
    for label, row in zip(y.tolist(), table, strict=True):
        file.write(spreadsheet_text(label) + ",")
        write_csv(row[None], file)
