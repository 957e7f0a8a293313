"""Each plan that a long job would time, on the same matrix; a long job as a whole; and torchdtw on the same card."""

import importlib.util
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np

import gpudtw
from bench.distances.gpu_distances import matrix
from bench.gpu_speed import Case, Row, best_seconds
from bench.workloads import random_walks
from gpudtw._backends.cuda import plans, probe, tuning
from gpudtw._backends.protocol import WorkShape


def forced(plan: plans.KernelPlan, *job: object) -> Row:
    with patch.object(plans, "choose", lambda *_: plan):
        return matrix(*job)


def tuned(*job: object, target: float) -> Row:
    """The first of its calls times the plans."""
    with patch.object(tuning, "LONG_JOB_SECONDS", 0):
        return matrix(*job, target=target)


def against_torchdtw(count: int, length: int) -> Row:
    """torchdtw takes every point cost as a table, and making that counts. It divides each cost by its path's length."""
    import torch
    import torchdtw

    X = torch.tensor(random_walks(count, length, dtype="float32"), device="cuda")
    lengths = torch.full((count,), length, device="cuda")

    def peer() -> torch.Tensor:
        return torchdtw.dtw_batch((X[:, None, :, None] - X[None, :, None, :]) ** 2, lengths, lengths, symmetric=True)

    cost, path = gpudtw.align(X[0], X[1])
    assert np.isclose(peer()[0, 1].item(), cost**2 / len(path), rtol=1e-2)
    ours = partial(gpudtw.pairwise, X)
    return {"value": best_seconds(peer) / best_seconds(ours), "unit": "x torchdtw", "target": 2}


def cases(tiny: bool) -> Iterator[Case]:
    scale, capacity = 1e-7 if tiny else 1, probe.usable(None).capacity
    for dtype, target in ("float32", 8.5), ("float64", 3):
        for length in (32,) if tiny else (128, 512, 2048):
            work = WorkShape(1 << 18, length, length, length, 2 * length + 1, False, 1)
            for plan in plans.shortlist(work, np.dtype(dtype), 1, capacity, 0)[-1 if tiny else 0 :]:
                yield f"length {length}, {plan.kernel}, {plan.group} lanes", partial(forced, plan, scale, length, dtype)
        yield f"a long job of length {length}, {dtype}", partial(tuned, 20 * scale, length, dtype, target=target)
    if not tiny and importlib.util.find_spec("torchdtw"):
        yield "200 series of length 128, against torchdtw", partial(against_torchdtw, 200, 128)
