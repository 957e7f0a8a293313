"""The disk cache of CPU kernels may be shared, damaged or full, and never changes an answer."""

import errno
import importlib.util
import os
import shutil

import numba
import pytest

import gpudtw

SOURCE = """
from gpudtw._core.jit import kernel

@kernel
def halved(number):
    return number // 2
"""


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Gives the kernel as a new process would have it: with nothing but the cache on disk."""
    (tmp_path / "halving.py").write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)

    def load():
        monkeypatch.delitem(importlib.sys.modules, "halving", raising=False)
        return importlib.import_module("halving").halved

    return load


def assert_right(halved):
    assert [repr(halved(7)), repr(halved(7.5))] == ["3", "3.0"]


def test_a_later_process_compiles_nothing(new_process):
    assert_right(new_process())
    assert_right(halved := new_process())
    assert (len(halved.stats.cache_hits), len(halved.stats.cache_misses)) == (2, 0)


def test_two_writers_cannot_pair_a_signature_with_the_wrong_code(new_process, tmp_path):
    """Each saves a signature into an empty cache. Their files then land in one folder, in the worst order."""
    cache = tmp_path / "cache"
    new_process()(7)
    cache.rename(tmp_path / "first")
    new_process()(7.5)
    shutil.copytree(tmp_path / "first", cache, ignore=shutil.ignore_patterns("*.nbi"), dirs_exist_ok=True)
    halved = new_process()
    assert (repr(halved(7.5)), repr(halved(7))) == ("3.0", "3")


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-99], lambda code: code[:999] + code[999:][::-1]]
)
def test_a_damaged_file_is_compiled_again_and_replaced(new_process, tmp_path, damage):
    assert_right(new_process())
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(damage(file.read_bytes()))
    assert_right(new_process())
    assert_right(halved := new_process())
    assert not halved.stats.cache_misses


def test_a_full_disk_costs_only_time(new_process, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    halved = new_process()
    monkeypatch.setattr("os.replace", full)
    assert_right(halved)
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]


def test_a_gpu_does_without_a_cache_that_it_cannot_write(machine, monkeypatch):
    cupy = gpudtw._core.gpu_library.cupy()
    compile_module = cupy.RawModule

    def on_a_full_disk(**arguments):
        if os.environ["CUPY_CACHE_IN_MEMORY"] != "1":
            raise OSError(errno.ENOSPC, "No space left on device")
        return compile_module(**arguments)

    monkeypatch.setenv("CUPY_CACHE_IN_MEMORY", "0")
    monkeypatch.setattr(cupy, "RawModule", on_a_full_disk)
    assert gpudtw.distance([0, 3], [0, 0], device="cuda") == 3
