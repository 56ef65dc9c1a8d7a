import os
import subprocess

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.sign import NotebookNotary

from boostlab import cli


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and collects the notebooks that it would serve."""
    notebooks = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setattr(cli, "_open_jupyterlab", lambda notebook, arguments: notebooks.append(notebook))
    (tmp_path / "it's.csv").write_text("T (K),y\n" + "".join(f"{i},{3 * i}\n" for i in range(12)))
    return notebooks


def lab_of(notebook):
    names = {}
    exec(nbformat.read(notebook, 4).cells[0].source, names)
    return names["lab"]


def test_the_quick_start_is_copied_once_and_never_overwritten(opened):
    cli.main([])
    assert "quantum" in opened[0].read_text(encoding="utf-8")
    opened[0].write_text("mine")
    cli.main([])
    assert opened[1] == opened[0] and opened[0].read_text() == "mine"


def test_a_file_gets_a_new_notebook_that_runs(opened):
    for constants in ("a=1", "a"):
        cli.main(["it's.csv", "--target", "y", "--base", "a * `T (K)`", "--constants", constants])
    assert opened[0] != opened[1]
    assert [lab_of(each).constants["value"].item() for each in opened] == pytest.approx([3, 3])


def test_copies_are_trusted_but_not_what_someone_else_put_in_their_place(opened):
    cli.main([])
    assert all(NotebookNotary().check_signature(nbformat.read(path, 4)) for path in opened[0].parent.iterdir())
    foreign = nbformat.read(opened[0], 4)
    foreign.cells[1].outputs = [nbformat.v4.new_output("display_data", {"text/html": "<b>Not ours</b>"})]
    nbformat.write(foreign, opened[0])
    cli.main([])
    assert not NotebookNotary().check_signature(nbformat.read(opened[0], 4))


def test_the_panels_settings_are_options(opened):
    options = "--loss quantile --quantile 0.25 --n-stages 3 --no-rescale --features age --features water"
    cli.main(["concrete", *options.split(), "--set", "max_depth=2"])
    expected = {"loss": "quantile", "quantile": 0.25, "n_stages": 3, "rescale": False, "features": ("age", "water")}
    assert (expected | {"learner__max_depth": 2}).items() <= lab_of(opened[0]).settings.items()


def test_counts_with_an_exposure_and_a_constraint(opened):
    rng = np.random.default_rng(0)
    policies = pd.DataFrame({"driver age": rng.uniform(20, 80, 300), "years": rng.uniform(0.2, 2, 300)})
    policies.assign(claims=rng.poisson(policies["years"] * 20 / policies["driver age"])).to_csv("p.csv", index=False)
    cli.main(["p.csv", "--exposure", "years", "--monotone", "`driver age` = -1", "--n-stages", "10"])
    model = lab_of(opened[0]).model
    assert (model.loss_, model.exposure, model.monotone) == ("poisson", "years", {"driver age": -1})
    cli.main(
        [
            "p.csv",
            "--loss",
            "tweedie",
            "--power",
            "1.2",
            "--opt-method",
            "minimize",
            "--options",
            "disp=False",
            "--n-stages",
            "2",
        ]
    )
    assert {"power": 1.2, "options": {"disp": False}}.items() <= lab_of(opened[1]).settings.items()


def test_the_warm_up_ignores_a_clone_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "boostlab").mkdir()
    (tmp_path / "boostlab/__init__.py").write_text("raise SystemExit('the clone was imported')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.environ["PATH"])  # the command changes it
    monkeypatch.setattr(cli, "is_compiled", lambda: False)
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda command: started.append(popen(command)))
    cli._prepare_kernels()
    assert [process.wait() for process in started] == [0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.csv"], "none.csv"),
        (["it's.csv", "--target", "Y"], "Did you mean 'y'"),
        (["it's.csv", "--base", "2 * `T (k)`"], "Did you mean 'T (K)'"),
        (["--target", "y"], "need a file"),
        (["it's.csv", "--loss", "hubber"], "Did you mean 'huber'"),
        (["it's.csv", "--exposure", "yaers"], "yaers"),
        (["it's.csv", "--monotone", "age=1"], "age"),
        (["it's.csv", "--monotone", "`T (K)`=2"], "-1"),
        (["it's.csv", "--loss", "log_loss"], "log_loss"),
        (["it's.csv", "--n-stages", "-4"], "n_stages"),
        (["it's.csv", "--base", "a * `T (K)` + b"], "--constants 'a, b'"),
        (["it's.csv", "--n-stages", "many"], "--n-stages"),
        (["it's.csv", "--set", "max_dept=2"], "max_depth"),
        (["it's.csv", "--set", "data='wave'"], "--set"),
        (["it's.csv", "--set", "5"], "--set: Cannot read"),
        (["it's.csv", "--read", "dayfrist=True"], "dayfrist"),
    ],
)
def test_mistakes_are_named_before_a_server_starts(opened, capsys, arguments, message):
    with pytest.raises(SystemExit):
        cli.main(arguments)
    assert message in capsys.readouterr().err and not opened
