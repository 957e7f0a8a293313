"""Zarr stores and checkpoints, without a cluster."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import gpudtw
from gpudtw._distributed import tiling
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import read_both
from gpudtw.distances import matrix_tasks
from gpudtw.measures.window import NO_WINDOW
from gpudtw.neighbors import neighbor_tasks, window_tasks
from tests import ROOT, reference
from tests.cluster_cases import (
    CASES,
    LABELS,
    PADDED,
    RAGGED,
    X,
    Y,
    assert_same,
    assert_same_neighbors,
    chunk_files,
    snapshot,
    wait_until,
)
from tests.samples import assert_close, stack

zarr = pytest.importorskip("zarr")

FORMAT_1 = ROOT / "tests" / "released" / "format-1"
FIXTURE_SERIES = (np.arange(7)[:, None] * np.arange(1, 6) ** 2 % 11).astype(np.float64)

pytestmark = pytest.mark.usefixtures("fine_cuts")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "d.zarr"


def counted(monkeypatch, module, name, interrupt_at=None):
    """The calls of a task's function, one of which may be hit by Ctrl-C."""
    calls, function = [], getattr(module, name)

    def counting(*arguments):
        calls.append(arguments)
        if len(calls) == interrupt_at:
            raise KeyboardInterrupt
        return function(*arguments)

    monkeypatch.setattr(module, name, counting)
    return calls


@pytest.mark.parametrize("case", CASES)
def test_a_store_holds_the_same_bits(case, path):
    inputs, options = CASES[case]
    stored = gpudtw.pairwise(*inputs, out=path, **options)
    assert isinstance(stored, zarr.Array)
    assert stored.nchunks > 4
    assert_same(stored[:], gpudtw.pairwise(*inputs, **options))


@pytest.mark.parametrize("k", [1, 14])
@pytest.mark.parametrize("case", CASES)
def test_checkpointed_neighbors_have_the_same_bits(case, k, path):
    inputs, options = CASES[case]
    found = gpudtw.kneighbors(*inputs, k=k, checkpoint=path, **options)
    assert_same_neighbors(found, gpudtw.kneighbors(*inputs, k=k, **options))
    assert len(chunk_files(path)) > 2


@pytest.mark.parametrize(
    "case", ["plain", "ragged", "ties", "channels", "offset", "scale", "absolute", "scaled-penalty", "function"]
)
def test_checkpointed_window_selection_has_the_same_errors(case, path):
    (series,), options = CASES[case]
    options = {name: value for name, value in options.items() if name != "window"} | {
        "windows": [4, 0, None, 1],
        "k": 3,
    }
    found = gpudtw.select_window(series, LABELS, checkpoint=path, **options)
    assert_same(found.errors, gpudtw.select_window(series, LABELS, **options).errors)


def test_gpu_arrays_go_through_a_store(cupy, path, tmp_path):
    there = cupy.asarray(X[:12].astype(np.float32))
    assert_same(gpudtw.pairwise(there, out=path)[:], gpudtw.pairwise(there).get())
    found = gpudtw.kneighbors(there, checkpoint=tmp_path / "progress")
    assert_same_neighbors([array.get() for array in found], [array.get() for array in gpudtw.kneighbors(there)])


def test_one_series(path):
    assert gpudtw.pairwise(X[:1], out=path)[:].tolist() == [[0]]


def test_other_libraries_read_it(path):
    import dask.array

    expected = gpudtw.pairwise(X, out=str(path))[:]
    assert_same(zarr.open(path)[:], expected)
    assert_same(dask.array.from_zarr(path).compute(scheduler="synchronous"), expected)


def test_an_interrupted_matrix_reads_nan_and_resumes(path, monkeypatch):
    expected = gpudtw.pairwise(RAGGED)
    calls = counted(monkeypatch, matrix_tasks, "_distances", interrupt_at=7)
    with pytest.raises(KeyboardInterrupt):
        gpudtw.pairwise(RAGGED, out=path)
    partial, before = zarr.open(path, mode="r")[:], snapshot(path)
    known = ~np.isnan(partial)
    assert 0 < known.mean() < 1
    assert_same(partial[known], expected[known])

    monkeypatch.setattr(tiling, "TILES", 3)  # a store keeps its own grid
    stored = gpudtw.pairwise(PADDED, out=path, n_jobs=1, device="cpu")
    blocks = stored.cdata_shape[0]
    assert len(calls) == blocks * (blocks + 1) // 2 + 1
    assert_same(stored[:], expected)
    assert before.items() <= snapshot(path).items()


