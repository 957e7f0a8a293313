"""A real scheduler and two worker processes, which all the tests share."""

import errno
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
from numba import njit

import gpudtw
from bench.distributed.local_cluster import local_client
from gpudtw import _backends
from gpudtw._core import gpu_library, sources
from gpudtw._distributed import blocks, dispatch, shard_cache
from gpudtw._distributed.store import Store
from gpudtw._distributed.tasks import Task, TaskContext
from gpudtw._engine.progress import Progress
from gpudtw._inputs.options import Options
from tests import ROOT
from tests.cluster_cases import (
    CASES,
    LABELS,
    RAGGED,
    X,
    assert_same,
    assert_same_neighbors,
    chunk_files,
    cut_finely,
    snapshot,
    wait_until,
)
from tests.host_cuda.stand_in import StandIn
from tests.samples import assert_close, stack

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.usefixtures("fine_cuts")


@pytest.fixture(scope="module")
def shared_client():
    with local_client(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    shared_client.wait_for_workers(2, timeout=120)
    yield shared_client
    wait_until(lambda: not shared_client.cluster.scheduler.tasks)  # however a call ends, it leaves nothing behind


@contextmanager
def after_tasks(count, action):
    """Act in the caller once so many tasks have come back."""
    done = Counter()

    def advance(progress, _):
        done[progress] += 1
        if done[progress] == count:
            action()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Progress, "advance", advance)
        yield
    assert max(done.values()) >= count


@contextmanager
def on_workers(client, owner, name, value, workers=None):
    """Replace an attribute in the workers' processes."""

    def swap(dask_worker):
        dask_worker.patch = pytest.MonkeyPatch()
        dask_worker.patch.setattr(owner, name, value)

    client.run(swap, workers=workers)
    try:
        yield
    finally:
        client.run(lambda dask_worker: dask_worker.patch.undo(), workers=workers)


@pytest.mark.parametrize("case", CASES)
def test_workers_give_the_local_bits(client, case, tmp_path):
    inputs, options = CASES[case]
    expected = gpudtw.pairwise(*inputs, **options)
    assert_same(gpudtw.pairwise(*inputs, client=client, **options), expected)
    assert_same(gpudtw.pairwise(*inputs, client=client, out=tmp_path / "d.zarr", **options)[:], expected)
    found = gpudtw.kneighbors(*inputs, k=3, client=client, **options)
    assert_same_neighbors(found, gpudtw.kneighbors(*inputs, k=3, **options))


def test_workers_give_the_local_profile(client):
    recording = np.append(X[:6].ravel(), [np.nan, *X[6]])
    assert_same_neighbors(gpudtw.profile(recording, 12, client=client), gpudtw.profile(recording, 12))


WEIGHT = 1.0


@njit
def weighted(value):
    return WEIGHT * value


def uphill(a, b, scales=np.array([2.0])):  # noqa: B008
    return weighted(abs(a[0] - scales[0] * b[0]))


def test_workers_use_the_values_of_the_call_and_not_of_their_own_import(client, monkeypatch):
    expected = 4 * gpudtw.pairwise(X, 2 * X, cost="absolute")[np.triu_indices(len(X), 1)]
    monkeypatch.setitem(globals(), "WEIGHT", 4.0)
    assert_close(gpudtw.pairwise(X, cost=uphill, condensed=True, client=client), expected)


def test_a_bad_point_cost_comes_back_from_a_worker(client):
    with pytest.raises(ValueError, match="A point cost must be 0 or more"):
        gpudtw.pairwise(X, cost=lambda a, b: a[0] - b[0], client=client)


def test_condensed_and_mapped_arrays(client, tmp_path):
    assert_same(gpudtw.pairwise(RAGGED, condensed=True, client=client), gpudtw.pairwise(RAGGED, condensed=True))
    assert gpudtw.pairwise(X[:1], condensed=True, client=client).shape == (0,)
    np.save(tmp_path / "x.npy", X)
    out = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", X.dtype, (len(X), len(X)))
    assert gpudtw.pairwise(np.load(tmp_path / "x.npy", mmap_mode="r"), out=out, client=client) is out
    assert_same(np.asarray(out), gpudtw.pairwise(X))


def test_results_return_to_the_gpu(client, cupy):
    there = cupy.asarray(X)
    assert_same(gpudtw.pairwise(there, client=client, device="cpu").get(), gpudtw.pairwise(X))
    assert_same(gpudtw.kneighbors(there, client=client, device="cpu").indices.get(), gpudtw.kneighbors(X).indices)


