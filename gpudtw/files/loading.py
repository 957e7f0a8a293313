"""The entry points. They pick a reader, name the file in its errors, and try the options that an error offers."""

import gzip
import os
import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from gpudtw._core.messages import error_text, joined
from gpudtw._core.public import public
from gpudtw._inputs.docstrings import documented
from gpudtw.files.arff import read_arff
from gpudtw.files.binary import read_numpy
from gpudtw.files.dataset import Dataset, SeriesArrays, summary_of
from gpudtw.files.request import InapplicableError, Offer, Request, UnclearError, spelled
from gpudtw.files.ts import read_ts, read_tsf


class Frame(Protocol):
    """A DataFrame of pandas or Polars."""

    @property
    def columns(self) -> Iterable[Hashable]: ...


Source = str | os.PathLike[str] | Frame | Mapping[Hashable, Iterable[object]]
Names = str | list[str] | None

TABLES = ".csv", ".tsv", ".txt", ".data"
_READERS = {".ts": read_ts, ".tsf": read_tsf, ".arff": read_arff, ".npy": read_numpy, ".npz": read_numpy}


@public
@documented
def read(
    source: Source,
    *,
    form: str = "auto",
    id: Names = None,
    time: Names = None,
    values: Names | slice = None,
    labels: str = "auto",
    header: bool | str = "auto",
    align_times: bool = False,
) -> Dataset:
    """Read a collection of series, with its labels, ids and times, from a file, a frame or a dict.

    A table that could be read in several ways is a ValueError that gives the options for each.

    Returns
    -------
    Dataset
        With `X`, `y`, `ids`, `times` and `channels`.

    Examples
    --------
    >>> with open("sales.csv", "w") as file:
    ...     print("store,date,sales\\n007,2024-01-02,5\\n007,2024-01-01,3\\n042,2024-01-01,8", file=file)
    >>> sales = gpudtw.read("sales.csv", id="store", time="date")
    >>> sales.ids.tolist(), [series.tolist() for series in sales.X]
    (['007', '042'], [[3.0, 5.0], [8.0]])
    """
    return read_as_requested(source, Request(form, id, time, values, labels, header, align_times))


@public
@documented
def load(
    source: Source,
    *,
    form: str = "auto",
    id: Names = None,
    time: Names = None,
    values: Names | slice = None,
    labels: str = "auto",
    header: bool | str = "auto",
    align_times: bool = False,
) -> tuple[SeriesArrays, np.ndarray | None]:
    """Read just the series and their labels from a file, a frame or a dict.

    Returns
    -------
    X : array or list of arrays
        (series, time) or (series, time, channels), or a list if lengths differ.
    y : array or None
        The labels, if there are any.

    Examples
    --------
    >>> with open("moves.csv", "w") as file:
    ...     print("walk,0.5,1.5,0.5\\nrun,0.5,3.5,1.5", file=file)
    >>> X, y = gpudtw.load("moves.csv")
    >>> X.shape, y.tolist()
    ((2, 3), ['walk', 'run'])
    """
    found = read_as_requested(source, Request(form, id, time, values, labels, header, align_times))
    return found.X, found.y


def read_as_requested(source: Source, request: Request) -> Dataset:
    source = Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
    try:
        try:
            return _read(source, request)
        except UnclearError as error:
            raise _with_working_offers(error, source, request) from None
    except UnicodeDecodeError:
        raise ValueError(f"{source}: this is not UTF-8 text; save it again as UTF-8") from None
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise ValueError(f"{source}: this is not a whole gzip file") from None
    except ValueError as error:
        name = source if isinstance(source, Path) else f"The {type(source).__name__}"
        message = joined(f"{name}: ", error_text(error))
        if isinstance(error, InapplicableError):
            raise InapplicableError(message, error.option) from None
        raise ValueError(message) from None


def _read(source: Any, request: Request) -> Dataset:
    ending = Path(source.name.lower().removesuffix(".gz")).suffix if isinstance(source, Path) else None
    if ending in _READERS:
        return _READERS[ending](source, request)
    # pandas takes 0.3 s to import, so only tables load it.
    from gpudtw.files import delimited, forms, frames

    if ending in TABLES:
        return forms.read_table(delimited.read_delimited(source, request), request)
    if ending not in (None, ".parquet"):
        endings = ", ".join([*TABLES, ".parquet", *_READERS])
        raise ValueError(f"the ending gives the format, and must be one of {endings}; text may also end in .gz")
    return frames.read_parquet(source, request) if ending else frames.read_frame(source, request)


def _with_working_offers(error: UnclearError, source: Source, request: Request) -> ValueError:
    """Each offer is tried, so that the message can say what it gives."""
    faults: list[ValueError] = []

    def outcomes(offers: tuple[Offer, ...], chosen: Offer) -> Iterator[tuple[Offer, str]]:
        for offer in (chosen | more for more in offers if not more.keys() & chosen.keys()):
            try:
                yield offer, summary_of(_read(source, replace(request, **offer)))
            except UnclearError as further:
                yield from outcomes(further.offers, offer)
            except ValueError as fault:
                faults.append(fault)

    choices = [
        joined("; or " * bool(n), spelled(offer), f" for {outcome}")
        for n, (offer, outcome) in enumerate(outcomes(error.offers, {}))
    ]
    if not choices:
        return faults[0] if faults else error
    return ValueError(joined(f"{error}. To read it, pass ", *choices))
