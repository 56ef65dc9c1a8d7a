"""Lesson presets: settings, the few controls that matter, and a challenge."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Lesson:
    title: str
    challenge: str
    settings: dict[str, Any]
    controls: tuple[str, ...]
    view: str = "overview"
    stage: int | None = None  # None is the last


LESSONS = {
    "mean": Lesson(
        "Boosting from the mean",
        "The first guess is just the mean. Press Step and watch each small tree chip at the residuals. "
        "Then change the depth and the rate: how few stages can bring the held-out MAE under 0.3?",
        {"data": "wave", "base": None, "max_depth": 1, "learning_rate": 0.5, "n_stages": 60},
        ("max_depth", "learning_rate", "n_stages"),
        stage=0,
    ),
    "overfitting": Lesson(
        "Overfitting",
        "Training loss keeps falling, but held-out loss turns back up. Drag the stage slider to where it turns. "
        "Then find a depth and a rate at which the last stage beats the base.",
        {"data": "wave", "noise": 0.7, "base_error": 0.6, "max_depth": 3, "learning_rate": 0.2},
        ("max_depth", "learning_rate", "n_stages", "n_samples", "noise"),
    ),
    "outliers": Lesson(
        "Outliers and robust losses",
        "Squared error chases every wild point. Click the Fit chart to add one more, and pin the run. "
        "Which loss keeps the curve on the truth?",
        {"data": "wave", "outliers": 0.05, "min_samples_leaf": 8},
        ("loss", "quantile", "outliers", "added", "min_samples_leaf", "n_stages"),
    ),
    "base": Lesson(
        "A good base against a wrong one",
        "With only 30 rows, a good base is worth more than any learner. Make the base more wrong, then clear its "
        "formula. How many rows does boosting need to catch up?",
        {"data": "wave", "n_samples": 30, "base_error": 0.2, "max_depth": 2, "n_stages": 50},
        ("base", "base_error", "n_samples", "n_stages", "random_state"),
    ),
    "line_search": Lesson(
        "The line search",
        "The learner gives a direction, and the line search says how far to go. Step through the stages. "
        "Then raise the penalty: how few stages can you keep before the held-out MAE passes 0.15?",
        {"data": "two_bumps", "learner": "tree", "max_depth": 2, "loss": "lad", "learning_rate": 1.0, "n_stages": 20},
        ("loss", "opt_method", "regularization", "learning_rate", "n_stages"),
        view="inside",
        stage=1,
    ),
}
