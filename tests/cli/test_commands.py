import io
import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import gpudtw
from tests import ROOT, reference
from tests.public_data import split_file
from tests.samples import assert_close, stack

X = stack(5, 20)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("unclear.csv").write_text("1,0.5,1.5\n2,0.1,0.2\n3,0.3,0.4\n")
    np.save("huge.npy", X * 1e30)
    np.savetxt("x.csv", X, delimiter=",")
    np.savez("x.npz", X=X, y=list("ababa"))
    np.save("single.npy", X.astype(np.float32))
    Path("gap.csv").write_text("0.5,1.5,2.5\n0.5,,2.5\n")


@pytest.mark.parametrize(
    ("flag", "window"), [("10%", 0.1), ("3", 3), ("0", 0), ("0.25", 0.25), ("100%", None), ("7.5%", 2)]
)
def test_pairwise_prints_csv(cli, flag, window):
    status, out, err = cli("pairwise", "x.csv", "--window", flag)
    assert (status, err) == (0, "x.csv: 5 series of length 20, 1 channel, no labels\n")
    assert_close(np.loadtxt(io.StringIO(out), delimiter=","), reference.pairwise(X, window=window))


def test_pairwise_writes_files(cli):
    cli("pairwise", "single.npy", "-o", "d.npy", "--condensed")
    assert np.load("d.npy").dtype == np.float32
    assert_close(np.load("d.npy"), squareform(reference.pairwise(X)))
    out = cli("pairwise", "x.csv", "x.csv", "-o", "d.csv", "--normalize", "--json", "--jobs", "1")[1]
    assert json.loads(out) == {"shape": [5, 5], "output": "d.csv"}
    assert_close(np.loadtxt("d.csv", delimiter=","), reference.pairwise([reference.znormalize(x) for x in X]))
    assert_close(json.loads(cli("pairwise", "x.csv", "--json")[1])["distances"], reference.pairwise(X))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing\x1b[2J.csv"], r"missing\x1b[2J.csv: No such file"),
        (["gap.csv", "-o", "single.npy"], "gap.csv series 1 has NaN at position 1"),
        (["x.csv", "--window", "110%"], "--window takes"),
        (["x.csv", "--window", "nan"], "--window takes"),
        (["x.csv", "--window", "1.0"], "--window takes"),
        (["x.csv", "--mode", "both"], "--mode must be"),
        (["x.csv", "--jobs", "0"], "--jobs must be a positive int, or -1"),
        (["unclear.csv"], "pass --labels first for 3 series"),
        (["huge.npy", "--dtype", "float32"], "pass --dtype float64"),
        (["x.csv", "x.csv", "--condensed"], "--condensed is for the distances within X, so leave out Y"),
        (["x.csv", "-o", "~/x.csv"], "would be overwritten"),
        (["x.csv", "--jobs", "many"], "--jobs"),
        (["x.csv", "--device", "cuda:99"], "pip install"),
        (["x.csv", "-o", "d.txt"], ".npy"),
        (["x.csv", "-o", "./x.csv"], "would be overwritten"),
        (["x.csv", "--bogus"], "--bogus"),
        ([], "Missing argument"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = cli("pairwise", *arguments)
    lines = [line for line in err.splitlines() if "series of length" not in line]
    assert (status, out, len(lines)) == (2, "", 1)
    assert message in lines[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command",
    [
        "pairwise {}",
        "classify {} {}",
        "loo {}",
        "align {} {} --rows 1 2",
        "average {}",
        "cluster {} -k 2",
        "synthesize {} -o new.npz",
    ],
)
def test_gaps_are_refused_or_interpolated(cli, command):
    table = "a,0.5,1.5,2.5\na,0.5,{},3.5\nb,7.5,8.5,9.5\nb,7.5,8.5\n"
    Path("gaps.csv").write_text(table.format("?"))
    Path("filled.csv").write_text(table.format(2))
    with_gaps, filled = (command.replace("{}", name).split() for name in ("gaps.csv", "filled.csv"))
    message = "gpudtw: error: gaps.csv series 1 has NaN at position 1. Fill gaps with --interpolate.\n"
    assert cli(*with_gaps) == (2, "", message)
    assert cli(*with_gaps, "--interpolate", "--normalize")[:2] == (0, cli(*filled, "--normalize")[1])


def test_search_interpolates_both_files(cli):
    Path("query.csv").write_text("0.5,,2.5\n")
    np.save("series.npy", [9, 3, 0.5, np.nan, 2.5, 1])
    assert "--interpolate" in cli("search", "query.csv", "series.npy")[2]
    assert cli("search", "query.csv", "series.npy", "--interpolate", "--no-normalize")[1] == "start,distance\n2,0.0\n"


@pytest.mark.parametrize("name", ["FiftyWords", "JapaneseVowels"])
def test_real_files_agree_with_tslearn(cli, name):
    metrics, path = pytest.importorskip("tslearn.metrics"), split_file(name, "TRAIN")
    assert cli("pairwise", str(path), "--window", "10%", "-o", "d.npy")[0] == 0
    series, distances = gpudtw.load(path)[0], np.load("d.npy")
    for i, j in np.random.default_rng(0).integers(len(series), size=(300, 2)):
        radius = reference.radius(0.1, len(series[i]), len(series[j]))
        assert_close(distances[i, j], metrics.dtw(series[i], series[j], sakoe_chiba_radius=radius))


def test_a_matrix_too_large_for_memory_points_to_a_file(cli):
    np.save("many.npy", np.zeros((2_000_000, 2), np.int8))
    assert "Pass -o distances.npy or -o distances.zarr." in cli("pairwise", "many.npy")[2]


def test_help_and_version(cli):
    assert cli("--version") == (0, f"gpudtw {gpudtw.__version__}\n", "")
    summaries = cli("-h")[1].partition("Commands:")[2].strip().splitlines()
    assert len(summaries) == 14
    assert not any(summary.endswith("...") for summary in summaries)


@pytest.mark.parametrize(
    "command",
    [
        "--help",
        "pairwise x.csv",
        "align x.csv x.csv --rows 0 1",
        "average x.csv",
        "loo x.npz",
        "classify x.npz x.npz --window auto",
    ],
)
def test_light_commands_import_nothing_heavy(command, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    run = [sys.executable, "-X", "importtime", "-m", "gpudtw", *command.split()]
    lines = subprocess.run(run, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in imported
    assert not imported & {"sklearn", "torch", "dask", "distributed", "matplotlib"}
    assert ("pandas" in imported) == (".csv" in command)


def test_classify_refuses_quantities_and_too_many_neighbours(cli):
    np.savez("quantities.npz", X=X, y=np.linspace(0, 1, 5))
    assert "Classes must be discrete" in cli("classify", "quantities.npz", "x.csv")[2]
    assert "6 neighbours were asked for, but TRAIN holds 5 series" in cli("classify", "x.npz", "x.csv", "-k", 6)[2]


def test_demo_runs_as_a_module():
    command = [sys.executable, "-m", "gpudtw", "demo", "--series", "90", "--device", "cpu"]
    out = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "4,005 distances" in out
    assert "Device:  cpu" in out


def test_demo_takes_a_gpu_if_there_is_one(cli, cupy):
    result = json.loads(cli("demo", "--series", "24", "--json")[1])
    assert result["device"].startswith("cuda:0")
    assert result["accuracy"] > 0.8


def test_doctor_launches_a_kernel_on_each_card(cli, machine):
    status, out, _ = cli("doctor", "--device", "cuda", "--json")
    assert status == 0
    assert {name: report["works"] for name, report in json.loads(out)["devices"].items()} == dict.fromkeys(
        ["cpu", "cuda:0", "cuda:1"], True
    )
    assert {device for _, device, _ in machine.launches} == {0, 1}


@pytest.mark.parametrize(
    ("version", "requirement", "extra"),
    [
        ("2.7.1", "nvidia-cudnn-cu12==9.5", "cuda12"),
        ("2.13.0", "nvidia-nccl-cu13", "cuda13"),
        ("2.13.0+cu126", "", "cuda12"),
    ],
)
def test_doctor_names_the_extra_that_matches_torch(cli, monkeypatch, version, requirement, extra):
    installed = {"torch": [SimpleNamespace(version=version, requires=[requirement])]}
    monkeypatch.setattr(metadata, "distributions", lambda name: installed.get(name, []))
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert f'pip install ".[{extra}]", which matches your PyTorch' in cli("doctor")[1]
    installed["cupy-cuda12x"] = [SimpleNamespace(version="14.2.0")]
    assert ("is for another CUDA than torch" in cli("doctor")[1]) == (extra == "cuda13")


def test_doctor_says_how_to_mend_a_missing_gpu(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    status, out, _ = cli("doctor")
    assert status == 0
    assert 'pip install ".[cuda1' in out
    assert cli("doctor", "--device", "cuda")[0] == 1