def test_evaluation(client, tmp_path):
    found = gpudtw.leave_one_out(X, LABELS, k=3, client=client, checkpoint=tmp_path / "a")
    assert_same(found.predictions, gpudtw.leave_one_out(X, LABELS, k=3).predictions)
    chosen = gpudtw.select_window(RAGGED, LABELS, client=client, checkpoint=tmp_path / "b")
    assert_same(chosen.errors, gpudtw.select_window(RAGGED, LABELS).errors)


def test_neighbor_tasks_prune(client, monkeypatch):
    monkeypatch.setattr(blocks, "SHARD_BYTES", 1 << 27)
    series = stack(1200, 96)
    found, local = gpudtw.kneighbors(series, window=8, client=client), gpudtw.kneighbors(series, window=8)
    assert_same_neighbors(found, local)
    assert found.pruned["dtw"] < 0.1


@pytest.mark.parametrize(
    "options",
    [{"k": 5}, {"k": None, "max_distance": 2.5, "exclusion": 3}, {"k": 4, "normalize": False, "dtype": "float32"}],
)
def test_search(client, options):
    recording = stack(1, 6000, seed=2)[0]
    recording[1200:1210] = np.nan
    for start in (490, 1499, 3000, 5976):  # ties, at the seams of pieces and at the end
        recording[start : start + 24] = X[0]
    found = gpudtw.search(X[0], recording, window=3, client=client, **options)
    assert_same_neighbors(found, gpudtw.search(X[0], recording, window=3, **options))
    assert found.starts[:4].tolist() == [490, 1499, 3000, 5976]


def test_a_workers_error_names_the_position_in_the_whole_recording(client):
    recording = stack(1, 3000)[0]
    recording[2345] = np.inf
    with pytest.raises(ValueError, match="position 2345"):
        gpudtw.search(X[0], recording, client=client)


def test_the_same_call_twenty_times(client, monkeypatch):
    cut_finely(monkeypatch, tiles=3)
    expected = gpudtw.pairwise(X)
    for _ in range(20):
        assert_same(gpudtw.pairwise(X, client=client), expected)


def test_tasks_are_bounded_and_data_moves_once(client, monkeypatch):
    cut_finely(monkeypatch, tiles=200)
    scheduler, known, advance = client.cluster.scheduler, [], Progress.advance
    before = client.run(lambda dask_worker: (dask_worker.state.executed_count, len(dask_worker.transfer_incoming_log)))

    def watch(progress, amount):
        known.append(len(scheduler.tasks))
        if len(known) % 20 == 0:
            client.amm.run_once()  # which drops the copies that it takes to be unneeded
        advance(progress, amount)

    monkeypatch.setattr(Progress, "advance", watch)
    monkeypatch.setattr(scheduler.extensions["stealing"], "move_task_request", lambda *_: None)  # it moves input too
    gpudtw.pairwise(X, client=client)
    assert len(known) > 100
    assert max(known) < 30
    logs = client.run(lambda dask_worker: (dask_worker.state.executed_count, list(dask_worker.transfer_incoming_log)))
    for worker, (executed, log) in logs.items():
        fetched = Counter(key for transfer in log[before[worker][1] :] for key in transfer["keys"])
        assert executed > before[worker][0]
        assert max(fetched.values(), default=1) == 1


def test_more_shards_than_are_held(client, monkeypatch):
    monkeypatch.setattr(blocks, "SHARD_BYTES", 1)
    monkeypatch.setattr(shard_cache, "HELD_SHARDS", 2)
    assert_same(gpudtw.pairwise(X, client=client), gpudtw.pairwise(X))


def kill(client, workers):
    for pid in client.run(os.getpid, workers=workers).values():
        os.kill(pid, signal.SIGKILL)


def test_killing_the_only_worker_that_holds_the_scattered_data(client, monkeypatch):
    cut_finely(monkeypatch, tiles=100)

    def kill_the_holder():
        scattered = next(task for task in list(client.cluster.scheduler.tasks.values()) if task.run_spec is None)
        wait_until(lambda: client.amm.run_once() or len(scattered.who_has) == 1)
        kill(client, [next(iter(scattered.who_has)).address])

    with after_tasks(10, kill_the_holder):
        found = gpudtw.kneighbors(X, k=2, client=client)
    assert_same_neighbors(found, gpudtw.kneighbors(X, k=2))


