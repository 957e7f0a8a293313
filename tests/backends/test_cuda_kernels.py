"""Every kernel shape that the planner may choose, forced in turn onto tables that cross its seams."""

import numpy as np
import pytest

import gpudtw
from gpudtw._backends.cuda import plans, probe
from gpudtw._backends.cuda.source import instance
from tests import reference
from tests.conftest import REAL, use_cuda
from tests.samples import PRECISIONS, assert_close, shifted_ramps, walks


def every_width(family):
    return [
        pytest.param(dtype, channels, width, marks=[pytest.mark.sanitized] * (width in (8, 32)))
        for dtype in PRECISIONS
        for channels in (1, 3)
        for width in np.atleast_1d(getattr(plans.shapes(np.dtype(dtype), channels > 1), family)).tolist()
    ]


@pytest.fixture(params=["host-cuda", "host-cuda-backwards", REAL])
def force(request, monkeypatch):
    """Makes the planner take the candidate with these fields."""
    use_cuda(request.param, monkeypatch)
    probe.usable(None)
    monkeypatch.setattr(plans, "WORTH_COMPILING", 0)

    def restrict(**fields):
        def choose(tables, *rest):
            offered = (plan for _, plan in plans.candidates(tables._replace(spread=1), *rest))
            return next(plan for plan in offered if all(getattr(plan, k) == v for k, v in fields.items()))

        monkeypatch.setattr(plans, "choose", choose)

    return restrict


def awkward(length, radius, channels, dtype):
    """Paths along both edges of the band, and noise; the last series is shorter."""
    ramps = shifted_ramps(length, [0, min(radius, length // 2), min(radius + 1, length // 2)], dtype)
    X = [np.repeat(ramp[:, None], channels, axis=1) for ramp in ramps]
    return X + walks([length, length - 3], channels, dtype)


def check(X, window):
    expected = reference.pairwise(X, window=window)
    result = gpudtw.pairwise(X, X[:], window=window, device="cuda")
    assert_close(result, expected)
    np.testing.assert_array_equal(result, result.T)


@pytest.mark.parametrize(("dtype", "channels", "width"), every_width("strips"))
def test_strips(force, dtype, channels, width):
    for group, length in [(1, 3 * width), (3, 6 * width + 5), (32, 70)]:
        force(family="strips", width=width, group=group)
        for window in (None, 2, length // 2 + 9):
            check(awkward(length, window or length, channels, dtype), window)


@pytest.mark.sanitized
def test_strips_reuse_their_rings(force):
    force(family="strips", width=20, group=2)
    X = walks([*range(200, 215), *[230] * 12])
    assert_close(gpudtw.pairwise(X, X[:], window=3, device="cuda"), reference.pairwise(X, window=3))


@pytest.mark.sanitized
@pytest.mark.parametrize(("dtype", "width"), [(np.float32, 32), (np.float32, 48), (np.float64, 32)])
def test_shared_rows(force, monkeypatch, dtype, width):
    X = awkward(2 * width + 5, 10**6, 1, dtype) + walks([*range(1, 34), *[7] * 32], 1, dtype)
    calls = [(X[:1], X[:1]), (X[:5],), (X[:3], X), (X[5:],), (X[5:37],)]
    expected = [gpudtw.pairwise(*sides, device="cuda") for sides in calls]
    plan = plans.KernelPlan("shared_rows", instance("shared_rows", np.dtype(dtype), width, 0), width, 1)
    monkeypatch.setattr(plans, "choose", lambda *_: plan)
    check(X[:5], None)
    for sides, matrix in zip(calls, expected, strict=True):
        np.testing.assert_array_equal(gpudtw.pairwise(*sides, device="cuda"), matrix)


@pytest.mark.parametrize(("dtype", "channels", "width"), every_width("band"))
def test_band(force, dtype, channels, width):
    force(family="band", width=width)
    if width % 8:  # one lane holds the band: take the widest that fits
        radius = max(r for r in range(width) if -r % 4 + 2 * r + 1 <= width)
        check(awkward(2 * radius + 27, radius, channels, dtype)[:-1], radius)
        return
    check(awkward(2 * width + 27, width + 2, channels, dtype)[:-1], width + 2)
    for radius in (0, 1, 2, 3, width // 2, 5 * width // 2 + 1):
        check(awkward(2 * radius + 27, radius, channels, dtype), radius)


@pytest.mark.parametrize("radius", range(9))
def test_band_at_each_alignment(force, radius):
    force(family="band")
    check(awkward(40, radius, 1, np.float32)[:-1], radius)


def test_band_across_a_whole_warp(force):
    force(family="band", width=16, group=32)
    check(awkward(560, 252, 1, np.float64)[:3], 252)


@pytest.mark.parametrize(("dtype", "channels", "width"), every_width("relay"))
@pytest.mark.parametrize("window", [None, 5, 700])
def test_relay(force, dtype, channels, width, window):
    force(family="relay", height=128)
    X = awkward(2 * 32 * width + 50, window or 10**6, channels, dtype)
    X, Y = [X[0], X[2], X[3][:300], X[3]], [X[2], X[0], X[4], X[4][:200]]
    assert_close(gpudtw.paired(X, Y, window=window, device="cuda"), reference.paired(X, Y, window=window))
