"""No work is lost: every step can be undone, and no control rewrites another."""

import gc

import pandas as pd
import pytest
from panel_tools import choose, control, drag, labels, panel, press, status, transfer, walk

from boostlab import Lab
from boostlab.experiment import history


def test_undo_redo_and_reset():
    lab = Lab("engel", n_stages=4)
    first = lab.scores
    assert control(lab, "Undo").disabled and control(lab, "Redo").disabled
    lab.stage = 2
    second = lab.update(loss="lad").scores
    press(lab, "Undo")
    assert lab.stage == 2 and control(lab, "Loss").label != "Absolute error (lad)"
    press(lab, "Redo")
    assert lab.scores.equals(second)
    press(lab, "Reset settings")
    assert lab.scores.equals(first) and lab.undo().scores.equals(second)
    assert lab.update(n_stages=2).redo().settings["n_stages"] == 2


def test_undo_first_takes_back_a_refused_change():
    lab = Lab("engel", n_stages=2).update(n_stages=3).update(loss="l3")
    assert lab.undo().error is None and lab.model.n_stages_ == 3
    assert lab.undo().model.n_stages_ == 2


def test_one_drag_is_one_step(monkeypatch):
    monkeypatch.setattr("boostlab.widgets.commands._GESTURE_SECONDS", 600)
    lab = Lab("engel", n_stages=2)
    for depth in (4, 5, 6):
        control(lab, "Tree depth").value = depth
    control(lab, "Stages").value = 3
    assert lab.undo().settings["learner__max_depth"] == 6
    assert lab.undo().settings["learner__max_depth"] == 3


def test_the_history_is_bounded_in_steps_and_in_bytes(monkeypatch):
    monkeypatch.setattr(history, "MAX_STEPS", 5)
    lab = Lab("engel", n_stages=0)
    for seed in range(1, 9):
        lab.update(random_state=seed)
    for _ in range(9):
        lab.undo()
    assert lab.settings["random_state"] == 3
    monkeypatch.setattr(history, "MAX_PAST_BYTES", 10_000)
    for n in range(300, 309):
        lab.update(data=drag(n))
    assert sorted(len(source.frame) for source in lab.session.history.sources())[1:] == [305, 306, 307, 308]


def test_a_typo_deletes_no_constant():
    lab = Lab(drag(), base="k*v", constants={"k": 1}, n_stages=2)
    first = lab.scores
    control(lab, "Formula").value = "kk*v"
    assert "Did you mean 'k'" in lab.error and control(lab, "Fit constants").value == "k = 1"
    control(lab, "Formula").value = "k*v"
    assert lab.error is None and lab.scores.equals(first)
    assert "does not use k" in status(lab.update(base="2*v"))


def test_new_names_are_offered_as_constants():
    lab = Lab(pd.DataFrame({"x": range(20), "target": [3 * x + 5 for x in range(20)]}), n_stages=1)
    control(lab, "Formula").value = "a*x + b"
    assert "target" not in lab.error and "a and b" in lab.error
    press(lab, "Fit a and b")
    assert lab.constants["value"].tolist() == pytest.approx([3, 5])
    assert control(lab, "Fit constants").value == "a, b" and panel(lab).status.offer not in walk(lab.widget)


def test_the_simulation_moves_only_its_own_base():
    lab = Lab("wave", n_stages=1)
    assert "sin" in lab.update(base_error=0.5).settings["base"][0]
    control(lab, "Formula").value = "0.4 * x"
    control(lab, "How wrong the base is").value = 2
    assert lab.settings["base"] == ("0.4 * x",) and "Your own base is kept" in status(lab)


@pytest.mark.parametrize("come_back", [lambda lab: lab.start_lesson(None), lambda lab: lab.update(data="nuclear")])
def test_a_lesson_keeps_its_settings_and_gives_the_work_back(come_back):
    lab = Lab("nuclear", base="8 * A", max_depth=2, n_stages=4)
    lab.stage = 3
    scores, settings = lab.scores, lab.settings
    come_back(lab.start_lesson("line_search").update(regularization=0.3).start_lesson("mean"))
    assert lab.settings == settings and lab.scores.equals(scores) and "Data" in labels(lab)
    lab.start_lesson("line_search").update(regularization=0.3).update(data="engel")
    assert (lab.settings["regularization"], lab.settings["n_stages"], lab.lesson) == (0, 4, None)


def test_a_panel_that_opened_on_a_lesson_does_not_spread_it():
    lab = Lab(lesson="line_search", regularization=0.3).start_lesson(None)
    assert lab.settings["regularization"] == 0.3
    assert lab.update(data="engel").settings["regularization"] == 0


def test_each_table_keeps_its_settings():
    lab = Lab(drag(), base="0.8 * v", n_stages=2)
    choose(lab, "Data", "Engel's food budgets")
    lab.update(loss="lad")
    choose(lab, "Data", "Your table")
    assert lab.settings["base"] == ("0.8 * v",) and lab.settings["loss"] != "lad"
    assert lab.update(data="engel").settings["loss"] == "lad"
    assert lab.update(data=drag()).settings["base"] == ("0.8 * v",)