def test_lost_and_short_chunks_are_computed_again(path):
    expected = gpudtw.pairwise(X, out=path)[:]
    files = chunk_files(path)
    files[1].unlink()
    files[-1].write_bytes(files[-1].read_bytes()[:9])
    leftover = files[0].with_name(f"0.{'a' * 32}.partial")
    leftover.touch()
    assert_same(gpudtw.pairwise(X, out=path)[:], expected)
    assert not leftover.exists()


def test_a_damaged_chunk_does_not_read_as_numbers(path):
    stored, file = gpudtw.pairwise(X, out=path), chunk_files(path)[1]
    file.write_bytes(bytes(file.stat().st_size))
    with pytest.raises(ValueError, match="checksum"):
        stored[:]


RESUMABLE = {
    "kneighbors": (neighbor_tasks, "_search_tile", lambda **more: gpudtw.kneighbors(RAGGED, k=3, **more).indices),
    "cross": (neighbor_tasks, "_search_tile", lambda **more: gpudtw.kneighbors(X, Y, k=15, **more).distances),
    "leave_one_out": (neighbor_tasks, "_search_tile", lambda **more: gpudtw.leave_one_out(X, LABELS, **more).indices),
    "select_window": (window_tasks, "_narrow_band", lambda **more: gpudtw.select_window(X, LABELS, **more).errors),
}


@pytest.mark.parametrize("name", RESUMABLE)
def test_a_checkpoint_repeats_only_the_interrupted_task(name, tmp_path, monkeypatch):
    module, function, call = RESUMABLE[name]
    all_tasks = counted(monkeypatch, module, function)
    call(checkpoint=tmp_path / "whole")
    total = len(all_tasks)
    calls = counted(monkeypatch, module, function, interrupt_at=total - 1)
    with pytest.raises(KeyboardInterrupt):
        call(checkpoint=tmp_path / "broken")
    for _ in range(2):
        assert_same(call(checkpoint=tmp_path / "broken"), call())
        assert len(calls) == total + 1


def test_later_tiles_prune_with_the_cutoffs_of_earlier_ones(tmp_path, monkeypatch):
    series, search_tile = stack(1200, 96), neighbor_tasks._search_tile
    informed = gpudtw.kneighbors(series, window=8, checkpoint=tmp_path / "informed")

    def forgetful(rows, columns, cutoffs, *rest):
        return search_tile(rows, columns, np.full_like(cutoffs, np.inf), *rest)

    monkeypatch.setattr(neighbor_tasks, "_search_tile", forgetful)
    blind = gpudtw.kneighbors(series, window=8, checkpoint=tmp_path / "blind")
    assert_same_neighbors(informed, blind)
    assert informed.pruned["dtw"] < 0.8 * blind.pruned["dtw"]


def test_a_tile_that_only_one_of_its_blocks_recorded_is_searched_again(path):
    expected = gpudtw.kneighbors(X, k=3, checkpoint=path)
    chunk_files(path)[1].unlink()
    assert_same_neighbors(gpudtw.kneighbors(X, k=3, checkpoint=path), expected)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda path: gpudtw.pairwise(X, out=path, window=2), r"other options \(window=None, not 2\)"),
        (lambda path: gpudtw.pairwise(X, out=path, dtype="float32"), "dtype=float64, not float32"),
        (lambda path: gpudtw.pairwise(X, out=path, mode="independent"), "mode=dependent"),
        (lambda path: gpudtw.pairwise(X, out=path, rotations=True), "rotations=False"),
        (lambda path: gpudtw.pairwise(np.where(X[20, 7] == X, 0, X), out=path), r"other input \(X\)"),
        (lambda path: gpudtw.pairwise(X.reshape(24, 37), out=path), "other input"),
        (lambda path: gpudtw.pairwise(X, X[::-1], out=path), r"other input \(Y\)"),
        (lambda path: gpudtw.kneighbors(X, checkpoint=path), "store of distances, not of neighbors"),
    ],
)
def test_another_call_is_refused(call, reason, path):
    gpudtw.pairwise(X, out=path)
    before = snapshot(path)
    with pytest.raises(ValueError, match=reason):
        call(path)
    assert snapshot(path) == before


