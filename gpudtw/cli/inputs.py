"""The files that commands read, and the flags that say how. What each holds is printed, so a misreading is seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw.cli.output import counted, note
from gpudtw.files import LABEL_OPTIONS, load_recording
from gpudtw.interpolation import fill_gaps
from gpudtw.reading import read_collection


@dataclass
class Reader:
    labels: Annotated[str, typer.Option(help=f"Where a file's labels are: {', '.join(LABEL_OPTIONS)}.")] = "auto"
    interpolate: Annotated[bool, typer.Option("--interpolate", help="Fill gaps along straight lines.")] = False

    def recording(self, path: Path) -> np.ndarray:
        """One series, as (time, channels)."""
        samples = load_recording(path, labels=self.labels)
        note(f"{path}: {counted(len(samples), 'step')}, {counted(samples.shape[1], 'channel')}")
        # Integers have no gaps, so their file stays mapped.
        return fill_gaps([samples], str(path))[0] if self.interpolate and samples.dtype.kind == "f" else samples


@dataclass
class CollectionReader(Reader):
    normalize: Annotated[bool, typer.Option("--normalize", help="Z-normalise each series and channel first.")] = False

    def collection(self, path: Path) -> tuple[Any, np.ndarray | None]:
        X, y = gpudtw.load(path, labels=self.labels)
        if self.interpolate:
            X = fill_gaps(X, str(path))
        checked = read_collection(X, str(path))
        shortest, longest = checked.lengths.min(), checked.lengths.max()
        length = f"{longest}" if shortest == longest else f"{shortest} to {longest}"
        classes = "no labels" if y is None else counted(len(np.unique(y)), "distinct label")
        note(f"{path}: {len(checked)} series of length {length}, {counted(checked.channels, 'channel')}, {classes}")
        return gpudtw.znormalize(X) if self.normalize else X, y

    def labelled(self, path: Path) -> tuple[Any, np.ndarray]:
        X, y = self.collection(path)
        if y is None:
            raise ValueError(f"{path} has no labels. If a column holds them, say which with --labels first or last.")
        return X, y
