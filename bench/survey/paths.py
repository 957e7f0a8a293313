"""Rows for warping paths and cost tables."""

from functools import partial
from operator import attrgetter

import numpy as np

import gpudtw
from bench import peers
from bench.peers import Calls, together
from bench.survey.distances import NARROW_PAIR, PAIR, RADIUS_1, UNEQUAL_PAIR, WIDE_PAIR
from bench.survey.row import Row
from bench.workloads import query_and_recording, two_collections, two_walks


def paths(x: np.ndarray, y: np.ndarray, window: int | None = None) -> Calls:
    """wildboar is left out: it traces paths in Python."""
    from aeon.distances import dtw_alignment_path
    from dtaidistance import dtw
    from tslearn.metrics import dtw_path

    first, second = np.ascontiguousarray(x.T), np.ascontiguousarray(y.T)
    return {
        "aeon": lambda: dtw_alignment_path(first, second, peers.share(window, len(x)))[0],
        "dtaidistance": partial(dtw.warping_path_fast, x, y, **peers.dtaidistance_options(window)),
        "tslearn": lambda: dtw_path(x, y, sakoe_chiba_radius=window)[0],
    }


def paired_paths(X: np.ndarray, Y: np.ndarray) -> Calls:
    return together([paths(x, y) for x, y in zip(X, Y, strict=True)])


def cost_tables(x: np.ndarray, y: np.ndarray, window: int | None = None) -> Calls:
    from aeon.distances import dtw_cost_matrix
    from dtaidistance import dtw
    from wildboar.distance.dtw import dtw_alignment

    options = {"keep_int_repr": True, **peers.dtaidistance_options(window)}
    calls = {
        "aeon": partial(dtw_cost_matrix, x, y, peers.share(window, len(x))),
        "dtaidistance": lambda: dtw.warping_paths_fast(x, y, **options)[1][1:, 1:],
    }
    if window is None:  # it leaves the cells outside a band unset
        calls["wildboar"] = partial(dtw_alignment, x, y)
    return calls


def point_costs(length: int) -> tuple[np.ndarray]:
    x, y = two_walks(length)
    return ((x[:, None] - y) ** 2,)


def precomputed_paths(costs: np.ndarray) -> Calls:
    from tslearn.metrics import dtw_path_from_metric

    return {"tslearn": lambda: dtw_path_from_metric(costs, metric="precomputed")[0]}


def each_path(alignments: list[gpudtw.Alignment]) -> list[np.ndarray]:
    return [alignment.path for alignment in alignments]


align = partial(Row, function=gpudtw.align, inputs=two_walks, peers=paths, answer=attrgetter("path"))
PAIRED = [(4, 16), (300, 100), (1000, 256)]
TABLE = [(16,), (500,), (3000,)]

ROWS = [
    align("align", sizes=PAIR),
    align("align, radius 1", sizes=NARROW_PAIR, options=RADIUS_1),
    align("align, odd lengths", inputs=query_and_recording, sizes=UNEQUAL_PAIR),
    align("align, one step against many", inputs=query_and_recording, sizes=[(1, 16), (1, 2000), (1, 100_000)]),
    align("align, 100 channels", sizes=WIDE_PAIR),
    Row("align_paired", gpudtw.align_paired, two_collections, PAIRED, paired_paths, batch=True, answer=each_path),
    Row("align_costs", gpudtw.align_costs, point_costs, TABLE, precomputed_paths, answer=attrgetter("path")),
    Row("cost_matrix", gpudtw.cost_matrix, two_walks, TABLE, cost_tables),
    Row("cost_matrix, radius 1", gpudtw.cost_matrix, two_walks, TABLE, cost_tables, RADIUS_1),
]
