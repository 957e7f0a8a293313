"""The files that commands read, and the flags that say how. What each holds is printed, so a misreading is seen."""

import inspect
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw._core.messages import counted, flag_of
from gpudtw._inputs.options import ArrayOptions, declarations, parse_layout
from gpudtw._inputs.reading import read_collection, refuse_swapped
from gpudtw.cli.flags import FlagGroup
from gpudtw.cli.output import note
from gpudtw.files.dataset import Dataset, as_text, channels_and_labels, span_of
from gpudtw.files.loading import read_as_requested
from gpudtw.files.request import FORMS, LABEL_OPTIONS, InapplicableError, Request
from gpudtw.files.text import quoted
from gpudtw.preprocessing.interpolation import fill_gaps

TABLE_FLAGS = {
    "form": (str, f"How a table holds its series: {', '.join(FORMS)}."),
    "id": (str, "The column that names the series, or several as A,B."),
    "time": (str, "The column of times, or none to keep the order of the rows."),
    "values": (str, "The columns of samples, as A,B or as the range A:B."),
    "labels": (str, f"The column of labels, or one of {', '.join(LABEL_OPTIONS)}."),
    "header": (bool, "Whether the columns have names."),
    "align_times": (bool, "Put all series on the union of their times."),
}


def is_binary(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() in (".npy", ".npz")


def _flag(name: str, kind: type, text: str, hidden: bool = False) -> inspect.Parameter:
    spelling = flag_of(name) + (f"/{flag_of(f'no_{name}')}" if name.endswith("header") else "")
    annotation = Annotated[kind | None, typer.Option(spelling, help=text, hidden=hidden)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


class Reader(FlagGroup):
    """Its methods take each file under the name that its own flags start with."""

    @classmethod
    def parameters(cls, files: list[str]) -> list[inspect.Parameter]:
        flags = []
        for name, (kind, text) in TABLE_FLAGS.items():
            own = [f"{file}_{name}" for file in files if len(files) > 1]
            flags.append(_flag(name, kind, text + f" For one file: {', '.join(map(flag_of, own))}." * bool(own)))
            flags += [_flag(one, kind, text, hidden=True) for one in own]
        layout = _flag("layout", str, str(declarations(ArrayOptions)["layout"].flag_help))
        return [*flags, _flag("interpolate", bool, "Fill gaps along straight lines."), layout]

    def __init__(self, **given: Any) -> None:
        self.given = {name: value for name, value in given.items() if value is not None}
        self.layout, self.interpolate = given["layout"], given["interpolate"]

    def check(self, files: list[Path]) -> None:
        if parse_layout(self.layout) == "channels_first" and not any(map(is_binary, files)):
            raise ValueError("--layout is for .npy and .npz files. A text file's format gives its axes.")

    def layout_of(self, path: Path) -> str | None:
        return self.layout if is_binary(path) else "time_first"

    def recordings(self, **files: Path) -> list[Dataset]:
        """Each has one series, whose X is a list of one (time, channels) array."""
        return list(map(self._as_recording, files.values(), self._read(files, one_series=True)))

    def _as_recording(self, path: Path, found: Dataset) -> Dataset:
        if len(found.X) > 1:
            advice = "" if found.channels else " Pass --form recording if its rows are time steps."
            raise ValueError(f"{path}: it holds {len(found.X)} series, not one.{advice}")
        samples = found.X[0].reshape(len(found.X[0]), -1)
        if self.layout_of(path) is None:
            refuse_swapped(str(path), samples.shape)
        elif self.layout_of(path) == "channels_first" and samples.shape[1] > 1:
            samples = samples.T
        note(f"{path}: {counted(len(samples), 'step')}, {counted(samples.shape[1], 'channel')}{_details(found)}")
        # Integers have no gaps, so their file stays mapped.
        fills = self.interpolate and samples.dtype.kind == "f"
        return replace(found, X=fill_gaps([samples], str(path), "time_first") if fills else [samples])

    def _read(self, files: dict[str, Path], one_series: bool = False) -> list[Dataset]:
        """A shared flag is for the files that it applies to. A lone column or an array has no use for --id."""
        shared = {name: self.given[name] for name in TABLE_FLAGS if name in self.given}
        found, refusals = [], Counter[str]()
        for file, path in files.items():
            own = {name: self.given[f"{file}_{name}"] for name in TABLE_FLAGS if f"{file}_{name}" in self.given}
            dataset, ignored = _read_with_what_applies(path, shared, own | {"one_series": one_series})
            refusals.update(list(ignored))
            is_bare = dataset.channels is None or (len(dataset.channels) == 1 and len(dataset.X) == 1)
            for option, refusal in ignored.items():
                if refusals[option] == len(files) or (option == "values" and not is_bare):
                    raise refusal
            found.append(dataset)
        return [_with_channels(one, found[0].channels) for one in found]


class CollectionReader(Reader):
    @classmethod
    def parameters(cls, files: list[str]) -> list[inspect.Parameter]:
        return [*super().parameters(files), _flag("normalize", bool, "Z-normalise each series and channel first.")]

    def collections(self, one_series: bool = False, **files: Path) -> list[Dataset]:
        """Their series have time first, whatever the file's layout."""
        found = self._read(files, one_series)
        for path, one in zip(files.values(), found, strict=True):
            if one_series and self.layout_of(path) is None and one.X[0].ndim == 2 and one.X[0][0].size > len(one.X[0]):
                raise ValueError(
                    f"{path} has shape {one.X[0].shape}. If its rows are series, choose one as in --rows 0 1. "
                    "If it is one series, pass --layout time_first or --layout channels_first."
                )
        return list(map(self._as_collection, files.values(), found))

    def _as_collection(self, path: Path, found: Dataset) -> Dataset:
        X, layout = found.X, self.layout_of(path)
        if self.interpolate:
            X = fill_gaps(X, str(path), layout, found.ids)
        checked = read_collection(X, str(path), layout, found.ids)
        if checked.channels_first and len(checked.shape) == 2:
            X = checked.source
        held = channels_and_labels(checked.channels, found.y) + _details(found)
        note(f"{path}: {len(checked)} series of length {span_of(checked.lengths)}, {held}")
        return replace(found, X=gpudtw.znormalize(X, layout="time_first") if self.given.get("normalize") else X)


def _read_with_what_applies(
    path: Path, shared: dict[str, Any], own: dict[str, Any]
) -> tuple[Dataset, dict[str, InapplicableError]]:
    """What the file holds, and the shared flags that it has no use for."""
    ignored: dict[str, InapplicableError] = {}
    while True:
        options = {name: value for name, value in shared.items() if name not in ignored}
        try:
            return read_as_requested(path, Request(**options | own)), ignored
        except ValueError as error:
            if not isinstance(error, InapplicableError) or error.option not in options.keys() - own.keys():
                raise next(iter(ignored.values()), error) from None
            ignored[error.option] = error


def labels_of(found: Dataset, path: Path) -> np.ndarray:
    if found.y is None:
        raise ValueError(
            f"{path} has no labels. If a column holds them, say which with --labels first, last or a name."
        )
    return found.y


def _with_channels(found: Dataset, order: list[str] | None) -> Dataset:
    """Files that name the same channels are matched by name."""
    own = found.channels
    if own is None or order is None or own == order or sorted(own) != sorted(set(order)):
        return found
    columns = list(map(own.index, order))
    return replace(found, X=[series[:, columns] for series in found.X], channels=order)


def _details(found: Dataset) -> str:
    def listed(title: str, names: list[str]) -> str:
        return f"; {title} {', '.join(map(quoted, names[:4]))}{', ...' * (len(names) > 4)}"

    ids = "" if found.ids is None else listed("ids", as_text(found.ids[:5]))
    values = "" if found.channels is None else listed("values", found.channels)
    return ids + values + ("" if found.times is None else "; times from " + as_text(found.times[0][:1])[0])
