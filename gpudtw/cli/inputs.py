"""The flags that commands share, and the files that they read."""

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw.cli.output import note
from gpudtw.files import LABEL_OPTIONS
from gpudtw.options import Options
from gpudtw.series import read_collection

Train = Annotated[Path, typer.Argument(metavar="TRAIN", help="A file of labelled series.")]
Window = Annotated[str | None, typer.Option(help="A radius (12) or a share of the length (10%).")]
Mode = Annotated[str, typer.Option(help="dependent: one path for all channels. independent: one each.")]
Normalize = Annotated[bool, typer.Option("--normalize", help="Z-normalise each series and channel first.")]
Rotations = Annotated[bool, typer.Option("--rotations", help="Take the best circular shift of each query.")]
Dtype = Annotated[str | None, typer.Option(help="float32 or float64.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Jobs = Annotated[int | None, typer.Option(help="Threads; every core by default.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")]
Labels = Annotated[str, typer.Option(help=f"Where a file's labels are: {', '.join(LABEL_OPTIONS)}.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def parse_window(text: str | None) -> int | float | None:
    if text is None or text.strip().lower() == "none":
        return None
    text = text.strip()
    if text.isdecimal():
        return int(text)
    try:
        share = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= share < 1:
            return float(share)
        if share == 1 and text.endswith("%"):
            return None
    except InvalidOperation:
        pass
    raise ValueError(f"--window takes a radius such as 12, or a share from 0% to 100%; got {text!r}.")


def shared_options(window: str | None, mode: str, dtype: str | None, device: str, jobs: int | None) -> dict[str, Any]:
    """The flags as the library's keywords, checked before any file is read."""
    options = {"window": parse_window(window), "mode": mode, "dtype": dtype, "device": device, "n_jobs": jobs}
    Options.parse(**options)
    return options


def read(path: Path, labels: str, normalize: bool) -> tuple[Any, np.ndarray | None]:
    """Load and check a file, and say what it holds, so that a misreading is seen."""
    X, y = gpudtw.load(path, labels=labels)
    collection = read_collection(X, str(path))
    shortest, longest = collection.lengths.min(), collection.lengths.max()
    length = f"{longest}" if shortest == longest else f"{shortest} to {longest}"
    channels = f"{collection.channels} channel{'s' * (collection.channels > 1)}"
    classes = "no labels" if y is None else f"{len(np.unique(y))} distinct labels"
    note(f"{path}: {len(collection)} series of length {length}, {channels}, {classes}")
    return gpudtw.znormalize(X) if normalize else X, y


def read_labelled(path: Path, labels: str, normalize: bool) -> tuple[Any, np.ndarray]:
    X, y = read(path, labels, normalize)
    if y is None:
        raise ValueError(f"{path} has no labels. If a column holds them, say which with --labels first or last.")
    return X, y
