"""Installs the oldest or the newest dependencies that pyproject.toml allows, into the environment that runs this."""

import argparse
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
WHEELS_ONLY = "--only-binary=:all:"
TOOLS = {"build", "mypy", "myst-parser", "ruff", "sphinx"}


def name(requirement):
    return re.match(r"[\w.-]+", requirement)[0]


def requirements(age, extras=()):
    """What the tests need. PyTorch takes gigabytes, so it comes only as one of `extras`."""
    optional = PROJECT["optional-dependencies"]
    left_out = TOOLS | {"torch"}
    if age == "newest":
        left_out |= {"numba-cuda", "numpy"}  # `dev` holds NumPy back for numba-cuda
    chosen = [line for line in optional["dev"] if name(line) not in left_out]
    chosen += [line for extra in ("cluster", "plot", *extras) for line in optional[extra]]
    return list(dict.fromkeys(PROJECT["dependencies"] + chosen))


def numbers(version):
    return [int(part) for part in re.findall(r"\d+", version)]


def releases(package):
    """Those with a wheel for this Python."""
    listing = subprocess.run([*PIP, "index", "versions", "--json", WHEELS_ONLY, package], capture_output=True)
    # A package for another platform has none, and its marker leaves it out.
    return json.loads(listing.stdout)["versions"] if listing.returncode == 0 else []


def at_floor(requirement):
    """Pins a floor to the first release from there on. A floor can be older than the Python in use."""

    def pin(floor):
        allowed = [release for release in releases(name(requirement)) if numbers(release) >= numbers(floor[1])]
        return "==" + min(allowed, key=numbers, default=floor[1])

    versions, semicolon, marker = requirement.partition(";")
    return re.sub(r">=([\d.]+)", pin, versions) + semicolon + marker


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("age", choices=["oldest", "newest"])
    parser.add_argument("extras", nargs="*", help="further extras, such as torch")
    arguments = parser.parse_args()
    subprocess.run([*PIP, "install", "--quiet", "--upgrade", "pip"], check=True)  # an old one lists sources as wheels
    wanted = requirements(arguments.age, arguments.extras)
    pinned = map(at_floor, wanted) if arguments.age == "oldest" else wanted
    return subprocess.run([*PIP, "install", "--quiet", WHEELS_ONLY, *pinned]).returncode


if __name__ == "__main__":
    sys.exit(main())
