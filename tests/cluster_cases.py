"""Inputs and helpers that the tests of stores and of clusters share."""

import time

import numpy as np

from gpudtw._distributed import blocks, tiling
from gpudtw.neighbors import window_tasks
from gpudtw.subsequence import search_tasks
from tests.samples import stack, walks

X, Y = stack(37, 24), stack(21, 24, seed=1)
LABELS = np.arange(len(X)) % 3
RAGGED = walks(np.random.default_rng(0).integers(5, 40, len(X)))
PADDED = np.array([np.pad(series, (0, 45 - len(series)), constant_values=np.nan) for series in RAGGED])
TIED = np.random.default_rng(0).integers(0, 2, (len(X), 4)).astype(np.float32)
# Each block on its own would get another offset, or another scale.
DRIFTING = 1e8 + X + 300 * np.arange(len(X))[:, None]
FADING = X * 1e-30 * 0.5 ** np.arange(len(X))[:, None]

CASES = {
    "plain": ((X,), {}),
    "cross": ((X, Y), {"window": 3}),
    "ragged": ((RAGGED,), {"window": 0.1}),
    "padded-cross": ((PADDED, Y), {"window": 2}),
    "ties": ((TIED,), {}),
    "channels": ((stack(len(X), 12, 2),), {"mode": "independent"}),
    "offset": ((DRIFTING,), {"dtype": "float32"}),
    "scale": ((FADING,), {"dtype": "float32"}),
    "absolute": ((RAGGED,), {"cost": "absolute", "penalty": 0.5}),
    "scaled-penalty": ((FADING[:, :9],), {"penalty": 1e-62}),
    "function": ((RAGGED,), {"cost": lambda a, b: abs(a[0] - 2 * b[0]), "penalty": 0.25, "window": 2}),
    "rotations": ((X[:, :8],), {"rotations": True}),
    "rotations-cross": ((RAGGED, Y), {"rotations": True, "window": 1}),
}


def cut_finely(monkeypatch, tiles=16):
    """Several tiles and shards from small inputs. Only the caller cuts, so workers need no patch."""
    monkeypatch.setattr(tiling, "MIN_CELLS", 1)
    monkeypatch.setattr(tiling, "TILES", tiles)
    monkeypatch.setattr(blocks, "SHARD_BYTES", 4000)
    monkeypatch.setattr(window_tasks, "MIN_ROWS", 10)
    monkeypatch.setattr(search_tasks, "MIN_VALUES", 500)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_same_neighbors(found, expected):
    assert_same(found[0], expected[0])
    assert_same(found[1], expected[1])


def chunk_files(store):
    return sorted(path for path in store.glob("c/*/*") if path.name.isdecimal())


def snapshot(path):
    """Differs if any file is added, removed or written again."""
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns, file.read_bytes()) for file in files}
