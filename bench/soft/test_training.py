"""Training steps on the CPU, in float32: a loss and its gradient."""

from functools import partial

import pytest

from bench.workloads import random_walks

torch = pytest.importorskip("torch")
torch.set_num_threads(1)

from gpudtw.torch import soft_dtw, soft_dtw_costs, soft_pairwise  # noqa: E402

# Paths spread over the whole table where points are close, which makes gradients dear, and keep to a line where not.
SCALES = {"far points": 1, "close points": 0.01}


def tensors(*shape, scale=1):
    sides = (torch.tensor(random_walks(*shape, "float32", seed).reshape(shape) * scale) for seed in (0, 1))
    return [side.requires_grad_() for side in sides]


def step(function, *inputs):
    values = function(*inputs)
    return values.detach(), *torch.autograd.grad(values.sum(), inputs)


@pytest.mark.parametrize("library", ["gpudtw", "bmm and one channel"])
@pytest.mark.parametrize("points", SCALES)
def test_wide_embeddings(race, points, library):
    x, y = tensors(32, 100, 768, scale=SCALES[points] / 5)
    narrow, upstream = tensors(32, 100, 1), torch.ones(32, 100, 100)

    def floor():
        torch.autograd.grad(x @ y.transpose(1, 2), (x, y), upstream)
        step(soft_dtw, *narrow)

    torch.testing.assert_close(
        soft_dtw(x, y), soft_dtw_costs(torch.cdist(x.double(), y.double()) ** 2).float(), rtol=1e-4, atol=1e-3
    )
    call = partial(step, soft_dtw, x, y) if library == "gpudtw" else floor
    race(f"32 x 100 x 768, {points}", library, call, 32 * 100**2, 1 / 1.4, scales=False, rounds=20)


@pytest.mark.parametrize("library", ["gpudtw", "tslearn"])
def test_own_costs(race, library):
    function = soft_dtw_costs
    costs = torch.rand(64, 200, 200, generator=torch.Generator().manual_seed(0)).requires_grad_()
    if library == "tslearn":
        peer = pytest.importorskip("tslearn.metrics.soft_dtw_loss_pytorch")
        function = lambda tables: peer._SoftDTWLossPyTorch.apply(tables, 1.0)  # noqa: E731
    for actual, expected in zip(step(function, costs), step(soft_dtw_costs, costs), strict=True):
        assert (actual - expected).norm() < 1e-2 * expected.norm()
    race("soft_dtw_costs, 64 x 200 x 200", library, partial(step, function, costs), costs.numel(), 30, rounds=10)


@pytest.mark.parametrize("library", ["gpudtw", "repeated pairs"])
@pytest.mark.parametrize("points", SCALES)
def test_matrix(race, points, library):
    x, y = tensors(64, 100, 128, scale=SCALES[points])

    def repeated(x, y):
        return soft_dtw(x.repeat_interleave(len(y), dim=0), y.repeat(len(x), 1, 1)).view(len(x), len(y))

    torch.testing.assert_close(soft_pairwise(x[:3], y[:2]), repeated(x[:3], y[:2]))
    call = partial(step, soft_pairwise if library == "gpudtw" else repeated, x, y)
    race(f"64 x 64 pairs of 100 x 128, {points}", library, call, (64 * 100) ** 2)
