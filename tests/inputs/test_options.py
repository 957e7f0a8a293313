"""An option is added by declaring it. Nothing that must know of it can overlook it."""

import os
import shutil
import subprocess
import sys

import pytest

from tests import ROOT

DECLARATION = """class CostOptions(TypedDict, total=False):
    novelty: Annotated[int, Option("int", 0, int, "How new it is.", "How new.", flag_type=int)]
"""
CHECKS = """
import contextlib, inspect, io, pickle, numpy as np, pytest, gpudtw
from gpudtw._engine import shortcut
from gpudtw.cli import main

for call in (gpudtw.distance, gpudtw.select_window, gpudtw.KNeighborsClassifier, gpudtw.plot.alignment):
    assert inspect.signature(call).parameters["novelty"].default == 0
    assert "novelty : int, default 0\\n    How new it is." in call.__doc__

assert gpudtw.KMeans(novelty=2).get_params()["novelty"] == gpudtw.KMeans(novelty=2)._options()["novelty"] == 2
assert pickle.load(open(RELEASED + "/0.1.0/classifier.pickle", "rb")).novelty == 0

with contextlib.redirect_stdout(io.StringIO()) as printed, pytest.raises(SystemExit):
    main(["pairwise", "--help"])
assert "--novelty" in printed.getvalue()

assert shortcut.distance([1], [2], {"novelty": 1}) is shortcut.alignment([1], [2], {"novelty": 1}) is None

X = np.eye(3)
gpudtw.pairwise(X, novelty=1, out="d.zarr")
with pytest.raises(ValueError, match="novelty=1, not 2"):
    gpudtw.pairwise(X, novelty=2, out="d.zarr")
"""


def test_a_declaration_reaches_signatures_estimators_commands_stores_and_the_short_cut(tmp_path):
    pytest.importorskip("zarr")
    shutil.copytree(ROOT / "gpudtw", tmp_path / "gpudtw")
    options = tmp_path / "gpudtw" / "_inputs" / "options.py"
    options.write_text(options.read_text().replace(DECLARATION.partition("\n")[0] + "\n", DECLARATION))
    program = f"RELEASED = {str(ROOT / 'tests' / 'released')!r}\n{CHECKS}"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
