"""Input files for the rows that read them, in a folder that is removed at exit."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from bench.workloads import labelled


@cache
def folder() -> Path:
    path = tempfile.mkdtemp(prefix="gpudtw-survey-")
    atexit.register(shutil.rmtree, path)
    return Path(path)


@cache
def labelled_file(ending: str, count: int, length: int, seed: int = 0) -> Path:
    """A .csv or .npy file leaves the labels out."""
    X, y = labelled(count, length, seed=seed)
    path, samples = folder() / f"{count}x{length}-{seed}_TRAIN{ending}", ",".join(["%.8g"] * length)
    if ending == ".npy":
        np.save(path, X)
    elif ending == ".npz":
        np.savez(path, X=X, y=y)
    elif ending == ".csv":
        np.savetxt(path, X, samples)
    elif ending == ".tsv":
        np.savetxt(path, np.c_[y, X], "%.8g", "\t")
    elif ending == ".ts":
        header = "@problemName shapes\n@timestamps false\n@univariate true\n@equalLength true\n@classLabel true 0 1 2"
        np.savetxt(path, np.c_[X, y], f"{samples}:%d", header=f"{header}\n@data", comments="")
    else:
        steps = "".join(f"@attribute t{step} numeric\n" for step in range(length))
        header = f"@relation shapes\n{steps}@attribute target {{0,1,2}}\n@data"
        np.savetxt(path, np.c_[X, y], f"{samples},%d", header=header, comments="")
    return path
