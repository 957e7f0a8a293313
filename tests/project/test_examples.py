"""Every script in examples/ runs, and shows what it says it does."""

import re
import runpy

import numpy as np
import pytest

from tests import ROOT
from tests.public_data import data_file

pytest.importorskip("matplotlib")


def main_of(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"]


def adaptive_lag(picture, capsys):
    errors = main_of("adaptive_lag")(picture, repeats=2)
    assert errors["DTW_D"][0] < errors["DTW_I"][0]
    assert errors["DTW_I"][-1] < errors["DTW_D"][-1]
    assert np.mean(errors["DTW_A"]) < max(np.mean(errors["DTW_D"]), np.mean(errors["DTW_I"]))
    assert picture.stat().st_size > 5000


def forecast_with_soft_dtw(picture, capsys):
    torch = pytest.importorskip("torch")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # On a busy machine, torch's threads spin while they wait for each other.
    try:
        main_of("forecast_with_soft_dtw")(picture, steps=300)
    finally:
        torch.set_num_threads(threads)
    with_mse, with_soft_dtw = map(float, re.findall(r"peak (\S+)", capsys.readouterr().out))
    assert with_soft_dtw < with_mse / 2
    assert picture.stat().st_size > 5000


def gps_tracks(picture, capsys):
    errors = main_of("gps_tracks")()
    assert errors["great circle"] == 0 < errors["squared degrees"]


def heartbeats(picture, capsys):
    """The recording is generated, so that this runs without the public data."""
    rng, steps = np.random.default_rng(0), np.arange(12_400)
    peaks = 150 + 300 * np.arange(41) + rng.integers(-15, 16, 41)
    lead = 1000 + 200 * np.exp(-(((steps[:, None] - peaks) / 6) ** 2)).sum(axis=1) + rng.normal(size=len(steps))
    np.save(picture.with_name("ecg.npy"), np.c_[lead, lead].astype(np.int16))
    starts = main_of("heartbeats")(picture.with_name("ecg.npy"), picture)
    np.testing.assert_allclose(starts + 80, peaks, atol=10)
    assert picture.stat().st_size > 5000


def contrastive_embeddings(picture, capsys):
    pytest.importorskip("torch")
    before, after = main_of("contrastive_embeddings")(picture)
    assert before < 0.3 < 0.9 < after
    assert picture.stat().st_size > 5000


def light_curves(picture, capsys):
    agreement = main_of("light_curves")(picture)
    assert agreement[False] < 0.5 < 0.95 < agreement[True]
    assert picture.stat().st_size > 5000


def abnormal_beat(picture, capsys):
    start = main_of("abnormal_beat")(data_file("long/mitdb100.npy"), picture)
    assert abs(start + 128 - 546_792) < 256  # The record's annotation of its ventricular beat.
    assert picture.stat().st_size > 5000


def two_performances(picture, capsys):
    files = [data_file(f"alignment/f_chroma_{number}.npy") for number in (1, 2)]
    found, expected = main_of("two_performances")(*files, picture)
    np.testing.assert_allclose([found.starts[0], found.ends[0]], expected, atol=25)  # That is half a second.
    assert picture.stat().st_size > 5000


CHECKS = {
    check.__name__: check
    for check in (
        abnormal_beat,
        adaptive_lag,
        contrastive_embeddings,
        forecast_with_soft_dtw,
        gps_tracks,
        heartbeats,
        light_curves,
        two_performances,
    )
}


@pytest.mark.parametrize("name", sorted(example.stem for example in ROOT.glob("examples/*.py")))
def test_the_example_runs(name, tmp_path, capsys):
    CHECKS[name](tmp_path / "picture.png", capsys)


def test_the_heartbeats_of_a_real_recording(tmp_path):
    beats = main_of("heartbeats")(data_file("long/mitdb100.npy"), tmp_path / "beats.png")
    assert 2200 < len(beats) <= 2273  # The record has 2,273 annotated beats.
