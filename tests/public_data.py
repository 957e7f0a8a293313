"""The public data sets, which are read in place and never copied into the project."""

import os
from pathlib import Path

import pytest

import gpudtw

FOLDER = Path(os.environ.get("GPUDTW_DATA", Path(__file__).parents[2] / "shared" / "data"))


def data_file(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"{name} is not in {FOLDER}; set GPUDTW_DATA to the folder of public data")
    return path


def split_file(name, split):
    found = sorted(FOLDER.glob(f"u*/{name}/{name}_{split}.*"))
    return found[0] if found else data_file(f"{name}_{split}")


def train_and_test(name):
    return (*gpudtw.load(split_file(name, "TRAIN")), *gpudtw.load(split_file(name, "TEST")))
