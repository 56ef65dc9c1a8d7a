import ast
from graphlib import TopologicalSorter
from pathlib import Path

import boostlab

PACKAGE = Path(boostlab.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported(path):
    """Every module of ours that a file names, inside functions and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_module_is_in_a_circle():
    graph = {name: set(imported(path)) & set(MODULES) for name, path in MODULES.items()}
    assert "boostlab.widgets.panel" in graph["boostlab.widgets.lab"]
    TopologicalSorter(graph).prepare()  # its error lists the circle
