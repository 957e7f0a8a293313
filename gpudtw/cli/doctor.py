"""`gpudtw doctor`."""

import platform
from importlib import metadata
from typing import Annotated, Any

import numpy as np
import typer

import gpudtw
from gpudtw import _backends
from gpudtw._core import gpu_library
from gpudtw._inputs.options import Options
from gpudtw.cli import flags
from gpudtw.cli.output import print_json, printable

PACKAGES = ("numpy", "numba", "llvmlite", "scikit-learn", "cupy-cuda12x", "cupy-cuda13x", "cupy", "torch")


def doctor(
    device: Annotated[str, typer.Option(help="Exit with status 1 unless this device works.")] = "auto",
    json: flags.Json = False,
) -> None:
    """Check the installation. Lists versions, runs a kernel on each device, and says how to mend what fails."""
    Options.parse({"device": device})
    versions = {"gpudtw": gpudtw.__version__, "python": platform.python_version()}
    for package in PACKAGES:
        for distribution in metadata.distributions(name=package):
            versions.setdefault(package, distribution.version)
    try:
        runtime = gpu_library.cupy().cuda.runtime
        gpus = [f"cuda:{index}" for index in range(runtime.getDeviceCount())]
        versions["CUDA of the driver"] = (
            f"{runtime.driverGetVersion() // 1000}.{runtime.driverGetVersion() % 1000 // 10}"
        )
    except Exception:  # Examining "cuda" below names the cause.
        gpus = []
    wanted = {"auto": "cpu", "cuda": gpus[0] if gpus else "cuda"}.get(device, device)
    reports = {name: _examine(name) for name in dict.fromkeys(["cpu", *(gpus or ["cuda"]), wanted])}
    clash = [package for package in versions if package.startswith("cupy")]
    problems = [f"{' and '.join(clash)} clash: uninstall them all, then install one."] * (len(clash) > 1)
    if (major := gpu_library.cuda_of_torch()) is not None:
        versions["CUDA of torch"] = str(major)
        if len(clash) == 1 and clash[0] not in ("cupy", f"cupy-cuda{major}x"):
            problems.append(f"{clash[0]} is for another CUDA than torch. Uninstall it. {gpu_library.install_advice()}")

    if json:
        print_json({"versions": versions, "devices": reports, "problems": problems})
    else:
        for package, version in versions.items():
            print(f"{package:<20}{version}")
        for name, report in reports.items():
            print(printable(f"{name:<20}{'works' if report['works'] else 'unavailable'}: {report['detail']}"))
        print(*problems, sep="\n", end="\n" * bool(problems))
    raise typer.Exit(0 if reports[wanted]["works"] else 1)


def _examine(device: str) -> dict[str, Any]:
    try:
        distances = gpudtw.pairwise(np.array([[0.0, 0, 3, 0], [0, 3, 0, 4]]), device=device)
        if distances[0, 1] != 4:
            raise RuntimeError(f"a test distance came out as {distances[0, 1]} instead of 4. Please report this.")
    except Exception as error:
        advice = " Try: pip install --upgrade numba" if device == "cpu" else ""
        return {"works": False, "detail": f"{error}{advice}"}
    threads = f", {Options.parse({}).threads()} threads" if device == "cpu" else ""
    return {"works": True, "detail": _backends.best_device(device)[1] + threads}
