"""The folders are the layers. Every rule here follows from their names."""

import ast
import graphlib
import tomllib

from tests import ROOT

PACKAGE = ROOT / "gpudtw"
INTERFACES = {"cli", "estimators", "plot", "torch"}


def imports():
    """Each module's path within the package, with that of a module which it imports."""
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gpudtw") and not own[0].startswith("__"):
                for alias in node.names:
                    used = (*node.module.split(".")[1:], alias.name)
                    target = PACKAGE.joinpath(*used)
                    used = used if target.is_dir() or target.with_suffix(".py").exists() else used[:-1]
                    if used and used[0] != own[0]:
                        yield own, used


IMPORTS = list(imports())


def is_machinery(folder):
    """`measures` holds values that both users and the machinery need."""
    return folder.startswith("_") or folder == "measures"


def test_no_folders_import_each_other():
    graph = graphlib.TopologicalSorter()
    for own, used in IMPORTS:
        graph.add(own[0], used[0])
    assert next(iter(graph.static_order())) == "_core"


def test_machinery_imports_no_feature():
    assert [(own, used) for own, used in IMPORTS if is_machinery(own[0]) and not is_machinery(used[0])] == []


def test_nothing_imports_an_interface():
    assert [(own, used) for own, used in IMPORTS if used[0] in INTERFACES] == []


def test_backends_are_reached_only_through_their_protocol():
    assert {used for _, used in IMPORTS if used[0] == "_backends"} == {("_backends",), ("_backends", "protocol")}


def test_every_folder_is_packaged():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("*.py")}
    assert set(listed) == folders | {"gpudtw.kernels"}
