import numpy as np
import pandas as pd
import pytest
from panel_tools import choose, control, labels, panel, press

from boostlab import BoostedRegressor, Lab
from boostlab.datasets import load_example
from boostlab.experiment.lessons import LESSONS, Reading


def slide(label, value):
    return lambda lab: setattr(control(lab, label), "value", value)


def pick(label, option):
    return lambda lab: choose(lab, label, option)


def by(column):
    return lambda lab: setattr(control(lab, "By column"), "label", (column,))


def card(lab):
    return panel(lab).form.brief.goal.value


GROUPS = pick("Hold out", "Whole groups")
WINS = [
    ("mean", [slide("Tree depth", 3)]),
    ("overfitting", [slide("Tree depth", 1)]),
    ("overfitting", [slide("Learning rate", 0.02)]),
    ("outliers", [pick("Loss", "Absolute error (lad)")]),
    ("outliers", [pick("Loss", "Huber loss (huber)")]),
    ("base", [slide("How wrong the base is", 0.2)]),
    ("base", [slide("Sample size", 2000)]),
    ("line_search", [slide("Penalty on c", 0.1)]),
    ("leak", [GROUPS, by("specimen")]),
    ("missing_term", [slide("Formula", "a*x + b*sin(c*x)"), lambda lab: press(lab, "Fit b and c")]),
    ("missing_term", [lambda lab: press(lab, "Formula"), lambda lab: lab.apply_suggestion()]),
]
LOSSES = [
    ("mean", [slide("Tree depth", 6), slide("Stages", 9)]),
    ("line_search", [slide("Penalty on c", 0.6)]),
    ("leak", [GROUPS, by("operator")]),
    ("missing_term", [slide("Formula", "a*x + b"), lambda lab: press(lab, "Fit b")]),
]


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_opens_unmet_on_the_stage_of_its_goal(name):
    lab, lesson = Lab(lesson=name), LESSONS[name]
    assert lab.error is None and lab.scores.equals(Lab("concrete").start_lesson(name).scores)
    assert lab.stage == (lab.settings["n_stages"] if lesson.stage is None else lesson.stage)
    assert not lab.goals["met"].all() and lab.goals["value"].notna().all() and "Not met yet" in card(lab)
    assert all(f"goal: {goal.at_most:g} or less" in card(lab) for goal in lesson.goals)
    assert name in dict(WINS)
    assert "Data" not in labels(lab) and "Data" in labels(lab.start_lesson(None))


@pytest.mark.parametrize(("name", "moves"), WINS)
def test_its_own_controls_meet_the_goal(name, moves):
    lab = Lab(lesson=name)
    stage = lab.stage
    for move in moves:
        move(lab)
    assert lab.goals["met"].all() and "Goal met" in card(lab) and lab.stage == stage
    assert "Not met yet" in card(lab.reset())


@pytest.mark.parametrize(("name", "moves"), LOSSES)
def test_a_wrong_answer_does_not(name, moves):
    lab = Lab(lesson=name)
    for move in moves:
        move(lab)
    assert lab.error is None and "Not met yet" in card(lab)


def test_the_goal_is_the_score_on_screen_and_ignores_the_slider():
    lab = Lab(lesson="mean")
    shown = lab.scores["mae"].iloc[3]
    lab.stage = 60
    assert lab.goals["value"].item() == shown and f"<b>{shown:.3g}</b>" in card(lab)


def test_the_gap_is_that_of_a_model_fitted_apart():
    lab, wave = Lab(lesson="base"), load_example("wave", n_samples=60)
    train = wave.frame[lab.residuals["split"].sort_index() == "training"]
    model = BoostedRegressor(base="0.5 * x", n_stages=50).set_params(learner=lab.model.learner)
    x = np.random.default_rng(0).uniform(0, 10, 20_000)
    fit = model.fit(train[["x"]], train["y"]).predict(pd.DataFrame({"x": x}))
    assert lab.goals["value"].item() == pytest.approx(np.abs(fit - 0.5 * x - np.sin(1.5 * x)).mean(), rel=0.03)


def test_a_small_penalty_changes_the_stage_that_the_line_search_opens_on():
    def chosen(penalty):
        return Lab(lesson="line_search", regularization=penalty).frame().query("series == 'chosen c'")["x"].item()

    assert chosen(0) > 0 == chosen(0.1)


def test_the_leak_fools_a_shuffled_verdict_and_no_other():
    lab = Lab(lesson="leak")
    assert lab.verdict().gain > 0.5 and lab.verdict().cautions
    assert lab.apply_remedy().verdict().verdict != "better" and lab.goals["met"].all()


def test_a_failed_change_meets_no_goal():
    lab = Lab(lesson="missing_term", base="0.5*x + sin(1.5*x)")
    assert "Goal met" in card(lab) and "Not met yet" in card(lab.update(base="sine(x)"))


def test_rounding_never_passes_a_miss_for_the_limit():
    assert [Reading("", value, 0.3).shown for value in (0.30004, 0.29996, np.nan)] == ["0.30004", "0.3", "–"]
