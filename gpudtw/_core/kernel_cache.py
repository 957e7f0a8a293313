"""The disk cache of CPU kernels, which is safe in a folder that many processes share.

Numba's own cache numbers its files and lists them in an index, so two writers can leave the index pointing at each
other's code. Here a file is named after all that decides its code and is renamed into place, which needs no lock.
"""

import hashlib
import os
import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    """A file that is damaged, or cannot be read or written, costs a compilation and nothing else."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _Files(stem, (numba.__version__, self._impl.locator.get_source_stamp()))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _Files:
    """One kernel's files. A key is a signature and a processor; a file is a checksum, then the pickled code."""

    def __init__(self, stem: Path, version: tuple[Any, ...]) -> None:
        self.stem, self.version = stem, version

    def load(self, key: Any) -> Any:
        path = self._path(key)
        checksum, _, pickled = path.read_bytes().partition(b"\n")
        return pickle.loads(pickled) if checksum == _checksum(path, pickled) else None

    def save(self, key: Any, code: Any) -> None:
        path, pickled = self._path(key), dumps(code)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
        try:
            draft.write_bytes(_checksum(path, pickled) + b"\n" + pickled)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        digest = hashlib.sha256(str((self.version, key)).encode()).hexdigest()[:24]
        return Path(f"{self.stem}.{digest}.nbc")


def _checksum(path: Path, pickled: bytes) -> bytes:
    """It covers the name too, so that sound code under the wrong name is not loaded."""
    return hashlib.sha256(path.name.encode() + pickled).hexdigest().encode()
