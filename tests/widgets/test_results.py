"""A result belongs to the settings that made it."""

import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panel_tools import Gated, control, press, status, table_of, transfer

from boostlab import Lab
from boostlab.auto.tuning import BoostedRegressorCV


@pytest.fixture
def slow_auto(monkeypatch):
    """Auto reports progress until the test lets it go on."""
    began, may_end, fit = threading.Event(), threading.Event(), BoostedRegressorCV.fit

    def held(self, *arguments, progress=None, **keywords):
        began.set()
        while not may_end.wait(0.005):
            progress(0, 1)
        return fit(self, *arguments, progress=progress, **keywords)

    monkeypatch.setattr(BoostedRegressorCV, "fit", held)
    yield began, may_end
    may_end.set()


def test_a_stopped_auto_has_no_verdict_and_can_resume(slow_auto):
    began, may_end = slow_auto
    lab = Lab("wave", n_samples=40, n_stages=20, background=True)
    sentence = lab.verdict().sentence
    lab.update(learner="auto")
    assert began.wait(60)
    lab.stop().wait().show("verdict").wait()
    assert sentence not in status(lab) and "Stopped before" in status(lab)
    assert not [title for title in lab.frame()["chart"] if "fold" in title.lower()]
    for read in (lab.verdict, lab.to_code, lambda: lab.model):
        with pytest.raises(ValueError, match="Stopped before"):
            read()
    may_end.set()
    press(lab.show("overview"), "Resume")
    assert isinstance(lab.model, BoostedRegressorCV)


def test_a_pin_during_a_fit_is_of_the_controls(slow_auto):
    began, may_end = slow_auto
    lab = Lab("wave", n_samples=40, n_stages=2, background=True).wait().update(learner="auto")
    assert began.wait(60)
    press(lab, "Pin")
    may_end.set()
    model = lab.wait().model
    assert lab.update(learner="ridge").go_back("Run 1").model.summary_ == model.summary_


@pytest.mark.parametrize("early_stopping", [False, True])
def test_resume_goes_on_from_the_last_stage(early_stopping):
    settings = {"n_stages": 5, "early_stopping": early_stopping, "subsample": 0.8}
    lab = Lab("engel", background=True, **settings).wait().update(learner=Gated())
    Gated.reach(3)
    lab.stop()
    Gated.permits.release()
    stopped, names = lab.wait().model, {}
    exec(lab.to_code().replace("learner=learner", "learner='linear'").replace("Gated()", "'linear'"), names)
    assert stopped.n_stages_ == 3
    assert_allclose(names["model"].predict(names["data"]), stopped.predict(names["data"]))
    press(lab.show("runs").wait(), "Resume")
    Gated.reach(2)  # a fit from the start would ask for five permits
    Gated.permits.release()
    assert lab.model.estimators_[:3] == stopped.estimators_
    assert_allclose(lab.scores, Lab("engel", learner="linear", **settings).scores)


def test_reading_a_result_waits_for_the_fit():
    lab = Lab("engel", n_stages=2, background=True)
    assert lab.update(n_stages=9).model.n_stages_ == 9
    assert "n_stages=7" in lab.update(n_stages=7).to_code()
    assert lab.update(n_stages=5).scores.equals(Lab("engel", n_stages=5).scores)
    assert "nonsense" in lab.update(base="nonsense").error


@pytest.mark.parametrize("bad", [{"base": "log(-income)"}, {"loss": "l3"}, {"data": pd.DataFrame({"y": [1, 2]})}])
def test_after_a_failed_change(tmp_path, bad):
    lab = Lab("engel", n_stages=3)
    scores, new = lab.scores, pd.DataFrame({"income": [500]})
    error = lab.update(**bad).error
    assert lab.scores.equals(scores)
    for read in (lambda: lab.model, lambda: lab.predict(new), lab.final_model, lab.to_code, lab.verdict, lab.pin):
        with pytest.raises(ValueError) as raised:
            read()
        assert error in str(raised.value)
    for write, name in ((lab.save, "work.json"), (lab.export, "rows.csv")):
        with pytest.warns(UserWarning, match=f"{name} holds the last good run, on Engel"):
            write(tmp_path / name)
    assert Lab.load(tmp_path / "work.json").scores.equals(scores)
    for button in ("Rows (CSV)", "Scores (CSV)", "Save work"):
        [name] = transfer(lab, button)
        assert "last-good-run" in name and f"{name} holds the last good run" in status(lab) and lab.error == error
    assert not transfer(lab, "Predict on a file…", "income\n500\n")


