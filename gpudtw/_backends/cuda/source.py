"""The CUDA source of a kernel, as one text: CuPy's disk cache does not hash included headers."""

import re
from functools import cache, lru_cache

import numpy as np

from gpudtw._backends.cuda.formulas import DEFINED, FORMULAS, cell_source, variant_for
from gpudtw._core.sources import PACKAGE
from gpudtw.measures.cost import Cost

FOLDER = PACKAGE / "kernels" if (PACKAGE / "kernels").is_dir() else PACKAGE.parent / "kernels"
COMPILER_OPTIONS = ("--std=c++17",)
ABSOLUTE, PENALISED, ROOTED = 1, 2, 4  # as in kernels/cell.cuh


def variant_of(cost: Cost, planes: int = 1) -> int:
    """For points of so many planes."""
    if cost.traits.has_own_cell:
        return variant_for(cost.formula_for_planes(planes))
    root = (ROOTED if planes > 1 else ABSOLUTE) * cost.traits.roots_points
    return ABSOLUTE * cost.absolute | PENALISED * (cost.penalty > 0) | root


def channels_in(planes: int, variant: int) -> int:
    return planes // len(FORMULAS[variant].planes) if variant & DEFINED else planes


@lru_cache(maxsize=1024, typed=True)
def instance(family: str, dtype: np.dtype, *parameters: int | bool) -> str:
    """The C++ name of a kernel template's instance. The template `family` is in `family`.cu."""
    arguments = ["float" if dtype.itemsize == 4 else "double", *(str(value).lower() for value in parameters)]
    return f"{family}<{', '.join(arguments)}>"


def source_of(name: str) -> str:
    family, last = name.partition("<")[0], name.rpartition(" ")[2].removesuffix(">")
    variant = int(last) if last.isdecimal() else 0
    return _joined(family) + (cell_source(variant) if variant in FORMULAS else "")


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
