"""Checks that ten times the input costs no more time or peak memory than the job implies."""

import argparse
import math
import sys
import tracemalloc
import warnings
from collections.abc import Iterator
from time import process_time
from typing import NamedTuple

from bench.survey import catalogue
from bench.survey.row import Row, Size
from bench.survey.timing import timed

SLACK = 2  # a larger job falls out of the caches
BUFFER_BYTES = 8e6  # working space of bounded size, which a small job does not fill
ROUNDS, ENOUGH_SECONDS = 5, 0.3


class Axis(NamedTuple):
    """The entries of a size that grow, and the powers of them that the job's time and memory should follow."""

    name: str
    entries: tuple[int, ...]
    time: int
    memory: int


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def collection(count: tuple[int, int], length: tuple[int, int]) -> list[Axis]:
    """Each argument is the powers for time and memory."""
    return [Axis("count", (0,), *count), Axis("length", (1,), *length)]


def pair(time: int, memory: int) -> list[Axis]:
    return [Axis("length", (0,), time, memory)]


LINEAR = collection((1, 1), (1, 1))
EACH_SERIES = collection((1, 1), (2, 1))
EACH_TABLE = collection((1, 1), (2, 2))  # paths and gradients keep a table
MATRIX = collection((2, 2), (2, 1))
NEAREST_IN_BAND = collection((2, 1), (1, 1))
SEARCH_IN_BAND = [Axis("count", (0, 1), 2, 1), Axis("length", (2,), 1, 1)]
RECORDING = [Axis("query", (0,), 1, 1), Axis("length", (1,), 1, 1)]

# row: the size to grow from, and the axes
CHECKS: dict[str, tuple[Size, list[Axis]]] = {
    "distance": ((4000,), pair(2, 1)),
    "distance, radius 1": ((200_000,), pair(1, 1)),
    "distance, rotations": ((150,), pair(3, 2)),
    "paired": ((1000, 128), EACH_SERIES),
    "pairwise": ((100, 100), MATRIX),
    "pairwise, radius 1": ((300, 100), collection((2, 2), (1, 1))),
    "pairwise, odd lengths": ((100, 101), MATRIX),
    "pairwise, one long among short": ((60, 32, 10_000), [Axis("longest", (2,), 1, 1)]),
    "pairwise, 100 channels": ((12, 50, 100), [*MATRIX, Axis("channels", (2,), 1, 1)]),
    "align": ((3000,), pair(2, 2)),
    "align, radius 1": ((50_000,), pair(1, 1)),
    "align_paired": ((300, 128), EACH_TABLE),
    "align_costs": ((400,), pair(2, 2)),
    "pairwise, cost function": ((30, 100), MATRIX),
    "cost_matrix": ((400,), pair(2, 2)),
    "envelope": ((1000, 200), LINEAR),
    "lower_bound": ((200, 200), collection((2, 2), (1, 1))),
    "kneighbors": ((100, 400, 128), SEARCH_IN_BAND),
    "kneighbors, white noise": ((100, 200, 128), SEARCH_IN_BAND),
    "radius_neighbors": ((100, 200, 128), [Axis("count", (0, 1), 2, 2), SEARCH_IN_BAND[1]]),
    "leave_one_out": ((200, 128), NEAREST_IN_BAND),
    "select_window": ((600, 16), collection((2, 1), (2, 1))),  # enough series to fill its tiles
    "KNeighborsClassifier": ((150, 128), NEAREST_IN_BAND),
    "KNeighborsRegressor": ((150, 128), NEAREST_IN_BAND),
    "AdaptiveClassifier": ((60, 100, 3), NEAREST_IN_BAND),
    "search": ((128, 300_000), RECORDING),
    "StreamSearch, chunks of 1000": ((128, 30_000), RECORDING),
    "dba": ((100, 128), EACH_TABLE),
    "medoid": ((100, 100), collection((2, 1), (2, 1))),
    "synthesize": ((18, 50), collection((2, 2), (2, 2))),
    "KMeans": ((60, 100), EACH_TABLE),
    "NearestCentroid": ((60, 100), EACH_TABLE),
    "soft_dtw": ((1000,), pair(2, 1)),
    "soft_dtw_grad": ((400,), pair(2, 2)),
    "soft_alignment": ((400,), pair(2, 2)),
    "soft_pairwise": ((16, 100), MATRIX),
    "soft_barycenter": ((32, 50), EACH_TABLE),
    "torch.soft_dtw": ((64, 128, 3), EACH_SERIES),
    "torch.SoftDTWLoss, with backward": ((32, 100, 3), EACH_TABLE),
    "read, long table": ((300, 200), LINEAR),
    "pairwise, MSM": ((100, 100), collection((2, 2), (1, 1))),
    "align, symmetric2": ((1000,), pair(2, 2)),
    "locate": ((64, 50_000), RECORDING),
    "warp": ((50_000,), pair(1, 1)),
    "torch.soft_pairwise, with backward": ((8, 30, 8), collection((2, 2), (2, 2))),
    **dict.fromkeys(["KMedoids", "silhouette", "select_clusters"], ((150, 100), collection((2, 2), (1, 1)))),
    "KNeighborsTransformer": ((200, 128), NEAREST_IN_BAND),
    **dict.fromkeys(["profile", "motifs", "discords"], ((1500, 64), pair(2, 1))),
    "znormalize": ((1000, 200), LINEAR),
    "interpolate_missing": ((1000, 200), LINEAR),
    **{f"load, {ending}": ((300, 200), LINEAR) for ending in (".csv", ".tsv", ".ts", ".arff", ".npy", ".npz")},
    "plot.alignment": ((500,), pair(2, 2)),
    "plot.cost_matrix": ((200,), pair(2, 2)),
    "plot.distance_matrix": ((200,), [Axis("count", (0,), 2, 2)]),
    "plot.average": ((100, 100), LINEAR),
    "plot.clusters": ((100, 100), LINEAR),
    "plot.matches": ((128, 50_000), RECORDING[1:]),
}


