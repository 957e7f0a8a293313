"""The package's names, which load on first use."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import gpudtw
from tests import ROOT


def test_type_checkers_see_the_names_that_load():
    tree = ast.parse(Path(gpudtw.__file__).read_text())
    (block,) = (node for node in tree.body if isinstance(node, ast.If))
    declared = {alias.name: line.module for line in block.body for alias in line.names}
    assert sorted(declared) == sorted([*dir(gpudtw), "torch"])
    del declared["torch"]
    for name, module in declared.items():
        assert getattr(gpudtw, name) is getattr(sys.modules[module], name)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'dtw'"):
        _ = gpudtw.dtw


def test_the_bare_import_leaves_numba_out():
    code = "import sys, gpudtw; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("module", ["datasets", "plot", "torch"])
def test_a_bare_import_reaches_the_public_modules(module):
    if module == "torch":
        pytest.importorskip("torch")
    code = f"import gpudtw; print(gpudtw.{module}.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"gpudtw.{module}\n"
