"""Times gpudtw beside its peers in one run, and ends with each ratio to the fastest peer."""

import os
from collections import defaultdict
from statistics import geometric_mean

for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import pytest  # noqa: E402

from gpudtw._backends.cpu.vectors import REGISTER_BITS  # noqa: E402

_rates = defaultdict(dict)
_targets = {}


@pytest.fixture
def race(benchmark):
    """Time one library on one case. `work` is what a call does, since slow peers get a smaller sample."""

    def run(case, library, call, work, target=None, scales=True, rounds=None):
        benchmark.group = case
        brief = work < 1e5
        benchmark.pedantic(
            call,
            rounds=rounds or (30 if brief else 3 if work < 1e11 else 1),
            iterations=5 if brief else 1,
            warmup_rounds=brief,
        )
        _rates[case][library] = work / benchmark.stats.stats.min
        _targets[case] = target and target * (REGISTER_BITS / 512 if scales else 1)

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section(
        f"gpudtw against the fastest peer, {REGISTER_BITS}-bit vectors, 1e9 cells or points a second"
    )
    searches = []
    for case, rates in _rates.items():
        peers = {library: rate for library, rate in rates.items() if library != "gpudtw"}
        if "gpudtw" in rates and peers:
            best = max(peers, key=peers.get)
            ratio, target = rates["gpudtw"] / peers[best], _targets[case]
            searches += [ratio] * case.startswith("search")
            verdict = "" if target is None else f"  target {target:.3g}x" + "  MISSED" * (ratio < target)
            terminalreporter.line(
                f"{case:<44} {rates['gpudtw'] / 1e9:8.3g}  {best:<12} {peers[best] / 1e9:8.3g} {ratio:7.2f}x{verdict}"
            )
    if searches:
        target = 10 * REGISTER_BITS / 512
        terminalreporter.line(f"search, geometric mean: {geometric_mean(searches):.1f}x  target {target:g}x")
