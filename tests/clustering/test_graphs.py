"""KNeighborsTransformer, and the neighbour estimators' functions of distance and several targets."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn import neighbors
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks

import gpudtw
from gpudtw import KNeighborsTransformer
from tests.clustering.test_clustering import FORMS, X, y
from tests.samples import stack


@estimator_checks.parametrize_with_checks([KNeighborsTransformer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", FORMS)
def test_the_graph_is_scikit_learns(form):
    train, test = FORMS[form][:20], FORMS[form][20:]
    ours, theirs = (
        KNeighborsTransformer(4, mode="distance"),
        neighbors.KNeighborsTransformer(n_neighbors=4, metric="precomputed"),
    )
    graphs = [ours.fit_transform(train), theirs.fit_transform(gpudtw.pairwise(train))]
    graphs += [ours.transform(test), theirs.transform(gpudtw.pairwise(test, train))]
    for actual, expected in graphs[:2], graphs[2:]:
        for part in "data", "indices", "indptr":
            np.testing.assert_array_equal(getattr(actual, part), getattr(expected, part))


def test_a_series_is_its_own_first_neighbour_among_equals():
    graph = KNeighborsTransformer(2).fit_transform(np.zeros((5, 3)))
    assert (graph.indices[::3].tolist(), graph.nnz) == ([0, 1, 2, 3, 4], 15)


@pytest.mark.parametrize(("count", "options"), [(24, {}), (200, {}), (24, {"rotations": True})])
def test_a_symmetric_graph_is_connected_at_true_distances(count, options):
    series = stack(count, 12)
    matrix = gpudtw.pairwise(series, **options)
    assert connected_components(KNeighborsTransformer(1, **options).fit_transform(series))[0] > (
        16 if count > 99 else 1
    )
    graph = KNeighborsTransformer(1, symmetric=True, **options).fit_transform(series)
    edges = graph.tocoo()
    assert ((edges.data == matrix[edges.row, edges.col]) | (edges.data == matrix[edges.col, edges.row])).all()
    assert (np.diff(edges.data)[np.diff(edges.row) == 0] >= 0).all()
    assert (edges.col[graph.indptr[:-1]] == np.arange(count)).all()
    np.testing.assert_array_equal(graph.toarray(), graph.toarray().T)
    assert connected_components(graph)[0] == 1
    if count < 99 and not options:
        assert minimum_spanning_tree(graph).sum() == pytest.approx(minimum_spanning_tree(matrix).sum())


def test_hdbscan_takes_a_graph_with_duplicates():
    graph = KNeighborsTransformer(5, symmetric=True).fit_transform(X[:3].repeat(10, axis=0))
    found = HDBSCAN(8, min_samples=3, metric="precomputed", copy=True).fit_predict(graph)
    assert adjusted_rand_score(np.arange(30) // 10, found) == 1


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
def test_functions_as_weights_and_several_targets(weights):
    train, test, targets = X[:20], X[20:], stack(20, 3)
    within, across = gpudtw.pairwise(train), gpudtw.pairwise(test, train)
    for name, truth, method in ("Regressor", targets, "predict"), ("Classifier", np.arange(20) % 4, "predict_proba"):
        ours = getattr(gpudtw, f"KNeighbors{name}")(3, weights=weights).fit(train, truth)
        theirs = getattr(neighbors, f"KNeighbors{name}")(3, weights=weights, metric="precomputed").fit(within, truth)
        np.testing.assert_allclose(getattr(ours, method)(test), getattr(theirs, method)(across))
    model = gpudtw.KNeighborsRegressor(3, window="auto", weights=weights)
    assert model.fit(train, targets[:, [0, 0]]).window_ == model.fit(train, targets[:, 0]).window_


def test_an_infinite_weight_takes_all_and_a_bad_one_is_refused():
    np.testing.assert_array_equal(gpudtw.KNeighborsRegressor(9, weights=lambda d: 1 / d).fit(X, y).predict(X), y)
    for weights, message in (np.negative, "0 or more"), (np.zeros_like, "not all 0"), (np.ravel, "shape"):
        with pytest.raises(ValueError, match=message):
            gpudtw.KNeighborsClassifier(2, weights=weights).fit(X, y).predict(X)
