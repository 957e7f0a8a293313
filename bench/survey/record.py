"""The saved results, with the hardware and versions that gave them."""

import json
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import gpudtw
from bench.peers import PEERS
from bench.survey.catalogue import ROWS
from bench.survey.timing import Timing
from gpudtw._backends.cpu.vectors import REGISTER_BITS

FILE = Path(__file__).parents[1] / "results" / "cpu.json"
LIBRARIES = [*PEERS, "numba", "numpy", "scipy", "pandas", "torch"]


class Record(NamedTuple):
    hardware: str
    versions: dict[str, str]
    rows: dict[str, list[Timing]]


def merge(results: dict[str, list[Timing]]) -> Record:
    """Earlier rows stay if they still exist and ran on this hardware with these versions."""
    hardware, versions = _hardware(), _versions()
    if FILE.exists():
        earlier = Record(**json.loads(FILE.read_text()))
        if (earlier.hardware, earlier.versions) == (hardware, versions):
            results = {name: [Timing(**timing) for timing in row] for name, row in earlier.rows.items()} | results
        else:
            print(f"{FILE.name} was from other hardware or versions; its rows are dropped.", file=sys.stderr)
    record = Record(hardware, versions, {name: list(map(_rounded, results[name])) for name in ROWS if name in results})
    # A line a row keeps the file's changes readable.
    rows = (
        f"  {json.dumps(name)}: {json.dumps([each._asdict() for each in row])}" for name, row in record.rows.items()
    )
    head = f' "hardware": {json.dumps(hardware)},\n "versions": {json.dumps(versions)},\n "rows": {{\n'
    FILE.write_text("{\n" + head + ",\n".join(rows) + "\n }\n}\n")
    return record


def _rounded(timing: Timing) -> Timing:
    peers = {peer: float(f"{seconds:.4g}") for peer, seconds in timing.peers.items()}
    return timing._replace(seconds=float(f"{timing.seconds:.4g}"), peers=peers)


def _hardware() -> str:
    details = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    return f"{named[1] if named else platform.processor() or platform.machine()} ({REGISTER_BITS}-bit vectors)"


def _versions() -> dict[str, str]:
    ours = {"gpudtw": gpudtw.__version__, "Python": platform.python_version()}
    return ours | {library: version(library) for library in LIBRARIES}
