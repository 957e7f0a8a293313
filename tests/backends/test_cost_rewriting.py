"""A cost function that works on whole points means what it says, whether it is rewritten or run as written."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import cfunc, njit, vectorize
from numba.extending import register_jitable

import gpudtw
from gpudtw._backends.user_cost.unrolling import unrolled

# Every threshold below lies among or between these, so pairs of them reach both sides of each branch.
VALUES = [-999.0, -2.0, -0.5, 0.0, 0.5, 1.0, 3.0, 6000.0]
POINTS = np.random.default_rng(0).choice(VALUES, (150, 2, 2))
CONSTANTS = st.sampled_from(["0", "1", "2", "0.5", "-999", "5000"])


def composed(templates, depth):
    """A template's fields name what may stand there: an Array, a Mask, a Number, a Test or a Constant."""

    def filled(template):
        parts = {f"{kind}{copy}": part for kind, part in grammar(depth - 1).items() for copy in ("", 2)}
        used = {name: part for name, part in parts.items() if f"{{{name}}}" in template}
        return st.fixed_dictionaries(used).map(lambda fields: f"({template.format(**fields)})")

    return st.sampled_from(templates.strip().replace("\n", ";").split(";")).flatmap(filled)


ARRAYS = """{A} - {A2};{A} * {N};{A} / {A2};{C} - {A};{A} ** 2;{A} % 3;np.abs({A});np.sqrt({A});np.sign({A});{A}[::-1]
np.maximum({A}, {C});np.minimum({A}, {A2});np.fmin({A}, {A2});np.fmax({C}, {A});np.clip({A}, 0.0, 2.0);{A} * {M}
np.where({M}, {A}, {N});np.where({A}, 1.0, {A2});np.nan_to_num({A}, True, 0.0, 1.0, 1.0);np.cumsum({A})"""
MASKS = """{A} > {C};{A} <= {A2};{A} == {C};{A} != {A2};~{M};{M} & {M2};{M} | {M2};{M} ^ {M2};np.isnan({A})
np.isfinite({A});np.logical_or({A}, {C});np.logical_and({A}, {M});np.logical_not({A})"""
NUMBERS = """{A}.sum();{A}.max();np.min({A});{A}.mean();{A}[0];np.nansum({A});{A} @ {A2};{M}.sum() * 1.0;{N} + {N2}
{N} if {T} else {N2};{N} and {N2};{N} or {N2};min({N}, {N2});max({N}, {N2});{N} * {T};np.nanmax({A});abs({N})"""
TESTS = """{N} > {C};{N} == {C};{N} != {N2};{M}.any();np.all({M});~({N} < {C});~{M}[0];{T} and {T2};{T} or {T2}
not {T};np.isnan({N});0 < {N} < 2"""


def grammar(depth):
    leaves = {"A": "a;b;a - b", "M": "a > b;a == -999", "N": "a[0];b[1]", "T": "a[0] == -999;b[0] > 0"}
    templates = {"A": ARRAYS, "M": MASKS, "N": NUMBERS, "T": TESTS}
    parts = {kind: composed(leaves[kind], 1) if depth <= 0 else composed(templates[kind], depth) for kind in leaves}
    return parts | {"C": CONSTANTS}


def function_of(source):
    return eval(f"lambda a, b: {source}", {"np": np, "math": math})


SOURCES = st.integers(2, 4).flatmap(lambda depth: grammar(depth)["N"])


@settings(max_examples=400)
@given(SOURCES)
def test_a_rewrite_equals_plain_numpy(source):
    """The rewritten program is run by Python here, which is quick enough for hundreds of functions."""
    function = function_of(source)
    rewritten = unrolled(function, 2)
    if rewritten is None:
        assert "nan_to_num" in source or "cumsum" in source or source.count("(") > 25
        return
    # With NumPy's numbers, as in Numba, the root of a negative number or a division by zero raises nothing.
    constants = (np.float64(value) if isinstance(value, float) else value for value in rewritten.__code__.co_consts)
    rewritten.__code__, rewritten.__globals__["math"] = rewritten.__code__.replace(co_consts=tuple(constants)), np
    with np.errstate(all="ignore"):
        found, expected = ([float(version(a, b)) for a, b in POINTS] for version in (rewritten, function))
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=source)


@settings(max_examples=10)
@given(SOURCES.filter(lambda source: "nan_to_num" not in source))
def test_a_compiled_function_equals_plain_numpy(source):
    function = function_of(f"np.fmin(np.abs(a * 0 + {source}), 1e9).sum()")
    with np.errstate(all="ignore"):
        expected = [function(a, b) for a, b in POINTS]
    found = gpudtw.paired(POINTS[:, :1], POINTS[:, 1:], cost=function, layout="time_first")
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=source)


def unless_missing(a, b):
    gone = a[0] == -999
    return np.abs(a - b).sum() if ~gone else 0.0


def changes_an_alias(a, b):
    gaps = np.abs(a - b)
    same = gaps
    gaps *= 2
    gaps[0] += 1
    return same.sum()


def swallows_errors(a, b):
    try:
        return np.floor(np.abs(a - b)).sum()
    except Exception:
        return 0.0


truncated = njit("i8(f8)")(lambda value: value if value > 5000 else 0)


@pytest.mark.parametrize(
    ("function", "a", "b", "expected"),
    [
        (unless_missing, -999, 1, 0),
        (lambda a, b: np.abs(a - b).sum() + np.logical_or(np.maximum(a - 5000, 0), 0).sum(), 6000, 6000, 1),
        (lambda a, b: np.fmin(np.sqrt(5000 - np.abs(a - b)), 1.0).sum(), 6000, 0, 1),
        (lambda a, b: ((a > 5000) + (b > 5000)).sum(), 6000, 6000, 1),
        (lambda a, b: truncated(np.abs(a - b).sum()), 6000.5, 0, 6000),
        (lambda a, b: np.abs(a - b).sum() * np.isscalar(a[0]), 3, 1, 2),
        (changes_an_alias, 3, 1, 5),
        (swallows_errors, 3.5, 1, 2),
    ],
)
def test_functions_that_a_careless_rewrite_would_change(function, a, b, expected):
    assert gpudtw.distance([a], [b], cost=function) == expected


@pytest.mark.parametrize("decorate", [vectorize, vectorize(["f8(f8)"]), register_jitable, njit, lambda plain: plain])
def test_a_helper_sees_the_current_value_of_what_it_reads(decorate):
    scope = {"K": 2.0, "__name__": "users_module"}
    exec("def scaled(value): return K * value", scope)
    helper = decorate(scope["scaled"])
    for scope["K"] in (2.0, 3.0):
        assert gpudtw.distance([1], [5], cost=lambda a, b: helper(b[0])) == 5 * scope["K"]


def test_a_helper_that_cannot_be_compiled_afresh_is_refused():
    helper = cfunc("f8(f8)")(lambda value: value)
    with pytest.raises(TypeError, match="plain function"):
        gpudtw.distance([1], [5], cost=lambda a, b: helper(b[0]))