def cost(row: Row, size: Size) -> Cost:
    """Memory is the peak of what Python, NumPy and Numba allocate, result included and input not."""
    call = row.our_call(row.inputs(*size))
    times: list[float] = []
    while len(times) < ROUNDS and sum(times[1:]) < ENOUGH_SECONDS:  # the first may compile
        times.append(timed(call, clock=process_time)[0])  # other processes would slow the longer call more
    tracemalloc.start()
    try:
        call()
        return Cost(min(times), tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()


def check(name: str) -> Iterator[tuple[str, bool]]:
    """For each axis, a line to print and whether growth was too fast."""
    row, (size, axes) = catalogue.ROWS[name], CHECKS[name]
    small = cost(row, size)
    for axis in axes:
        large = cost(row, tuple(number * (10 if entry in axis.entries else 1) for entry, number in enumerate(size)))
        time, memory = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
        slow = time > SLACK * 10**axis.time
        heavy = large.peak_bytes > SLACK * 10**axis.memory * small.peak_bytes + BUFFER_BYTES
        line = (
            f"{name:<34} {axis.name:<8} time {time:6.1f}x of {10**axis.time:<4} ({large.seconds:6.3f} s)  "
            f"memory {memory:6.1f}x of {10**axis.memory:<3} ({math.ceil(large.peak_bytes / 1e6):4} MB)"
        )
        yield line + "  TIME" * slow + "  MEMORY" * heavy, slow or heavy


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.survey.growth", description=__doc__)
    parser.add_argument("-k", default="", metavar="PATTERN", help="only rows whose name has this regular expression")
    pattern = parser.parse_args().k
    names = catalogue.matching(pattern, CHECKS)
    if not names:
        parser.error(f"no row matches {pattern!r}")
    warnings.simplefilter("ignore")
    print(f"Ten times the input: growth measured, of growth implied. Over {SLACK} times that is marked.")
    too_fast = []
    for name in names:
        for line, bad in check(name):
            print(line, flush=True)
            too_fast += [line] * bad
    print(f"\n{len(too_fast)} grew too fast", *too_fast, sep="\n")
    if unchecked := catalogue.left_out(CHECKS):
        print("Public, but without a check:", *unchecked)
    sys.exit(bool(too_fast))


if __name__ == "__main__":
    main()