@pytest.mark.parametrize(("call", "option"), [(gpudtw.pairwise, "out"), (gpudtw.kneighbors, "checkpoint")])
def test_only_the_same_cost_resumes(call, option, path):
    def weighted(weight):
        return lambda a, b: weight * abs(a[0] - b[0])

    call(X, cost=weighted(2), **{option: path})
    before = snapshot(path)
    call(X, cost=weighted(2), **{option: path})
    for changed in ({"cost": weighted(3)}, {"cost": "absolute"}, {"cost": "squared"}, {"penalty": 1}):
        with pytest.raises(ValueError, match=rf"other options \({next(iter(changed))}="):
            call(X, **{"cost": weighted(2), option: path} | changed)
    assert snapshot(path) == before


def test_inputs_that_differ_only_in_scale_are_told_apart(path):
    gpudtw.pairwise(X * 2.0**-60, out=path)
    with pytest.raises(ValueError, match="other input"):
        gpudtw.pairwise(X * 2.0**-61, out=path)


def test_a_checkpoint_is_bound_to_k_and_the_windows(tmp_path):
    gpudtw.kneighbors(X, checkpoint=tmp_path / "a")
    with pytest.raises(ValueError, match="k=1, not 2"):
        gpudtw.leave_one_out(X, LABELS, k=2, checkpoint=tmp_path / "a")
    gpudtw.select_window(X, LABELS, windows=[1, 3], checkpoint=tmp_path / "b")
    with pytest.raises(ValueError, match="radii"):
        gpudtw.select_window(X, LABELS, windows=[2, 3], checkpoint=tmp_path / "b")


def _later_format(path):
    gpudtw.pairwise(X, out=path)
    metadata = json.loads((path / "zarr.json").read_text())
    metadata["attributes"]["gpudtw"]["format"] = 2
    (path / "zarr.json").write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    ("occupy", "reason"),
    [
        (lambda path: path.write_text("notes"), "something other"),
        (lambda path: (path.mkdir(), (path / "notes").write_text("notes")), "something other"),
        (lambda path: zarr.create_array(path, data=np.ones((37, 37))), "something other"),
        (lambda path: zarr.open_group(path, mode="w", zarr_format=2), "something other"),
        (lambda path: (gpudtw.pairwise(X, out=path), zarr.open(path).resize((40, 40))), "resized"),
        (_later_format, "store format 2"),
    ],
)
def test_anything_else_at_the_path_is_left_alone(occupy, reason, path):
    occupy(path)
    before = snapshot(path)
    with pytest.raises(ValueError, match=reason):
        gpudtw.pairwise(X, out=path)
    assert snapshot(path) == before


def test_bad_arguments_leave_nothing_behind(tmp_path, path):
    for arguments, error, message in [
        ({"out": tmp_path / "d.npy"}, ValueError, r"must end in \.zarr"),
        ({"out": path, "condensed": True}, ValueError, "cannot be condensed"),
        ({"out": "memory://d.zarr"}, ValueError, "mounted file system"),
        ({"out": tmp_path / "absent" / "d.zarr"}, FileNotFoundError, "does not exist"),
        ({"out": path, "Y": [[1, np.nan, 2]]}, ValueError, "NaN"),
    ]:
        with pytest.raises(error, match=message):
            gpudtw.pairwise(X, **arguments)
    with pytest.raises(TypeError, match="checkpoint must be a path"):
        gpudtw.kneighbors(X, checkpoint=True)
    assert not list(tmp_path.iterdir())


def test_overflow_is_an_error(tmp_path, path):
    huge = [[1e200, 0], [-1e200, 0], [0, 0]]
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.pairwise(huge, out=path)
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.kneighbors(huge, checkpoint=tmp_path / "progress")


def test_a_store_larger_than_its_disk_is_refused_at_once(path, monkeypatch):
    usage = shutil.disk_usage(path.parent)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=5000))
    with pytest.raises(OSError, match="its disk has 5,000 free"):
        gpudtw.pairwise(X, out=path)
    assert not path.exists()


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_full_disk_keeps_the_finished_tiles(checkpoint, path, monkeypatch):
    def call(path):
        return gpudtw.kneighbors(X, checkpoint=path).distances if checkpoint else gpudtw.pairwise(X, out=path)[:]

    writes, replace = itertools.count(), Path.replace

    def filling(source, target):
        if next(writes) > 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", filling)
        with pytest.raises(OSError, match=r"d\.zarr: No space left.*will resume") as failure:
            call(path)
    assert failure.value.errno == errno.ENOSPC
    assert chunk_files(path)
    assert not list(path.rglob("*.partial"))
    assert_same(call(path), call(None))


