"""What users may have pickled, and what each object should give when it is opened.

At a release, `python -m tests.released.cases` saves both into a folder named after the version. The tests open every
such folder. The pickles name `uphill` by this module, so it must stay here.
"""

import pickle
from pathlib import Path

import numpy as np

import gpudtw


def uphill(a, b):
    return max(2 * (b[0] - a[0]), a[0] - b[0])


def waves(count, length, channels=1, phase=0.0):
    steps = np.arange(length)[:, None] * (1 + np.arange(channels))
    return np.array([np.sin(steps / (2 + n % 3) + 0.7 * n + phase) + n % 3 / 2 for n in range(count)])


X, QUERIES, LABELS = waves(12, 16, 2), waves(6, 14, 2, phase=0.3), np.array(["low", "middle", "high"] * 4)
RAGGED = [series[: 10 + number % 5, 0].astype(np.float32) for number, series in enumerate(X)]
WIDE = waves(6, 3, 5)  # more channels than steps
RECORDING = np.sin(np.arange(900) ** 1.3 / 20) * (2 + np.cos(np.arange(900) / 50))


def stream(dtype, scanned, **options):
    """In mid-stream: with candidates from the first `scanned` samples, and with later samples still pending."""
    search = gpudtw.StreamSearch(RECORDING[100:124].astype(dtype) + 0.125, **options)
    _ = search.update(RECORDING[:scanned].astype(dtype)).matches
    return search.update(RECORDING[scanned:450].astype(dtype))


def continued(search):
    return [search.samples_seen, *search.matches, *search.update(RECORDING[450:]).matches, search.samples_seen]


def fields(*names):
    return lambda result: [getattr(result, name) for name in names]


def loss():
    from gpudtw.torch import SoftDTWLoss

    return SoftDTWLoss(0.5, reduction="none", window=3, divergence=True)


def losses(module):
    import torch

    return [module(torch.tensor(X[:6]), torch.tensor(X[6:])).numpy()]


# For each name: how to make the object, and how to get a list of arrays out of it.
CASES = {
    "classifier": (
        lambda: gpudtw.KNeighborsClassifier(3, window="auto", weights="distance", normalize=True).fit(X, LABELS),
        lambda model: [model.window_, model.classes_, model.predict(QUERIES), model.predict_proba(QUERIES)],
    ),
    "classifier-with-function": (
        lambda: gpudtw.KNeighborsClassifier(cost=uphill, penalty=0.25).fit(RAGGED, np.arange(12) % 4),
        lambda model: [model.predict(QUERIES[:, :, 0]), *model.kneighbors(QUERIES[:, :, 0])],
    ),
    "classifier-of-wide-series": (
        lambda: gpudtw.KNeighborsClassifier().fit(WIDE, LABELS[:6]),
        lambda model: [model.predict(WIDE[::-1] + 0.125)],
    ),
    "classifier-unfitted": (
        lambda: gpudtw.KNeighborsClassifier(2, window=0.25, cost="absolute"),
        lambda model: [*model.fit(X, LABELS).kneighbors(QUERIES)],
    ),
    "regressor": (
        lambda: gpudtw.KNeighborsRegressor(2, window=2, mode="independent").fit(X, np.arange(12) / 8),
        lambda model: [model.predict(QUERIES)],
    ),
    "adaptive": (
        lambda: gpudtw.AdaptiveClassifier(window=4).fit(X, LABELS),
        lambda model: [model.threshold_, model.predict(QUERIES), model.scores(QUERIES)],
    ),
    "k-means": (
        lambda: gpudtw.KMeans(3, random_state=0).fit(X),
        lambda model: [model.labels_, model.inertia_, model.predict(QUERIES), model.transform(QUERIES)],
    ),
    "k-means-soft-ragged": (
        lambda: gpudtw.KMeans(2, gamma=0.5, random_state=0).fit(RAGGED),
        lambda model: [*model.cluster_centers_, model.predict(RAGGED), model.get_feature_names_out().astype(str)],
    ),
    "centroid": (
        lambda: gpudtw.NearestCentroid(2, random_state=0).fit(X, LABELS),
        lambda model: [model.centroids_, model.centroid_labels_, model.predict(QUERIES)],
    ),
    "stream": (lambda: stream(np.float64, 300, k=4, window=0.1), continued),
    "stream-within": (
        lambda: stream(np.float32, 200, k=None, max_distance=5.0, normalize=False, exclusion=5, window=2),
        continued,
    ),
    "stream-unfed": (
        lambda: gpudtw.StreamSearch(X[0], k=2, mode="independent", dtype="float32", device="cpu", n_jobs=1),
        lambda search: [*search.update(X.reshape(-1, 2)[5:]).matches],
    ),
    "alignment": (lambda: gpudtw.align(X[0], QUERIES[1]), fields("distance", "path")),
    "average": (lambda: gpudtw.dba(X), fields("series", "cost", "n_iter")),
    "neighbors": (lambda: gpudtw.kneighbors(X, k=2), lambda found: [*found, *found.pruned.values()]),
    "leave-one-out": (lambda: gpudtw.leave_one_out(X, LABELS), fields("error", "predictions", "indices")),
    "window-selection": (lambda: gpudtw.select_window(X, LABELS), fields("window", "windows", "errors")),
    "matches": (lambda: gpudtw.search(RECORDING[:20], RECORDING, k=3), fields("distances", "starts")),
    "explanation": (
        lambda: gpudtw.AdaptiveClassifier().fit(X, LABELS).explain(QUERIES),
        fields("scores", "chose_independent", "dependent", "independent", "predictions"),
    ),
    "torch-loss": (loss, losses),
}


def save(folder):
    folder.mkdir(exist_ok=True)
    for name, (make, use) in CASES.items():
        made = make()
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(made, protocol=4))
        np.savez(folder / f"{name}.npz", *use(made))


if __name__ == "__main__":
    from tests.released import cases  # The pickles must name this module, not __main__.

    cases.save(Path(__file__).parent / gpudtw.__version__)
