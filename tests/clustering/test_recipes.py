"""The code of docs/clustering.md finds the classes. `make test-peers` has UMAP."""

import os
import shutil

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from tests import ROOT
from tests.project.pages import code
from tests.public_data import data_file

PAGE = (ROOT / "docs" / "clustering.md").read_text()


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("recipes"), {}
    shutil.copy(data_file("tables/ChickWeight.csv"), folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MPLBACKEND", "agg")
        exec(code(PAGE), found)
    assert (folder / "chicks.png").stat().st_size > 5000
    return found


def separates(embedding, y):
    return cross_val_score(KNeighborsClassifier(), embedding, y).mean() > 0.9


@pytest.mark.parametrize("name", ["labels", "dbscan", "hdbscan", "spectral"])
def test_clusters(names, name):
    found = names[name] >= 0  # The rest is noise.
    assert found.mean() > 0.5
    assert adjusted_rand_score(names["y"][found], names[name][found]) > 0.5


@pytest.mark.parametrize("name", ["tsne", "isomap"])
def test_embeddings(names, name):
    assert separates(names[name], names["y"])


def test_umap(names):
    if not os.environ.get("GPUDTW_REQUIRE_PEERS"):
        pytest.importorskip("umap")
    exec(code(PAGE, "py"), names)
    assert np.isfinite(names["umap"]).all()
    assert separates(names["umap"], names["y"])
