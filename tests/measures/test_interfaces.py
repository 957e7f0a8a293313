"""Measures as values, and wherever `cost=` goes."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies
from sklearn.model_selection import GridSearchCV

import gpudtw
from gpudtw.measures import DTW, ERP, LCSS, MSM, TWE, WDTW, Frechet
from gpudtw.measures.formula import if_within
from gpudtw.measures.measure import Measure, measure_class
from gpudtw.measures.names import parse_measure
from tests import reference_measures
from tests.measures.test_measures import KINDS, MEASURES, each, in_lanes, on_grid  # noqa: F401
from tests.public_data import data_file, split_file
from tests.samples import assert_close, stack, windows

pytestmark = pytest.mark.usefixtures("in_lanes")
X, LABELS = stack(24, 30), np.arange(24) % 3


@measure_class
class EDR(Measure):
    """Edit distance on real sequences (Chen, Özsu and Oria 2005): the fewest insertions, deletions and changes."""

    epsilon: float = 1.0

    skips_leading_points = unitless = True
    in_units_of_values = ("epsilon",)

    @property
    def parameter(self):
        return self.epsilon

    def features(self, points):
        return {"edit": 1.0}

    def cell(self, at):
        change = if_within(at.norm(at.gap), at.parameter, 0, at.x.edit)
        return at.best(at.diagonal + change, at.up + at.x.edit, at.left + at.y.edit)


def test_a_new_measure_needs_only_its_class(device):
    words = [list(map(ord, word)) for word in ("kitten", "sitting", "kit", "xxkitten")]
    levenshtein = [[0, 3, 3, 2], [3, 0, 5, 5], [3, 5, 0, 5], [2, 5, 5, 0]]
    assert gpudtw.pairwise(words, measure=EDR(0.5), device=device).tolist() == levenshtein
    assert gpudtw.kneighbors(words, k=1, measure=EDR(0.5), device=device).indices.ravel().tolist() == [3, 0, 0, 0]


def test_the_tuned_kernels_are_those_of_the_cell_of_dtw(cupy):
    @measure_class
    class Generated(DTW):
        pass

    for series, options in (X, {}), (stack(5, 20, 3), {"cost": "euclidean", "penalty": 0.3, "window": 3}):
        tuned, generated = (gpudtw.pairwise(series, measure=m, device="cuda", **options) for m in (DTW(), Generated()))
        np.testing.assert_array_equal(tuned, generated)


def test_measures_are_frozen_values():
    measure = TWE(np.float32(0.5), 2, channel_weights=np.array([1, 2]))
    assert repr(measure) == "TWE(stiffness=0.5, penalty=2.0, channel_weights=(1.0, 2.0))"
    assert {measure, pickle.loads(pickle.dumps(measure)), eval(repr(measure))} == {measure}
    assert parse_measure("TWE:channel_weights=1,2,penalty=2,stiffness=.5") == measure
    assert (
        parse_measure("ddtw")
        == parse_measure("dtw:derivative=true")
        == DTW(derivative=True)
        != Frechet(derivative=True)
    )
    with pytest.raises(AttributeError):
        measure.penalty = 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MSM(-1), "c of MSM must be finite and not negative"),
        (lambda: ERP(np.nan), "gap of ERP must be finite"),
        (lambda: DTW(channel_weights=[0, 0]), "not all 0"),
        (lambda: gpudtw.pairwise(X, measure="edr"), "measure must be one of dtw, ddtw"),
        (lambda: gpudtw.pairwise(X, measure=MSM), "measure must be one of"),
        (lambda: gpudtw.pairwise(X, measure="msm:g=1"), "msm takes NAME=VALUE for"),
        (lambda: gpudtw.pairwise(X, measure="msm:c=big"), "c of MSM must be a number"),
        (lambda: gpudtw.pairwise(X, measure=MSM(channel_weights=[1, 2])), "has 2 weights, but X has 1 channel"),
        (lambda: gpudtw.pairwise(X, measure="msm", cost="absolute"), "cost applies only to DTW and WDTW"),
        (lambda: gpudtw.pairwise(X, measure="twe", penalty=1), "penalty applies only to DTW and WDTW"),
        (lambda: gpudtw.pairwise(X, cost="cosine", mode="independent"), "channels must share one path"),
        (lambda: gpudtw.pairwise(X, measure="ddtw", rotations=True), "cannot go with a derivative"),
        (lambda: gpudtw.pairwise([[1, 2, 3], [1, 2]], measure="ddtw"), "at least 3 steps, but X series 1 has 2"),
        (lambda: gpudtw.pairwise(X.astype(np.float32), measure=WDTW(20)), "too small for float32.*float64"),
        (lambda: gpudtw.pairwise(stack(2, 9, 2) * 1e200, measure="lcss"), "overflows"),
        (lambda: gpudtw.lower_bound(X, X, measure="msm", method="kim"), "holds only for DTW"),
        (lambda: gpudtw.dba(X, measure="msm"), "DBA takes means"),
        (lambda: gpudtw.KMeans(2, measure="ddtw").fit(X), "KMeans takes means"),
        (lambda: gpudtw.NearestCentroid(cost="cosine").fit(X, LABELS), "takes means"),
        (lambda: gpudtw.synthesize(X, LABELS, measure="wdtw"), "takes means"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@each([*MEASURES, DTW()])
@pytest.mark.parametrize(("dtype", "channels"), KINDS)
@settings(max_examples=10)
@given(lengths=strategies.lists(strategies.integers(1, 30), min_size=2, max_size=6), window=windows)
@pytest.mark.usually(channels=[1], device=["cpu"])
def test_bounds_never_exceed_the_distance(device, measure, dtype, channels, lengths, window):
    series = on_grid(lengths, channels, dtype, sum(lengths))
    options = {"measure": measure, "window": window} | ({"cost": "euclidean"} if measure == DTW() else {})
    bounds = gpudtw.lower_bound(series, series, device=device, layout="time_first", **options)
    assert (bounds <= reference_measures.pairwise(series, **options) * (1 + 1e-5) + 1e-7).all()


@each([MSM(4), TWE(0.125, 4), *MEASURES[2:]])
@pytest.mark.usually(measure=MEASURES[:1])
def test_neighbours_are_those_of_brute_force_and_bounds_prune(device, measure):
    series = on_grid([90] * 70 + [88] * 10, 1, np.float64, 0)
    series = [one / 4 + 3 * (number % 8) for number, one in enumerate(series)]
    options = {"measure": measure, "window": 20, "device": device}
    matrix = gpudtw.pairwise(series, **options) + np.diag([np.inf] * 80)
    found = gpudtw.kneighbors(series, k=2, **options)
    np.testing.assert_array_equal(found.indices, matrix.argsort(axis=1, kind="stable")[:, :2])
    np.testing.assert_array_equal(found.distances, np.sort(matrix)[:, :2])
    radius = np.sort(matrix.ravel())[200]
    within = gpudtw.radius_neighbors(series, radius=radius, **options).indices
    assert [sorted(row.tolist()) for row in within] == [np.flatnonzero(row <= radius).tolist() for row in matrix]
    assert found.pruned["keogh"] > 0.2


@pytest.mark.parametrize("measure", [MSM(0.375), LCSS(0.7)], ids=repr)
def test_evaluation_estimators_medoids_and_rotations(measure):
    def errors(window):
        matrix = reference_measures.pairwise(X, measure=measure, window=window) + np.diag([np.inf] * len(X))
        return np.mean(LABELS[matrix.argmin(axis=1)] != LABELS)

    selection = gpudtw.select_window(X, LABELS, measure=measure)
    assert [selection.errors[percent] for percent in (0, 10, 100)] == [errors(0), errors(3), errors(None)]
    assert gpudtw.leave_one_out(X, LABELS, measure=measure).error == errors(None)
    matrix = reference_measures.pairwise(X, measure=measure)
    assert matrix.sum(axis=1)[gpudtw.medoid(X, measure=measure)] == pytest.approx(matrix.sum(axis=1).min())
    model = pickle.loads(pickle.dumps(gpudtw.KNeighborsClassifier(1, measure=measure).fit(X[:12], LABELS[:12])))
    np.testing.assert_array_equal(model.predict(X[12:]), LABELS[matrix[12:, :12].argmin(axis=1)])
    shifts = [np.roll(X[0], shift) for shift in range(30)]
    expected = reference_measures.pairwise(shifts, X[1:4], measure=measure).min(axis=0)
    assert_close(gpudtw.pairwise(X[:1], X[1:4], measure=measure, rotations=True)[0], expected)


def test_a_list_of_measures_serves_a_grid_search():
    levels = X / 10 + 5 * LABELS[:, None]  # Slopes lose the level, which alone tells these classes apart.
    search = GridSearchCV(gpudtw.KNeighborsClassifier(1), {"measure": [MSM(derivative=True), MSM(0.5)]}, cv=2)
    assert search.fit(levels, LABELS).best_params_ == {"measure": MSM(0.5)}


def test_stores_and_workers(tmp_path, fine_cuts):
    distributed = pytest.importorskip("distributed")
    measure, tiny = LCSS(7e-201, derivative=True), X * 1e-200
    expected = reference_measures.pairwise(X, measure=LCSS(0.7, derivative=True))
    assert_close(gpudtw.pairwise(tiny, measure=measure, out=tmp_path / "d.zarr")[:], expected)
    with pytest.raises(ValueError, match=r"other options \(measure=LCSS\(epsilon=7e-201, derivative=True\), not MSM"):
        gpudtw.pairwise(tiny, measure="msm", out=tmp_path / "d.zarr")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        found = gpudtw.kneighbors(tiny, k=1, measure=measure, client=client)
    assert_close(found.distances[:, 0], (expected + np.diag([np.inf] * len(X))).min(axis=1))


def test_commands(cli, tmp_path):
    np.savez(path := tmp_path / "x.npz", X=X, y=LABELS)
    matrix = json.loads(cli("pairwise", path, "--measure", "msm:c=0.5", "--json")[1])["distances"]
    assert_close(matrix, reference_measures.pairwise(X, measure=MSM(0.5)))
    report = json.loads(
        cli("align", path, path, "--rows", 0, 1, "--measure", "ddtw", "--json", "--plot", tmp_path / "a.png")[1]
    )
    assert (report["path"][0], report["path"][-1]) == ([1, 1], [28, 28])
    assert "--measure must be one of" in cli("loo", path, "--measure", "edr")[2]
    assert "--measure does not apply" in cli("classify", path, path, "--method", "centroid", "--measure", "msm")[2]


def published(name):
    return pd.read_csv(data_file(f"published/{name}.csv"), sep=r",(?!\")", engine="python", quoting=3)


@pytest.mark.parametrize("name", ["GunPoint", "ItalyPowerDemand"])
@pytest.mark.parametrize("kind", ["msm", "lcss", "wdtw"])
def test_distances_of_tsml_reproduce(name, kind):
    series = np.concatenate([gpudtw.load(split_file(name, split))[0] for split in ("TRAIN", "TEST")])
    for text, rows in published(f"tsml_{kind}_{name}").groupby("params"):
        given = json.loads(text)
        measure = {"msm": MSM, "lcss": LCSS, "wdtw": WDTW}[kind](next(iter(given.values())))
        window = int(given["w"] * series.shape[1]) if "w" in given else None
        distances = gpudtw.paired(series[rows.i], series[rows.j], measure=measure, window=window)
        np.testing.assert_allclose(distances ** (2 if kind == "wdtw" else 1), rows.distance, rtol=1e-9)


@pytest.mark.exhaustive
def test_published_counts_of_correct_neighbours_reproduce():
    for name, kind, parameter, correct in published("elastic_1nn").itertuples(index=False):
        (train, y), (test, truth) = (gpudtw.load(split_file(name, split)) for split in ("TRAIN", "TEST"))
        options = {"penalty": parameter} if kind == "adtw" else {"measure": {"msm": MSM, "wdtw": WDTW}[kind](parameter)}
        assert np.sum(y[gpudtw.kneighbors(test, train, k=1, **options).indices[:, 0]] == truth) == correct, (name, kind)
