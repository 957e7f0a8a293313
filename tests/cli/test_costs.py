"""--cost and --penalty."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests import reference_costs
from tests.samples import assert_close

X, QUERIES = np.split(np.random.default_rng(0).normal(size=(40, 12)), 2)
y = np.arange(20)  # a class for each series, so that a prediction names the neighbour


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("train.npz", X=X, y=y)
    np.save("queries.npy", QUERIES)


@pytest.fixture(params=[{"cost": "absolute"}, {"penalty": 0.75}, {"cost": "absolute", "penalty": 0.75}], ids=str)
def options(request):
    return request.param


@pytest.fixture
def report(cli, options):
    def run(command):
        status, out, err = cli(*command.split(), *(f"--{name}={value}" for name, value in options.items()), "--json")
        assert status == 0, err
        return json.loads(out)

    return run


def test_pairwise(report, options):
    assert_close(report("pairwise train.npz")["distances"], reference_costs.pairwise(X, **options))


def test_align(report, options):
    found = report("align train.npz queries.npy --rows 0 1")
    assert_close(found["distance"], reference_costs.distance(X[0], QUERIES[1], **options))
    np.testing.assert_array_equal(found["path"], reference_costs.path(X[0], QUERIES[1], **options))


def test_align_draws_the_costs_that_it_used(report, options, monkeypatch):
    pyplot, figures = pytest.importorskip("matplotlib.pyplot"), []
    close = pyplot.close
    monkeypatch.setattr(pyplot, "close", lambda figure: figures.append(figure) or close(figure))
    distance = report("align train.npz queries.npy --rows 0 1 --plot path.png")["distance"]
    matches, table = figures[-1].axes[:2]
    assert matches.get_title() == f"DTW distance {distance:.4g}"
    assert_close(table.images[0].get_array()[-1, -1], reference_costs.distance(X[0], QUERIES[1], **options))
    assert Path("path.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["knn", "adaptive"])
def test_classify(report, options, method):
    expected = reference_costs.pairwise(QUERIES, X, **options).argmin(axis=1).tolist()
    assert expected != reference_costs.pairwise(QUERIES, X).argmin(axis=1).tolist()
    assert report(f"classify train.npz queries.npy --method {method}")["predictions"] == expected


def test_loo(report, options):
    distances = reference_costs.pairwise(X, **options)
    np.fill_diagonal(distances, np.inf)
    assert report("loo train.npz")["predictions"] == distances.argmin(axis=1).tolist()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            "classify train.npz train.npz --method centroid --cost absolute",
            "--cost does not apply",
        ),
        ("classify train.npz train.npz --method centroid --penalty 1", "--penalty does not apply"),
        ("pairwise train.npz --cost cubed", "--cost takes squared, absolute"),
        ("loo train.npz --penalty -1", "--penalty must"),
        ("loo train.npz --penalty nan", "--penalty must"),
        ("average train.npz --cost absolute", "No such option"),
    ],
)
def test_refusals(cli, command, message):
    status, out, err = cli(*command.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
