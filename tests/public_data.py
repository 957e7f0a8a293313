"""The public data sets, which are read in place and never copied into the project."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("GPUDTW_DATA", Path(__file__).parents[2] / "shared" / "data"))


def data_file(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is not in {FOLDER}; set GPUDTW_DATA to the folder of public data")
    return path
