"""The CUDA source of a kernel, as one text: CuPy's disk cache does not hash included headers."""

import re
from functools import cache

import numpy as np

from gpudtw._core.sources import PACKAGE
from gpudtw.measures.cost import Cost

FOLDER = PACKAGE / "kernels" if (PACKAGE / "kernels").is_dir() else PACKAGE.parent / "kernels"
COMPILER_OPTIONS = ("--std=c++17",)
ABSOLUTE, PENALISED = 1, 2  # as in kernels/cell.cuh


def variant_of(cost: Cost) -> int:
    return ABSOLUTE * cost.absolute | PENALISED * (cost.penalty > 0)


def instance(family: str, dtype: np.dtype, *parameters: int | bool) -> str:
    """The C++ name of a kernel template's instance. The template `family` is in `family`.cu."""
    arguments = ["float" if dtype.itemsize == 4 else "double", *(str(value).lower() for value in parameters)]
    return f"{family}<{', '.join(arguments)}>"


def source_of(name: str) -> str:
    return _joined(name.partition("<")[0])


@cache
def _joined(family: str) -> str:
    included = set()

    def read(file: str) -> str:
        if file in included:
            return ""
        included.add(file)
        text = (FOLDER / file).read_text(encoding="utf-8").replace("#pragma once\n", "")
        return re.sub(r'#include "(.+)"', lambda match: read(match[1]), text)

    return read(f"{family}.cu")
