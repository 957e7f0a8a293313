"""Rows for plots, each drawn on a new figure and rendered as a PNG."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

import gpudtw
from bench.peers import Calls
from bench.survey.row import ONE_THREAD, Row, Size
from bench.workloads import labelled, query_and_recording, random_walks, two_walks


def render(figure: Any) -> None:
    from matplotlib import pyplot

    figure.savefig(io.BytesIO(), format="png")
    pyplot.close(figure)


def drawn_alignments(x: np.ndarray, y: np.ndarray) -> Calls:
    from dtaidistance import dtw, dtw_visualisation

    return {"dtaidistance": lambda: render(dtw_visualisation.plot_warping(x, y, dtw.warping_path_fast(x, y))[0])}


def drawn_tables(x: np.ndarray, y: np.ndarray) -> Calls:
    from dtaidistance import dtw, dtw_visualisation

    def draw() -> None:
        table = dtw.warping_paths_fast(x, y)[1]
        render(dtw_visualisation.plot_warpingpaths(x, y, table, path=dtw.best_path(table))[0])

    return {"dtaidistance": draw}


def plot(name: str, inputs: Callable[..., tuple[Any, ...]], sizes: list[Size], peers: Any = None) -> Row:
    def draw(*arguments: Any) -> None:
        render(np.ravel(getattr(gpudtw.plot, name)(*arguments))[0].figure)

    return Row(f"plot.{name}", draw, inputs, sizes, peers, unchecked=["dtaidistance"])


def distances(count: int) -> tuple[np.ndarray]:
    return (gpudtw.pairwise(random_walks(count, 16), **ONE_THREAD),)


def members_and_mean(count: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    X = random_walks(count, length)
    return X, X.mean(axis=0)


def selection(count: int, length: int) -> tuple[gpudtw.WindowSelection]:
    return (gpudtw.select_window(*labelled(count, length), **ONE_THREAD),)


def search_result(length: int, points: int) -> tuple[Any, ...]:
    query, series = query_and_recording(length, points)
    return series, gpudtw.search(query, series, k=5, window=5, **ONE_THREAD), length


PAIR = [(16,), (200,), (2000,)]
COLLECTION = [(6, 16), (100, 100), (3000, 256)]

ROWS = [
    plot("alignment", two_walks, PAIR, drawn_alignments),
    plot("cost_matrix", two_walks, PAIR, drawn_tables),
    plot("distance_matrix", distances, [(6,), (200,), (3000,)]),
    plot("average", members_and_mean, COLLECTION),
    plot("clusters", labelled, COLLECTION),
    plot("window_errors", selection, [(6, 16), (50, 100), (100, 256)]),
    plot("matches", search_result, [(16, 200), (128, 50_000), (128, 1_000_000)]),
]
