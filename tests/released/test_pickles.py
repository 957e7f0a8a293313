"""Pickles that a release wrote open whole, and new ones name nothing that is free to move."""

import copy
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.released.cases import CASES

SAVED = sorted(Path(__file__).parent.glob("*/*.pickle"))


def opened(path):
    if path.stem == "torch-loss":
        pytest.importorskip("torch")
    return pickle.loads(path.read_bytes())


def assert_gives_what_it_did(value, path):
    with np.load(path.with_suffix(".npz")) as saved:
        for found, expected in zip(CASES[path.stem][1](value), saved.values(), strict=True):
            found = np.asarray(found)
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
            if expected.dtype.kind == "f":  # Another processor may round otherwise.
                np.testing.assert_allclose(found, expected, rtol=1e3 * np.finfo(expected.dtype).eps, atol=1e-14)
            else:
                np.testing.assert_array_equal(found, expected)


def test_the_first_release_saved_every_case():
    assert {path.stem for path in SAVED if path.parent.name == "0.1.0"} == set(CASES)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_pickle_opens_and_can_be_saved_again(path):
    assert_gives_what_it_did(opened(path), path)
    assert_gives_what_it_did(pickle.loads(pickle.dumps(opened(path))), path)
    assert_gives_what_it_did(copy.deepcopy(opened(path)), path)


class NameRecorder(pickle.Unpickler):
    def find_class(self, module, name):
        self.names.add((module, name))
        return super().find_class(module, name)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_new_pickle_holds_a_format_number_and_only_public_names(path, monkeypatch):
    value = opened(path)
    recorder = NameRecorder(io.BytesIO(pickle.dumps(value)))
    recorder.names = set()
    recorder.load()
    home = "gpudtw.torch" if path.stem == "torch-loss" else "gpudtw"
    assert {name for name in recorder.names if name[0].startswith("gpudtw")} == {(home, type(value).__name__)}
    with monkeypatch.context() as later_version:
        later_version.setattr("gpudtw._core.public.PICKLE_FORMAT", 2)
        from_the_future = pickle.dumps(value)
    with pytest.raises(ValueError, match=r"has format 2.*Upgrade"):
        pickle.loads(from_the_future)
