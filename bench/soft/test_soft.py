"""Soft-DTW on the CPU. Every answer is checked against gpudtw's before it is timed."""

import math
from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.survey.soft import soft_matrices
from bench.workloads import random_walks

PEER_CELLS = 1.5e6  # about a twentieth of a second

# name: rows, columns, length, channels, dtype, target
MATRICES = {
    f"soft {rows} x {columns} x {length}{f' x {channels}' * (channels > 1)}, {dtype}": (
        (rows, columns, length, channels, dtype, target if channels < 10 else None)
    )
    for dtype, target in (("float64", 25), ("float32", 75))
    for rows, columns, length, channels in (
        (100, 100, 150, 1),
        (16, 16, 1024, 1),
        (400, 400, 24, 1),
        (10, 10, 150, 1),
        (100, 100, 100, 3),
        (32, 32, 100, 50),
    )
}
# name: batch, length, channels, target
LOSSES = {
    "soft loss and gradient, 64 x 150 x 3": (64, 150, 3, 15),
    "soft loss and gradient, 32 x 24": (32, 24, 1, None),
    "soft loss and gradient, 2 x 1000": (2, 1000, 1, None),
    "soft loss and gradient, 16 x 100 x 64": (16, 100, 64, None),
}


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "tslearn"])
@pytest.mark.parametrize("case", MATRICES)
def test_matrix(race, case, library):
    rows, columns, length, channels, dtype, target = MATRICES[case]
    X, Y = random_walks(rows, length, channels), random_walks(columns, length, channels, seed=1)
    ours = partial(gpudtw.soft_pairwise, dtype=dtype, device="cpu", n_jobs=1, progress=False)
    if library == "gpudtw":
        call = partial(ours, X.astype(dtype), Y.astype(dtype))
        ours(X[:2], Y[:2])
    else:
        side = min(30, math.ceil(math.sqrt(PEER_CELLS) / length))
        X, Y = X[:side], Y[:side]
        call, tolerance = soft_matrices(X, Y)[library], 1e-4 if dtype == "float32" else 1e-9
        np.testing.assert_allclose(abs(ours(X, Y)), call(), rtol=tolerance, atol=tolerance)
    race(case, library, call, len(X) * len(Y) * length**2, target)


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "tslearn"])
@pytest.mark.parametrize("length", [30, 150, 2000])
def test_pair(race, length, library):
    x, y = random_walks(2, length)
    call = ours = partial(gpudtw.soft_dtw, x, y, device="cpu")
    if library == "aeon":
        call = partial(pytest.importorskip("aeon.distances").soft_dtw_distance, x, y)
    elif library == "tslearn":
        call = partial(pytest.importorskip("tslearn.metrics").soft_dtw, x, y)
    assert abs(call()) == pytest.approx(abs(ours()), rel=1e-9)
    race(f"soft, one pair of {length}", library, call, length**2)


def loss_function(library):
    if library == "tslearn":
        from tslearn.metrics import SoftDTWLossPyTorch

        return SoftDTWLossPyTorch(gamma=1.0)
    if library == "pysdtw":
        return pytest.importorskip("pysdtw").SoftDTW(gamma=1.0, use_cuda=False)
    from gpudtw.torch import soft_dtw

    return soft_dtw


@pytest.mark.parametrize("library", ["gpudtw", "peer"])
@pytest.mark.parametrize("peer", ["tslearn", "pysdtw"])
@pytest.mark.parametrize("case", LOSSES)
def test_loss(race, case, peer, library):
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    batch, length, channels, target = LOSSES[case]
    shape = batch, length, channels
    x, y = (torch.tensor(random_walks(*shape, "float32", seed).reshape(shape) / length**0.5) for seed in (0, 1))
    library = peer if library == "peer" else library

    def step(function):
        losses = function(x.requires_grad_(), y)
        return losses.detach(), torch.autograd.grad(losses.sum(), x)[0]

    call = partial(step, loss_function(library))
    for actual, expected in zip(call(), step(loss_function("gpudtw")), strict=True):
        assert (actual - expected).norm() < 1e-2 * expected.norm()
    race(f"{case}, {peer}", library, call, batch * length**2, target if peer == "tslearn" else None)