def test_each_learner_keeps_its_options(tmp_path):
    lab = Lab("engel", max_depth=5, n_stages=1).update(learner="ridge", alpha=7)
    assert lab.update(learner="tree").settings["learner__max_depth"] == 3
    lab.save(tmp_path / "work.json")
    for each in (lab, Lab.load(tmp_path / "work.json")):
        assert each.update(learner=None).settings["learner__max_depth"] == 5
        assert each.update(learner="ridge").settings["learner__alpha"] == 7


def test_no_choice_of_column_is_discarded_by_another():
    lab = Lab("concrete", n_stages=1)
    groups = lab.settings["split_by"]
    assert lab.update(split="shuffled").update(split="grouped").settings["split_by"] == groups
    lab.update(weights="age").update(error_bars="water")
    assert (lab.settings["weights"], lab.settings["error_bars"]) == ("age", "water")
    lab = Lab("quantum", target=["eeig1", "eeig2"], base=["peig1", "1.1 * peig2"], n_stages=1)
    assert lab.update(target="eeig1").update(target=["eeig1", "eeig2"]).settings["base"][1] == "1.1 * peig2"


def test_a_pin_keeps_its_stage(tmp_path):
    lab = Lab("engel", n_stages=40)
    lab.stage = 30
    scores = lab.scores
    lab.pin().update(loss="lad").save(tmp_path / "work.json")
    for each in (lab, Lab.load(tmp_path / "work.json")):
        assert each.go_back("Run 1").stage == 30 and each.scores.equals(scores)


def test_clearing_the_pins_clears_their_error():
    lab = Lab("engel", n_stages=1, view="runs")
    for _ in range(13):
        press(lab, "Pin")
    assert "At most 12" in status(lab) and lab.model.n_stages_ == 1
    press(lab, "Clear")
    assert lab.error is None and "boostlab-error" not in status(lab) and len(lab.undo().pins) == 12


def test_opening_work_is_a_step():
    [content] = transfer(Lab("wave", n_stages=2), "Save work").values()
    lab = Lab("engel", n_stages=1).pin().pin().pin()
    scores = lab.scores
    transfer(lab, "Open work…", content, "work.json")
    assert lab.stage == 2 and lab.pins.empty
    assert len(lab.undo().pins) == 3 and lab.scores.equals(scores)


ROWS = "x,old,y\n" + "".join(f"{i},{2 * i},{-999 if i == 4 else 2 * i + i % 3}\n" for i in range(12))


def test_reading_options_belong_to_their_table():
    lab = Lab(n_stages=1)
    transfer(lab, "Upload…", ROWS, "first.csv")
    lab.update(base="old", features=["x"])
    for text in ("footer = 1", "footer = 2", "footer = 3", "na_values = [-999]"):
        control(lab, "Reading options").value = text
    assert (lab.settings["base"], lab.settings["features"], len(lab.residuals)) == (("old",), ("x",), 11)
    transfer(lab, "Upload…", ROWS, "second.csv")
    assert control(lab, "Reading options").value == "" and len(lab.residuals) == 12
    assert [name for name, _ in control(lab, "Data").options if ".csv" in name] == ["first.csv", "second.csv"]
    choose(lab, "Data", "first.csv")
    gc.collect()
    assert control(lab, "Reading options").value == "na_values = [-999]"
    control(lab, "Reading options").value = "header = False, skip_lines = [1]"
    assert "Targets: Unknown column 'y'" in lab.error
    control(lab, "Reading options").value = "footer = 2"
    assert (lab.settings["base"], len(lab.residuals)) == (("old",), 10)


def test_an_upload_that_needs_an_option_waits_for_it():
    lab = Lab("engel", n_stages=1)
    transfer(lab, "Upload…", "day,y\n" + "".join(f"0{1 + i % 9}/0{1 + i // 9}/2024,{i}\n" for i in range(18)), "a.csv")
    assert "Reading options box, set dayfirst=True" in lab.error and lab.settings["data"].example
    control(lab, "Reading options").value = "dayfirst = True"
    assert lab.error is None and lab.settings["data"].name == "a.csv"
    assert lab.undo().settings["data"].example


def test_advice_on_a_file_names_the_place_to_follow_it(tmp_path):
    (path := tmp_path / "a.csv").write_text("day,y\n" + "".join(f"0{1 + i}/02/2024,{i}\n" for i in range(9)))
    with pytest.raises(ValueError, match=r"read_options=dict\(dayfirst=True\)"):
        Lab(path)
    lab = Lab(path, read_options={"dayfirst": True}, n_stages=1)
    assert "read_options=dict(" in lab.update(read_options={}).error
    control(lab.undo(), "Reading options").value = ""
    assert "Reading options box" in lab.error
    assert lab.update(data="engel").update(data=path).error is None


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("Tolerance", "0,001"),
        ("Tolerance", "-1"),
        ("Solver options", 'maxiter = "x"'),
        ("Solver options", "maxitr = 5"),
    ],
)
def test_a_bad_entry_names_its_control(label, text):
    lab = Lab("engel", n_stages=1, opt_method="minimize")
    control(lab, label).value = text
    assert lab.error.startswith(label) and "Error" not in lab.error
    press(lab, "Undo")
    assert lab.error is None and control(lab, label).value == ""
