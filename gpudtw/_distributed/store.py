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
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpudtw._distributed import libraries
from gpudtw._distributed.blocks import fingerprint
from gpudtw._distributed.tiling import Pairs
from gpudtw._inputs.options import DistanceOptions, Options, declarations

FORMAT = 1
CHECKSUM_BYTES = 4
LOOKUP_CACHE_SECONDS = 61  # By default an NFS client trusts what it knows of a folder for up to a minute.
POLL_SECONDS = 0.5
UNFINISHED_WRITE = re.compile(r"(zarr|\d+)\.[0-9a-f]{32}\.partial")


class Chunking(NamedTuple):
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
    """The checked path, made absolute since a worker has its own working folder."""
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
    x, y = pairs.x, pairs.y
    fingerprints: dict[str, Any] = {"X": fingerprint(x, x.dtype), "Y": None if y is x else fingerprint(y, y.dtype)}
    if x.widened and x.offset is not None:  # Series that float32 cannot tell apart may give other distances.
        fingerprints["float64"] = [fingerprint(side, side.work_dtype) for side in (x, y)]
    recorded = _recorded(options.replace(window=pairs.window, dtype=x.dtype))
    return {
        "format": FORMAT,
        "kind": kind,
        "options": recorded | {"rotations": pairs.rotations, **more},
        "input": fingerprints,
    }


def _recorded(options: Options) -> dict[str, Any]:
    """Every shared option that can change a result, as JSON holds it."""
    values = vars(options.replace(window=options.cost.region or options.window.recorded, cost=options.cost.point))
    return {
        name: values[name] if isinstance(values[name], int | float | None) else str(values[name])
        for name, option in declarations(DistanceOptions).items()
        if option.changes_results
    }


@dataclass(frozen=True)
class Store:
    path: Path
    record: dict[str, Any]  # a description, and the shape of a tile
    chunking: Chunking

    @staticmethod
    def open(
        path: Path,
        description: dict[str, Any],
        tile: tuple[int, int],
        chunking_of: Callable[[tuple[int, int]], Chunking],
    ) -> "Store":
        """Create the store, or resume it with the tiles that it was begun with."""
        store = Store(path, description | {"tile": list(tile)}, chunking_of(tile))
        if _is_vacant(path) and store._create():
            return store
        record = _record_at(path)
        if reason := _mismatch(record, description):
            raise ValueError(f"{path} {reason}. It is left as it is; name another path, or delete it.")
        store = Store(path, record, chunking_of(tuple(record["tile"])))
        array = store.array()
        if (array.shape, array.chunks, array.dtype) != store.chunking:
            raise ValueError(f"{path} has been resized or rechunked, and cannot be resumed. It is left as it is.")
        return store

    @property
    def tile(self) -> tuple[int, int]:
        height, width = self.record["tile"]
        return height, width

    def array(self) -> Any:
        return libraries.zarr().open_array(self.path, mode="r")

    def written(self) -> np.ndarray:
        """Which chunks are there. One that a power cut left short is not."""
        found = np.zeros(self.chunking.grid, bool)
        chunks = _entries(self.path).get("c")
        for row, folder in _numbered(chunks, len(found)):
            for column, file in _numbered(folder, found.shape[1]):
                found[row, column] = file.stat().st_size == self.chunking.chunk_bytes
        return found

    def write(self, chunks: dict[tuple[int, int], np.ndarray]) -> None:
        if _record_at(self.path) != self.record:  # This machine may recall the path from before the store was made.
            _entries(self.path.parent), _entries(self.path)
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
        deadline = time.monotonic() + LOOKUP_CACHE_SECONDS
        while (missing := int((~self.written()).sum())) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if missing:
            raise FileNotFoundError(
                f"{self.path} lacks {missing} chunks that were reported written. "
                "Workers must see this very store at that path, not a copy."
            )
        for folder in (self.path, *(self.path / "c").iterdir()):
            for leftover in folder.glob("*.partial"):
                if UNFINISHED_WRITE.fullmatch(leftover.name):
                    leftover.unlink(missing_ok=True)

    def _create(self) -> bool:
        """Returns False if another caller was first. Zarr itself would check for one, and then overwrite it."""
        zarr, (shape, chunks, dtype) = libraries.zarr(), self.chunking
        needed = math.prod(self.chunking.grid) * self.chunking.chunk_bytes
        free = shutil.disk_usage(self.path if self.path.exists() else self.path.parent).free
        if needed > free:
            raise OSError(errno.ENOSPC, f"{self.path} needs {needed:,} bytes, but its disk has {free:,} free")
        metadata: dict[str, Any] = {}
        zarr.create_array(
            zarr.storage.MemoryStore(metadata),
            shape=shape,
            chunks=chunks,
            dtype=dtype,
            fill_value=np.nan,
            compressors=zarr.codecs.Crc32cCodec(),  # Distances hardly compress, but damage must not read as numbers.
            chunk_key_encoding={"name": "default", "separator": "/"},
            zarr_format=3,
            attributes={"gpudtw": self.record},
        )
        self.path.mkdir(exist_ok=True)
        return _publish(self.path / "zarr.json", metadata["zarr.json"].to_bytes())


def _publish(path: Path, content: bytes) -> bool:
    """Write a file unless it exists. A hard link does that in one step, on NFS too, and leaves no lock to go stale."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        draft.write_bytes(content)
        try:
            os.link(draft, path)
        except OSError:  # It exists, or the file system has no hard links.
            with path.open("xb") as file:
                file.write(content)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True


def _entries(folder: Any) -> dict[str, os.DirEntry[str]]:
    """A listing makes an NFS client check the folder afresh. Asked for one name, it may recall that there was none."""
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry for entry in entries}
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return {}


def _numbered(folder: Any, count: int) -> list[tuple[int, os.DirEntry[str]]]:
    entries = {} if folder is None else _entries(folder)
    return [(int(name), entry) for name, entry in entries.items() if name.isdecimal() and int(name) < count]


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
    # An option that a store does not list had its default.
    theirs, ours = _recorded(Options.parse({})) | record["options"], wanted["options"]
    if changed := [name for name in ours | theirs if theirs.get(name) != ours.get(name)]:
        listed = "; ".join(f"{name}={theirs.get(name)}, not {ours.get(name)}" for name in changed)
        return f"was computed with other options ({listed})"
    if changed := [name for name, digest in wanted["input"].items() if record["input"].get(name, digest) != digest]:
        return f"was computed from other input ({' and '.join(changed)})"
    return None
