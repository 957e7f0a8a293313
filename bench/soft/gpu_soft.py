"""Soft-DTW on a GPU, through the PyTorch loss. Rates include the point costs and all Python.

As in training, calls are queued without a wait between them, but for the rows that say otherwise.
"""

import importlib.util
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, best_seconds
from bench.workloads import cells_within, random_walks
from gpudtw._backends.cuda.cards import Card
from gpudtw._core import gpu_library
from gpudtw._core.arrays import to_host


def rate(cells: float, call: Callable[[], Any], repeats: int = 1, target: float | None = None) -> Row:
    seconds = best_seconds(lambda: [call() for _ in range(repeats)]) / repeats
    return {"value": cells / seconds / 1e9, "unit": "G cells/s", "target": target, "seconds": seconds}


def loss(
    backward: bool,
    batch: int = 256,
    length: int = 1024,
    channels: int = 1,
    dtype: str = "float32",
    gamma: float = 1.0,
    window: float | None = None,
    repeats: int = 10,
    target: float | None = None,
    peer: bool = False,
) -> Row:
    import torch

    from gpudtw.torch import soft_dtw

    X, Y = (random_walks(batch, length, channels, dtype, seed).reshape(batch, length, -1) for seed in (0, 1))
    x, y = torch.tensor(X, device="cuda", requires_grad=backward), torch.tensor(Y, device="cuda")
    function = partial(soft_dtw, gamma=gamma, window=window)
    if peer:
        import pysdtw

        function = pysdtw.SoftDTW(gamma=gamma, use_cuda=True)

    def call() -> Any:
        values = function(x, y)
        return values.detach(), torch.autograd.grad(values.sum(), x)[0] if backward else None

    values, gradients = call()
    value, gradient, _ = gpudtw.soft_dtw_grad(X[-1], Y[-1], gamma=gamma, window=window, device="cpu")
    np.testing.assert_allclose(values[-1].item(), value, rtol=1e-3 if peer else 1e-4)
    if backward and not peer:
        assert np.linalg.norm(gradients[-1].cpu().numpy() - gradient) < 1e-3 * np.linalg.norm(gradient)
    return rate(batch * cells_within([length] * 2, window), call, repeats, target)


def training_step(batch: int, length: int, channels: int, kind: str = "squared") -> Callable[[], Any]:
    """A loss and its gradient, checked against the CPU."""
    import torch

    from gpudtw.torch import soft_dtw, soft_dtw_costs, soft_pairwise

    def step(x: Any, y: Any) -> tuple[Any, Any]:
        if kind == "costs":
            values = soft_dtw_costs(x)
        else:
            values = soft_pairwise(x, y) if kind == "matrix" else soft_dtw(x, y, cost=kind)
        return values.detach(), torch.autograd.grad(values.sum(), x)[0]

    shape = batch, length, channels
    X, Y = (torch.tensor(random_walks(*shape, "float32", seed).reshape(shape) / length**0.5) for seed in (0, 1))
    for actual, expected in zip(
        *(step(X[:2].to(place).requires_grad_(), Y[:2].to(place)) for place in ("cuda", "cpu")), strict=True
    ):
        assert (actual.cpu() - expected).norm() < 1e-3 * expected.norm()
    return partial(step, X.cuda().requires_grad_(), Y.cuda())


def milliseconds(call: Callable[[], Any], repeats: int = 20, target: float | None = None) -> Row:
    seconds = best_seconds(lambda: [call() for _ in range(repeats)], rounds=5) / repeats
    return {"value": seconds * 1e3, "unit": "ms", "target": target, "lower_is_better": True}


def step_time(*job: Any, repeats: int = 20, target: float | None = None) -> Row:
    return milliseconds(training_step(*job), repeats, target)


def replay_time(*job: Any) -> Row:
    import torch

    step, graph, stream = training_step(*job), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return milliseconds(graph.replay)


def own_python(batch: int, length: int, channels: int) -> Row:
    """A forward call with gradients, less torch's dispatch and with launches stubbed out. It includes allocation."""
    import torch

    from gpudtw.torch import losses, operators

    x, y = torch.zeros(2, batch, length, channels, device="cuda")
    launches: list[str] = []
    with (
        patch.object(Card, "kernel", lambda _, name: launches.append(name) or (lambda *_: None)),
        patch.object(losses, "series_operator", lambda *job: operators.of_series(*job[:-2], True, False)),
    ):
        row = milliseconds(partial(losses.soft_dtw, x, y), repeats=200, target=0.1)
    return row | {"launches": len(launches) // 1000}


def matrix(count: int, length: int, dtype: str) -> Row:
    X = random_walks(count, length, 1, dtype)
    call = partial(gpudtw.soft_pairwise, gpu_library.cupy().asarray(X))
    expected = gpudtw.soft_pairwise(X[[0, -1]], X[-3:], device="cpu")
    np.testing.assert_allclose(to_host(call()[:: count - 1, -3:]), expected, rtol=1e-4, atol=1e-3)
    return rate(cells_within([length] * count, None), call)


def cases(tiny: bool) -> Iterator[Case]:
    for count, length, dtype in [(4, 20, "float32")] if tiny else [(2000, 128, "float32"), (500, 256, "float64")]:
        yield f"soft matrix, {count} x {length}, {dtype}", partial(matrix, count, length, dtype)
    if tiny or not importlib.util.find_spec("torch"):  # the host-run card holds no tensors
        return
    for shape, target in ((64, 150, 3), 0.3), ((64, 512, 64), 1), ((32, 100, 768), None), ((1, 8000, 1), None):
        name = "soft step, {} x {} x {}".format(*shape)
        yield name, partial(step_time, *shape, target=target)
        yield f"{name}, one call", partial(step_time, *shape, repeats=1)
        yield f"{name}, in a graph", partial(replay_time, *shape)
        yield f"{name}, our Python", partial(own_python, *shape)
    yield "soft step, 64 x 512 x 64, cosine", partial(step_time, 64, 512, 64, "cosine")
    yield "soft step, costs of 64 x 200 x 200", partial(step_time, 64, 200, 200, "costs")
    yield "soft step, 64 x 64 pairs of 100 x 128", partial(step_time, 64, 100, 128, "matrix")
    for name, backward, target in (("forward", False, 600), ("with backward", True, 220)):
        run = partial(loss, backward)
        yield f"soft {name}, 256 x 1024", partial(run, target=target)
        yield f"soft {name}, 256 x 1024, one call", partial(run, repeats=1)
        yield f"soft {name}, 256 x 1024, gamma 1000", partial(run, gamma=1000.0)
        yield f"soft {name}, 256 x 1024, 10% band", partial(run, window=0.1)
        yield f"soft {name}, 256 x 1024, float64", partial(run, dtype="float64")
        yield f"soft {name}, 256 x 1024 x 3", partial(run, channels=3)
        yield f"soft {name}, 4096 x 256", partial(run, 4096, 256)
        yield f"soft {name}, 32 x 4096", partial(run, 32, 4096)
        if importlib.util.find_spec("pysdtw"):
            yield f"soft {name}, 256 x 1024, pysdtw", partial(run, repeats=1, peer=True)
