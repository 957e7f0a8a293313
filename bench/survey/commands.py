"""Rows for the command line. Each is a whole process, beside the shortest script that does the job with a peer."""

import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers import Calls
from bench.survey.row import Row, Size
from bench.survey.scratch import folder, labelled_file
from bench.workloads import query_and_recording

ROOT = Path(__file__).parents[2]
PRELUDE = "import sys, numpy as np; paths = sys.argv[1:]\n"
READ = "A, B = np.loadtxt(paths[0]), np.loadtxt(paths[1]) if paths[2:] else None; X, y = A[:, 1:].copy(), A[:, 0]\n"
DTAIDISTANCE = READ + "from dtaidistance import dtw\n"
WILDBOAR = READ + "from wildboar.distance import argmin_distance\nband = {'r': 11.5 / X.shape[1]}\n"
MATRIX = "dtw.distance_matrix({}, use_c=True, use_pruning=False)"

# A script gets the input files, then the output file. It saves its answer there or prints it.
SCRIPTS = {
    "pairwise": {
        "dtaidistance": DTAIDISTANCE + f"np.save(paths[-1], {MATRIX.format('X')})",
        "aeon": READ + "from aeon.distances import dtw_pairwise_distance as dtw\nnp.save(paths[-1], dtw(X) ** 0.5)",
    },
    "classify": {
        "dtaidistance": DTAIDISTANCE + "n, both = len(B), np.vstack([B[:, 1:], X])\n"
        f"D = {MATRIX.format('both, ((0, n), (n, len(both))), compact=True, window=11')}\n"
        "print(np.mean(y[np.reshape(D, (n, -1)).argmin(1)] != B[:, 0]))",
        "wildboar": WILDBOAR + "found = argmin_distance(B[:, 1:], X, metric='dtw', metric_params=band)\n"
        "print(np.mean(y[found[:, 0]] != B[:, 0]))",
    },
    "loo": {
        "dtaidistance": DTAIDISTANCE + f"D = {MATRIX.format('X, window=11')}\n"
        "np.fill_diagonal(D, np.inf); print(np.mean(y[D.argmin(1)] != y))",
        "wildboar": WILDBOAR + "found = argmin_distance(X, X, k=2, sorted=True, metric='dtw', metric_params=band)\n"
        "print(np.mean(y[found[:, 1]] != y))",
    },
    "search": {
        "wildboar": "from wildboar.distance import pairwise_subsequence_distance as search\n"
        "query, series = map(np.load, paths[:2]); band = {'r': 10.5 / len(query)}\n"
        "print(search(query, series, metric='scaled_dtw', metric_params=band, return_index=True)[1])",
    },
    "align": {"dtaidistance": DTAIDISTANCE + "np.save(paths[-1], dtw.warping_path_fast(X[0], B[0, 1:].copy()))"},
    "average": {
        "dtaidistance": DTAIDISTANCE + "from dtaidistance.dtw_barycenter import dba_loop\n"
        f"start = X[({MATRIX.format('X')} ** 2).sum(1).argmin()].copy()\n"
        "np.save(paths[-1], dba_loop(X, start, max_it=5, thr=None, use_c=True))",
    },
    "cluster": {
        "dtaidistance": READ + "from dtaidistance.clustering.kmeans import KMeans\nnp.random.seed(0)\n"
        "found = KMeans(3, dists_options={'use_c': True}, show_progress=False).fit(X, use_parallel=False)[0]\n"
        "np.save(paths[-1], [label for i in range(len(X)) for label in found if i in found[label]])",
    },
}


def output() -> Path:
    return folder() / "output.npy"


def run(*arguments: Any) -> Any:
    """The array that the process saved, or else the JSON that it printed."""
    output().unlink(missing_ok=True)
    process = subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return np.load(output()) if output().exists() else json.loads(process.stdout)


def command(line: str, inputs: Callable[..., tuple[Any, ...]], sizes: list[Size], **fields: Any) -> Row:
    """The inputs follow `line`. OUT and NEW in it stand for output files."""
    name = line.split()[0]

    def ours(*arguments: Any) -> Any:
        files = {"OUT": output(), "NEW": folder() / "new.npz"}
        settings = [] if name == "doctor" else ["--jobs", 1, "--device", "cpu"]
        return run("-m", "gpudtw", *(files.get(word, word) for word in line.split()), *arguments, *settings, "--json")

    def scripts(*paths: Path) -> Calls:
        return {peer: partial(run, "-c", PRELUDE + code, *paths, output()) for peer, code in SCRIPTS[name].items()}

    return Row(f"gpudtw {name}", ours, inputs, sizes, scripts if name in SCRIPTS else None, **fields)


def one_file(count: int, length: int) -> tuple[Path]:
    return (labelled_file(".tsv", count, length),)


def two_files(count: int, length: int) -> tuple[Path, Path]:
    return labelled_file(".tsv", count, length), labelled_file(".tsv", count, length, seed=1)


def recording_files(length: int, points: int) -> tuple[Path, Path]:
    paths = folder() / "query.npy", folder() / "recording.npy"
    for path, series in zip(paths, query_and_recording(length, points), strict=True):
        np.save(path, series)
    return paths


def first_start(report: dict[str, Any]) -> int:
    return report["starts"][0]


SMALL = 30, 100
error = itemgetter("error")

ROWS = [
    command("pairwise -o OUT", one_file, [SMALL, (240, 256)], batch=True),
    command("classify --window 10", two_files, [SMALL, (650, 256)], batch=True, answer=error),
    command("loo --window 10", one_file, [SMALL, (900, 256)], batch=True, answer=error),
    command("search --window 10", recording_files, [(128, 5000), (128, 20_000_000)], batch=True, answer=first_start),
    command("align --rows 0 0 -o OUT", two_files, [(3, 100), (3, 8000)]),
    # Beyond 50 series ours samples the medoid, which the script does not.
    command("average --max-iter 5 -o OUT", one_file, [SMALL, (50, 1000)], batch=True),
    # Both run to their own stopping rule from their own random start.
    command("cluster -k 3 -o OUT", one_file, [SMALL, (500, 256)], batch=True, unchecked=["dtaidistance"]),
    command("synthesize -o NEW", one_file, [SMALL, (150, 256)], batch=True),
    command("demo --series", lambda count: (count,), [(30,), (1500,)]),
    command("doctor", tuple, [()]),
]
