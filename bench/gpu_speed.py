"""GPU benchmarks. Each checks a sample of its answers against the CPU, then prints one line of JSON.

A time is the best of three whole calls, from a synchronised start to a synchronised end.
"""

import argparse
import json
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from gpudtw._backends.cuda import probe
from gpudtw._core import gpu_library

Row = dict[str, Any]
Case = tuple[str, Callable[[], Row]]
# A suite is the `cases` of a file gpu_NAME.py in a feature's folder.
SUITES = {path.stem.removeprefix("gpu_"): path for path in sorted(Path(__file__).parent.glob("*/gpu_*.py"))}


def best_seconds(call: Callable[[], Any], rounds: int = 3) -> float:
    stream, times = gpu_library.cupy().cuda.get_current_stream(), []
    for _ in range(rounds):
        stream.synchronize()
        start = time.perf_counter()
        call()
        stream.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def rate(cells: float, call: Callable[[], Any], target: float | None = None) -> Row:
    seconds = best_seconds(call)
    return {"value": cells / seconds / 1e12, "unit": "T cells/s", "target": target, "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--host", action="store_true", help="tiny sizes on host-run CUDA; times mean nothing")
    arguments = parser.parse_args()
    if arguments.host:
        from tests.host_cuda.stand_in import StandIn

        stand_in = StandIn()
        gpu_library.cupy = lambda: stand_in
    print(json.dumps({"card": probe.usable(None).name, "cupy": gpu_library.cupy().__version__}), flush=True)
    for name, case in import_module(f"bench.{SUITES[arguments.suite].parent.name}.gpu_{arguments.suite}").cases(
        arguments.host
    ):
        try:
            row = case()
        except Exception as error:  # one failure must not cost the other measurements
            row = {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}
        print(json.dumps({"name": name, **row}), flush=True)


if __name__ == "__main__":
    main()
