"""The entry point: picks a reader by the file's ending and names the file in its errors."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpudtw._core.messages import about, error_text, joined
from gpudtw._core.public import public
from gpudtw._inputs.docstrings import documented
from gpudtw.files.arff import read_arff
from gpudtw.files.binary import read_numpy
from gpudtw.files.dataset import Dataset
from gpudtw.files.table import read_table
from gpudtw.files.ts import read_ts

LABEL_OPTIONS = ("auto", "first", "last", "none", "index")

_READERS: dict[str, Any] = {
    ".csv": read_table,
    ".tsv": read_table,
    ".txt": read_table,
    ".ts": read_ts,
    ".arff": read_arff,
    ".npy": read_numpy,
    ".npz": read_numpy,
}


@public
@documented
def load(path: str | os.PathLike[str], *, labels: str = "auto") -> Dataset:
    """Read a collection of series, and its labels, from a file.

    A broken or ambiguous file is a ValueError that names the file and, where there is one, the line.

    Parameters
    ----------
    path : path
        A .csv, .tsv, .txt, .ts, .arff, .npy or .npz file.
    labels : {"auto", "first", "last", "none", "index"}
        Where the labels are. "auto" follows the format's rule, "first" and "last" name a column, "none" reads no
        labels, and "index" drops a table's first column before "auto".

    Returns
    -------
    X : array or list of arrays
        (series, time) or (series, time, channels), or a list if lengths differ.
    y : array or None
        The labels, if the file has any.

    Examples
    --------
    >>> with open("moves.csv", "w") as file:
    ...     print("walk,0.5,1.5,0.5\\nrun,0.5,3.5,1.5", file=file)
    >>> X, y = gpudtw.load("moves.csv")
    >>> X.shape, y.tolist()
    ((2, 3), ['walk', 'run'])
    """
    return _read(path, labels, _READERS)


def load_recording(path: str | os.PathLike[str], *, labels: str = "auto") -> np.ndarray:
    """Read a file of one series as (time, channels).

    A .npy file is mapped, not read, and its rows are time steps unless it has only one.
    """
    X, _ = _read(path, labels, _READERS | {".npy": partial(read_numpy, mapped=True)})
    if len(X) == 1:
        return X[0].reshape(len(X[0]), -1)
    if isinstance(X, np.ndarray) and X.ndim == 2 and Path(path).suffix.lower() == ".npy":
        return X
    raise ValueError(
        f"{path}: it holds {len(X)} series, not one. Use one column or one row, or a (time, channels) .npy file"
    )


def _read(path: str | os.PathLike[str], labels: str, readers: dict[str, Any]) -> Dataset:
    if labels not in LABEL_OPTIONS:
        raise ValueError(about("labels", f"must be one of {', '.join(LABEL_OPTIONS)}, not {labels!r}"))
    file = (path if isinstance(path, Path) else Path(path)).expanduser()
    reader = readers.get(file.suffix.lower())
    try:
        if reader is None:
            raise ValueError(f"the ending gives the format, and must be one of {', '.join(_READERS)}")
        if labels == "index" and reader is not read_table:
            raise ValueError("labels 'index' applies only to .csv, .tsv and .txt files")
        X, y = reader(file, labels)
    except UnicodeDecodeError:
        raise ValueError(f"{file}: this is not UTF-8 text; save it again as UTF-8") from None
    except ValueError as error:
        raise ValueError(joined(f"{file}: ", error_text(error))) from None
    return X, None if labels == "none" else y
