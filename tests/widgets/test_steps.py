"""The way from a table to a verdict to a prediction."""

import threading

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from driver import eventually
from panel_tools import choose, control, drag, labels, panel, press, status, table_of, transfer, verdict_line, walk

from boostlab import Lab
from boostlab.drawing.scene import number
from boostlab.experiment.studies import STUDIES
from boostlab.widgets import judge


def buttons(lab):
    return [each.description for each in walk(lab.widget) if isinstance(each, ipywidgets.Button)]


@pytest.fixture
def in_jupyter(monkeypatch):
    monkeypatch.setattr("boostlab.widgets.news.can_use_threads", lambda: True)
    monkeypatch.setattr(judge, "PAUSE_SECONDS", 0.01)


def test_the_verdict_comes_unasked_and_never_outlives_its_settings(in_jupyter):
    lab = Lab("wave", n_stages=20, background=True)
    headline = Lab("wave", n_stages=20).verdict().headline
    eventually(lambda: headline in verdict_line(lab))
    assert "boostlab-good" in verdict_line(lab)
    assert headline not in verdict_line(lab.update(base="nonsense").wait())
    lab.update(base="0.5*x + sin(1.5*x)", learning_rate=1, max_depth=6)
    eventually(lambda: "keep the base" in verdict_line(lab))
    assert "boostlab-bad" in verdict_line(lab)


def test_nothing_waits_for_the_unasked_verdict(in_jupyter, monkeypatch):
    entered, release = threading.Event(), threading.Event()

    def study(run, report):
        entered.set()
        release.wait(60)
        report(1, 2)
        raise ValueError(f"Judged {run.last} stages.")

    monkeypatch.setitem(STUDIES, "verdict", ("", study))
    lab = Lab("wave", n_stages=3, background=True)
    assert lab.widget and entered.wait(60)
    assert lab.update(n_stages=4).wait().stage == 4 and "Cross-validating" in verdict_line(lab)
    release.set()
    eventually(lambda: "Judged 4 stages" in verdict_line(lab))


@pytest.mark.parametrize("limit", ["MAX_SECONDS", "MAX_CELLS"])
def test_a_costly_verdict_waits_to_be_asked_for(in_jupyter, monkeypatch, limit):
    monkeypatch.setattr(judge, limit, 0)
    lab = Lab("wave", n_stages=20, background=True)
    eventually(lambda: "Find out" in buttons(lab))
    press(lab, "Find out")
    assert "Boosting cut the error" in verdict_line(lab.wait())


def test_a_caution_is_never_shown_as_a_plain_gain():
    lab = Lab(lesson="leak", view="verdict").show("overview")
    assert "with a caution" in verdict_line(lab) and "boostlab-good" not in verdict_line(lab)
    press(lab, "Read it")
    assert lab.frame()["text"].str.contains(lab.verdict().cautions[0], regex=False).any()


def test_tabs_and_controls_show_only_where_they_apply():
    lab = Lab("wave", n_stages=2)
    assert not {"Target", "Against", "Exposure"} & set(labels(lab)) and not {"Targets", "Stop"} & set(buttons(lab))
    lab.update(data="quantum")
    assert "Targets" in buttons(lab) and not {"Formula", "Fit constants"} & set(labels(lab))
    assert "Exposure" in labels(lab.update(data="doctor_visits"))
    assert "With each input's share" not in labels(lab) and "With each input's share" in labels(lab.show("predict"))


def test_choosing_a_formula_opens_its_box_and_a_change_of_mind_closes_it():
    lab = Lab(drag(), "y", base="v", n_stages=2)
    choose(lab, "Base", "Formula")
    assert "Formula" in labels(lab) and control(lab, "Base").label == "Formula"
    choose(lab, "Base", "v")
    assert "Formula" not in labels(lab)
    choose(lab, "Base", "Formula")
    control(lab, "Formula").value = "0.8 * v"
    assert lab.settings["base"] == ("0.8 * v",)


def test_an_upload_that_is_stuck_shows_its_reading_options():
    lab = Lab(n_stages=2)
    transfer(lab, "Upload…", "day,y\n" + "".join(f"0{i}/02/2024,{i}\n" for i in range(1, 9)))
    panel(lab).form.toggle(None)
    assert "dayfirst" in status(lab) and "Reading options" in labels(lab)


def test_the_predict_view_says_what_it_needs_and_shows_what_came():
    table = drag().assign(site=np.resize(list("abcde"), 300))
    lab = Lab(table, "y", base="0.8 * v", n_stages=5, view="predict")
    needs = lab.frame().query("column == 'Seen in training'").set_index("series")["text"]
    assert needs["v"] == f"{table['v'].min():.6g} to {table['v'].max():.6g}" and needs["site"].endswith("2 more")
    new = pd.DataFrame({"v": [3, 50, np.nan], "humidity": 50, "site": "a", "prediction": 0})
    given = table_of(transfer(lab, "Predict on a file…", new.to_csv(index=False)))
    shown = lab.frame().query("mark == 'cell'").groupby("column")["text"].agg(list)
    assert shown["upper"] == list(map(number, given["upper"])) and shown[""] == ["", "outside in v", "v is blank"]
    assert "Your file needs these columns" in set(lab.update(n_stages=6).frame()["chart"])


def test_the_verdict_alone_fits_no_learning_curve():
    lab = Lab("wave", n_stages=5)
    assert lab.verdict().verdict == "better" and "learning_curve" not in lab.session.run.studies


def test_many_constants_get_the_width_of_the_formula():
    lab = Lab(drag(), "y", base="a*v + b*v^2 + c", constants=["a", "b", "c"], n_stages=2)
    assert control(lab, "Fit constants") not in panel(lab).form.formula.children
    control(lab, "Fit constants").value = "a = 0.812345, b = 0.0512345, c = 0.01"
    assert control(lab, "Fit constants") in panel(lab).form.formula.children and labels(lab).count("Fit constants") == 1


def test_the_code_gives_way_to_a_view():
    lab = Lab("wave", n_stages=2)
    press(lab, "Show the code")
    assert panel(lab).form.code in walk(lab.widget) and "n_stages=2" in panel(lab).form.code.value
    press(lab, "Runs")
    assert panel(lab).form.code not in walk(lab.widget)
