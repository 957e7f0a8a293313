"""Which cost functions count as the same, and which values they are compiled with."""

import cmath
import enum
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType

import numpy as np
import pytest
from numba import njit, vectorize

import gpudtw
from gpudtw.measures.cost_function import CostFunction

PROGRAM = """
import math, numba, numpy as np
from numpy import ones
from gpudtw.measures.cost_function import CostFunction

mean, table = object(), np.arange(3.0)
helper = numba.njit("f8(f8)")(lambda value: math.sqrt(value))
cost = lambda a, b, kind="x": helper((ones(3) * table).mean()) + (kind in {"w", "x", "y", "z"})
print(CostFunction.of(cost).digest)
"""


def settings_of(weight):
    outer, inner = ModuleType("outer"), ModuleType("outer.inner")
    outer.inner, inner.weight = inner, weight
    return outer


def reading(value):
    return lambda a, b: value.inner.weight


def record(*fields):
    return np.array([(1, 2)], [(field, float) for field in fields])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (settings_of(1.0), settings_of(2.0)),
        (vectorize(lambda value: value + 1), vectorize(lambda value: value + 2)),
        (math.remainder, np.remainder),
        (math.sqrt, cmath.sqrt),
        (enum.IntEnum("Weights", {"x": 1}), enum.IntEnum("Weights", {"x": 2})),
        (record("near", "far"), record("far", "near")),
        (njit(lambda x, y: x - y), njit(lambda y, x: y - x)),
        (njit(lambda *, weight=1: weight), njit(lambda *, weight=2: weight)),
    ],
)
def test_functions_that_read_different_values_differ(one, other):
    assert CostFunction.of(reading(one)) == CostFunction.of(reading(one)) != CostFunction.of(reading(other))


def test_a_digest_is_the_same_in_every_process():
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    ]
    first, second = (run.communicate()[0].strip() for run in runs)
    assert len(first) == 64
    assert first == second


def test_a_change_reaches_modules_and_helpers():
    settings = settings_of(2.0)
    helper = njit(lambda value: settings.inner.weight * value)
    for settings.inner.weight in (2.0, 3.0):
        assert gpudtw.distance([1], [5], cost=lambda a, b: helper(b[0])) == 5 * settings.inner.weight


def test_a_helper_keeps_its_declared_types():
    for signature, expected in [("i8(f8)", 2), ("f8(f8)", 2.5)]:
        helper = njit(signature)(lambda value: value)
        assert gpudtw.distance([1], [2.5], cost=lambda a, b: helper(b[0])) == expected  # noqa: B023


def test_threads_may_bring_their_own_functions():
    def measured(weight):
        return gpudtw.distance([1, 1], [2, 2], cost=lambda a, b: weight * (b[0] - a[0]))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(measured, [1.5, 2.5, 1.5, 2.5])) == [3, 5, 3, 5]