def test_a_straight_fall_is_still_falling():
    assert "still falling" in status(Lab("quantum", n_stages=10, learning_rate=0.02))
    assert "still falling" in status(Lab("wave", n_stages=4, learning_rate=0.001))
    assert "levelled off" in status(Lab("step", n_stages=40, max_depth=1, learning_rate=0.2, n_samples=2000))


def lines(n):
    return "x,y\n" + "".join(f"{i},{2 * i + i % 3}\n" for i in range(n))


def test_new_rows_are_read_without_the_options_tied_to_lines(tmp_path):
    (tmp_path / "old.csv").write_text(lines(30))
    (tmp_path / "new.csv").write_text(lines(10))
    lab = Lab(tmp_path / "old.csv", read_options={"skip_lines": [7], "footer": 1}, n_stages=1)
    assert len(lab.predict(tmp_path / "new.csv")) == len(table_of(transfer(lab, "Predict on a file…", lines(10)))) == 10


def test_new_rows_are_read_as_the_table_was(tmp_path):
    rows = "".join(f"0{1 + i % 9}/0{1 + i // 9}/2024,{i % 7},{i}\n" for i in range(36))
    (tmp_path / "old.csv").write_text(f"day,heat,y\n{rows}")
    (tmp_path / "new.csv").write_text(new := "day,heat\n01/02/2024,-999\n03/02/2024,4\n")
    lab = Lab(tmp_path / "old.csv", read_options={"dayfirst": True, "na_values": [-999]}, n_stages=1)
    for table in (lab.predict(tmp_path / "new.csv"), table_of(transfer(lab, "Predict on a file…", new))):
        assert pd.Timestamp(table["day"][0]).month == 2 and table["heat"].isna().tolist() == [True, False]


def test_new_rows_have_a_box_of_their_own():
    lab = Lab(pd.DataFrame({"x": range(20), "y": range(20)}), n_stages=1)
    downloads = transfer(lab, "Predict on a file…", 'x\n"1,250"\n"2,500"\n')
    assert not downloads and "Reading options for new rows" in lab.error
    control(lab, "Reading options for new rows").value = 'decimal = ","'
    assert table_of(downloads)["x"].tolist() == [1.25, 2.5] and lab.error is None


def test_a_row_that_the_base_cannot_take_is_blank_with_the_reason():
    x = np.linspace(1, 9, 40)
    lab = Lab(pd.DataFrame({"x": x, "y": 3 * np.sqrt(x) + np.sin(x)}), base="3*sqrt(x)", n_stages=3)
    result = lab.predict(pd.DataFrame({"x": [4, -4, np.nan, 5]}, index=[7, 7, 1, 0]))
    assert result["prediction"].notna().tolist() == [True, False, False, True]
    assert result["why_blank"].tolist()[::3] == ["", ""]
    assert "formula" in result["why_blank"].iloc[1] and "x is blank" in result["why_blank"].iloc[2]
    transfer(lab, "Predict on a file…", "x\n4\n-4\n")
    assert "1 is blank" in status(lab)


def test_a_blank_in_a_text_input_is_a_blank_in_new_rows_too(tmp_path):
    rows = "".join(f"{('red', 'blue', 'NA')[i % 3]},{5 * (i % 3)}\n" for i in range(30))
    (path := tmp_path / "paint.csv").write_text(f"colour,y\n{rows}")
    result = Lab(path, loss="ls", n_stages=1, learning_rate=1).predict(path)
    assert set(result["outside_training_range"]) == {""}
    assert_allclose(result["prediction"], result["y"], atol=1e-6)
