import base64
import gzip
import json
import re
from itertools import count

import pytest

from boostlab import Lab
from boostlab.charts.pages import MAX_RUNS
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.run import Run


def read(path):
    page = json.loads(re.search(r'application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])
    return page, [json.loads(gzip.decompress(base64.b64decode(run)).partition(b"\0")[0]) for run in page["runs"]]


def test_a_report_opens_on_the_view_asked_for_and_waits_for_nothing(tmp_path):
    Lab("concrete", n_stages=3).export(tmp_path / "report.html", "verdict")
    page, (run,) = read(tmp_path / "report.html")
    titles = [[tile["title"] for tile in view["scene"]["tiles"]] for view in run["views"]]
    assert "Learning curve" in titles[page["view"]] and any("Importance" in each for each in titles)
    assert "worked out" not in json.dumps(run)


@pytest.mark.parametrize("name", LESSONS)
def test_nine_runs_of_a_lesson_are_small(name, tmp_path):
    lab, path = Lab(lesson=name), tmp_path / "page.html"
    settings = lab.settings
    lab.export(path, vary={"max_depth": [1, 3, 5], "learning_rate": [0.03, 0.1, 1.0]})
    assert len(read(path)[1]) == 9 and path.stat().st_size < 3e6
    assert LESSONS[name].title in path.read_text(encoding="utf-8") and lab.settings == settings


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"max_depth": range(1, 12), "n_stages": range(1, 11)}, f"at most {MAX_RUNS} runs.*11 × 10"),
        ({"n_stages": count(1)}, f"at most {MAX_RUNS} runs"),
        ({"loss": "huber"}, "list of values for 'loss'"),
        ({"loss": []}, "list of values for 'loss'"),
        (["loss"], "map settings to lists"),
        ({"max_dept": [1, 2]}, "max_depth"),
        ({"loss": ["ls", "hubert"]}, "huber"),
        ({"learning_rate": [0.1, -1]}, "learning_rate"),
        ({"quantile": [0.1, 0.9]}, "no effect"),
    ],
)
def test_a_bad_grid_is_refused_before_any_fit(vary, message, tmp_path, monkeypatch):
    lab = Lab("wave", n_stages=2)
    monkeypatch.setattr(Run, "fit", lambda *_: pytest.fail("A run was fitted."))
    with pytest.raises(ValueError, match=message):
        lab.export(tmp_path / "page.html", vary=vary)
    assert not (tmp_path / "page.html").exists()


def test_a_run_that_fails_is_named(tmp_path):
    with pytest.raises(ValueError, match="The run with loss='gamma' cannot be fitted.*above 0"):
        Lab("doctor_visits", n_stages=2).export(tmp_path / "page.html", vary={"loss": ["ls", "gamma"]})


def test_a_page_opens_on_the_values_nearest_the_panels(tmp_path):
    Lab(lesson="mean", n_stages=10).export(tmp_path / "page.html", vary={"learning_rate": [0.1, 0.6, 1]})
    assert " checked>0.6<" in (tmp_path / "page.html").read_text(encoding="utf-8")
