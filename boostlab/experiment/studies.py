"""Work beyond the fit that some views need. Each takes a finished run and a progress callback."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from boostlab.evaluation.bias_variance import BiasVariance, bias_variance
from boostlab.evaluation.compare import Comparison, compare
from boostlab.evaluation.importances import staged_importances
from boostlab.experiment.problem import split_kind
from boostlab.experiment.run import Run
from boostlab.experiment.source import Keywords
from boostlab.experiment.suggestions import suggest
from boostlab.jobs import Progress

_IMPORTANCE_ROWS = 1000
_REPEATS = 20
CLAIMS = ("verdict", "learning_curve")  # the studies that are never shown under other settings than their own


def _importances(run: Run, progress: Progress) -> np.ndarray:
    problem = run.problem
    rows = run.rows[run.n_train :] if run.n_train < len(run.rows) else run.rows
    n_repeats = min(10, max(1, _IMPORTANCE_ROWS // len(rows)))
    X, Y = problem.X.iloc[rows], problem.Y[rows]
    return staged_importances(run.model, X, Y, n_repeats, 0, sample_weight=problem.weight_of(rows), progress=progress)


def _bias_variance(run: Run, progress: Progress) -> BiasVariance:
    settings, problem = run.settings, run.problem
    model = run.unfitted().set_params(split="shuffled")  # a resample has no groups or order of its own
    study = partial(bias_variance, model, n_repeats=_REPEATS, n_test=200, random_state=settings.random_state)
    if problem.curve:
        return study(problem.curve, progress=progress)
    rows = np.arange(len(problem.X))
    holdout = (rows[: problem.n_train], rows[problem.n_train :]) if problem.has_held_out else None
    groups = problem.groups if settings.split == "grouped" else None
    return study(problem.X, problem.Y, groups=groups, holdout=holdout, sample_weight=problem.weight, progress=progress)


def _verdict(run: Run, progress: Progress) -> Comparison:
    settings, problem = run.settings, run.problem
    options: Keywords = {"split": split_kind(settings), "random_state": settings.random_state}
    return compare(run.unfitted(), **problem.arguments(problem.in_order), **options, progress=progress)


def verdict_of(run: Run) -> Comparison:
    """The run's verdict. If it has none, this raises the reason."""
    verdict = run.studies.get("verdict", ValueError("The verdict has not been worked out."))
    if isinstance(verdict, Exception):
        raise verdict
    return verdict


def remedy(run: Run, caution: int) -> Keywords:
    """The changes of settings that answer one of the verdict's cautions."""
    findings = verdict_of(run).findings
    if not 0 <= caution < len(findings):
        raise ValueError(f"The verdict has {len(findings)} caution(s), counted from 0, so none is number {caution}.")
    finding = findings[caution]
    if finding.split:
        return {"split": finding.split, "split_by": finding.split_by}
    if not finding.drop:
        raise ValueError(f"No setting answers this caution. {finding.sentence}")
    return {"features": [name for name in run.problem.X if name not in finding.drop]}


def _learning_curve(run: Run, progress: Progress) -> pd.DataFrame:
    return verdict_of(run).learning_curve(progress=progress)


STUDIES: dict[str, tuple[str, Callable[[Run, Progress], object]]] = {
    "importances": ("Shuffling each input", _importances),
    "bias_variance": ("Refitting on new samples", _bias_variance),
    "verdict": ("Cross-validating", _verdict),
    "suggestions": ("Searching for terms", suggest),
    "learning_curve": ("Refitting on fewer rows", _learning_curve),
}
