"""Imports point down the table of layers in docs/architecture.md, and never in a circle."""

import ast
import graphlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "gpudtw"


def imports():
    """Between the package's top-level modules and folders."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        names = found.setdefault(own, set())
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gpudtw"):
                names |= set(node.module.split(".")[1:2]) or {alias.name for alias in node.names}
        names -= {own, "__version__"}
    return {name: used for name, used in found.items() if not name.startswith("__")}


def test_imports_point_down():
    table = (ROOT / "docs" / "architecture.md").read_text().split("\n\n")[2]
    rows = [re.findall(r"`(\w+)/?`", row.split("|")[2]) for row in table.splitlines()]
    depth, graph = {name: number for number, row in enumerate(rows) for name in row}, imports()
    assert set(depth) == set(graph)
    assert [(user, used) for user in graph for used in graph[user] if depth[used] < depth[user]] == []
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)
