"""Cards unlike an H100: those that time their plans, have a watchdog or slow float64, or come several to a machine."""

import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

import gpudtw
from gpudtw._backends.cuda import cards, plans, probe, soft_plans, tuning
from gpudtw._backends.cuda.cards import Capacity
from gpudtw._backends.protocol import TileLimits, WorkShape
from gpudtw._core import arrays
from gpudtw._core.arrays import FLOAT32, FLOAT64
from tests.cluster_cases import LABELS, RAGGED, X, Y, assert_same, assert_same_neighbors
from tests.samples import stack, walks


def families(machine):
    return Counter(name.partition("<")[0] for name, *_ in machine.launches)


@pytest.mark.parametrize("fastest", ["strips", "shared_rows"])
def test_a_long_job_keeps_the_plan_that_its_card_runs_fastest(machine, monkeypatch, fastest):
    series, clock = stack(128, 20, dtype=np.float32), [0.0]
    monkeypatch.setattr(gpudtw._backends.CudaBackend, "tile_limits", lambda *_: TileLimits(1, np.inf, 1024, 9999, 1))
    monkeypatch.setattr(tuning, "TIMED_SECONDS", 0)
    monkeypatch.setattr(tuning, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    machine.before_launch = lambda name, _: clock.append(clock.pop() + (1 if name.startswith(fastest) else 2))
    expected = gpudtw.pairwise(series, series[::-1], device="cuda", n_jobs=1)
    assert "shared_rows" not in families(machine)  # The model never picks it.
    machine.launches.clear()
    monkeypatch.setattr(tuning, "LONG_JOB_SECONDS", 0)
    assert_same(gpudtw.pairwise(series, series[::-1], device="cuda", n_jobs=1), expected)
    sweeps = [name for name, *_ in machine.launches if not name.startswith("pack")]
    tried = len(set(sweeps))
    assert (len(sweeps), len(set(sweeps[:tried])), len(set(sweeps[tried:]))) == (16, tried, 1)
    assert sweeps[-1].startswith(fastest)
    assert {"strips", "shared_rows"} <= set(families(machine))


def test_shared_rows_are_not_tried_on_a_few_columns(machine, monkeypatch):
    monkeypatch.setattr(tuning, "TIMED_SECONDS", 0)
    monkeypatch.setattr(tuning, "LONG_JOB_SECONDS", 0)
    for _ in range(5):
        gpudtw.pairwise(stack(600, 8), stack(1, 8), device="cuda")
    assert "shared_rows" not in families(machine)


LONG = walks([700, 650])
WATCHED = {
    "distance": lambda: [gpudtw.paired(LONG, LONG[::-1], window=20, device="cuda")],
    "align": lambda: gpudtw.align(*LONG, window=20, device="cuda"),
    "soft": lambda: gpudtw.soft_dtw_grad(*LONG, window=20, device="cuda"),
    "soft pairs": lambda: [gpudtw.soft_pairwise(stack(24, 30), device="cuda")],
}


@pytest.mark.parametrize(
    ("call", "seconds"), [("distance", 1e-4), ("align", 1e-4), ("soft", 1e-2), ("soft pairs", 1e-3)]
)
def test_a_watchdog_gets_more_and_shorter_launches_for_the_same_bits(machine, monkeypatch, call, seconds):
    machine.attributes["SingleToDoublePrecisionPerfRatio"] = 64
    probe.usable(None), machine.launches.clear()
    expected, unwatched = WATCHED[call](), len(machine.launches)
    machine.attributes["KernelExecTimeout"] = 1
    monkeypatch.setattr(cards, "WATCHED_SECONDS", seconds)
    monkeypatch.setattr(probe, "_verdicts", {})
    probe.usable(None), machine.launches.clear()
    for found, wanted in zip(WATCHED[call](), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
    assert len(machine.launches) > unwatched


def test_long_jobs_on_a_desktop_card_are_cut_or_refused():
    desktop = Capacity(128, 64, 0.3 * 2.5e9)
    banded = WorkShape(8, 10**6, 10**6, 400, 801, True, 1)
    assert plans.choose(banded, FLOAT64, 1, desktop, 0).family == "relay"
    assert plans.choose(banded, FLOAT32, 1, desktop, 0).family == "band"
    plan = soft_plans.choose(WorkShape(1, 12_000, 12_000, 12_000, 24_001, False, 1), FLOAT64, 1, True, desktop)
    assert plan.strips >= 4 * plan.strips_per_launch
    with pytest.raises(ValueError, match="would outlast the watchdog"):
        soft_plans.choose(WorkShape(1, 10**6, 10**6, 10**6, 2 * 10**6 + 1, False, 1), FLOAT64, 1, False, desktop)


def test_large_uploads_leave_no_pinned_memory(machine, monkeypatch):
    monkeypatch.setattr(arrays, "MOST_STAGED_BYTES", 5000)
    series = stack(40, 100)
    gpudtw.dba(series, max_iter=1, device="cuda"), gpudtw.kneighbors(series, device="cuda")
    gpudtw.search(series[0, :9], series.ravel(), device="cuda")
    assert 0 < machine.staged <= 5000


SHARED = {
    "matrix": lambda **options: [gpudtw.pairwise(RAGGED, window=3, **options)],
    "neighbours": lambda **options: gpudtw.kneighbors(X, Y, k=2, **options),
    "radius": lambda **options: map(np.concatenate, gpudtw.radius_neighbors(X, radius=9, **options)),
    "turned": lambda **options: map(
        np.concatenate, gpudtw.radius_neighbors(X[:, :4], radius=1, rotations=True, **options)
    ),
    "left out": lambda **options: [gpudtw.leave_one_out(X, LABELS, **options).indices],
    "windows": lambda **options: [gpudtw.select_window(X, LABELS, windows=[0, 5], **options).errors],
    "search": lambda **options: gpudtw.search(Y[0], np.tile(X.ravel(), 2), k=3, **options),
    "classifier": lambda **options: [
        gpudtw.KNeighborsClassifier(window="auto", **options).fit(X[:, :3], LABELS).predict(Y)
    ],
    "k-means": lambda **options: [gpudtw.KMeans(2, random_state=0, max_iter=1, **options).fit(X).transform(Y)],
}


@pytest.mark.usefixtures("fine_cuts")
@pytest.mark.parametrize("call", SHARED)
def test_several_cards_give_the_bits_of_one(machine, call):
    expected, machine.cards = list(SHARED[call](device="cuda")), 3
    probe.all_usable(), machine.launches.clear()
    for found, wanted in zip(SHARED[call](device=["cuda:0", "cuda:2"]), expected, strict=True):
        assert_same(found, wanted)
    assert {device for _, device, _ in machine.launches} == {0, 2}


@pytest.mark.usefixtures("fine_cuts")
def test_a_slow_card_takes_few_tasks_and_a_failed_one_none(machine, tmp_path):
    expected, machine.cards, fast_launches = gpudtw.kneighbors(X, Y, device="cuda"), 3, threading.Semaphore(0)
    probe.all_usable(), machine.launches.clear()

    def before_launch(name, device):
        if device == 0:
            fast_launches.release()
        elif device == 1:
            all(fast_launches.acquire(timeout=0.2) for _ in range(4))
        elif name.startswith("strips"):
            raise RuntimeError("cudaErrorECCUncorrectable")

    machine.before_launch = before_launch
    with pytest.warns(RuntimeWarning, match="cuda:2 failed, so the other cards do its work: cudaErrorECC"):
        assert_same_neighbors(gpudtw.kneighbors(X, Y, device="cuda:all", checkpoint=tmp_path / "a"), expected)
    sweeps = Counter(device for name, device, _ in machine.launches if name.startswith("strips"))
    assert sweeps[0] > sweeps[1] > sweeps[2] == 0


@pytest.mark.usefixtures("fine_cuts")
def test_what_several_cards_cannot_do_is_an_error(machine, cli, tmp_path):
    def broken(_, device):
        if device in faulty:
            raise RuntimeError("cudaErrorUnknown")

    machine.cards, machine.before_launch, faulty = 3, broken, {2}
    with pytest.warns(RuntimeWarning, match="cuda:2 is not usable"):
        gpudtw.pairwise(X, device="cuda:all")
    np.save(tmp_path / "x.npy", X)
    assert cli("pairwise", tmp_path / "x.npy", "--device", "cuda:0,cuda:1")[0] == 0
    for call, message in [
        (lambda: gpudtw.pairwise(X, device=["cuda:0", "cuda:2"]), "cuda:2 is not usable"),
        (lambda: gpudtw.pairwise(X, device=["cuda:0", "cuda:00"]), "names a card twice"),
        (lambda: gpudtw.pairwise(X, device=["cuda:0", "cpu"]), "device must be"),
        (lambda: gpudtw.pairwise(X, device=[]), "device must be"),
        (lambda: gpudtw.align(X[0], X[1], device="cuda:all"), "this call runs on one card"),
        (lambda: gpudtw.pairwise(arrays.to_gpu(X), device="cuda:all"), "Only host arrays are shared"),
    ]:
        with pytest.raises((ValueError, RuntimeError), match=message):
            call()
    faulty |= {0, 1}
    with pytest.raises(RuntimeError, match="cudaErrorUnknown"), pytest.warns(RuntimeWarning, match="failed"):
        gpudtw.pairwise(X, device=["cuda:0", "cuda:1"])
