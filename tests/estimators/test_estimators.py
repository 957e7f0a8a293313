import json
import pickle

import numpy as np
import pytest
from sklearn import neighbors
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import gpudtw
from gpudtw import AdaptiveClassifier, KNeighborsClassifier, KNeighborsRegressor
from gpudtw.datasets import cylinder_bell_funnel
from gpudtw.estimators.adaptive import best_threshold
from tests import reference
from tests.samples import stack

ESTIMATORS = [
    KNeighborsClassifier(),
    KNeighborsClassifier(3, weights="distance"),
    KNeighborsRegressor(),
    AdaptiveClassifier(),
]
X, y = cylinder_bell_funnel(36, 40)
FORMS = {"2-D": X, "3-D": np.stack([X, X[:, ::-1]], axis=2), "ragged": [x[: 40 - i % 5] for i, x in enumerate(X)]}


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize(
    "check",
    [
        "check_estimators_nan_inf",
        "check_supervised_y_no_nan",
        "check_supervised_y_2d",
        "check_requires_y_none",
        "check_fit1d",
    ],
)
def test_checks_that_the_no_validation_tag_skips(estimator, check):
    """docs/neighbors.md explains the others that it skips."""
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_grid_search_over_a_pipeline(estimator, form):
    pipeline = make_pipeline(FunctionTransformer(gpudtw.znormalize), estimator)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__window": [0, 0.2]}, cv=3, error_score="raise")
    assert search.fit(FORMS[form], y).score(FORMS[form], y) == 1
    assert len(set(search.cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_agrees_with_scikit_learn_on_the_matrix(weights):
    queries = np.concatenate([X[:3], cylinder_bell_funnel(20, 40, seed=1)[0]])
    within, across = reference.pairwise(X, window=3), reference.pairwise(queries, X, window=3)
    theirs = neighbors.KNeighborsClassifier(4, weights=weights, metric="precomputed").fit(within, y)
    ours = KNeighborsClassifier(4, weights=weights, window=3).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(queries), theirs.predict_proba(across))
    np.testing.assert_array_equal(ours.predict(queries), theirs.predict(across))
    np.testing.assert_array_equal(ours.kneighbors(return_distance=False), theirs.kneighbors(return_distance=False))
    theirs = neighbors.KNeighborsRegressor(4, weights=weights, metric="precomputed").fit(within, X[:, 9])
    ours = KNeighborsRegressor(4, weights=weights, window=3).fit(X, X[:, 9])
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(across))


def test_the_window_is_learned():
    assert KNeighborsClassifier(3, window="auto").fit(X, y).window_ == gpudtw.select_window(X, y, k=3).window > 0
    losses = [((y[gpudtw.kneighbors(X, window=r).indices[:, 0]] - y) ** 2).sum() for r in range(41)]
    assert KNeighborsRegressor(window="auto").fit(X, y).window_ == np.argmin(losses)


def test_normalize_and_rotations():
    labels = np.arange(len(X))
    assert KNeighborsClassifier(normalize=True).fit(X, labels).score(X * 50 + 9, labels) == 1
    assert KNeighborsClassifier(rotations=True, window=0).fit(X, labels).score(np.roll(X, 20, 1), labels) == 1


def test_a_model_keeps_its_own_series():
    mutable = X.copy()
    model = KNeighborsClassifier().fit(mutable, y)
    mutable[:] = 0
    assert model.score(X, y) == 1


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(normalize=True), AdaptiveClassifier()], ids=str)
def test_a_model_fitted_on_a_gpu_pickles_host_arrays(cupy, estimator):
    series = cupy.asarray(FORMS["3-D"][:6, :12])
    stored = pickle.dumps(estimator.fit(series, cupy.asarray(y[:6])))
    assert b"cupy" not in stored
    assert b"host_cuda" not in stored
    assert pickle.loads(stored).predict(series).tolist() == y[:6].tolist()


@pytest.mark.parametrize(
    ("dependent", "independent", "threshold"),
    [
        ([], [], 1),
        ([0.5, 0.8], [], 0.8),
        ([], [0.7, 0.9], np.nextafter(0.7, 0)),
        ([0.5, 0.6], [0.8, 0.9], 0.7),
        ([0.5, 0.7], [0.6, 0.8], 0.55),
        ([0.5, 0.6, 0.7], [0.4], 0.7),
    ],
)
def test_threshold_rule(dependent, independent, threshold):
    assert best_threshold(np.array(dependent), np.array(independent)) == pytest.approx(threshold, rel=1e-15, abs=0)


