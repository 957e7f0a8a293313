"""Everything that needs a real card: the GPU tests, a pass under compute-sanitizer, and the benchmarks.

Each stage is a process with a time limit. A failure does not stop the next stage, and
DIR/gpu_check.json is saved after each. Their output goes to DIR/gpu_check.log.
"""

import argparse
import datetime
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bench.gpu_speed import SUITES

ROOT = Path(__file__).parents[1]
TOTAL_SECONDS = 540
SANITIZED = "sanitized"  # the pytest mark of tests that are short and reach every kernel


class Stage(NamedTuple):
    name: str
    command: list[str] | None  # None if its tool is missing
    seconds: float
    environment: dict[str, str]


def stages(host: bool) -> Iterator[Stage]:
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short"]
    pytest.append("--continue-on-collection-errors")  # a library that this machine lacks must not stop the rest
    workers = ["-n", str(min(14, os.cpu_count() or 1))] if importlib.util.find_spec("xdist") else []
    if host:
        yield Stage("tests", [*pytest, "tests/distances/test_contract.py", "-k", "euclidean and host-cuda"], 100, {})
    else:
        yield Stage("tests", [*pytest, "-m", "cuda", *workers], 180, {"GPUDTW_REQUIRE_GPU": "1"})
    tool = None if host else shutil.which("compute-sanitizer")
    checked = [*pytest, "-m", f"cuda and {SANITIZED}", *workers]
    command = [tool, "--error-exitcode", "9", "--target-processes", "all", *checked] if tool else None
    yield Stage("sanitizer", command, 120, {"GPUDTW_REQUIRE_GPU": "1", "GPUDTW_NO_POOL": "1"})
    for suite in SUITES:
        yield Stage(suite, [sys.executable, "-m", "bench.gpu_speed", suite, *["--host"] * host], 120, {})


def run(stage: Stage, folder: Path, seconds_left: float) -> dict[str, Any]:
    if stage.command is None:
        return {"status": "skipped", "summary": "its tool is not installed", "rows": []}
    log, start = folder / "gpu_check.log", time.monotonic()
    with log.open("ab") as output:
        earlier = output.tell()
        process = subprocess.Popen(
            stage.command,
            cwd=ROOT,
            env=os.environ | stage.environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            status = "failed" if process.wait(max(0, min(stage.seconds, seconds_left))) else "passed"
        except subprocess.TimeoutExpired:
            status = "timed out"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    lines = log.read_bytes()[earlier:].decode(errors="replace").splitlines()
    rows = [json.loads(line) for line in lines if line.startswith('{"') and line.endswith("}")]
    if status == "passed" and any("error" in row for row in rows):
        status = "failed"
    summary = lines[-1].strip("= ") if lines and not lines[-1].startswith('{"') else ""
    return {"status": status, "summary": summary, "seconds": round(time.monotonic() - start, 1), "rows": rows}


def table(report: dict[str, Any]) -> Iterator[str]:
    for stage in report["stages"].values():
        for row in stage["rows"]:
            if "error" in row:
                yield f"{row['name']:<52} {row['error']}"
            elif "value" in row:
                target, below = row.get("target"), row.get("lower_is_better", False)
                missed = target is not None and (row["value"] > target if below else row["value"] < target)
                verdict = "" if target is None else f"  target {target:g}" + "  MISSED" * missed
                yield f"{row['name']:<52} {row['value']:8.3f} {row['unit']}{verdict}"
    for name, stage in report["stages"].items():
        yield f"{name:<12} {stage['status']:<10} {stage['summary'][:200]}"
    yield f"Card: {report['card']}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=[stage.name for stage in stages(host=False)])
    parser.add_argument("--host", action="store_true", help="tiny sizes on host-run CUDA; times mean nothing")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + TOTAL_SECONDS
    report: dict[str, Any] = {"card": "none found", "date": datetime.date.today().isoformat(), "stages": {}}
    for stage in stages(arguments.host):
        if arguments.only and stage.name not in arguments.only:
            continue
        print(f"Running {stage.name}...", file=sys.stderr, flush=True)
        result = report["stages"][stage.name] = run(stage, arguments.out, deadline - time.monotonic())
        report["card"] = next((row["card"] for row in result["rows"] if "card" in row), report["card"])
        (arguments.out / "gpu_check.json").write_text(json.dumps(report, indent=1) + "\n")
    print("\n".join(table(report)))
    return int(any(stage["status"] in ("failed", "timed out") for stage in report["stages"].values()))


if __name__ == "__main__":
    sys.exit(main())
