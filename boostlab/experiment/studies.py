"""Work beyond the fit that some views need. Each takes a finished run and a progress callback."""

from collections.abc import Callable
from typing import Any

import numpy as np

from boostlab.evaluation.bias_variance import bias_variance
from boostlab.evaluation.compare import compare
from boostlab.evaluation.importances import staged_importances
from boostlab.experiment.problem import split_kind
from boostlab.experiment.run import Run

_IMPORTANCE_ROWS = 1000
_REPEATS = 20
CLAIMS = ("verdict", "learning_curve")  # the studies that are never shown under other settings than their own


def _importances(run: Run, progress: Any) -> Any:
    problem = run.problem
    rows = run.rows[run.n_train :] if run.n_train < len(run.rows) else run.rows
    n_repeats = min(10, max(1, _IMPORTANCE_ROWS // len(rows)))
    return staged_importances(run.model, problem.X.iloc[rows], problem.Y[rows], n_repeats, 0, progress=progress)


def _bias_variance(run: Run, progress: Any) -> Any:
    settings, problem = run.settings, run.problem
    common = {"n_repeats": _REPEATS, "n_test": 200, "random_state": settings.random_state, "progress": progress}
    model = run.unfitted()
    if problem.curve:
        return bias_variance(model.set_params(split=None), problem.curve, **common)
    rows = np.arange(len(problem.X))
    holdout = (rows[: problem.n_train], rows[problem.n_train :]) if problem.has_held_out else None
    groups = problem.groups if settings.split == "grouped" else None
    return bias_variance(model.set_params(split=None), problem.X, problem.Y, groups=groups, holdout=holdout, **common)


def _verdict(run: Run, progress: Any) -> Any:
    settings, problem = run.settings, run.problem
    arguments = problem.arguments(problem.in_order)
    options = {"split": split_kind(settings), "random_state": settings.random_state, "progress": progress}
    return compare(run.unfitted(), **arguments, **options)


def _learning_curve(run: Run, progress: Any) -> Any:
    verdict = run.studies["verdict"]
    if isinstance(verdict, Exception):
        raise verdict
    return verdict.learning_curve(progress=progress)


STUDIES: dict[str, tuple[str, Callable[[Run, Any], Any]]] = {
    "importances": ("Shuffling each input", _importances),
    "bias_variance": ("Refitting on new samples", _bias_variance),
    "verdict": ("Cross-validating", _verdict),
    "learning_curve": ("Refitting on fewer rows", _learning_curve),
}
