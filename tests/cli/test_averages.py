"""The commands that align, average, cluster and draw."""

import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import gpudtw
from tests.samples import assert_close, stack, walks

X, y = stack(8, 20) + np.arange(8)[:, None] % 2 * 30, np.array(["=1+1", "a,b"] * 4)
CHANNELS = stack(4, 12, 2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("train.npz", X=X, y=y)
    np.savez("channels.npz", X=CHANNELS, y=[0, 1, 0, 1])
    np.savetxt("a.csv", X[0])
    np.save("b.npy", X[2, :15])


def table(text):
    return np.loadtxt(io.StringIO(text), delimiter=",")


def test_align(cli):
    distance, path = gpudtw.align(X[0], X[2, :15], window=2)
    status, out, err = cli("align", "a.csv", "b.npy", "--window", "2")
    assert (status, err.splitlines()[-1]) == (0, f"Distance {distance:.6g}, {len(path)} steps")
    np.testing.assert_array_equal(table(out), path)
    assert json.loads(cli("align", "a.csv", "b.npy", "--window", "2", "--json")[1]) == {
        "distance": distance,
        "path": path.tolist(),
    }
    cli("align", "channels.npz", "channels.npz", "--rows", 1, 3, "--mode", "independent", "-o", "path.npy")
    steps = np.load("path.npy")
    np.testing.assert_array_equal(steps[steps[:, 0] == 1, 1:], gpudtw.align(*CHANNELS[1::2, :, 1]).path)


def test_average(cli):
    np.savetxt("weights.csv", np.arange(8) / 3)
    out = cli("average", "train.npz", "--weights", "weights.csv", "--max-iter", 3)[1]
    assert_close(table(out), gpudtw.dba(X, weights=np.arange(8) / 3, max_iter=3).series)
    report = json.loads(cli("average", "channels.npz", "-o", "mean.csv", "--json")[1])
    assert_close(table(Path("mean.csv").read_text()), gpudtw.dba(CHANNELS).series)
    assert_close(report["cost"], gpudtw.dba(CHANNELS).cost)


@pytest.mark.parametrize("centers", ["c.csv", "c.npy", "c.npz"])
def test_cluster(cli, centers):
    model = gpudtw.KMeans(2, random_state=4).fit(X)
    assert table(cli("cluster", "train.npz", "-k", 2, "--seed", 4, "--centers", centers)[1]).tolist() == list(
        model.labels_
    )
    assert_close(gpudtw.load(centers)[0], model.cluster_centers_)


def test_synthesize_writes_what_load_reads(cli):
    new, labels = gpudtw.synthesize(X, y, n=4, method="all", random_state=0)
    for name in ("new.npz", "new.csv"):
        assert (
            cli("synthesize", "train.npz", "-n", 4, "--method", "all", "-o", name)[1] == f"Wrote 4 series to {name}\n"
        )
        assert_close(gpudtw.load(name)[0], new)
        assert gpudtw.load(name)[1].tolist() == labels.tolist()
    assert Path("new.csv").read_text().splitlines()[1].startswith("'=1+1,")


def test_awkward_labels_come_back_from_csv(cli):
    names = ["# 1", "+1", "-a", "@b", "007", 'a "b"', "a;b", "café"]
    np.savez("names.npz", X=X, y=names)
    cli("synthesize", "names.npz", "-o", "new.csv")
    assert sorted(gpudtw.load("new.csv")[1]) == sorted(names)


def test_classify_warns_of_disjoint_labels(cli):
    np.savez("test.npz", X=X, y=np.arange(8) % 2)
    assert "no label in common" in cli("classify", "train.npz", "test.npz")[2]
    assert "warning" not in cli("classify", "train.npz", "train.npz")[2]


def test_synthesize_keeps_unequal_lengths(cli):
    Path("ragged.csv").write_text("".join(f"x,{','.join(map(str, x))}\n" for x in walks([5, 9, 7])))
    cli("synthesize", "ragged.csv", "-o", "new.csv")
    assert sorted(map(len, gpudtw.load("new.csv")[0])) == [5, 7, 9]


def test_classify_by_centroid(cli):
    out = cli("classify", "train.npz", "train.npz", "--method", "centroid", "--centroids", 2)[1]
    assert out == "Nearest centroid error: 0.0000 (0 of 8 wrong)\n"


PLOTTING = [
    "align a.csv b.npy --window 3",
    "average channels.npz",
    "cluster train.npz -k 2",
    "synthesize train.npz -o new.npz",
    "pairwise train.npz",
    "pairwise train.npz --condensed -o d.npy",
    "loo train.npz --window auto",
]


@pytest.mark.parametrize("command", PLOTTING)
def test_plot(cli, command):
    pytest.importorskip("matplotlib")
    assert cli(*command.split(), "--plot", "picture.svg")[0] == 0
    assert Path("picture.svg").read_text().rstrip().endswith("</svg>")


def test_a_picture_that_fails_leaves_the_old_one(cli, monkeypatch):
    def fail(_, path, **__):
        Path(path).write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(pytest.importorskip("matplotlib.figure").Figure, "savefig", fail)
    Path("picture.png").write_text("old")
    before = sorted(os.listdir())
    assert cli("average", "train.npz", "--plot", "picture.png")[0] == 2
    assert (Path("picture.png").read_text(), sorted(os.listdir())) == ("old", before)


def test_plot_without_matplotlib(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, _, err = cli("average", "train.npz", "--plot", "picture.png")
    assert (status, err.count("\n")) == (2, 1)
    assert 'pip install ".[plot]"' in err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("align train.npz a.csv", "holds 8 series"),
        ("align train.npz a.csv --rows 8 0", "series 0 to 7"),
        ("align a.csv b.npy -o a.csv", "is an input file"),
        ("average train.npz --weights a.csv", "each of the 8 series"),
        ("average train.npz --plot picture.gif", ".png, .pdf or .svg"),
        ("cluster train.npz -k 9", "9 clusters"),
        ("cluster train.npz -k 2 -o c.csv --centers c.csv", "both name"),
        ("synthesize a.csv -o new.csv", "has no labels"),
        ("synthesize train.npz -o new.npy", ".csv or .npz"),
        ("synthesize channels.npz -o new.csv", "use .npz"),
        ("synthesize train.npz -o new.csv --method best", "method must be"),
        ("classify train.npz train.npz --centroids 2", "--centroids does not apply"),
        ("classify train.npz train.npz --method centroid -k 3", "-k does not apply"),
        ("demo --series 10000000 --device cpu", "Lower --series"),
        ("cluster train.npz -k 2 --gamma -1", "--gamma must"),
        ("search b.npy a.csv --max-distance -1", "--max-distance must"),
        ("loo train.npz --plot picture.png", "needs --window auto"),
    ],
)
def test_mistakes(cli, command, message):
    before = sorted(os.listdir())
    status, out, err = cli(*command.split())
    assert (status, out, sorted(os.listdir())) == (2, "", before)
    assert message in err.splitlines()[-1]


@pytest.mark.parametrize("rows", [["--rows", "0,1"], ["--rows=0,1"], ["--rows", "0,", "1"], ["--rows", "0", "1"]])
def test_rows_may_be_typed_as_the_help_shows(cli, rows):
    np.save("rows.npy", X)
    status, out, _ = cli("align", "rows.npy", "rows.npy", *rows, "--json")
    assert (status, json.loads(out)["distance"]) == (0, gpudtw.distance(X[0], X[1]))
