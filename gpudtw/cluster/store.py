"""A Zarr array that is filled a chunk at a time, and knows which call it belongs to.

Zarr writes a chunk under another name and then renames it, so the chunks that exist are the whole
record of progress. docs/clusters.md describes the format.
"""

import errno
import json
import math
import os
import re
import shutil
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpudtw.cluster import libraries
from gpudtw.cluster.blocks import fingerprint
from gpudtw.cluster.tiling import Pairs
from gpudtw.cost import SQUARED
from gpudtw.options import Options

FORMAT = 1
UNLISTED = {"cost": "squared", "penalty": 0.0}  # what a description without these means
CHECKSUM_BYTES = 4
UNFINISHED_WRITE = re.compile(r"(zarr|\d+)\.[0-9a-f]{32}\.partial")


class Geometry(NamedTuple):
    shape: tuple[int, int]
    chunks: tuple[int, int]
    dtype: np.dtype

    @property
    def grid(self) -> tuple[int, int]:
        return -(-self.shape[0] // self.chunks[0]), -(-self.shape[1] // self.chunks[1])

    @property
    def chunk_bytes(self) -> int:
        return math.prod(self.chunks) * self.dtype.itemsize + CHECKSUM_BYTES


def store_path(path: Any, name: str) -> Path:
    """Absolute, since a worker has its own working folder."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a path, got {path!r}.")
    if not os.fspath(path) or "://" in os.fspath(path):
        raise ValueError(f"{name} must be a path on a mounted file system, got {path!r}.")
    libraries.zarr()
    absolute = Path(path).expanduser().absolute()
    if not absolute.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {absolute.parent} does not exist")
    return absolute


def describe(kind: str, pairs: Pairs, options: Options, **more: Any) -> dict[str, Any]:
    """All that decides a result."""
    window = pairs.window
    return {
        "format": FORMAT,
        "kind": kind,
        "options": {
            "window": window.steps if window.share is None else None if window.share == 1 else str(window.share),
            "mode": "independent" if options.independent else "dependent",
            "dtype": pairs.x.dtype.name,
            "rotations": pairs.rotations,
            **({} if options.cost == SQUARED else {"cost": str(options.cost.point), "penalty": options.cost.penalty}),
            **more,
        },
        "input": {"X": fingerprint(pairs.x), "Y": None if pairs.y is pairs.x else fingerprint(pairs.y)},
    }


@dataclass(frozen=True)
class Store:
    path: Path
    record: dict[str, Any]  # a description, and the shape of a tile
    geometry: Geometry

    @staticmethod
    def open(
        path: Path, description: dict[str, Any], tile: tuple[int, int], layout: Callable[[tuple[int, int]], Geometry]
    ) -> "Store":
        """Create the store, or resume it with the tiles that it was begun with."""
        if not _is_vacant(path):
            record = _record_at(path)
            if reason := _mismatch(record, description):
                raise ValueError(f"{path} {reason}. It is left as it is; name another path, or delete it.")
            store = Store(path, record, layout(tuple(record["tile"])))
            array = store.array()
            if (array.shape, array.chunks, array.dtype) != store.geometry:
                raise ValueError(f"{path} has been resized or rechunked, and cannot be resumed. It is left as it is.")
            return store
        store = Store(path, description | {"tile": list(tile)}, layout(tile))
        store._create()
        return store

    @property
    def tile(self) -> tuple[int, int]:
        height, width = self.record["tile"]
        return height, width

    def array(self) -> Any:
        return libraries.zarr().open_array(self.path, mode="r")

    def written(self) -> np.ndarray:
        """Which chunks are there. One that a power cut left short is not."""
        found = np.zeros(self.geometry.grid, bool)
        for row in range(len(found)):
            for entry in self._files(row):
                if entry.name.isdecimal() and int(entry.name) < found.shape[1]:
                    found[row, int(entry.name)] = entry.stat().st_size == self.geometry.chunk_bytes
        return found

    def write(self, chunks: dict[tuple[int, int], np.ndarray]) -> None:
        if _record_at(self.path) != self.record:
            raise FileNotFoundError(
                f"Process {os.getpid()} on {socket.gethostname()} cannot see the store {self.path}. "
                "It must stay in place, and every worker must have it mounted at that path."
            )
        # Otherwise Zarr first scans each chunk to see whether it is all NaN.
        array = libraries.zarr().open_array(self.path, mode="r+").with_config({"write_empty_chunks": True})
        for position, values in chunks.items():
            try:
                array.blocks[position] = values
            except OSError as error:
                if isinstance(error, FileNotFoundError) and self.written()[position]:
                    continue  # another run of this call finished, and swept up
                raise OSError(
                    error.errno,
                    f"Could not write to {self.path}: {error.strerror or error}. "
                    "Finished tiles are kept, and the same call will resume.",
                ) from error

    def finish(self) -> None:
        """Make sure that no chunk is missing, and remove what killed writers left."""
        if missing := int((~self.written()).sum()):
            raise FileNotFoundError(
                f"{self.path} lacks {missing} chunks that were reported written. "
                "Workers must see this very store at that path, not a copy."
            )
        for folder in (self.path, *(self.path / "c").iterdir()):
            for leftover in folder.glob("*.partial"):
                if UNFINISHED_WRITE.fullmatch(leftover.name):
                    leftover.unlink(missing_ok=True)

    def _files(self, row: int) -> list[os.DirEntry[str]]:
        folder = self.path / "c" / str(row)
        return list(os.scandir(folder)) if folder.is_dir() else []

    def _create(self) -> None:
        zarr, (shape, chunks, dtype) = libraries.zarr(), self.geometry
        needed = math.prod(self.geometry.grid) * self.geometry.chunk_bytes
        free = shutil.disk_usage(self.path if self.path.exists() else self.path.parent).free
        if needed > free:
            raise OSError(errno.ENOSPC, f"{self.path} needs {needed:,} bytes, but its disk has {free:,} free")
        zarr.create_array(
            self.path,
            shape=shape,
            chunks=chunks,
            dtype=dtype,
            fill_value=np.nan,
            compressors=zarr.codecs.Crc32cCodec(),  # distances hardly compress, but damage must not read as numbers
            chunk_key_encoding={"name": "default", "separator": "/"},
            zarr_format=3,
            attributes={"gpudtw": self.record},
        )


def _is_vacant(path: Path) -> bool:
    if not path.is_dir():
        return not os.path.lexists(path)
    return all(UNFINISHED_WRITE.fullmatch(entry.name) for entry in path.iterdir())


def _record_at(path: Path) -> Any:
    """Read without Zarr, which may create what it does not find."""
    try:
        return json.loads((path / "zarr.json").read_bytes())["attributes"]["gpudtw"]
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, KeyError, TypeError):
        return None


def _mismatch(record: Any, wanted: dict[str, Any]) -> str | None:
    if not isinstance(record, dict) or "format" not in record:
        return "holds something other than a gpudtw store"
    if record["format"] != FORMAT:
        return f"has store format {record['format']}, but this version of gpudtw reads format {FORMAT}"
    if record.keys() != {*wanted, "tile"}:
        return "has a damaged description"
    if record["kind"] != wanted["kind"]:
        return f"is a store of {record['kind']}, not of {wanted['kind']}"
    theirs, ours = (UNLISTED | options for options in (record["options"], wanted["options"]))
    if changed := [name for name in ours | theirs if theirs.get(name) != ours.get(name)]:
        listed = "; ".join(f"{name}={theirs.get(name)}, not {ours.get(name)}" for name in changed)
        return f"was computed with other options ({listed})"
    if changed := [name for name, digest in wanted["input"].items() if record["input"].get(name) != digest]:
        return f"was computed from other input ({' and '.join(changed)})"
    return None
