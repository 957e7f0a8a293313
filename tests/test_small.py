"""Small calls take a route of their own, which must give what the general one does: the same bits and errors."""

from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from gpudtw import small
from gpudtw.bounds import METHODS
from gpudtw.options import Options
from tests.samples import modes, stack, two_collections, walks, windows

CALLS = {
    "distance": lambda X, Y, **o: gpudtw.distance(X[0], Y[0], **o),
    "rotations": lambda X, Y, **o: gpudtw.distance(X[0], Y[0], rotations=True, **o),
    "align": lambda X, Y, **o: gpudtw.align(X[0], Y[0], **o),
    "cost_matrix": lambda X, Y, **o: gpudtw.cost_matrix(X[0], Y[0], **o),
    "paired": lambda X, Y, **o: gpudtw.paired(X, X[::-1], **o),
    "unmatched": gpudtw.paired,
    "align_paired": lambda X, Y, **o: gpudtw.align_paired(X, X[::-1], **o),
    "pairwise": gpudtw.pairwise,
    "condensed": lambda X, Y, **o: gpudtw.pairwise(X, condensed=True, **o),
    "kneighbors": lambda X, Y, **o: gpudtw.kneighbors(X, Y, k=2, **o),
    "own neighbours": lambda X, Y, **o: gpudtw.kneighbors(X, **o),
    "radius_neighbors": lambda X, Y, **o: gpudtw.radius_neighbors(X, Y, radius=3 / 7, **o),
    "own radius": lambda X, Y, **o: gpudtw.radius_neighbors(X, radius=np.inf, **o),
    "leave_one_out": lambda X, Y, **o: vars(gpudtw.leave_one_out(X, np.arange(len(X)) % 2, **o)),
    "select_window": lambda X, Y, window=None, **o: vars(
        gpudtw.select_window(X, np.arange(len(X)) % 2, windows=[0, window], **o)
    ),
    "medoid": lambda X, Y, **o: gpudtw.medoid(X, **o),
    "weighted medoid": lambda X, Y, **o: gpudtw.medoid(X, weights=np.arange(1, len(X) + 1), **o),
}
DEFAULT_COST_CALLS = {
    "envelope": lambda X, Y, window=2, **_: (gpudtw.envelope(X, window=window), gpudtw.envelope(X[0], window=window)),
    "soft": lambda X, Y, window=None, **_: [gpudtw.soft_pairwise(X, other, window=window) for other in (None, Y)],
    "dba": lambda X, Y, window=None, mode="dependent", **_: [
        gpudtw.dba(X, window=window, mode=mode, **start) for start in ({}, {"init": Y[0], "max_iter": 3, "tol": 0})
    ],
    "search": lambda X, Y, window=None, **_: gpudtw.search(X[0][:3], Y[0], k=2, window=window),
}
CALLS |= DEFAULT_COST_CALLS | {method: partial(gpudtw.lower_bound, method=method) for method in METHODS}
COSTS = strategies.sampled_from([{}, {"cost": "absolute", "penalty": 0.375}])


def outcome(call, *inputs, **options):
    def described(value):
        if isinstance(value, list | tuple | dict):
            return type(value), [described(item) for item in (value.values() if isinstance(value, dict) else value)]
        return type(value), np.asarray(value).dtype, repr(np.asarray(value).tolist())

    try:
        return described(call(*inputs, **options))
    except (TypeError, ValueError, UserWarning) as error:
        return repr(error)


def assert_alike(X, Y, **options):
    quick = {name: outcome(call, X, Y, **options) for name, call in CALLS.items()}
    with ExitStack() as general:
        for door in ("pair", "_job", "envelope"):
            general.enter_context(mock.patch.object(small, door, return_value=None))
        general.enter_context(mock.patch("gpudtw.scanning.BOUNDING_SHARE", 0))
        for name, call in CALLS.items():
            assert quick[name] == outcome(call, X, Y, **options), name


@pytest.fixture(autouse=True)
def _open(small_route):
    small_route()


@settings(max_examples=60)
@given(two_collections(longest=20), windows, modes, COSTS)
def test_the_same_bits(collections, window, mode, cost):
    X, Y = (np.array(side) if len({len(x) for x in side}) == 1 else side for side in collections)
    assert_alike(X, Y, window=window, mode=mode, **cost)


def spoiled(value):
    X = stack(3, 6)
    X[0, 2] = value
    return X


PLAIN = {
    "float64": stack(4, 9),
    "float32": stack(4, 9, 2, np.float32),
    "integers": (stack(4, 9) * 9).astype(np.int16),
    "a view": stack(4, 18)[::-1, ::2],
    "read-only": np.broadcast_to(stack(1, 9), (3, 9)),
    "lists": [[1, 2.5, 3], [0, 0, 7], [2, 2, 2]],
    "arrays": walks([5, 1, 9], 2),
    "many channels": walks([30, 25, 41], 70),
}
OTHERS = {
    "NaN": spoiled(np.nan),
    "inf": spoiled(np.inf),
    "huge": spoiled(1e200),
    "tiny": stack(3, 6) * 1e-200,
    "zeros": np.zeros((3, 4)),
    "padded": np.pad(stack(3, 6), ((0, 0), (0, 2)), constant_values=np.nan),
    "masked": np.ma.masked_greater(stack(3, 6), 0),
    "big-endian": stack(3, 6).astype(">f8"),
    "booleans": stack(3, 6) > 0,
    "text": [["1", "2"], ["3", "4"]],
    "too large for NumPy": [[10**30, 1], [2, 3]],
    "ragged lists": [[1, 2], [3]],
    "an empty series": [np.ones(2), np.ones(0)],
    "no channels": np.ones((2, 3, 0)),
    "mixed precision": [np.ones(2, np.float32), np.arange(3.0)],
    "mixed channels": [np.ones((2, 2)), np.ones((2, 3))],
    "one step": stack(3, 1, 2),
    "swapped": stack(3, 2, 9),
    "four axes": np.ones((2, 2, 2, 2)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", PLAIN | OTHERS)
def test_every_kind_of_input(kind):
    X = (PLAIN | OTHERS)[kind]
    assert (small.matrix(X, None, Options.parse()) is not None) == (kind in PLAIN)
    assert_alike(X, X[::-1])
    assert_alike(stack(2, 7), X, window=0.2, dtype="float32")


def test_pandas():
    X = stack(3, 8)
    np.testing.assert_array_equal(small.matrix(pd.DataFrame(X), None, Options.parse()), gpudtw.pairwise(X))
    assert small.distance(pd.Series(X[0], range(8, 0, -1)), X[1], Options.parse()) == gpudtw.distance(*X[:2])
    assert gpudtw.distance(pd.Series([1, 2, None], dtype="Int64"), [1, 3]) == 1


def test_options_are_remembered_by_type():
    assert Options.parse(1).window.steps == 1
    for window in (1.0, True, [1]):
        with pytest.raises((TypeError, ValueError), match="window"):
            Options.parse(window)