def test_killing_every_worker(client, monkeypatch, tmp_path):
    cut_finely(monkeypatch, tiles=100)
    with after_tasks(10, lambda: kill(client, None)):
        found = gpudtw.pairwise(X, client=client, out=tmp_path / "d.zarr")
    assert_same(found[:], gpudtw.pairwise(X))


KILLED_CALLER = """
import os, signal, sys, distributed, gpudtw
from gpudtw._distributed import tiling
from gpudtw._engine.progress import Progress
from tests.samples import stack
tiling.MIN_CELLS, tiling.TILES = 1, 100
Progress.advance = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
gpudtw.kneighbors(stack(37, 24), k=2, client=distributed.Client(sys.argv[1]), checkpoint=sys.argv[2])
"""


def test_a_killed_caller_leaves_the_cluster_clean_and_a_checkpoint_that_resumes(client, tmp_path):
    command = [sys.executable, "-c", KILLED_CALLER, client.scheduler.address, tmp_path]
    assert subprocess.run(command, cwd=ROOT, timeout=120).returncode == -signal.SIGKILL
    assert chunk_files(tmp_path)
    assert_same_neighbors(gpudtw.kneighbors(X, k=2, client=client, checkpoint=tmp_path), gpudtw.kneighbors(X, k=2))


def test_a_task_that_is_always_lost_is_an_error(client, monkeypatch):
    submit = client.submit

    def losing(*arguments, **options):
        future = submit(*arguments, **options)
        future.cancel()
        return future

    monkeypatch.setattr(client, "submit", losing)
    with pytest.raises(RuntimeError, match="lost the same task 10 times"):
        gpudtw.pairwise(X[:1], client=client)


def test_a_cluster_without_workers_is_waited_for(client, monkeypatch):
    rosters, nthreads = iter([{}, {}]), client.nthreads
    monkeypatch.setattr(client, "nthreads", lambda: next(rosters, nthreads()))
    monkeypatch.setattr(dispatch, "PATIENT_SECONDS", 0)
    with pytest.warns(RuntimeWarning, match="no workers"):
        assert_same(gpudtw.pairwise(X, client=client), gpudtw.pairwise(X))


def test_ctrl_c_cancels_what_is_pending(client, monkeypatch, tmp_path, ctrl_c):
    cut_finely(monkeypatch, tiles=200)
    path = tmp_path / "d.zarr"
    with after_tasks(3, ctrl_c), pytest.raises(KeyboardInterrupt) as interrupt:
        gpudtw.pairwise(X, client=client, out=path)
    wait_until(lambda: not client.cluster.scheduler.tasks)
    assert interrupt.traceback  # which keeps the futures alive, as a notebook's does
    assert len(chunk_files(path)) < 30
    assert_same(gpudtw.pairwise(X, client=client, out=path)[:], gpudtw.pairwise(X))


