"""Pictures of alignments, matrices, averages and clusters. They need the extra `plot`.

Long series and large sets are thinned to what can be seen.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._core.arrays import detached, is_integer, namespace, to_host, to_numpy, view
from gpudtw._core.hints import Series, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.labels import Labels, as_array
from gpudtw._inputs.options import CostMatrixOptions, DistanceOptions, LayoutOption, Options, declarations, parse_layout
from gpudtw._inputs.parameters import parse_count, parse_flag
from gpudtw._inputs.reading import read_collection, read_series, refuse_swapped
from gpudtw._inputs.signatures import with_options
from gpudtw.alignment import Spans
from gpudtw.alignment import api as alignments
from gpudtw.alignment.warping import read_paths
from gpudtw.measures.band import band_of
from gpudtw.preprocessing.normalization import znormalize

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gpudtw.clustering import ClusterSelection
    from gpudtw.neighbors import WindowSelection
    from gpudtw.profiles import Discords, Motifs, Profile
    from gpudtw.subsequence import Matches
__all__ = [
    "alignment",
    "average",
    "cluster_scores",
    "clusters",
    "cost_matrix",
    "dendrogram",
    "distance_matrix",
    "matches",
    "profile",
    "window_errors",
]

INSTALL_ADVICE = 'In a clone of gpudtw, run: pip install ".[plot]"'
MAX_MATCHES, MAX_MEMBERS, MAX_PIXELS, MAX_TICKS = 120, 200, 1500, 25
MAX_LEAVES = 60
MAX_POINTS = 1 << 18  # of all matches together
MAX_CELLS = 1 << 25  # of a cost matrix that is drawn
FIRST, SECOND, FAINT = "#0072b2", "#d55e00", "#8c8c8c"
PLAIN = {"parse_math": False, "usetex": False}  # for the user's own words


@documented
@with_options
def alignment(
    x: Series,
    y: Series,
    *,
    path: ArrayLike | None = None,
    channel: int | None = 0,
    ax: Axes | None = None,
    **options: Unpack[DistanceOptions],
) -> Axes:
    """Draw x above y, with lines between matched steps.

    Parameters
    ----------
    channel : int or None
        The channel to draw. None draws all of them, as an image of each series.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> gpudtw.plot.alignment(X[0], X[3], window=0.2).figure.savefig("alignment.png")
    """
    upper, lower = (_one(*named, channel, options.get("layout")) for named in ((x, "x"), (y, "y")))
    title, path = _path(x, y, path, (len(upper), len(lower)), channel, options)
    ax, (i, j) = _axes(ax, (8, 4)), path[_spread(len(path), MAX_MATCHES)].T
    if channel is None:
        shades = {"vmin": min(upper.min(), lower.min()), "vmax": max(upper.max(), lower.max()), "cmap": "Greys"}
        for series, bottom in (upper, 2), (lower, 0):
            extent = -0.5, len(series) - 0.5, bottom, bottom + 1
            ax.imshow(
                _thinned(series.T), origin="lower", extent=extent, aspect="auto", interpolation="nearest", **shades
            )
        ax.set(xlim=(-0.5, max(len(upper), len(lower)) - 0.5), ylim=(0, 3))
        upper, lower, middles = np.full(len(upper), 2), np.full(len(lower), 1), [2.5, 0.5]
    else:
        gap = 0.3 * max(np.ptp(upper), np.ptp(lower)) or 1
        upper, lower = upper - upper.min() + gap, lower - lower.max()
        middles = [upper.mean(), lower.mean()]
    ax.plot(*_strokes([i, j], [upper[i], lower[j]]), color=FAINT, linewidth=0.5, alpha=0.7)
    if channel is not None:
        ax.plot(upper, color=FIRST)
        ax.plot(lower, color=SECOND)
    ax.set_yticks(middles, ["x", "y"])
    ax.set(xlabel="Step", title=title)
    return ax


@documented
@with_options
def cost_matrix(
    x: Series,
    y: Series,
    *,
    path: ArrayLike | None = None,
    channel: int = 0,
    ax: Axes | None = None,
    **options: Unpack[DistanceOptions],
) -> Axes:
    """Draw the accumulated costs of two series as distances, with the band and the path.

    A table of over 33 million cells shows only its band and path.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> gpudtw.plot.cost_matrix(X[0], X[3], window=0.2).figure.savefig("costs.png")
    """
    n, m = (len(_one(*named, channel, options.get("layout"))) for named in ((x, "x"), (y, "y")))
    path = _path(x, y, path, (n, m), channel, options)[1]
    ax, radius = _table_axes() if ax is None else ax, Options.parse(options).window.radius(max(n, m))
    if n * m <= MAX_CELLS:
        kept: Any = {name: value for name, value in options.items() if name in declarations(CostMatrixOptions)}
        table = to_numpy(alignments.cost_matrix(detached(x), detached(y), **kept))
        table = table[channel] if table.ndim == 3 else table
        table = _thinned(np.pad(table, (n - len(table)) // 2, constant_values=np.inf))  # Slopes drop both ends.
        _image(
            ax,
            np.ma.masked_invalid(np.sqrt(table) if Options.parse(kept).cost.traits.rooted else table),
            (n, m),
            "lower",
            "Distance so far",
        )
    if radius + 1 < min(n, m):
        rows = np.array([-0.5, n - 0.5])
        style: dict[str, Any] = {"color": "black", "linewidth": 0.8, "linestyle": "--"}
        lowest, highest = band_of(n, m, radius)
        ax.plot(rows + lowest - 0.5, rows, label=f"Band, radius {radius}", **style)
        ax.plot(rows + highest + 0.5, rows, **style)
    ax.plot(path[:, 1], path[:, 0], color=SECOND, linewidth=1.8, label="Path")
    ax.set(xlim=(-0.5, m - 0.5), ylim=(-0.5, n - 0.5), xlabel="Step of y", ylabel="Step of x")
    ax.legend(loc="upper left")
    return ax


@documented
def distance_matrix(distances: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a matrix of distances.

    Parameters
    ----------
    distances : array-like
        A result of `gpudtw.pairwise`, condensed or not.
    labels : array-like or None
        The class of each series, by which a square matrix is sorted.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> gpudtw.plot.distance_matrix(gpudtw.pairwise(X), y).figure.savefig("matrix.png")
    """
    matrix = to_numpy(distances)
    size = (1 + math.isqrt(1 + 8 * matrix.size)) // 2
    shape = (size, size) if matrix.ndim == 1 and size * (size - 1) == 2 * matrix.size else matrix.shape
    if len(shape) != 2 or matrix.size == 0:
        raise ValueError(f"distances must be a matrix, or a condensed one; its shape is {matrix.shape}.")
    if labels is not None and shape[0] != shape[1]:
        raise ValueError(f"labels are for the distances within one collection, but the matrix has shape {shape}.")
    classes = None if labels is None else Labels.read(labels, shape[0])
    rows, columns = (_spread(count, MAX_PIXELS) for count in shape)
    if classes is not None:
        rows = columns = np.concatenate(classes.groups())[rows]
    if matrix.ndim == 1:
        low, high = np.minimum.outer(rows, columns), np.maximum.outer(rows, columns)
        shown = np.where(low == high, 0, matrix[(low * (2 * size - low - 3) // 2 + high - 1) % matrix.size])
    else:
        shown = matrix[np.ix_(rows, columns)]
    ax = _axes(ax, (6, 5))
    _image(ax, shown, shape, "upper", "DTW distance")
    if classes is None:
        for axis in (ax.xaxis, ax.yaxis):
            axis.get_major_locator().set_params(integer=True)
        ax.set(xlabel="Series (column)", ylabel="Series (row)")
        return ax
    sizes, marked = np.bincount(classes.codes), _spread(len(classes.classes), MAX_TICKS)
    edges, names = np.cumsum(sizes) - 0.5, [_name(label) for label in classes.classes[marked]]
    for edge in edges[:-1] if len(edges) <= MAX_TICKS else ():
        ax.axhline(edge, color="white", linewidth=0.6)
        ax.axvline(edge, color="white", linewidth=0.6)
    ax.set_xticks((edges - sizes / 2)[marked], names, rotation=90 * (sum(map(len, names)) > 30), **PLAIN)
    ax.set_yticks((edges - sizes / 2)[marked], names, **PLAIN)
    ax.set(xlabel="Class", ylabel="Class")
    return ax


@documented
def average(
    X: SeriesCollection, series: Series, *, channel: int = 0, layout: LayoutOption = None, ax: Axes | None = None
) -> Axes:
    """Draw an average over its members.

    Parameters
    ----------
    series : array-like
        The average, such as `gpudtw.dba(X).series`.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> gpudtw.plot.average(X[y == 1], gpudtw.dba(X[y == 1]).series).figure.savefig("average.png")
    """
    members = _many(X, "X", channel, layout)
    centre = _one(series, "series", channel, layout or "time_first")
    ax = _axes(ax, (8, 4))
    _bundle(ax, members, centre, SECOND)
    ax.set(xlabel="Step", title=f"Average of {len(members)} series")
    return ax


@documented
def clusters(
    X: SeriesCollection,
    labels: ArrayLike,
    centers: SeriesCollection | None = None,
    *,
    normalize: bool | None = None,
    channel: int = 0,
    layout: LayoutOption = None,
    ax: Sequence[Axes] | np.ndarray | None = None,
) -> np.ndarray:
    """Draw a panel for each label, with its series and its centre.

    Parameters
    ----------
    labels : array-like
        The cluster or class of each series.
    centers : array-like or None
        The centres that the labels index, such as `cluster_centers_`.
    normalize : bool or None
        Whether to draw the series as z-scores. None does so if the centres are clearly those of z-scores.
    ax : array of matplotlib axes, or None
        Axes for each panel. None makes a new figure.

    Returns
    -------
    array of matplotlib axes
        The panels.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> model = gpudtw.KMeans(3, random_state=0).fit(X)
    >>> len(gpudtw.plot.clusters(X, model.labels_, model.cluster_centers_))
    3
    """
    members = _many(X, "X", channel, layout)
    classes = Labels.read(labels, len(members), "labels")
    groups = dict(zip(classes.classes.tolist(), classes.groups(), strict=True))
    centres = (
        dict.fromkeys(groups)
        if centers is None
        else dict(enumerate(_many(centers, "centers", channel, layout or "time_first")))
    )
    if strays := groups.keys() - centres.keys():
        raise ValueError(f"labels must index the {len(centres)} centers, but one is {strays.pop()!r}.")
    if normalize is None:
        normalize = centers is not None and _fit_z_scores_better(members, groups, centres)
    if parse_flag("normalize", normalize):
        members = list(znormalize(members))
    panels = _panels(len(centres)) if ax is None else np.array(ax, object).ravel()
    if len(panels) < len(centres):
        raise ValueError(f"ax must hold axes for each of the {len(centres)} clusters, but holds {len(panels)}.")
    for number, (panel, (label, centre)) in enumerate(zip(panels, centres.items(), strict=False)):
        own = [members[index] for index in groups.get(label, ())]
        _bundle(panel, own, centre, f"C{number % 10}")
        panel.set_title(f"{_name(label)}: {len(own)} series", **PLAIN)
    if normalize:
        panels[0].set_ylabel("z-score")
    return ax if isinstance(ax, np.ndarray) else panels


@documented
def cluster_scores(selection: ClusterSelection, *, ax: Axes | None = None) -> Axes:
    """Draw the mean silhouette against the number of clusters.

    Parameters
    ----------
    selection : ClusterSelection
        A result of `gpudtw.select_clusters`.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> gpudtw.plot.cluster_scores(gpudtw.select_clusters(X, method="kmedoids")).get_ylabel()
    'Mean silhouette'
    """
    ax, best = _axes(ax, (7, 4)), selection.scores.max()
    label = f"Best: {selection.k} clusters, {best:.3f}"
    _curve_with_best(ax, selection.candidates, selection.scores, (selection.k, best), label)
    ax.set(xlabel="Clusters", ylabel="Mean silhouette")
    return ax


@documented
def dendrogram(
    linkage: ArrayLike, labels: ArrayLike | None = None, *, n_clusters: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a hierarchy. Of over 60 series, only the last merges show, and a leaf that is a group has its size.

    Parameters
    ----------
    linkage : array-like
        A result of `scipy.cluster.hierarchy.linkage`.
    labels : array-like or None
        A name for each series. None numbers them.
    n_clusters : int or None
        Colour so many branches, as `clusters` colours their panels. None leaves the choice to SciPy.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> from scipy.cluster.hierarchy import linkage
    >>> tree = linkage(gpudtw.pairwise(X, condensed=True), "average")
    >>> len(gpudtw.plot.dendrogram(tree, y, n_clusters=3).get_yticklabels())
    12
    """
    from scipy.cluster import hierarchy

    tree = np.asarray(linkage, np.float64)
    hierarchy.is_valid_linkage(tree, throw=True, name="linkage")
    count, colour_of = len(tree) + 1, None
    names = as_array(np.arange(count) if labels is None else labels)
    if names.shape != (count,):
        raise ValueError(f"labels must hold one name for each of the {count} series, but has shape {names.shape}.")
    if n_clusters is not None:
        owners = (hierarchy.fcluster(tree, parse_count("n_clusters", n_clusters), "maxclust") - 1).tolist()
        for left, right in tree[:, :2].astype(int):
            owners.append(owners[left] if owners[left] == owners[right] else -1)
        colour_of = [FAINT if owner < 0 else f"C{owner % 10}" for owner in owners].__getitem__
    ax = _axes(ax, (7, 1.2 + 0.16 * max(10, min(count, MAX_LEAVES))))
    style = {"orientation": "right", "leaf_font_size": 8, "above_threshold_color": FAINT, "link_color_func": colour_of}
    hierarchy.dendrogram(tree, MAX_LEAVES, "lastp", labels=list(map(_name, names)), ax=ax, **style)
    for text in ax.get_yticklabels():
        text.set(**PLAIN)
    ax.set_xlabel("Distance")
    return ax


@documented
def window_errors(selection: WindowSelection, *, ax: Axes | None = None) -> Axes:
    """Draw the leave-one-out error against the radius of the window.

    Parameters
    ----------
    selection : WindowSelection
        A result of `gpudtw.select_window`.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> gpudtw.plot.window_errors(gpudtw.select_window(X, y)).figure.savefig("windows.png")
    """
    ax, order = _axes(ax, (7, 4)), np.argsort(selection.windows)
    least = selection.errors.min()
    label = f"Best: radius {selection.window}, error {least:.4f}"
    _curve_with_best(ax, selection.windows[order], selection.errors[order], (selection.window, least), label)
    ax.set(xlabel="Window radius (steps)", ylabel="Leave-one-out error")
    return ax


@documented
def matches(
    series: Series,
    found: Matches | Spans | Motifs | Discords,
    length: int | None = None,
    *,
    channel: int = 0,
    layout: LayoutOption = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a recording, with the matches of a search marked.

    Parameters
    ----------
    series : array-like
        The recording that was searched.
    found : Matches, Spans, Motifs or Discords
        A result of `gpudtw.search`, `locate`, `motifs` or `discords`.
    length : int or None
        The steps of the query, or of a stretch. The matches of `locate` have their own.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(12)
    >>> found = gpudtw.search(X[1], X.ravel(), k=4)
    >>> gpudtw.plot.matches(X.ravel(), found, 128).get_title()
    'Matches: 4'
    """
    if isinstance(found, Spans) == (length is not None):
        raise ValueError("Give the length of the query or of a stretch, except for the matches of locate.")
    starts = to_numpy(found.starts).ravel()
    lengths = to_numpy(found.ends) - starts if isinstance(found, Spans) else np.full(len(starts), length)
    starts, lengths = starts[order := starts.argsort()], lengths[order]
    with ArrayLocation.of(series).entered():
        samples = view(series)
        samples = samples[:, None] if samples.ndim == 1 else samples
        if parse_layout(layout) is None:
            refuse_swapped("series", samples.shape)
        elif layout == "channels_first" and view(series).ndim == 2:
            samples = samples.T
        if not is_integer(channel) or not 0 <= channel < samples.shape[1]:
            raise ValueError(f"channel must be from 0 to {samples.shape[1] - 1}, got {channel!r}.")
        # Each pixel shows the range of its samples, so no spike is lost and a memmap is never read whole.
        stride = -(-len(samples) // MAX_PIXELS)
        steps = np.arange(0, len(samples), stride)
        pieces = (to_host(samples[step : step + stride, channel]) for step in steps.tolist())
        ranges = np.array([(np.fmin.reduce(piece), np.fmax.reduce(piece)) for piece in pieces], float)
        ax = _axes(ax, (9, 3.5))
        ax.plot(np.repeat(steps, 2), ranges.ravel(), color=FAINT, linewidth=0.7)
        # Every match is drawn. The more there are, the fewer of each one's samples.
        points = min(lengths.max(initial=1), max(2, MAX_POINTS // max(1, len(starts))))
        places = np.linspace(starts, starts + lengths - 1, points, axis=1).round().astype(np.int64)
        values = to_host(samples[:, channel][namespace(samples).asarray(places)])
    ax.plot(*_strokes(list(places.T), list(values.T)), color=SECOND, linewidth=1.5 if len(starts) < 50 else 0.7)
    spans = list(zip(starts.tolist(), (lengths - 1).tolist(), strict=True))
    ax.broken_barh(spans, (0, 1), transform=ax.get_xaxis_transform(), color=SECOND, alpha=0.15, linewidth=0.5)
    kind = "Matches" if isinstance(found, Spans) else type(found).__name__
    ax.set(xlabel="Step", title=f"{kind}: {len(found.starts)}")
    return ax


@documented
def profile(found: Profile, marked: Motifs | Discords | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each stretch's distance to its nearest neighbour. Motifs are the dips, and discords the peaks.

    Parameters
    ----------
    found : Profile
        A result of `gpudtw.profile`.
    marked : Motifs, Discords or None
        Stretches to mark, with their ranks.

    Returns
    -------
    matplotlib axes
        The axes that were drawn on.

    Examples
    --------
    >>> series = gpudtw.datasets.cylinder_bell_funnel(6)[0].ravel()
    >>> gpudtw.plot.profile(gpudtw.profile(series, 64), gpudtw.discords(series, 64)).get_ylabel()
    'Distance to the nearest'
    """
    distances = np.where(to_numpy(found.indices) < 0, np.nan, to_numpy(found.distances))
    # Each pixel shows the range of its entries, so no peak or dip is lost.
    steps = np.arange(0, len(distances), -(-len(distances) // MAX_PIXELS))
    ranges = np.column_stack([np.fmin.reduceat(distances, steps), np.fmax.reduceat(distances, steps)])
    ax = _axes(ax, (9, 3))
    ax.plot(np.repeat(steps, 2), ranges.ravel(), color=FIRST, linewidth=0.7)
    for rank, starts in enumerate([] if marked is None else to_numpy(marked.starts)[:MAX_TICKS], 1):
        for start in np.ravel(starts):
            ax.plot(start, distances[start], "o", color=SECOND)
            ax.annotate(str(rank), (start, distances[start]), (5, 0), textcoords="offset points")
    ax.set(xlabel="Start of the stretch", ylabel="Distance to the nearest")
    return ax


def require_matplotlib() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError(f"Plots need matplotlib, which did not import: {error}. {INSTALL_ADVICE}") from error


def _figure(size: tuple[float, float], layout: str = "constrained") -> Any:
    require_matplotlib()
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout=layout)


def _axes(ax: Any, size: tuple[float, float]) -> Any:
    return _figure(size).add_subplot() if ax is None else ax


def _table_axes() -> Any:
    """Its labels are only numbers, so fixed margins hold them. Fitting them would take a third of the time."""
    figure = _figure((6, 5), "none")
    figure.subplots_adjust(left=0.15, right=0.91, bottom=0.1, top=0.93)
    ax = figure.add_subplot()
    ax.locator_params(nbins=5, integer=True)
    return ax


def _panels(count: int) -> np.ndarray:
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = -(-count // columns)
    figure = _figure((0.5 + 3.2 * columns, 0.4 + 2.3 * rows))
    first = figure.add_subplot(rows, columns, 1)
    others = [figure.add_subplot(rows, columns, place, sharex=first, sharey=first) for place in range(2, count + 1)]
    figure.supxlabel("Step", fontsize="medium")
    return np.array([first, *others])


def _many(X: Any, name: str, channel: int, layout: LayoutOption, read: Any = read_collection) -> list[np.ndarray]:
    with ArrayLocation.of(X).entered():
        x = read(X, name, parse_layout(layout))
        if not is_integer(channel) or not 0 <= channel < x.channels:
            raise ValueError(f"channel must be from 0 to {x.channels - 1}, got {channel!r}.")
        source = map(to_host, x.source) if isinstance(x.source, list) else to_host(x.source)
        return [series[:length, channel] for series, length in zip(source, x.lengths, strict=True)]


def _one(x: Any, name: str, channel: int | None, layout: LayoutOption) -> np.ndarray:
    if channel is None:
        with ArrayLocation.of(x).entered():
            return to_host(read_series(x, name, parse_layout(layout)).series(0)).astype(np.float64)
    return _many(x, name, channel, layout, read_series)[0].astype(np.float64)


def _fit_z_scores_better(members: list[np.ndarray], groups: dict[Any, np.ndarray], centres: dict[Any, Any]) -> bool:
    """Whether the centres' level and spread are clearly nearer to those of z-scores than to those of their members."""

    def misfit(centre: np.ndarray, mean: float, deviation: float) -> float:
        spread = max(centre.std(), deviation)
        return (abs(centre.mean() - mean) + abs(centre.std() - deviation)) / spread if spread else 0.0

    gains = []
    for label, indices in groups.items():
        shown = [members[index] for index in indices[_spread(len(indices), MAX_MEMBERS)]]
        mean, deviation = np.mean([(series.mean(), series.std()) for series in shown], axis=0)
        gains.append(misfit(centres[label], mean, deviation) - misfit(centres[label], 0, 1))
    return bool(np.average(gains, weights=list(map(len, groups.values()))) > 0.25)


def _path(
    x: Any, y: Any, path: Any, lengths: tuple[int, int], channel: int | None, options: DistanceOptions
) -> tuple[str, np.ndarray]:
    """A title, and the path to draw."""
    require_matplotlib()  # It is better to fail now than after an alignment that takes minutes.
    title = "Alignment"
    if path is None:
        distance, path = alignments.align(x, y, **options)
        title = f"DTW distance {distance:.4g}"
    paths = read_paths(path, lengths)
    if channel is None and len(paths) > 1:
        raise ValueError("Each channel has a path of its own, so choose a channel to draw.")
    return title, paths[channel or 0 if len(paths) > 1 else 0]


def _spread(count: int, most: int) -> np.ndarray:
    """Up to `most` evenly spaced indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _thinned(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.ix_(*(_spread(count, MAX_PIXELS) for count in matrix.shape))]


def _strokes(*coordinates: list[np.ndarray]) -> list[np.ndarray]:
    """Many lines as one, broken by NaN. Each coordinate comes as a list of all first points, all second, and so on."""
    return [np.column_stack([*ends, np.full(len(ends[0]), np.nan)]).ravel() for ends in coordinates]


def _image(ax: Any, pixels: np.ndarray, shape: tuple[int, ...], origin: str, label: str) -> None:
    rows = (-0.5, shape[0] - 0.5)[:: 1 if origin == "lower" else -1]
    image = ax.imshow(pixels, origin=origin, extent=(-0.5, shape[1] - 0.5, *rows), aspect="auto", cmap="viridis")
    ax.figure.colorbar(image, ax=ax, label=label)


def _curve_with_best(ax: Any, choices: np.ndarray, values: np.ndarray, best: tuple[int, float], label: str) -> None:
    ax.plot(choices, values, color=FIRST, marker=".", markersize=4)
    ax.plot(*best, "o", color=SECOND, label=label)
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend()


def _bundle(ax: Any, members: list[np.ndarray], centre: np.ndarray | None, colour: str) -> None:
    shown = _spread(len(members), MAX_MEMBERS)
    for index in shown:
        alpha = min(0.7, 1.5 / math.sqrt(len(shown)))
        ax.plot(members[index], color=colour if centre is None else FAINT, linewidth=0.6, alpha=alpha)
    if centre is not None:
        ax.plot(centre, color=colour, linewidth=2)


def _name(label: Any) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(label))
    return text if len(text) <= 24 else text[:23] + "…"
