"""Without an extra, its features say what to install, and say it before they compute anything."""

import os
import sys
import tomllib

import numpy as np
import pytest

import gpudtw
from tests import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Every cost overflows, so a call that computes first ends in another error.
X, y = 1e200 * np.arange(1.0, 25).reshape(4, 6), [0, 0, 1, 1]


@pytest.fixture(autouse=True)
def no_extras(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in ("cupy", "dask", "distributed", "matplotlib", "zarr"):
        monkeypatch.setitem(sys.modules, module, None)


def advice(extra):
    assert extra in PROJECT["optional-dependencies"]
    return f'pip install ".[{extra}]"'


def test_computing_would_show():
    with pytest.raises(ValueError, match="overflow"):
        gpudtw.pairwise(X)


@pytest.mark.parametrize(
    ("extra", "call"),
    [
        ("cuda13", lambda: gpudtw.kneighbors(X, device="cuda")),
        ("cuda13", lambda: gpudtw.dba(X, device="cuda")),
        ("cuda13", lambda: gpudtw.soft_pairwise(X, device="cuda")),
        ("cluster", lambda: gpudtw.pairwise(X, out="d.zarr")),
        ("cluster", lambda: gpudtw.kneighbors(X, client=object())),
        ("cluster", lambda: gpudtw.select_window(X, y, checkpoint="progress")),
        ("cluster", lambda: gpudtw.search(X[0], X[1:].ravel(), normalize=False, client=object())),
        ("plot", lambda: gpudtw.plot.alignment(X[0], X[1])),
        ("plot", lambda: gpudtw.plot.cost_matrix(X[0], X[1])),
    ],
)
def test_functions(extra, call):
    with pytest.raises((ImportError, RuntimeError)) as refusal:
        call()
    assert advice(extra) in str(refusal.value)
    assert not os.listdir()


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("cuda13", "classify set.npz set.npz --device cuda"),
        ("cluster", "pairwise set.npz -o d.zarr"),
        ("cluster", "pairwise set.npz -o d.npy --scheduler inproc://nowhere"),
        ("cluster", "loo set.npz --scheduler inproc://nowhere"),
        ("cluster", "loo set.npz --checkpoint progress"),
        ("plot", "pairwise set.npz --plot d.png"),
        ("plot", "cluster set.npz -k 2 --plot d.png"),
    ],
)
def test_commands(cli, extra, command):
    np.savez("set.npz", X=X, y=y)
    status, out, err = cli(*command.split())
    assert (status, out, os.listdir()) == (2, "", ["set.npz"])
    assert advice(extra) in err.splitlines()[-1]
