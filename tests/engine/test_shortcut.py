"""`distance` and `align` have a short cut for one plain pair. It must give the general route's bits and errors."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from gpudtw._engine import shortcut
from gpudtw._inputs.options import Options
from tests.samples import modes, stack, two_collections, walks, windows

COSTS = strategies.sampled_from([{}, {"cost": "absolute", "penalty": 0.375}])


def outcome(call, *inputs, **options):
    try:
        result = call(*inputs, **options)
    except (TypeError, ValueError) as error:
        return repr(error)
    return type(result), repr(result), repr(np.asarray(getattr(result, "distance", result)).tolist())


def assert_alike(x, y, **options):
    for call in (gpudtw.distance, gpudtw.align):
        quick = outcome(call, x, y, **options)
        with mock.patch.object(shortcut, "KNOWN_OPTIONS", frozenset()):
            assert quick == outcome(call, x, y, **{"device": "auto"} | options)


@settings(max_examples=100)
@given(two_collections(longest=90, most=1), windows, modes, COSTS)
def test_the_same_bits(collections, window, mode, cost):
    assert_alike(collections[0][0], collections[1][0], window=window, mode=mode, **cost)


def spoiled(value):
    X = stack(3, 6)
    X[0, 2] = value
    return X


PLAIN = {
    "float64": stack(4, 9),
    "float32": stack(4, 9, 2, np.float32),
    "integers": (stack(4, 9) * 9).astype(np.int16),
    "zeros": np.zeros((3, 4)),
    "a view": stack(4, 18)[::-1, ::2],
    "read-only": np.broadcast_to(stack(1, 9), (3, 9)),
    "lists": [[1, 2.5, 3], [0, 0, 7], [2, 2, 2]],
    "many channels": walks([30, 25, 41], 70),
}
OTHERS = {
    "NaN": spoiled(np.nan),
    "inf": spoiled(np.inf),
    "huge": spoiled(1e200),
    "tiny": stack(3, 6) * 1e-200,
    "padded": np.pad(stack(3, 6), ((0, 0), (0, 2)), constant_values=np.nan),
    "masked": np.ma.masked_greater(stack(3, 6), 0),
    "big-endian": stack(3, 6).astype(">f8"),
    "booleans": stack(3, 6) > 0,
    "text": [["1", "2"], ["3", "4"]],
    "too large for NumPy": [[10**30, 1], [2, 3]],
    "no channels": np.ones((2, 3, 0)),
    "one step": walks([1, 5], 2),
    "single steps": stack(3, 1, 2),
    "empty": np.ones((2, 0)),
    "long float32": stack(2, 3400, dtype=np.float32),
    "swapped": stack(3, 2, 9),
    "four axes": np.ones((2, 2, 2, 2)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", PLAIN | OTHERS)
def test_every_kind_of_input(kind):
    X = (PLAIN | OTHERS)[kind]
    assert (shortcut.distance(X[0], X[1], {}) is not None) == (kind in PLAIN)
    for options in ({}, {"layout": "time_first"}, {"layout": "channels_first"}, {"window": 0.2, "dtype": "float32"}):
        assert_alike(X[0], X[1], **options)
        assert_alike(stack(1, 7)[0], X[0], **options)


def test_pandas():
    X = stack(3, 8)
    assert shortcut.distance(pd.Series(X[0], range(8, 0, -1)), X[1], {}) == gpudtw.distance(*X[:2])
    assert gpudtw.distance(pd.Series([1, 2, None], dtype="Int64"), [1, 3]) == 1


def test_options_are_remembered_by_type():
    assert Options.parse({"window": 1}).window.steps == 1
    for window in (1.0, True, [1]):
        with pytest.raises((TypeError, ValueError), match="window"):
            Options.parse({"window": window})
