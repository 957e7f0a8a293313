"""Rows for soft-DTW and the PyTorch loss. Values are compared without their sign, which aeon drops."""

from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

import gpudtw
from bench.peers import Calls, channels_first, then
from bench.survey.row import Row
from bench.workloads import one_collection, queries_and_candidates, two_collections, two_walks


def values(x: np.ndarray, y: np.ndarray) -> Calls:
    from aeon.distances import soft_dtw_distance
    from tslearn.metrics import soft_dtw

    return {"aeon": partial(soft_dtw_distance, x, y), "tslearn": lambda: abs(soft_dtw(x, y))}


def gradients(x: np.ndarray, y: np.ndarray) -> Calls:
    from tslearn.metrics import soft_dtw_alignment

    def tslearn() -> tuple[Any, ...]:
        weights, value = soft_dtw_alignment(x, y)
        return value, 2 * (weights.sum(axis=1) * x - weights @ y), 2 * (weights.sum(axis=0) * y - x @ weights)

    return {"tslearn": tslearn}


def expected_alignments(x: np.ndarray, y: np.ndarray) -> Calls:
    from tslearn.metrics import soft_dtw_alignment

    return then({"tslearn": partial(soft_dtw_alignment, x, y)}, itemgetter(0))


def soft_matrices(*sides: np.ndarray) -> Calls:
    from aeon.distances import soft_dtw_pairwise_distance
    from tslearn.metrics import cdist_soft_dtw

    return {
        "aeon": partial(soft_dtw_pairwise_distance, *map(channels_first, sides)),
        "tslearn": lambda: np.abs(cdist_soft_dtw(*sides)),
    }


def barycenters(X: np.ndarray, **options: Any) -> Calls:
    from tslearn.barycenters import softdtw_barycenter

    return {"tslearn": partial(softdtw_barycenter, X, **options)}


def tensors(batch: int, length: int, channels: int) -> tuple[Any, ...]:
    import torch

    walks = two_collections(batch, length, channels)
    return tuple(torch.tensor(X.reshape(batch, length, channels) / length**0.5, dtype=torch.float32) for X in walks)


def torch_values(x: Any, y: Any) -> Any:
    from gpudtw.torch import soft_dtw

    return soft_dtw(x, y)


def training_step(loss: Any, x: Any, y: Any) -> Any:
    x = x.detach().requires_grad_()
    loss(x, y).mean().backward()
    return x.grad


def torch_gradient(x: Any, y: Any) -> Any:
    from gpudtw.torch import SoftDTWLoss

    return training_step(SoftDTWLoss(), x, y)


def losses(x: Any, y: Any) -> Calls:
    from tslearn.metrics import SoftDTWLossPyTorch

    return {"tslearn": partial(SoftDTWLossPyTorch(), x, y)}


def loss_gradients(x: Any, y: Any) -> Calls:
    from tslearn.metrics import SoftDTWLossPyTorch

    return {"tslearn": lambda: training_step(SoftDTWLossPyTorch(), x, y)}


PAIR = [(16,), (200,), (2000,)]
TENSORS = [(2, 16, 1), (32, 64, 3), (64, 256, 3)]
soft_pairwise = partial(Row, function=gpudtw.soft_pairwise, peers=soft_matrices, batch=True, answer=np.abs)
loss = partial(Row, inputs=tensors, batch=True, tolerance=1e-2)  # float32 loses digits in the gradient's exponents

ROWS = [
    Row("soft_dtw", gpudtw.soft_dtw, two_walks, PAIR, values, answer=abs),
    Row("soft_dtw_grad", gpudtw.soft_dtw_grad, two_walks, PAIR, gradients, tolerance=1e-6),
    Row("soft_alignment", gpudtw.soft_alignment, two_walks, PAIR, expected_alignments, tolerance=1e-6),
    soft_pairwise("soft_pairwise", inputs=two_collections, sizes=[(3, 16), (12, 100), (18, 256)]),
    soft_pairwise(
        "soft_pairwise, 1 x N", inputs=queries_and_candidates, sizes=[(1, 4, 16), (1, 150, 100), (1, 300, 256)]
    ),
    soft_pairwise(
        "soft_pairwise, 100 channels", inputs=two_collections, sizes=[(2, 25, 100), (10, 50, 100), (18, 100, 100)]
    ),
    Row(
        "soft_barycenter",
        gpudtw.soft_barycenter,
        one_collection,
        [(4, 16), (20, 64), (60, 128)],
        barycenters,
        {"max_iter": 10, "tol": 0},
        batch=True,
        answer=attrgetter("series"),
        unchecked=["tslearn"],  # L-BFGS takes other steps in other units
    ),
    loss("torch.soft_dtw", torch_values, sizes=TENSORS, peers=losses, tolerance=1e-4),
    loss("torch.SoftDTWLoss, with backward", torch_gradient, sizes=TENSORS, peers=loss_gradients),
]
