"""When numba is loaded, and where its results are kept. Each case runs in a fresh process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import boostlab
from boostlab.learners.histogram import warm_up

IMPORTS = "import sys; from boostlab import *; from boostlab.learners.histogram import *\n"


def run(code, folder=Path(boostlab.__file__).parents[1], **variables):
    done = subprocess.run(
        [sys.executable, "-c", IMPORTS + code], cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_only_a_tree_loads_numba_and_after_warming_up_nothing_compiles():
    warm_up()
    code = """
import numpy as np, pandas as pd
X, losses = np.random.default_rng(0).random((9000, 3)), ["ls", "lad", "huber", "quantile"]
for loss in losses:
    BoostedRegressor("ridge", loss=loss, n_stages=2).fit(X[:500], X[:500, 0])
BoostedRegressor("ridge", n_stages=2).fit(X, X[:, 0], X[:, 1])
print("numba" in sys.modules, is_compiled())
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    for loss in losses:
        for table in X, pd.DataFrame(X), X[:, ::2]:
            BoostedRegressor(loss=loss, n_stages=2).fit(table, X[:, 0], X[:, 1]).predict(table)
print(len(compiled.buffer))
"""
    assert run(code) == ["False", "True", "0"]


def test_an_install_that_cannot_be_written_uses_the_home_folder_or_no_cache(tmp_path):
    copy = shutil.copytree(Path(boostlab.__file__).parent, tmp_path / "boostlab", ignore=lambda *_: ["__pycache__"])
    blocked = copy / "learners" / "histogram" / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too, as permissions would not
    code = """
from boostlab.learners.histogram import compiler, routing
print(routing.add_trees.stats.cache_path, compiler.is_cached("routing"), is_compiled())
"""
    cached, uncached = (
        run(code, tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")
        for home in (tmp_path / "home", blocked)
    )
    assert cached[0].startswith(str(tmp_path / "home"))
    assert cached[1:] == ["True", "False"]
    assert uncached == ["None", "False", "False"]
