"""Each row of docs/migrating.md gives the same numbers in both libraries. `make test-peers` has all of them."""

import os
import re
from importlib import import_module
from itertools import product

import numpy as np
import pytest

import gpudtw
from tests import ROOT
from tests.project.pages import code


@pytest.mark.parametrize("peer", ["tslearn", "aeon", "dtaidistance", "dtw-python", "librosa"])
@pytest.mark.exhaustive
def test_calls_side_by_side_give_the_same_numbers(peer):
    if not os.environ.get("GPUDTW_REQUIRE_PEERS"):
        pytest.importorskip(peer.removesuffix("-python"), reason=f"`make test-peers` compares with {peer}")
    page, names = (ROOT / "docs" / "migrating.md").read_text(), {}
    section = page.split(f"\n## {peer}\n")[1].partition("\n## ")[0]
    exec(code(page) + code(section, "py"), names)
    rows = re.findall(r"^\| `(.*)` \| `(.*)` \|$", section, re.M)
    assert len(rows) == section.count("\n| `") > 0
    for row in rows:
        theirs, ours = (np.squeeze(eval(call, names)) for call in row)
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9, err_msg=row[0])


@pytest.mark.parametrize(
    "step", ["symmetric1", "symmetric2", "asymmetric", "symmetricP05", "symmetricP1", "symmetricP2"]
)
def test_every_pattern_and_end_of_dtw_python(step):
    dtw = import_module("dtw") if os.environ.get("GPUDTW_REQUIRE_PEERS") else pytest.importorskip("dtw")
    rng, normalized = np.random.default_rng(0), step != "symmetric1"
    for _, begin, end in product(range(20), {False, step == "asymmetric"}, {False, normalized}):
        x, y = (rng.normal(size=(length, 3)) for length in rng.integers(50, 70, 2))
        theirs = dtw.dtw(x, y, step_pattern=step, open_begin=begin, open_end=end)
        ours = gpudtw.align(x, y, cost="euclidean", measure=gpudtw.DTW(step, begin, end, normalized))
        assert ours.distance == pytest.approx(theirs.normalizedDistance if normalized else theirs.distance, rel=1e-12)
        np.testing.assert_array_equal(ours.path.T, [theirs.index1, theirs.index2])


def test_the_parallelogram_of_tslearn():
    metrics, rng = pytest.importorskip("tslearn.metrics"), np.random.default_rng(0)
    for n, m, slope in zip(*rng.integers(30, 60, (2, 20)), rng.choice([1.5, 2.0, 3.0], 20), strict=True):
        table = gpudtw.cost_matrix(np.zeros(n), np.zeros(m), window=gpudtw.Itakura(slope))
        np.testing.assert_array_equal(table == 0, metrics.itakura_mask(n, m, max_slope=slope))
