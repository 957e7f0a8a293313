"""Result files, which appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

_CSV_CHUNK_VALUES = 1 << 16
_ARRAY_ENDINGS = ".npy", ".csv"


def check_writable(path: str | os.PathLike[str], endings: tuple[str, ...] = _ARRAY_ENDINGS) -> None:
    """Raise ValueError or OSError now if `result_file` or `whole_file` could not write to `path`.

    Parameters
    ----------
    path : path
        The file to be written.
    endings : tuple of str, default (".npy", ".csv")
        The endings that it may have.

    Returns
    -------
    None
        Nothing is left on disk.

    Examples
    --------
    >>> gpudtw.files.check_writable("distances.txt")
    Traceback (most recent call last):
    ValueError: distances.txt: the ending gives the format, and must be .npy or .csv
    """
    choices = " or ".join(filter(None, [", ".join(endings[:-1]), endings[-1]]))
    if Path(path).expanduser().is_dir() or os.fspath(path).endswith(os.sep):
        raise IsADirectoryError(f"{path} is a folder; name a {choices} file")
    if Path(path).suffix.lower() not in endings:
        raise ValueError(f"{path}: the ending gives the format, and must be {choices}")
    target = _real_path(path)
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {target.parent} does not exist")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(f"{path} is read-only or not a regular file")
    try:
        with _temporary_beside(target):
            pass
    except OSError as error:
        raise type(error)(f"{path}: cannot write in {target.parent}: {error.strerror}") from None


@contextmanager
def result_file(
    path: str | os.PathLike[str],
    shape: tuple[int, ...],
    dtype: str | type | np.dtype,
    write_text: Callable[[np.ndarray, TextIO], None] | None = None,
) -> Iterator[np.ndarray]:
    """Give a `with` block an array on disk to fill. It replaces the file at `path` only if the block succeeds.

    Parameters
    ----------
    path : path
        A .npy or .csv file.
    shape : tuple of int
        The shape of the array, which has at most two axes for a .csv file.
    dtype : dtype
        The type of its values.
    write_text : function or None
        Writes the array to an open .csv file. None writes the bare numbers.

    Returns
    -------
    context manager
        It gives a memmap, whose space is already claimed.

    Examples
    --------
    >>> with gpudtw.files.result_file("distances.npy", (2, 2), "float64") as out:
    ...     _ = gpudtw.pairwise([[0, 0], [3, 4]], out=out)
    >>> np.load("distances.npy").tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    """
    check_writable(path)
    as_csv = Path(path).suffix.lower() == ".csv"
    if as_csv and len(shape) > 2:
        raise ValueError(f"{path}: a .csv file holds two axes, but the result has shape {shape}; use .npy")
    target = _real_path(path)
    with _temporary_beside(target) as binary:
        array = _reserved_array(binary, tuple(map(int, shape)), np.dtype(dtype), target)
        yield array
        if as_csv:
            with whole_file(path) as text, text.open("w", encoding="utf-8", newline="") as file:
                (write_text or write_csv)(array, file)
        else:
            array.flush()
            _publish(binary, target)


@contextmanager
def whole_file(path: str | os.PathLike[str], endings: tuple[str, ...] = _ARRAY_ENDINGS) -> Iterator[Path]:
    """Give a `with` block a temporary file to write. It replaces the file at `path` only if the block succeeds.

    Parameters
    ----------
    path : path
        The file to be written.
    endings : tuple of str, default (".npy", ".csv")
        The endings that it may have.

    Returns
    -------
    context manager
        It gives the path of the temporary file.

    Examples
    --------
    >>> with gpudtw.files.whole_file("labels.csv") as temporary:
    ...     _ = temporary.write_text("walk")
    >>> temporary.exists(), temporary.with_name("labels.csv").read_text()
    (False, 'walk')
    """
    check_writable(path, endings)
    target = _real_path(path)
    with _temporary_beside(target) as temporary:
        yield temporary
        _publish(temporary, target)


def _real_path(path: str | os.PathLike[str]) -> Path:
    """Replacing a symbolic link would leave the file behind it stale."""
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    # tempfile would make it private; an ordinary file gets the user's usual permissions.
    temporary = target.with_name(f".gpudtw-{secrets.token_hex(8)}.tmp")
    try:
        temporary.touch(exist_ok=False)
        yield temporary
    finally:
        if temporary.exists():
            temporary.unlink()


def _reserved_array(path: Path, shape: tuple[int, ...], dtype: np.dtype, target: Path) -> np.memmap:
    """A mapped .npy file whose blocks are claimed first: a full disk under a mapping kills the process."""
    needed, free = int(np.prod(shape, dtype=object)) * dtype.itemsize, shutil.disk_usage(path.parent).free
    if needed > free:
        raise OSError(errno.ENOSPC, f"{target} needs {needed:,} bytes, but its disk has {free:,} free")
    with path.open("r+b") as file:
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        offset = file.tell()
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, offset + needed)
        else:
            for start in range(0, needed, 1 << 24):
                file.write(bytes(min(1 << 24, needed - start)))
    return np.memmap(path, dtype, "r+", offset, shape)


def write_csv(array: np.ndarray, file: TextIO) -> None:
    table = array if array.ndim == 2 else array.reshape(-1, 1)
    # Nine digits identify a float32; repr is the shortest text that identifies anything else.
    cell = "%.9g" if array.dtype == np.float32 else "%r"
    line = ",".join([cell] * table.shape[1]) + "\n"
    step = max(1, _CSV_CHUNK_VALUES // max(1, table.shape[1]))
    for start in range(0, len(table), step):
        chunk = table[start : start + step]
        file.write((line * len(chunk)) % tuple(chunk.ravel().tolist()))


def _publish(temporary: Path, target: Path) -> None:
    with temporary.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, temporary)
    temporary.replace(target)
