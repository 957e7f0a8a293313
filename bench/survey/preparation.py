"""Rows for loading and preparing series."""

from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gpudtw
from bench.peers import Calls
from bench.survey.row import Row
from bench.survey.scratch import labelled_file
from bench.workloads import odd_lengths, one_collection


def standardised(X: np.ndarray, axis: int) -> np.ndarray:
    centred = X - X.mean(axis, keepdims=True)
    centred /= np.sqrt(np.square(centred).mean(axis, keepdims=True))
    return centred


def zscores(X: Any) -> Calls:
    return {"NumPy": lambda: [standardised(x, 0) for x in X] if isinstance(X, list) else standardised(X, 1)}


def with_gaps(X: np.ndarray) -> np.ndarray:
    """A tenth of the values go, but none at the last step, which would be padding."""
    missing = np.random.default_rng(0).random(X.shape) < 0.1
    missing[:, -1] = False
    return np.where(missing, np.nan, X)


def gappy_collection(*size: int) -> tuple[np.ndarray]:
    return (with_gaps(*one_collection(*size)),)


def gappy_odd_lengths(*size: int) -> tuple[list[np.ndarray]]:
    return ([with_gaps(x[None])[0] for x in odd_lengths(*size)[0]],)


def bridged(x: np.ndarray) -> np.ndarray:
    if x.ndim == 2:
        return np.stack(list(map(bridged, x.T)), axis=1)
    filled, missing = x.copy(), np.isnan(x)
    filled[missing] = np.interp(missing.nonzero()[0], (~missing).nonzero()[0], x[~missing])
    return filled


def interpolators(X: Any) -> Calls:
    calls: Calls = {"NumPy": lambda: list(map(bridged, X))}
    if not isinstance(X, list) and X.ndim == 2:
        calls["pandas"] = lambda: pd.DataFrame(X.T).interpolate(limit_direction="both").to_numpy().T
    return calls


def readers(path: Path) -> Calls:
    from aeon import datasets

    return {
        ".csv": {
            "pandas": lambda: pd.read_csv(path, header=None).to_numpy(),
            "NumPy": lambda: np.loadtxt(path, delimiter=","),
        },
        ".tsv": {
            "pandas": lambda: pd.read_csv(path, sep="\t", header=None).to_numpy()[:, 1:],
            "NumPy": lambda: np.loadtxt(path, delimiter="\t")[:, 1:],
        },
        ".ts": {"aeon": lambda: datasets.load_from_ts_file(str(path))[0]},
        ".arff": {"aeon": lambda: datasets.load_from_arff_file(str(path))[0]},
        ".npy": {"NumPy": lambda: np.load(path)},
        ".npz": {"NumPy": lambda: dict(np.load(path))["X"]},
    }[path.suffix]


def load(ending: str) -> Row:
    def file(count: int, length: int) -> tuple[Path]:
        return (labelled_file(ending, count, length),)

    return Row(f"load, {ending}", gpudtw.load, file, COLLECTION, readers, answer=itemgetter(0))


COLLECTION = [(6, 16), (200, 100), (4000, 256)]
znormalize = partial(Row, function=gpudtw.znormalize, inputs=one_collection, sizes=COLLECTION, peers=zscores)
interpolate = partial(
    Row, function=gpudtw.interpolate_missing, inputs=gappy_collection, sizes=COLLECTION, peers=interpolators
)
LONE_SERIES = [(1, 16), (1, 20_000), (1, 1_000_000)]
MANY_CHANNELS = [(2, 32, 100), (10, 50, 100), (100, 100, 100)]

ROWS = [
    znormalize("znormalize"),
    znormalize("znormalize, 1 x N", sizes=LONE_SERIES),
    znormalize("znormalize, odd lengths", inputs=odd_lengths),
    znormalize("znormalize, 100 channels", sizes=MANY_CHANNELS),
    znormalize("znormalize, DataFrame", given_as=pd.DataFrame),
    interpolate("interpolate_missing"),
    interpolate("interpolate_missing, 1 x N", sizes=LONE_SERIES),
    interpolate("interpolate_missing, odd lengths", inputs=gappy_odd_lengths),
    interpolate("interpolate_missing, 100 channels", sizes=MANY_CHANNELS),
    interpolate("interpolate_missing, DataFrame", given_as=pd.DataFrame),
    *map(load, (".csv", ".tsv", ".ts", ".arff", ".npy", ".npz")),
]