# Forks a caller for each line that it reads, which spares each of them the imports.
CALLERS = """
import os, sys, gpudtw, zarr
from gpudtw._distributed import tiling
from tests.samples import stack
tiling.MIN_CELLS, tiling.TILES, X = 1, 900, stack(360, 24)
gpudtw.pairwise(X[:12])
for _ in sys.stdin:
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        gpudtw.pairwise(X, out=sys.argv[1])
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def test_ten_kills_at_random_moments(path):
    expected, rng, kept = gpudtw.pairwise(stack(360, 24)), np.random.default_rng(0), set()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CALLERS, path], cwd=ROOT, **pipes) as callers:
        for _ in range(10):
            print(file=callers.stdin, flush=True)
            caller, enough = int(callers.stdout.readline()), len(kept) + rng.integers(1, 30)
            try:
                wait_until(lambda enough=enough: len(chunk_files(path)) >= enough)
                time.sleep(rng.uniform(0, 0.01))
            finally:
                os.kill(caller, signal.SIGKILL)
            assert int(callers.stdout.readline()) == -signal.SIGKILL
            assert kept < set(chunk_files(path))
            kept = set(chunk_files(path))
    partial = zarr.open(path, mode="r")[:]
    assert np.isnan(partial).any()
    assert (np.isnan(partial) | (partial == expected)).all()
    assert_same(gpudtw.pairwise(stack(360, 24), out=path)[:], expected)
    assert not list(path.rglob("*.partial"))


def test_format_1_resumes(tmp_path):
    """The stores were interrupted part-way. They must never be made again."""
    series, labels = FIXTURE_SERIES, np.arange(7) % 2
    stores = shutil.copytree(FORMAT_1, tmp_path / "stores")
    kept = snapshot(stores / "distances.zarr") | snapshot(stores / "windows.zarr")
    assert np.isnan(zarr.open(stores / "distances.zarr", mode="r")[:]).any()
    matrix = gpudtw.pairwise(series, window=0.2, out=stores / "distances.zarr")
    assert_close(matrix[:], reference.pairwise(series, window=0.2))
    found = gpudtw.kneighbors(series, k=2, window=1, checkpoint=stores / "neighbors.zarr")
    assert_same_neighbors(found, gpudtw.kneighbors(series, k=2, window=1))
    chosen = gpudtw.select_window(series, labels, windows=[0, 2], checkpoint=stores / "windows.zarr")
    assert_same(chosen.errors, gpudtw.select_window(series, labels, windows=[0, 2]).errors)
    assert kept.items() < snapshot(stores).items()


def test_the_grid_of_a_large_job(monkeypatch):
    monkeypatch.undo()
    x, _ = read_both(stack(1, 256, dtype=np.float32), None, Options.parse({}))
    x.lengths = np.full(1_000_000, 256)
    pairs = tiling.Pairs(x, x, NO_WINDOW, rotations=False)
    assert pairs.tile_shape(pairs.pairs_per_task(matrix_tasks.MAX_PAIRS)) == (
        2016,
        2016,
    )  # as docs/clusters.md works out


@pytest.mark.parametrize(("module", "option"), [("zarr", "out"), ("distributed", "client")])
def test_without_the_extra_it_says_what_to_install(module, option, path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RuntimeError, match=r'pip install "\.\[cluster\]"'):
        gpudtw.pairwise(X, **{option: path})


def test_the_command_line_writes_and_resumes(cli, tmp_path, path):
    np.savez(tmp_path / "x.npz", X=X, y=LABELS)
    for _ in range(2):
        assert cli("pairwise", tmp_path / "x.npz", "-o", path)[:2] == (0, f"Wrote 37 x 37 distances to {path}\n")
    assert_same(zarr.open(path)[:], gpudtw.pairwise(X))
    for flags, message in [(["--window", "2"], "other options"), (["--plot", tmp_path / "d.png"], "--plot")]:
        status, _, errors = cli("pairwise", tmp_path / "x.npz", "-o", path, *flags)
        assert (status, message in errors) == (2, True)
    assert cli("loo", tmp_path / "x.npz", "--checkpoint", tmp_path / "progress") == cli("loo", tmp_path / "x.npz")
    assert chunk_files(tmp_path / "progress")
