import json

import pytest

from boostlab import cli


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and collects the notebooks that it would serve."""
    notebooks = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_serve", lambda server, notebook, arguments: notebooks.append(notebook))
    (tmp_path / "it's.csv").write_text("T (K),y\n" + "".join(f"{i},{3 * i}\n" for i in range(12)))
    return notebooks


def test_the_quick_start_is_copied_once_and_never_overwritten(opened):
    cli.main([])
    assert "quantum" in opened[0].read_text(encoding="utf-8")
    opened[0].write_text("mine")
    cli.main([])
    assert opened[1] == opened[0] and opened[0].read_text() == "mine"


def test_a_file_gets_a_new_notebook_that_runs(opened):
    for _ in range(2):
        cli.main(["it's.csv", "--target", "y", "--base", "a * `T (K)`", "--constants", "a=1"])
    assert opened[0] != opened[1]
    names = {}
    exec(json.loads(opened[1].read_text())["cells"][0]["source"], names)
    assert names["lab"].constants["value"].item() == pytest.approx(3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.csv"], "none.csv"),
        (["it's.csv", "--target", "Y"], "Did you mean 'y'"),
        (["it's.csv", "--base", "2 * `T (k)`"], "Did you mean 'T (K)'"),
        (["--target", "y"], "need a file"),
    ],
)
def test_mistakes_are_named_before_a_server_starts(opened, capsys, arguments, message):
    with pytest.raises(SystemExit):
        cli.main(arguments)
    assert message in capsys.readouterr().err and not opened
