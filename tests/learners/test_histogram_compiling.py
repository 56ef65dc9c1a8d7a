"""When numba is loaded, and where its results are kept. Each case runs in a fresh process."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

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


def test_a_damaged_cache_is_replaced_and_one_that_cannot_be_is_passed_over(tmp_path):
    code = """
import numpy as np
from boostlab.learners.histogram.bins import encode, find_bins
bins = find_bins(np.arange(5.0), np.empty(0), 255, np.empty(256), np.empty(256))[0]
print(bins, len(find_bins.stats.cache_hits), len(encode.stats.cache_hits))
"""

    def bins_and_hits():
        return run(code, NUMBA_CACHE_DIR=str(tmp_path))

    assert bins_and_hits() == ["5", "0", "0"]
    (machine_code,), (index,) = tmp_path.rglob("*find_bins*.nbc"), tmp_path.rglob("*encode*.nbi")
    whole = machine_code.read_bytes()
    machine_code.write_bytes(whole[:600] + bytes(2000) + whole[2600:])  # it still unpickles
    index.unlink()
    index.mkdir()  # can be neither read nor replaced, even by root
    assert bins_and_hits() == ["5", "0", "0"]
    assert bins_and_hits() == ["5", "1", "0"]


def test_a_fit_compiles_though_numba_is_told_not_to_and_other_code_is_left_interpreted(tmp_path):
    code = """
X = [[0], [1], [2], [3]]
print(*BoostedRegressor(loss="lad", learning_rate=1.0).fit(X, [0, 0, 4, 4]).predict(X).round())
import numba
print(numba.njit(run := lambda: 0) is run)
"""
    assert run(code, NUMBA_DISABLE_JIT="1", NUMBA_CACHE_DIR=str(tmp_path)) == ["0.0", "0.0", "4.0", "4.0", "True"]


def test_numba_honours_the_options_that_it_does_not_document():
    from boostlab.learners.histogram.compiler import part

    second = part(lambda values: values[1:][0])
    second.compile("(float64[::1],)")
    (code,) = second.inspect_llvm().values()
    assert not re.search("cpython|cfunc", code)
    assert "alloca" in code  # it is left for the kernel that calls it to optimise
    with pytest.raises(Exception, match="NRT"):
        part(lambda n: np.empty(n)[0]).compile("(int64,)")


def test_three_files_hold_every_use_of_numbas_internals():
    sources = Path(boostlab.__file__).parent.rglob("*.py")
    internal = re.compile(r"numba\.(core|config)|llvmlite|_nrt")
    users = {path.stem for path in sources if internal.search(path.read_text("utf-8"))}
    assert users == {"compiler", "pipelines", "intrinsics"}
