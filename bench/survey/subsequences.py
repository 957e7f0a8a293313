"""Rows for subsequence search, beside wildboar's port of the UCR Suite."""

from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

import gpudtw
from bench import peers
from bench.peers import Calls, then, together
from bench.survey.bounds import RADIUS_10
from bench.survey.distances import RADIUS_1
from bench.survey.row import Row
from bench.workloads import query_and_recording

CHUNK = 1000


def best_matches(query: np.ndarray, series: np.ndarray, window: int, normalize: bool = True) -> Calls:
    """The distance and the start."""
    from wildboar.distance import pairwise_subsequence_distance

    options = peers.wildboar_options(window, len(query))
    if normalize:
        options = {"metric": "scaled_dtw", "metric_params": {"r": peers.share(window, len(query))}}
    return {"wildboar": partial(pairwise_subsequence_distance, query, series, return_index=True, **options)}


def stream(query: np.ndarray, series: np.ndarray, **options: Any) -> gpudtw.Matches:
    search = gpudtw.StreamSearch(query, **options)
    for start in range(0, len(series), CHUNK):
        search.update(series[start : start + CHUNK])
    return search.matches


def streamed_matches(query: np.ndarray, series: np.ndarray, window: int) -> Calls:
    chunks = [series[max(0, start - len(query) + 1) : start + CHUNK] for start in range(0, len(series), CHUNK)]
    return then(together([best_matches(query, chunk, window) for chunk in chunks]), lambda found: min(found)[0])


RECORDING = [(16, 200), (128, 50_000), (128, 1_000_000)]
search = partial(
    Row,
    function=gpudtw.search,
    inputs=query_and_recording,
    sizes=RECORDING,
    peers=best_matches,
    options=RADIUS_10,
    batch=True,
    answer=tuple,
    tolerance=1e-5,  # wildboar's running sums drift
)

ROWS = [
    search("search"),
    search("search, radius 1", options=RADIUS_1),
    search("search, long query", sizes=[(101, 200), (421, 20_000), (1023, 300_000)], options={"window": 50}),
    search("search, not normalised", sizes=[*RECORDING[:2], (128, 300_000)], options={"normalize": False, **RADIUS_10}),
    search("search, list", given_as=np.ndarray.tolist),
    search("search, k = 10", peers=None, options={"k": 10, **RADIUS_10}),
    search("search, 100 channels", sizes=[(16, 200, 100), (64, 2000, 100), (128, 10_000, 100)], peers=None),
    search(
        f"StreamSearch, chunks of {CHUNK}",
        function=stream,
        sizes=[(16, 200), (128, 20_000), (128, 300_000)],
        peers=streamed_matches,
        answer=attrgetter("distances"),
    ),
]
