"""KMedoids, silhouettes and the choice of k."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_samples, silhouette_score
from sklearn.utils import estimator_checks

import gpudtw
from gpudtw import KMeans, KMedoids
from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.protocol import TileLimits
from gpudtw.clustering import medoids, silhouettes, swaps
from gpudtw.clustering.comparison import Comparison
from tests.backends.test_soft_kernels import peak_bytes
from tests.clustering.test_clustering import FORMS, X, shapes, y


@estimator_checks.parametrize_with_checks([KMedoids()])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@given(strategies.integers(0, 999), strategies.integers(1, 6), strategies.sampled_from([2, 5, 1000]))
def test_no_single_swap_improves_the_medoids(monkeypatch, seed, count, levels):
    monkeypatch.setattr(swaps, "ENTRIES_AT_ONCE", 40)
    rng = np.random.default_rng(seed)
    distances, weights = rng.integers(levels, size=(14, 9)) / 7, rng.integers(3, size=9) / 3
    found, loss = swaps.faster_pam(distances, weights, rng.permutation(14)[:count])
    assert len(set(found)) == count
    assert loss == pytest.approx(distances[found].min(axis=0) @ weights)
    for place, candidate in product(range(count), range(14)):
        assert distances[[*np.delete(found, place), candidate]].min(axis=0) @ weights > loss - 1e-9


@pytest.mark.parametrize(
    ("form", "options"),
    [("2-D", {"rotations": True}), ("3-D", {"mode": "independent"}), ("ragged", {"measure": "msm"})],
)
@pytest.mark.parametrize("sample_size", ["auto", 20])
def test_a_fit_agrees_with_the_matrix(cpu_or_card, form, options, sample_size):
    series, options = FORMS[form][: 30 if cpu_or_card == "cpu" else 9], options | {"device": cpu_or_card}
    model = pickle.loads(pickle.dumps(KMedoids(3, sample_size=sample_size, random_state=0, **options).fit(series)))
    distances = gpudtw.pairwise(series, **options)[:, model.medoid_indices_]
    np.testing.assert_array_equal(model.transform(series), distances)
    np.testing.assert_array_equal([model.labels_, model.predict(series)], [distances.argmin(axis=1)] * 2)
    assert model.inertia_ == -model.score(series) == pytest.approx(distances.min(axis=1).sum())
    np.testing.assert_array_equal(model.cluster_centers_[1], series[model.medoid_indices_[1]])


def test_an_asymmetric_distance_is_from_the_series_to_its_medoid():
    series, options = np.random.default_rng(0).normal(size=(12, 9)), {"measure": gpudtw.DTW("asymmetric")}
    matrix = gpudtw.pairwise(series, **options)
    assert matrix.sum(axis=0).argmin() != matrix.sum(axis=1).argmin()
    assert KMedoids(1, **options).fit(series).medoid_indices_ == [matrix.sum(axis=0).argmin()]


def test_medoids_keep_the_callers_layout_and_values():
    series = FORMS["3-D"].swapaxes(1, 2)
    model = KMedoids(3, layout="channels_first", cost="cosine", random_state=0).fit(series)
    np.testing.assert_array_equal(model.cluster_centers_, series[model.medoid_indices_])


def test_a_large_collection_takes_a_sample(monkeypatch):
    series, labels = shapes(600)
    whole = KMedoids(3, random_state=0).fit(series)
    monkeypatch.setattr(medoids, "MOST_ENTRIES", 30_000)
    monkeypatch.setattr(medoids, "LEAST_SAMPLE", 100)
    sampled = KMedoids(3, random_state=0)
    assert peak_bytes(lambda: sampled.fit(series)) < 600 * 600 * 8 / 3
    assert sampled.inertia_ < 1.05 * whole.inertia_
    assert adjusted_rand_score(labels, sampled.labels_) == 1
    for method in "kmeans", "kmedoids":
        choice = gpudtw.select_clusters(series, [2, 3, 4], method=method, random_state=0)
        assert choice.k == 3
        assert choice.scores[1] == pytest.approx(gpudtw.silhouette(series, labels).mean(), abs=0.02)


def test_too_few_distinct_series_warn():
    with pytest.warns(ConvergenceWarning, match="Only 2 of the 3"):
        assert KMedoids(3).fit([[0, 1], [0, 0, 1], [0, 1], [5, 5]]).inertia_ == 0


@pytest.mark.parametrize("options", [{}, {"rotations": True}])
@pytest.mark.parametrize(("side", "most_sums"), [(2048, 1 << 22), (7, 1 << 22), (7, 20)])
def test_silhouettes_are_scikit_learns(monkeypatch, side, most_sums, options):
    monkeypatch.setattr(silhouettes, "SIDE", side)
    monkeypatch.setattr(silhouettes, "MOST_SUMS", most_sums)
    labels = np.array(["alone", *"abc" * 9, "a", "b"])
    series = FORMS["2-D" if options else "ragged"]
    expected = silhouette_samples(gpudtw.pairwise(series, **options), labels, metric="precomputed")
    np.testing.assert_allclose(gpudtw.silhouette(series, labels, **options), expected, atol=1e-12)


def test_silhouettes_on_a_card(cupy):
    found = gpudtw.silhouette(cupy.asarray(X[:9]), cupy.asarray(y[:9]))
    np.testing.assert_array_equal(found.get(), gpudtw.silhouette(X[:9], y[:9], device="cpu"))


def test_silhouettes_keep_no_matrix_and_may_take_a_sample(monkeypatch):
    monkeypatch.setattr(silhouettes, "SIDE", 100)
    series, labels = shapes(900)
    labels[:2] = 7
    exact = gpudtw.silhouette(series, labels)
    assert peak_bytes(lambda: gpudtw.silhouette(series, labels)) < 900 * 900
    np.testing.assert_allclose(gpudtw.silhouette(series, labels, sample_size=150, random_state=0), exact, atol=0.1)
    assert not gpudtw.silhouette(np.zeros((4, 3)), [0, 0, 1, 1]).any()


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "hierarchical"])
def test_the_choice_agrees_with_the_estimators(monkeypatch, method):
    matrix, calls, measure = gpudtw.pairwise(X), [], Comparison.matrix
    monkeypatch.setattr(Comparison, "matrix", lambda *job: calls.append(job) or measure(*job))
    choice = gpudtw.select_clusters(X, [5, 2, 3], method=method, random_state=4)
    assert (choice.k, choice.candidates.tolist(), len(calls)) == (3, [2, 3, 5], 1)
    assert adjusted_rand_score(y, choice.labels) == 1
    for k, score, inertia in zip(choice.candidates.tolist(), choice.scores, choice.inertias, strict=True):
        if method == "hierarchical":
            labels = fcluster(linkage(gpudtw.pairwise(X, condensed=True), "average"), k, "maxclust")
            expected = sum(matrix[np.ix_(labels == own, labels == own)].sum(axis=0).min() for own in set(labels))
        else:
            model = (KMeans if method == "kmeans" else KMedoids)(k, random_state=4).fit(X)
            labels, expected = model.labels_, model.inertia_
        assert (score, inertia) == pytest.approx((silhouette_score(matrix, labels, metric="precomputed"), expected))


def test_threads_change_no_bit(monkeypatch):
    monkeypatch.setattr(CpuBackend, "tile_limits", lambda *_: TileLimits(0, 1e9, 40, 1000, 1))

    def outcome(n_jobs):
        choice = gpudtw.select_clusters(X, method="kmedoids", sample_size=20, random_state=1, n_jobs=n_jobs)
        return np.concatenate([choice.labels, choice.scores, gpudtw.silhouette(X, y, n_jobs=n_jobs)])

    np.testing.assert_array_equal(outcome(1), outcome(2))


def test_random_starts_of_k_means():
    inertias = [KMeans(3, init="random", n_init=1, random_state=seed).fit(X).inertia_ for seed in range(6)]
    assert max(inertias) > 2 * min(inertias)
    assert KMeans(3, init="random", n_init="auto", random_state=int(np.argmax(inertias))).fit(X).inertia_ < 1.1 * min(
        inertias
    )
    assert KMeans(3, init=X[:3], n_init="auto").fit(X).inertia_ == KMeans(3, init=X[:3]).fit(X).inertia_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KMedoids(31).fit(X), "31 clusters were asked for, but X holds 30"),
        (lambda: KMedoids(5, sample_size=4).fit(X), "sample_size must be .* at least the 5"),
        (lambda: gpudtw.silhouette(X, [0] * 30), "at least 2 clusters"),
        (lambda: gpudtw.silhouette(X, range(30)), "fewer than the 30 series"),
        (lambda: gpudtw.silhouette(X, y[1:]), "labels must hold one label for each of the 30"),
        (lambda: gpudtw.select_clusters(X, [1, 2]), "at least 2 clusters"),
        (lambda: gpudtw.select_clusters(X, range(2, 10**12)), "fewer than the 30 series"),
        (lambda: gpudtw.select_clusters(X, []), "empty"),
        (lambda: gpudtw.select_clusters(X, method="pam"), "method must be"),
        (lambda: gpudtw.select_clusters(X, measure="msm"), 'method="kmedoids"'),
        (lambda: gpudtw.select_clusters(X, method="hierarchical", linkage="mean"), "linkage must be"),
    ],
)
def test_bad_input_is_refused_before_any_work(monkeypatch, call, message):
    monkeypatch.delattr(CpuBackend, "costs")
    with pytest.raises(ValueError, match=message):
        call()
