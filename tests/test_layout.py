import ast
import subprocess
import sys
from pathlib import Path

import boostlab

LAYERS = ["cli", "app", "widgets", "charts", "experiment", "terms", "auto", "evaluation", "drawing"]
LAYERS += ["datasets", "boosting", "formula", "loss", "learners", "features", "tables"]
LAYERS += ["jobs", "progress_bar", "inputs", "callers", "seeds", "options", "names", "protocols", "aliases"]
PACKAGE = Path(boostlab.__file__).parent


def imports():
    for path in PACKAGE.rglob("*.py"):
        if path != PACKAGE / "__init__.py":
            layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    yield from ((layer, (prefix + alias.name).split(".")) for alias in node.names)


def test_imports_run_one_way():
    pairs = {(layer, module[1]) for layer, module in imports() if module[0] == "boostlab"}
    assert ("widgets", "charts") in pairs
    assert not [pair for pair in pairs if LAYERS.index(pair[0]) > LAYERS.index(pair[1])]


def test_only_widgets_import_ipywidgets():
    assert {layer for layer, module in imports() if module[0] in ("ipywidgets", "anywidget")} == {"widgets"}


def test_importing_the_package_loads_nothing_heavy():
    code = "import boostlab, sys; print(*sorted({'ipywidgets', 'matplotlib', 'numba', 'boostlab'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["boostlab"]
