"""Lesson presets: settings, the few controls that matter, a challenge, and goals that can be checked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from boostlab.datasets.specimens import specimens
from boostlab.experiment.run import Run
from boostlab.experiment.source import Keywords

_NEW_SPECIMENS = 400


@dataclass(frozen=True)
class Goal:
    label: str
    measure: Callable[[Run, int], float]  # of a run at a stage
    at_most: float


@dataclass(frozen=True)
class Reading:
    """How a run stands against a goal."""

    label: str
    value: float  # blank if the run lacks what is measured
    at_most: float

    @property
    def is_met(self) -> bool:
        return self.value <= self.at_most

    @property
    def shown(self) -> str:
        """The value, with as many digits as it takes not to pass for the limit."""
        if np.isnan(self.value):
            return "–"
        texts = (f"{self.value:.{digits}g}" for digits in range(3, 18))
        return next(text for text in texts if (float(text) <= self.at_most) == self.is_met)

    def __str__(self) -> str:
        return f"{self.label}: {self.shown} (goal: {self.at_most:g} or less)."


@dataclass(frozen=True)
class Lesson:
    title: str
    challenge: str
    settings: Keywords
    controls: tuple[str, ...]
    goals: tuple[Goal, ...]
    moral: str  # said once the goals are met
    view: str = "overview"
    stage: int | None = None  # where the goals are read, and the lesson opens. None is the last

    def readings(self, run: Run | None) -> list[Reading]:
        """They do not follow the stage slider. A run that has not ended, or ends too soon, has blank ones."""
        if run is None or not run.finished or run.last < (self.stage or 0):
            return [Reading(goal.label, np.nan, goal.at_most) for goal in self.goals]
        stage = run.last if self.stage is None else self.stage
        return [Reading(goal.label, float(goal.measure(run, stage)), goal.at_most) for goal in self.goals]

    def outcome(self, readings: list[Reading]) -> str:
        return f"Goal met. {self.moral}" if all(each.is_met for each in readings) else "Not met yet."

    def table(self, run: Run) -> pd.DataFrame:
        rows = {each.label: (each.value, each.at_most, each.is_met) for each in self.readings(run)}
        return pd.DataFrame.from_dict(rows, "index", columns=["value", "at_most", "met"]).rename_axis("goal")


def _held_out_mae(run: Run, stage: int) -> float:
    return float(run.records[stage].scores[1, 0, list(run.metrics).index("mae")])


def _loss_beside_the_base(run: Run, stage: int) -> float:
    base, boosted = (float(run.records[each].losses[1, 0]) for each in (0, stage))
    return boosted / base if base else np.nan


def _gap_to_the_truth(run: Run, stage: int) -> float:
    """A simulation knows its true curve, which judges a fit far more surely than a few noisy held-out rows."""
    curve = run.problem.curve
    if curve is None:
        return np.nan
    x = np.linspace(curve.shape.low, curve.shape.high, 500)
    return float(np.abs(run.model.truncated(stage).predict(pd.DataFrame({"x": x})) - curve.truth(x)).mean())


def _steps_taken(run: Run, stage: int) -> float:
    return float(np.count_nonzero(run.model.expansions_[0].coefs[:stage]))


def _flattery(run: Run, stage: int) -> float:
    """The error on specimens that are not in the table, over the error that the held-out rows promise."""
    new, problem = specimens(_NEW_SPECIMENS, seed=1), run.problem
    errors = new[problem.targets[0]] - run.model.truncated(stage).predict(new[problem.X.columns])
    return float(errors.abs().mean() / _held_out_mae(run, stage))


_GAP = "Mean gap to the true curve"
LESSONS = {
    "mean": Lesson(
        "Boosting from the mean",
        "The first guess is just the mean. Press Play, or Step, and watch each small tree chip at the residuals. "
        "Then find a depth and a rate that get close in only 10 stages.",
        {"data": "wave", "base": None, "max_depth": 1, "learning_rate": 0.5, "n_stages": 60},
        ("max_depth", "learning_rate", "n_stages"),
        (Goal("Held-out MAE at stage 10", _held_out_mae, 0.3),),
        "Deeper trees take bigger bites. The noise alone leaves an MAE near 0.2.",
        stage=10,
    ),
    "overfitting": Lesson(
        "Overfitting",
        "Training loss keeps falling, but held-out loss turns back up. Drag the stage slider to where it turns. "
        "Then find a depth and a rate at which even stage 100 clearly beats the base.",
        {"data": "wave", "noise": 0.7, "base_error": 0.6, "max_depth": 3, "learning_rate": 0.2},
        ("max_depth", "learning_rate", "n_samples"),
        (Goal("Held-out loss at stage 100 ÷ the base's", _loss_beside_the_base, 0.85),),
        "Smaller trees, shorter steps and more rows all leave less room to learn the noise.",
        stage=100,
    ),
    "outliers": Lesson(
        "Outliers and robust losses",
        "Squared error chases every wild point. Click the Fit chart to add one more. "
        "Which loss keeps the curve on the truth?",
        {"data": "wave", "outliers": 0.05, "min_samples_leaf": 8},
        ("loss", "quantile", "added", "min_samples_leaf", "n_stages"),
        (Goal(_GAP, _gap_to_the_truth, 0.15),),
        "Under absolute error or Huber, a wild row pulls no harder than any other.",
    ),
    "base": Lesson(
        "A good base against a wrong one",
        "Only 30 rows train, and the base has no wave in it. Reach the goal twice: by making the base less wrong, "
        "and then, with the wrong base again, by adding rows. How many rows was the good base worth?",
        {"data": "wave", "n_samples": 60, "test_size": 0.5, "max_depth": 2, "n_stages": 50},
        ("base_error", "n_samples", "n_stages", "random_state"),
        (Goal(_GAP, _gap_to_the_truth, 0.13),),
        "What the base already knows need not be learnt from rows.",
    ),
    "line_search": Lesson(
        "The line search",
        "The learner gives a direction, and the line search says how far to go. Step back through the stages: the "
        "late ones gain almost nothing. Raise the penalty until they stand still, but keep the fit.",
        {"data": "two_bumps", "learner": "tree", "max_depth": 2, "loss": "lad", "learning_rate": 1.0, "n_stages": 20},
        ("loss", "opt_method", "regularization", "learning_rate"),
        (Goal("Stages with c other than 0", _steps_taken, 12), Goal("Held-out MAE at stage 20", _held_out_mae, 0.12)),
        "A stage now steps only if it gains more than its penalty.",
        view="inside",
        stage=20,
    ),
    "leak": Lesson(
        "A leak in a shuffled split",
        "Each specimen was tested five times. The held-out score looks superb, yet on new specimens the model is "
        "far worse. What do the held-out rows share with the training rows? Make the score honest.",
        {"data": "specimens", "max_depth": 6, "learning_rate": 0.3},
        ("split", "split_by", "features"),
        (Goal("MAE on new specimens ÷ held-out MAE", _flattery, 1.3),),
        "Density and grain size told the trees which specimen a row came from. There was nothing else to learn.",
        stage=100,
    ),
    "missing_term": Lesson(
        "Finding a missing term",
        "The formula lacks a term, and its residuals show the shape. Press Play to see the trees trace it. "
        "Then add a term, with new names for its constants, so that the formula needs no trees. "
        "Stuck? The Formula tab suggests one.",
        {"data": "wave", "base": "a * x", "constants": {"a": None}},
        ("base",),
        (Goal("Held-out MAE of the formula alone", _held_out_mae, 0.25),),
        "One term does the work of a hundred trees, and it says why.",
        stage=0,
    ),
}
