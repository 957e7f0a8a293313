"""What the pictures hold."""

import sys

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import gpudtw
from gpudtw import plot
from tests import reference_paths
from tests.samples import stack, walks

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")

X = stack(6, 20)
FORMULAS = [r"$\broken{$", "$a_b$", "100%"] * 2


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("mode", ["dependent", "independent"])
def test_alignment_joins_the_matched_steps(mode):
    x, y = walks([20, 26], 2)
    ax = pyplot.figure().add_subplot()
    assert plot.alignment(x, y, channel=1, mode=mode, window=2, ax=ax) is ax
    matches, upper, lower = ax.lines
    expected = reference_paths.path(*((x, y) if mode == "dependent" else (x[:, 1], y[:, 1])), 2)
    np.testing.assert_array_equal(matches.get_xdata().reshape(-1, 3)[:, :2], expected)
    np.testing.assert_allclose(np.diff(upper.get_ydata()), np.diff(x[:, 1]))
    assert upper.get_ydata().min() > lower.get_ydata().max()


def test_cost_matrix_shows_the_band_and_path(monkeypatch):
    x, y = walks([20, 26])
    ax, table = plot.cost_matrix(x, y, window=3), reference_paths.table(x, y, 3)
    np.testing.assert_allclose(ax.images[0].get_array().filled(np.inf), np.sqrt(table))
    low, high, path = (line.get_xydata() for line in ax.lines)
    np.testing.assert_array_equal(path[:, ::-1], reference_paths.path(x, y, 3))
    assert (low[0, 0] - low[0, 1], high[0, 0] - high[0, 1]) == (-3.5, 9.5)
    monkeypatch.setattr(plot, "MAX_CELLS", 100)
    assert not plot.cost_matrix(x, y).images


@pytest.mark.parametrize(("length", "scale"), [(200, 1e-4), (200, 1e4), (700_000, 1)])
def test_cost_matrix_keeps_its_labels_in_the_figure(length, scale):
    figure = plot.cost_matrix(*np.random.default_rng(0).normal(0, scale, (2, length)), window=3).figure
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= figure.get_size_inches()).all()


@pytest.mark.parametrize("condensed", [False, True])
def test_distance_matrix_is_sorted_by_class(condensed):
    matrix, order = gpudtw.pairwise(X), [1, 3, 5, 0, 2, 4]
    ax = plot.distance_matrix(squareform(matrix) if condensed else matrix, labels=list("bababa"))
    np.testing.assert_array_equal(ax.images[0].get_array(), matrix[np.ix_(order, order)])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


def test_labels_are_plain_text():
    ax, panels = plot.distance_matrix(gpudtw.pairwise(X), labels=FORMULAS), plot.clusters(X, FORMULAS)
    ax.figure.canvas.draw()
    panels[0].figure.canvas.draw()
    assert {panel.get_title() for panel in panels} == {f"{label}: 2 series" for label in FORMULAS}


def test_averages_lie_over_their_members():
    ragged = walks([12, 20, 15])
    lines = plot.average(ragged, X[0]).lines
    assert [line.get_ydata().tolist() for line in lines] == [series.tolist() for series in [*ragged, X[0]]]
    assert [len(panel.lines) for panel in plot.clusters(X, [2, 0, 0, 2, 2, 2], X[:3])] == [3, 1, 5]
    assert len(plot.average(stack(1000, 5), X[0]).lines) == plot.MAX_MEMBERS + 1


def test_window_errors_mark_the_best():
    curve, best = plot.window_errors(gpudtw.WindowSelection(2, np.array([4, 0, 2]), np.array([0.2, 0.5, 0.1]))).lines
    assert curve.get_xydata().tolist() == [[0, 0.5], [2, 0.1], [4, 0.2]]
    assert best.get_xydata().tolist() == [[2, 0.1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.average(X, X[0], channel=1), "channel must be from 0 to 0"),
        (lambda: plot.distance_matrix(np.ones(4)), "must be a matrix"),
        (lambda: plot.distance_matrix(X, labels=range(6)), "within one collection"),
        (lambda: plot.clusters(X, [0, 0, 0, 1, 1, 5], X[:2]), "one is 5"),
        (lambda: plot.clusters(X, range(6), ax=pyplot.subplots(2)[1]), "each of the 6"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
            plot.average(X, X[0])


def test_matches_keeps_spikes_and_marks_each_stretch():
    series = walks([9000])[0]
    series[4001], series[77] = 500, np.nan
    found = gpudtw.search(series[300:340], series, k=2)
    recording, stretches = plot.matches(series, found, 40).lines
    assert recording.get_ydata().max() == 500
    for line, start in zip(stretches.get_xydata().reshape(2, 41, 2), sorted(found.starts), strict=True):
        np.testing.assert_array_equal(line[:40].T, [np.arange(start, start + 40), series[start : start + 40]])


def test_every_match_is_drawn():
    series = np.tile([0.0, 1, 3, 1, 0, 0], 2267)
    found = gpudtw.search(series[:5], series, k=None, max_distance=0.01)
    ax = plot.matches(series, found, 5)
    assert len(ax.collections[0].get_paths()) == len(found.starts) == 2267
    assert ax.lines[1].get_xdata()[::6].tolist() == sorted(found.starts)


@pytest.mark.parametrize(("scale", "level"), [(300, 5000), (1, 20), (0.01, 0), (8, 0)])
@pytest.mark.parametrize("normalize", [False, True])
def test_clusters_and_their_centres_share_one_scale(normalize, scale, level):
    series = gpudtw.znormalize(stack(12, 30)) * scale + level
    model = gpudtw.KMeans(2, normalize=normalize, random_state=0).fit(series)
    first_member = plot.clusters(series, model.labels_, model.cluster_centers_)[model.labels_[0]].lines[0]
    np.testing.assert_allclose(first_member.get_ydata(), gpudtw.znormalize(series[0]) if normalize else series[0])


def test_labels_may_follow_the_matrix():
    ax = plot.distance_matrix(gpudtw.pairwise(X), list("ababab"))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


def test_a_given_path_is_drawn_as_it_is_and_channels_as_images(monkeypatch):
    monkeypatch.setattr(plot.alignments, "align", None)
    x, y, path = np.eye(3, 2), np.eye(4, 2), np.array([[0, 1], [1, 1], [2, 3]])
    ax = plot.alignment(x, y, path=path, channel=None)
    assert [image.get_array().tolist() for image in ax.images] == [x.T.tolist(), y.T.tolist()]
    np.testing.assert_array_equal(ax.lines[0].get_xdata().reshape(-1, 3)[:, :2], path)
    np.testing.assert_array_equal(plot.cost_matrix(x, y, path=path).lines[-1].get_xydata(), path[:, ::-1])
    with pytest.raises(ValueError, match="steps 1 to 3 of x, which has 3"):
        plot.alignment(x, y, path=path + 1)


def test_a_dendrogram_names_colours_and_thins():
    from scipy.cluster.hierarchy import linkage

    points = np.array([0, 1, 10, 11, 30, 31.0])[:, None]
    ax = plot.dendrogram(linkage(points), ["$^$", *"bcde", "x\n"], n_clusters=3)
    ax.figure.canvas.draw()
    assert sorted(text.get_text() for text in ax.get_yticklabels()) == ["$^$", *"bcde", "x "]
    assert len(ax.collections) == 4  # Three branches, and the merges above them.
    chain = linkage(np.arange(3000.0)[:, None] ** 2)
    assert len(plot.dendrogram(chain).get_yticklabels()) == 60
    with pytest.raises(ValueError, match="one name for each of the 6"):
        plot.dendrogram(linkage(points), ["a"])
