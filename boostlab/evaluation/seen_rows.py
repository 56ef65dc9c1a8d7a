"""Whether a fitted base has seen the rows on which it is judged."""

import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from boostlab.aliases import Array, ColumnName
from boostlab.boosting.bases import needs_fit
from boostlab.boosting.legacy import columns_read
from boostlab.boosting.splits import Splitter
from boostlab.evaluation.contenders import BASE, BaseOnly, Contest, predict_fold
from boostlab.evaluation.folds import Folds
from boostlab.jobs import pulse

FIRST_ROWS, GROWTH = 50, 3


def error_ratio_if_seen(contest: Contest, rows: Array, base: Array, seconds: float) -> float | None:
    """How many times larger a refitted copy's error is on unseen rows, if the base's own is that of a fit to these.

    `base` holds its predictions for `rows`. There is no answer if a copy would take more than `seconds` to fit.
    """
    model = contest.models[BASE]
    specs = list(model.base) if isinstance(model.base, list | tuple) else [model.base]
    for j, spec in enumerate(specs):
        spec = spec.estimator if isinstance(spec, FrozenEstimator) else spec
        if isinstance(spec, BaseEstimator) and not needs_fit(spec):
            folds = _as_the_base_sees(contest.folds, rows, j, spec, model.exposure)
            ratio = _ratio(BaseOnly.of(model, clone(spec)), folds, base[:, j], seconds / len(specs))
            if ratio:
                return ratio
    return None


def _as_the_base_sees(folds: Folds, rows: Array, target: int, spec: BaseEstimator, exposure: ColumnName) -> Folds:
    sample = folds.sample.take(rows)
    X = sample.X
    if isinstance(X, pd.DataFrame) and (names := columns_read(spec, X)):
        X = X[list(dict.fromkeys(names if exposure is None else [*names, exposure]))]
    splitter = Splitter("shuffled", np.arange(len(rows)), folds.splitter.seed)
    return Folds(replace(sample, X=X, Y=sample.Y[:, [target]]), splitter, [splitter.holdout(0.3)])


def _ratio(copy: BaseOnly, folds: Folds, base: Array, seconds: float) -> float | None:
    fitted = _largest_fit(copy, folds, seconds)
    if fitted is None:
        return None
    (train, refit), test, y = fitted, folds.pairs[0][1], folds.sample.Y[:, 0]
    own, seen, unseen = (np.abs(y - f)[rows].mean() for f, rows in ((base, test), (refit, train), (refit, test)))
    if len(test) < 10 or seen > 0.8 * unseen or own > (seen + unseen) / 2:
        return None
    # A base that was fitted to more rows elsewhere also beats the copy. But its errors are then noise, whereas one
    # that saw these rows has gone part of the way from the copy's prediction to each y.
    towards = np.corrcoef((y - base)[test], (base - refit)[test])[0, 1] if own > 0.1 * unseen else 1.0
    return float(unseen / max(own, 1e-3 * unseen)) if towards > max(0.15, 2 / np.sqrt(len(test))) else None


def _largest_fit(copy: BaseOnly, folds: Folds, seconds: float) -> tuple[Array, Array] | None:
    """Training rows, and predictions for every row. Fits to ever more rows tell whether the next can be afforded."""
    train = np.random.default_rng(0).permutation(folds.pairs[0][0])
    n_steps = int(np.log(max(1, len(train) / FIRST_ROWS)) / np.log(GROWTH))
    every_row, deadline, before = np.arange(len(folds.sample.Y)), time.monotonic() + seconds, 0.0
    for step in range(n_steps, -1, -1):
        rows, started = np.sort(train[: len(train) // GROWTH**step]), time.monotonic()
        try:
            with warnings.catch_warnings(action="ignore"):
                prediction = predict_fold(copy, folds, rows, every_row if step < 2 else rows, [0], "")[:, 0]
        except ValueError:  # such as a model that needs more arguments to fit than X and y
            return None
        pulse()
        taken = time.monotonic() - started
        if step and time.monotonic() + taken + GROWTH * max(0.0, taken - (before or taken)) > deadline:
            return (rows, prediction) if step == 1 else None
        before = taken
    return rows, prediction