def test_adaptive_scores_and_choices():
    train, queries, labels = stack(20, 15, 3), stack(30, 15, 3, seed=1), np.array(list("abcdefghijklmnopqrst"))
    joint, separate = (reference.pairwise(queries, train, window=4, mode=mode) for mode in ("dependent", "independent"))
    scores = joint.min(axis=1) / separate.min(axis=1)
    model = AdaptiveClassifier(window=4, threshold=np.median(scores)).fit(train, labels)
    np.testing.assert_allclose(model.scores(queries), scores)
    assert model.explain(queries).chose_independent.sum() == 15
    expected = np.where(scores > model.threshold_, separate.argmin(axis=1), joint.argmin(axis=1))
    assert model.predict(queries).tolist() == labels[expected].tolist()
    assert model.scores(train).tolist() == [0] * 20


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (KNeighborsClassifier(37), y, "37 neighbours.*36 series"),
        (KNeighborsClassifier(), y[:-1], "36 series, but has 35"),
        (KNeighborsClassifier(), [None, *y[1:]], "missing label"),
        (KNeighborsClassifier(weights="heavy"), y, "weights must be"),
        (KNeighborsClassifier(window=1.0), y, "ambiguous"),
        (KNeighborsClassifier(window="auto", rotations=True), y, "cannot be combined"),
        (KNeighborsRegressor(), y.astype(str), "real numbers"),
        (KNeighborsRegressor(), [None, *y[1:]], "missing"),
        (AdaptiveClassifier(threshold="high"), y, "threshold must be"),
        (AdaptiveClassifier(threshold=np.nan), y, "threshold must be"),
    ],
)
def test_bad_fits(estimator, labels, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, labels)


def test_channels_must_match():
    with pytest.raises(ValueError, match="2 channels, but KNeighborsClassifier was fitted on 1"):
        KNeighborsClassifier().fit(X, y).predict(FORMS["3-D"])


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("train.npz", X=FORMS["3-D"][:18], y=y[:18])
    np.savez("test.npz", X=FORMS["3-D"][18:], y=y[18:])
    np.savez("text.npz", X=FORMS["3-D"][:3], y=["=1+1", "1", "a\x1b[2J"])
    np.save("bare.npy", FORMS["3-D"][:3])


def test_classify_command(cli, files):
    train, test = (FORMS["3-D"][:18], y[:18]), (FORMS["3-D"][18:], y[18:])
    model = KNeighborsClassifier(3, window="auto").fit(*train)
    report = json.loads(cli("classify", "train.npz", "test.npz", "-k", "3", "--window", "auto", "--json")[1])
    assert (report["window"], report["error"]) == (model.window_, pytest.approx(1 - model.score(*test)))
    out = cli("classify", "train.npz", "test.npz", "--method", "adaptive")[1]
    for name, model in {
        "D": KNeighborsClassifier(),
        "I": KNeighborsClassifier(mode="independent"),
        "A": AdaptiveClassifier(),
    }.items():
        assert f"DTW_{name} error: {1 - model.fit(*train).score(*test):.4f}" in out


def test_printed_labels_stay_text(cli, files):
    assert cli("classify", "text.npz", "bare.npy")[1].splitlines() == ["'=1+1", "1", r"a\x1b[2J"]
    assert json.loads(cli("classify", "train.npz", "text.npz", "--json")[1])["error"] == pytest.approx(2 / 3)


def test_loo_command(cli, files):
    train = FORMS["3-D"][:18], y[:18]
    assert (
        json.loads(cli("loo", "train.npz", "--window", "10%", "--json")[1])["error"]
        == gpudtw.leave_one_out(*train, window=4).error
    )
    selection = gpudtw.select_window(*train)
    assert f"radius {selection.window} " in cli("loo", "train.npz", "--window", "auto")[1]
    assert json.loads(cli("loo", "train.npz", "--window", "auto", "--json")[1])["error"] == selection.errors.min()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("loo bare.npy", "has no labels"),
        ("loo train.npz -k 18", "only 17 others"),
        ("classify train.npz test.npz --method adaptive -k 3", "-k does not apply"),
        ("classify train.npz test.npz --threshold 1", "--threshold does not apply"),
        ("classify train.npz test.npz --method svm", "--method must be"),
    ],
)
def test_command_mistakes(cli, files, arguments, message):
    status, _, err = cli(*arguments.split())
    assert status == 2
    assert message in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("model", "mistake"),
    [
        (KNeighborsClassifier(), {"window": "auto", "n_neighbors": 6}),
        (KNeighborsRegressor(), {"window": "auto", "n_neighbors": 6}),
        (AdaptiveClassifier(), {"device": "cuda:99"}),
        (gpudtw.KMeans(2), {"n_clusters": 7}),
        (gpudtw.NearestCentroid(), {"device": "cuda:99"}),
    ],
)
def test_a_refit_that_fails_leaves_the_old_model(model, mistake):
    X, parameters = stack(8, 9), model.get_params()
    before = model.fit(X, np.arange(8) % 2).predict(X)
    with pytest.raises((ValueError, RuntimeError)):
        model.set_params(**mistake).fit(stack(6, 12, 2), np.arange(6) % 3 + 5)
    np.testing.assert_array_equal(model.set_params(**parameters).predict(X), before)