def test_a_write_that_fails_on_the_workers(client, tmp_path):
    path, limits = tmp_path / "d.zarr", resource.getrlimit(resource.RLIMIT_FSIZE)
    gpudtw.pairwise(X, client=client, out=path)
    for file in chunk_files(path)[:1] + chunk_files(path)[-1:]:
        file.unlink()
    kept = snapshot(path)
    client.run(resource.setrlimit, resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Could not write.*will resume") as failure:
            gpudtw.pairwise(X, client=client, out=path)
    finally:
        client.run(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
    assert failure.value.errno == errno.EFBIG
    assert_same(gpudtw.pairwise(X, client=client, out=path)[:], gpudtw.pairwise(X))
    assert kept.items() < snapshot(path).items()


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs a path that differs from process to process")
def test_workers_that_cannot_see_the_store(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError, match="cannot see the store"):
        gpudtw.pairwise(X, client=client, out="/proc/self/cwd/unseen.zarr")
    assert not any(client.run(os.path.exists, "unseen.zarr").values())


def test_workers_that_write_elsewhere_leave_no_silent_holes(client, tmp_path, monkeypatch):
    monkeypatch.setattr("gpudtw._distributed.store.LOOKUP_CACHE_SECONDS", 0)
    with on_workers(client, Store, "write", lambda *_: None), pytest.raises(FileNotFoundError, match="not a copy"):
        gpudtw.pairwise(X, client=client, out=tmp_path / "d.zarr")


def test_a_worker_with_another_version(client):
    worker = next(iter(client.nthreads()))
    with on_workers(client, gpudtw, "__version__", "0.0.1", [worker]), pytest.raises(RuntimeError) as failure:
        gpudtw.pairwise(X, client=client)
    assert f"gpudtw {gpudtw.__version__}, but worker {worker} has 0.0.1" in str(failure.value)


def use_stand_in(dask_worker):
    """Gives a worker a card, which even the smallest job repays."""
    dask_worker.patch, dask_worker.card = pytest.MonkeyPatch(), StandIn()
    dask_worker.patch.setattr(gpu_library, "cupy", lambda: dask_worker.card)
    dask_worker.patch.setattr(_backends.CpuBackend, "cell_rate", lambda *_: 1e3)


def test_each_worker_chooses_its_device(client):
    gpu_worker = list(client.nthreads())[:1]
    client.run(use_stand_in, workers=gpu_worker)
    try:
        assert_close(gpudtw.pairwise(X, client=client), gpudtw.pairwise(X))
        assert all(client.run(lambda dask_worker: len(dask_worker.card._machine.launches), workers=gpu_worker).values())
    finally:
        client.run(lambda dask_worker: dask_worker.patch.undo(), workers=gpu_worker)


@pytest.mark.parametrize(("visible", "expected"), [(["0,1", "0,1"], [[0], [1]]), (["0,1", "1,0"], [[0], [0]])])
def test_workers_of_one_host_take_a_card_each_unless_they_were_given_theirs(client, visible, expected):
    client.run(use_stand_in)
    for worker, cards in zip(client.nthreads(), visible, strict=True):
        client.run(
            lambda own, dask_worker: dask_worker.patch.setenv("CUDA_VISIBLE_DEVICES", own), cards, workers=[worker]
        )
    try:
        assert_close(gpudtw.pairwise(X, client=client), gpudtw.pairwise(X))
        used = client.run(lambda dask_worker: {device for _, device, _ in dask_worker.card._machine.launches})
        assert sorted(map(sorted, used.values())) == expected
    finally:
        client.run(lambda dask_worker: dask_worker.patch.undo())


def test_an_adaptive_cluster_grows():
    def pause(_):
        time.sleep(1)
        return distributed.get_worker().address

    workers = set()
    tasks = takewhile(lambda _: len(workers) < 2, [Task(pause, (), workers.add)] * 16)
    context = TaskContext(Options.parse({"device": "cpu"}), _backends.Job(1, 1, np.dtype(float), 1, 1, 1))
    with local_client(1, processes=False) as own:
        own.cluster.adapt(minimum=1, maximum=4, interval="0.1s")
        dispatch.run(own, tasks, context, lambda _: None)
    assert len(workers) > 1


def test_options_that_cannot_take_effect(client):
    with pytest.raises(ValueError, match="n_jobs"):
        gpudtw.pairwise(X, client=client, n_jobs=2)
    with pytest.raises(TypeError, match=r"distributed\.Client"):
        gpudtw.kneighbors(X, client=client.scheduler.address)


def test_a_client_that_closes_mid_run(client):
    other = distributed.Client(client.scheduler.address, set_as_default=False)
    with after_tasks(2, other.close), pytest.raises(ConnectionError, match="no connection"):
        gpudtw.pairwise(X, client=other)
    with pytest.raises(ConnectionError, match="no connection"):
        gpudtw.search(X[0], X[1], client=other)


def test_commands(client, cli, tmp_path):
    np.savez(tmp_path / "x.npz", X=X, y=LABELS)
    np.save(tmp_path / "query.npy", X[3])
    np.save(tmp_path / "recording.npy", X.ravel())

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    for command in [
        ("pairwise", tmp_path / "x.npz"),
        ("loo", tmp_path / "x.npz", "--json"),
        ("loo", tmp_path / "x.npz", "--window", "auto"),
        ("search", tmp_path / "query.npy", tmp_path / "recording.npy", "-k", 3),
    ]:
        before = executed()
        assert cli(*command, "--scheduler", client.scheduler.address)[:2] == (0, cli(*command)[1])
        assert executed() > before


def test_no_scheduler_at_the_address(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "CONNECT_SECONDS", 1)
    np.save(tmp_path / "x.npy", X)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        status, _, errors = cli("pairwise", tmp_path / "x.npy", "-o", tmp_path / "d.zarr", "--scheduler", address)
    assert status == 2
    assert f"No Dask scheduler answered at {address}" in errors
    assert not (tmp_path / "d.zarr").exists()


def test_a_worker_with_other_code_of_the_same_version(client):
    other_code = on_workers(client, sources, "source_digest", lambda: "another commit")
    with other_code, pytest.raises(RuntimeError, match="has other code of version"):
        gpudtw.pairwise(X, client=client)
