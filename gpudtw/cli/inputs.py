"""The files that commands read, and the flags that say how. What each holds is printed, so a misreading is seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._core.messages import counted
from gpudtw._inputs.options import ArrayOptions, declarations, parse_layout
from gpudtw._inputs.reading import read_collection, refuse_swapped
from gpudtw.cli.flags import FlagGroup
from gpudtw.cli.output import note
from gpudtw.files.loading import LABEL_OPTIONS, load_recording
from gpudtw.preprocessing.interpolation import fill_gaps


def is_binary(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".npy", ".npz")


@dataclass
class Reader(FlagGroup):
    labels: Annotated[str, typer.Option(help=f"Where a file's labels are: {', '.join(LABEL_OPTIONS)}.")] = "auto"
    interpolate: Annotated[bool, typer.Option("--interpolate", help="Fill gaps along straight lines.")] = False
    layout: Annotated[str | None, typer.Option(help=declarations(ArrayOptions)["layout"].flag_help)] = None

    def check(self, files: list[Path]) -> None:
        if parse_layout(self.layout) == "channels_first" and not any(map(is_binary, files)):
            raise ValueError("--layout is for .npy and .npz files. A text file's format gives its axes.")

    def layout_of(self, path: Path) -> str | None:
        return self.layout if is_binary(path) else "time_first"

    def recording(self, path: Path) -> np.ndarray:
        """One series, as (time, channels)."""
        samples = load_recording(path, labels=self.labels)
        if self.layout_of(path) is None:
            refuse_swapped(str(path), samples.shape)
        elif self.layout_of(path) == "channels_first" and samples.shape[1] > 1:
            samples = samples.T
        note(f"{path}: {counted(len(samples), 'step')}, {counted(samples.shape[1], 'channel')}")
        # Integers have no gaps, so their file stays mapped.
        return (
            fill_gaps([samples], str(path), "time_first")[0]
            if self.interpolate and samples.dtype.kind == "f"
            else samples
        )


@dataclass
class CollectionReader(Reader):
    normalize: Annotated[bool, typer.Option("--normalize", help="Z-normalise each series and channel first.")] = False

    def collection(self, path: Path) -> tuple[Any, np.ndarray | None]:
        """Its series have time first, whatever the file's layout."""
        (X, y), layout = gpudtw.load(path, labels=self.labels), self.layout_of(path)
        if self.interpolate:
            X = fill_gaps(X, str(path), layout)
        checked = read_collection(X, str(path), layout)
        if checked.channels_first and len(checked.shape) == 2:
            X = checked.source
        shortest, longest = checked.lengths.min(), checked.lengths.max()
        length = f"{longest}" if shortest == longest else f"{shortest} to {longest}"
        classes = "no labels" if y is None else counted(len(np.unique(y)), "distinct label")
        note(f"{path}: {len(checked)} series of length {length}, {counted(checked.channels, 'channel')}, {classes}")
        return gpudtw.znormalize(X, layout="time_first") if self.normalize else X, y

    def labelled(self, path: Path) -> tuple[Any, np.ndarray]:
        X, y = self.collection(path)
        if y is None:
            raise ValueError(f"{path} has no labels. If a column holds them, say which with --labels first or last.")
        return X, y
