"""Result files appear whole or not at all."""

import errno
import os

import numpy as np
import pytest

from gpudtw.files import check_writable, load, result_file, results


def write(path, values):
    with result_file(path, values.shape, values.dtype) as out:
        out[...] = values


@pytest.mark.parametrize("name", ["out.npy", "OUT.CSV"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("shape", [(7, 3), (11,)])
def test_round_trip(tmp_path, monkeypatch, name, dtype, shape):
    monkeypatch.setattr(results, "_CSV_CHUNK_VALUES", 8)
    values = (np.random.default_rng(0).normal(size=shape) * 1e3).astype(dtype)
    write(tmp_path / name, values)
    np.testing.assert_array_equal(load(tmp_path / name, labels="none")[0].astype(dtype), np.atleast_2d(values))
    assert os.listdir(tmp_path) == [name]


def test_empty_result(tmp_path):
    write(tmp_path / "out.npy", np.empty(0))
    assert np.load(tmp_path / "out.npy").shape == (0,)


@pytest.mark.parametrize("name", ["out.npy", "out.csv"])
@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_failure_leaves_the_old_file(tmp_path, monkeypatch, name, failure):
    def fail(*_):
        raise failure

    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(failure), result_file(path, (2, 2), float):
        fail()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        write(path, np.ones((2, 2)))
    assert (os.listdir(tmp_path), path.read_text()) == ([name], "old")


def test_full_disk_is_an_error_before_the_work(tmp_path, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with (
        pytest.raises(OSError, match=r"needs .* bytes"),
        result_file(tmp_path / "a.npy", (2**32,) * 2, float),
    ):
        pytest.fail("the block ran")
    monkeypatch.setattr(os, "posix_fallocate", no_space, raising=False)
    with pytest.raises(OSError, match="No space"), result_file(tmp_path / "a.npy", (2, 2), float):
        pytest.fail("the block ran")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("can_allocate", [True, False])
def test_blocks_are_claimed_up_front(tmp_path, monkeypatch, can_allocate):
    if not can_allocate:
        monkeypatch.delattr(os, "posix_fallocate", raising=False)
    with result_file(tmp_path / "out.npy", (1000, 100), float) as out:
        assert os.stat(out.filename).st_blocks * 512 >= out.nbytes


def test_permissions_and_links(tmp_path):
    target, link, plain = tmp_path / "out.npy", tmp_path / "link.npy", tmp_path / "plain"
    plain.touch()
    write(target, np.zeros(2))
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o640)
    link.symlink_to(target)
    write(link, np.ones(2))
    assert (target.stat().st_mode & 0o777, np.load(target).tolist()) == (0o640, [1, 1])


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("out.xlsx", ValueError, "must be .npy or .csv"),
        ("absent/out.npy", FileNotFoundError, "does not exist"),
        ("folder.npy", IsADirectoryError, "is a folder"),
    ],
)
def test_unwritable_paths(tmp_path, name, error, message):
    (tmp_path / "folder.npy").mkdir()
    with pytest.raises(error, match=message):
        check_writable(tmp_path / name)


def test_csv_holds_two_axes(tmp_path):
    with pytest.raises(ValueError, match=r"use \.npy"):
        write(tmp_path / "out.csv", np.ones((2, 2, 2)))
