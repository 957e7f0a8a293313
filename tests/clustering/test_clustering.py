"""KMeans and NearestCentroid."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import gpudtw
from gpudtw import KMeans, NearestCentroid
from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.protocol import TileLimits
from tests import reference, reference_paths
from tests.samples import assert_close, stack, walks


def shapes(count, length=40):
    """A peak, a dip or both, at random places in a little noise."""
    rng, labels = np.random.default_rng(0), np.arange(count) % 3
    phase = (np.arange(length) - rng.uniform(10, length - 10, (count, 1))) / 2
    series = np.exp(-(phase**2) / 2) * np.choose(labels[:, None], [1, -1, 1.6 * phase])
    return series + rng.normal(0, 0.05, series.shape), labels


X, y = shapes(30)
FORMS = {"2-D": X, "3-D": np.stack([X, X**2], axis=2), "ragged": [x[: 40 - i % 5] for i, x in enumerate(X)]}


@estimator_checks.parametrize_with_checks(
    [KMeans(), KMeans(2, gamma=0.1, max_iter=2), NearestCentroid(), NearestCentroid(2)]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("form", "mode"), [("2-D", "dependent"), ("3-D", "independent"), ("ragged", "dependent")])
def test_iterations_equal_the_textbook(device, form, mode):
    series, options = FORMS[form][:14], {"window": 5, "mode": mode}
    centres, weights = list(series[:3]), 1.0 + np.arange(14) % 3
    model = KMeans(3, init=centres, max_iter=2, average_iter=2, tol=0, device=device, **options)
    model.fit(series, sample_weight=weights)
    centres = list(centres)
    for _ in range(2):
        labels = reference.pairwise(series, centres, **options).argmin(axis=1)
        for cluster in [0, 1, 2] * 2:
            members = np.flatnonzero(labels == cluster)
            centres[cluster] = reference_paths.dba_step(
                centres[cluster], [series[index] for index in members], weights[members], **options
            )
    distances = reference.pairwise(series, centres, **options)
    for found, expected in zip(model.cluster_centers_, centres, strict=True):
        np.testing.assert_allclose(found, expected.reshape(found.shape), atol=1e-12)
    assert model.n_iter_ == 2
    assert model.labels_.tolist() == model.predict(series).tolist() == distances.argmin(axis=1).tolist()
    assert_close(model.transform(series), distances)
    assert_close([model.inertia_, -model.score(series, sample_weight=weights)], weights @ distances.min(axis=1) ** 2)


@pytest.mark.parametrize("form", ["3-D", "ragged"])
def test_gamma_gives_soft_barycenters(device, form):
    series, options = FORMS[form][:7], {"gamma": 0.5, "window": 6}
    model = KMeans(3, init=series[:3], max_iter=1, average_iter=2, device=device, **options).fit(series)
    labels = gpudtw.soft_pairwise(series, series[:3], **options).argmin(axis=1)
    for cluster, centre in enumerate(model.cluster_centers_):
        members = [series[index] for index in np.flatnonzero(labels == cluster)]
        expected = gpudtw.soft_barycenter(members, init=series[cluster], max_iter=2, **options).series
        np.testing.assert_allclose(centre, expected, atol=1e-8)
    values = gpudtw.soft_pairwise(series, model.cluster_centers_, **options)
    np.testing.assert_allclose(model.transform(series), values)
    np.testing.assert_allclose([model.inertia_, -model.score(series)], values.min(axis=1).sum())
    assert model.labels_.tolist() == model.predict(series).tolist() == values.argmin(axis=1).tolist()


def test_soft_k_means_finds_the_shapes():
    assert adjusted_rand_score(y, KMeans(3, gamma=0.1, n_init=2, random_state=0).fit_predict(X)) == 1


def test_radius_zero_is_euclidean_k_means():
    from sklearn import cluster

    points = stack(200, 6)
    expected = cluster.KMeans(5, init=points[:5], tol=0).fit(points)
    found = KMeans(5, init=points[:5], window=0, tol=1e-12).fit(points)
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert_close(found.inertia_, expected.inertia_)


@pytest.mark.parametrize("form", FORMS)
def test_it_finds_the_shapes(form):
    model = KMeans(3, n_init=4, random_state=0, normalize=True).fit(FORMS[form])
    assert adjusted_rand_score(y, model.labels_) == 1
    assert model.inertia_ <= KMeans(3, random_state=0, normalize=True).fit(FORMS[form]).inertia_


def test_queries_may_have_other_lengths():
    model = KMeans(3, random_state=0).fit(X)
    np.testing.assert_array_equal(model.predict(X[:, 2:]), model.transform(list(X[:, 2:])).argmin(axis=1))
    with pytest.raises(ValueError, match=r"list\(X\)"):
        model.transform(X[:, 2:])


def test_starts_reach_small_distant_clusters(device):
    levels = np.repeat([0, 50, 100, 150], [30, 1, 1, 2])
    model = KMeans(4, random_state=0, max_iter=1, device=device).fit(stack(34, 8) / 9 + levels[:, None])
    assert adjusted_rand_score(levels, model.labels_) == 1


def test_the_inertia_never_rises():
    inertias = [KMeans(4, max_iter=n, tol=0, random_state=1).fit(X).inertia_ for n in range(1, 8)]
    assert inertias == sorted(inertias, reverse=True)
    assert inertias[-1] < inertias[0]


def test_one_seed_gives_one_answer_at_any_n_jobs(monkeypatch):
    monkeypatch.setattr(CpuBackend, "tile_limits", lambda *_: TileLimits(2000, 20_000, 64, 1 << 20, 2))
    one, three = (KMeans(4, random_state=5, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    assert one.inertia_ == three.inertia_ != KMeans(4, random_state=6).fit(X).inertia_


def test_too_few_distinct_series_end_at_once_and_warn(device):
    with pytest.warns(ConvergenceWarning, match="Only 2 of the 3"):
        model = KMeans(3, random_state=0, device=device).fit([[0, 0]] * 4 + [[1, 1]])
    assert (model.n_iter_, model.inertia_) == (1, 0)
    assert set(model.cluster_centers_.ravel()) == {0, 1}


def test_empty_clusters_are_reseeded(device):
    model = KMeans(4, init=[X[0], X[0], X[0] + 1e3, X[0][:9] - 1e3], max_iter=1, device=device).fit(X[:12])
    assert set(model.labels_) == {0, 1, 2, 3}
    assert np.abs(model.cluster_centers_).max() < 20


def test_a_series_of_weight_zero_gets_a_label_but_no_centre():
    series, weights = [*X[:10], X[0] + 1e3], [1] * 10 + [0]
    model = KMeans(3, random_state=0).fit(series, sample_weight=weights)
    assert_close(model.cluster_centers_, KMeans(3, random_state=0).fit(X[:10]).cluster_centers_)
    assert len(model.labels_) == 11


@pytest.mark.parametrize(("factor", "offset", "dtype"), [(2.0**-200, 0, None), (1, 1e8, "float32")])
def test_scale_and_offset_are_undone(factor, offset, dtype):
    expected = KMeans(3, init=X[:3], max_iter=2).fit(X)
    moved = X * factor + offset
    found = KMeans(3, init=moved[:3], max_iter=2, dtype=dtype).fit(moved)
    np.testing.assert_allclose((found.cluster_centers_ - offset) / factor, expected.cluster_centers_, atol=1e-5)
    assert_close(found.inertia_, expected.inertia_ * factor**2, np.float32)
    np.testing.assert_array_equal(found.predict(moved), expected.labels_)


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"n_clusters": 31}, None, "31 clusters were asked for, but X holds 30"),
        ({"n_clusters": 0}, None, "n_clusters"),
        ({"init": X[:2]}, None, "init holds 2 centres"),
        ({"init": X[:8], "n_init": 2}, None, "n_init=2"),
        ({"init": "farthest"}, None, "init must be"),
        ({"gamma": -1}, None, "gamma"),
        ({"gamma": 1, "mode": "independent"}, None, "gamma needs"),
        ({"average_iter": 0}, None, "average_iter"),
        ({}, [1, 2], "each of the 30"),
        ({}, [-1] * 30, "not negative"),
        ({}, [0] * 30, "all zero"),
    ],
)
def test_bad_options(options, weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(X, sample_weight=weights)


@pytest.mark.parametrize("estimator", [KMeans(3, random_state=0), NearestCentroid(2, random_state=0)], ids=str)
def test_a_model_fitted_on_a_gpu_pickles_for_the_host(cupy, estimator):
    series = walks([12, 15, 13] * 4)
    expected = estimator.fit(series, y[:12]).predict(series)
    model = pickle.loads(pickle.dumps(estimator.fit([cupy.asarray(x) for x in series], y[:12])))
    np.testing.assert_array_equal(model.predict(series), expected)


def test_one_centroid_is_the_dba_of_its_class(device):
    model = NearestCentroid(window=4, max_iter=1, average_iter=3, device=device).fit(X[:15], y[:15])
    for label, centroid in zip(model.centroid_labels_, model.centroids_, strict=True):
        expected = gpudtw.dba(X[:15][y[:15] == label], window=4, max_iter=3).series
        np.testing.assert_allclose(centroid, expected, atol=1e-12)
    np.testing.assert_array_equal(model.predict(X), reference.pairwise(X, model.centroids_, window=4).argmin(axis=1))


@pytest.mark.parametrize("classes", [["a", "walking", "01A"], [-1, 7, 1000]])
def test_centroids_are_capped_at_the_size_of_a_class(classes):
    labels = np.repeat(classes, [6, 2, 1])
    model = NearestCentroid(3, random_state=0).fit(X[:9], labels)
    assert [(model.centroid_labels_ == label).sum() for label in classes] == [3, 2, 1]
    np.testing.assert_array_equal(model.predict(X[6:9]), labels[6:])


@pytest.mark.parametrize("form", FORMS)
def test_grid_search(form):
    search = GridSearchCV(NearestCentroid(random_state=0), {"window": [0, 0.3]}, cv=2, error_score="raise")
    assert search.fit(FORMS[form], y).score(FORMS[form], y) == 1
    assert search.best_params_ == {"window": 0.3}


def test_given_centres_are_normalised_with_the_series():
    X = [[20, 21, 22, 23], [13, 12, 11, 10]]
    assert KMeans(2, init=X, normalize=True).fit(X).labels_.tolist() == [0, 1]


def test_numpys_global_seed_holds():
    def results():
        np.random.seed(0)  # noqa: NPY002
        X, y = stack(40, 12), np.arange(40) % 2
        return KMeans(6).fit(X).labels_, NearestCentroid(3).fit(X, y).centroids_, gpudtw.synthesize(X, y, n=4)[0]

    np.testing.assert_equal(results(), results())


def yearly_curves(count, seed):
    """Of 104 weeks, with one of three peaks. A tenth began late."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    weeks = np.arange(104) - np.array([35, 60, 85])[labels, None] - rng.normal(0, 1.5, (count, 1))
    curves = (1 + 2 * labels[:, None]) * np.exp(-((weeks / 6) ** 2)) + rng.normal(0, 0.2, (count, 104))
    return [curve[rng.integers(14, 19) if number % 10 == 0 else 0 :] for number, curve in enumerate(curves)], labels


@pytest.mark.parametrize("seed", range(4))
def test_a_centre_has_the_length_and_timing_of_its_members(seed):
    X, y = yearly_curves(150, seed)
    models = KMeans(3, random_state=seed).fit(X), KMeans(3, init=X[:30:10]).fit(X)
    found = [*(model.cluster_centers_ for model in models), NearestCentroid().fit(X, y).centroids_]
    found.append([gpudtw.dba([X[index] for index in np.flatnonzero(y == label)]).series for label in range(3)])
    for centres in found:
        assert list(map(len, centres)) == [104] * 3
        np.testing.assert_allclose(sorted(map(np.argmax, centres)), [35, 60, 85], atol=5)


@pytest.mark.parametrize("gamma", [None, 0.5])
def test_centres_follow_the_median_where_all_lengths_differ(gamma):
    lengths = np.random.default_rng(0).permutation(np.arange(10, 55))
    model = KMeans(3, gamma=gamma, random_state=0).fit(walks(lengths))
    for cluster, centre in enumerate(model.cluster_centers_):
        own = np.sort(lengths[model.labels_ == cluster])
        assert own[(len(own) - 1) // 2] <= len(centre) <= own[len(own) // 2]
