"""Rows that are timed alone, and checked for growth. The benchmarks in their features' folders have the peers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import gpudtw
from bench.survey.row import Row
from bench.workloads import labelled, one_collection, query_and_recording, random_walks, two_collections, two_walks

COLLECTION, BAND = [(12, 16), (150, 100), (600, 128)], {"window": 10}


def fitted(estimator: Any) -> Callable[..., Any]:
    return lambda X, **options: estimator(**options).fit_transform(X)


def recording(count: int, length: int) -> tuple[np.ndarray, int]:
    return random_walks(1, count)[0], length


def series_and_path(length: int) -> tuple[np.ndarray, np.ndarray]:
    x, y = two_walks(length)
    return y, gpudtw.align(x, y, window=10).path


def long_table(count: int, length: int) -> tuple[pd.DataFrame]:
    ids, times = np.divmod(np.arange(count * length), length)
    return (pd.DataFrame({"id": ids, "time": times, "level": random_walks(count, length).ravel()}),)


def torch_matrix(X: np.ndarray, Y: np.ndarray) -> Any:
    import torch

    from gpudtw.torch import soft_pairwise

    x = torch.tensor(X, dtype=torch.float32, requires_grad=True)
    return torch.autograd.grad(soft_pairwise(x, torch.tensor(Y, dtype=torch.float32), cost="cosine").sum(), x)


stretches = partial(Row, inputs=recording, sizes=[(200, 16), (2000, 64), (8000, 128)], options={"window": 0.05})
select = partial(Row, function=gpudtw.select_clusters, inputs=one_collection, sizes=COLLECTION)

ROWS = [
    Row("read, long table", partial(gpudtw.read, id="id", time="time"), long_table, [(6, 16), (200, 100), (4000, 256)]),
    Row("pairwise, MSM", gpudtw.pairwise, one_collection, COLLECTION, options={"measure": "msm", **BAND}),
    Row(
        "align, symmetric2",
        gpudtw.align,
        two_walks,
        [(16,), (300,), (5000,)],
        options={"measure": gpudtw.DTW("symmetric2")},
    ),
    Row("locate", gpudtw.locate, query_and_recording, [(16, 200), (128, 20_000), (128, 300_000)]),
    Row("warp", gpudtw.warp, series_and_path, [(16,), (5000,), (300_000,)]),
    Row("torch.soft_pairwise, with backward", torch_matrix, two_collections, [(4, 16, 3), (16, 50, 8), (32, 100, 64)]),
    Row("KMedoids", fitted(gpudtw.KMedoids), one_collection, COLLECTION, options=BAND),
    Row("KNeighborsTransformer", fitted(gpudtw.KNeighborsTransformer), one_collection, COLLECTION, options=BAND),
    Row("silhouette", gpudtw.silhouette, labelled, COLLECTION, options=BAND),
    select("select_clusters", options={"method": "kmedoids", **BAND}),
    select("select_clusters, hierarchical", options={"method": "hierarchical", **BAND}),
    stretches("profile", gpudtw.profile),
    stretches("motifs", gpudtw.motifs),
    stretches("discords", gpudtw.discords),
]
