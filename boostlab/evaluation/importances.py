"""Which inputs the correction relies on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table
from boostlab.boosting.model import StagedModel
from boostlab.evaluation.jobs import run_jobs
from boostlab.inputs import as_targets, match_columns
from boostlab.loss.measure import Measure
from boostlab.names import unknown
from boostlab.options import check_number


def importances(
    model: StagedModel,
    X: Any = None,
    y: Any = None,
    *,
    method: str = "permutation",
    n_repeats: int = 5,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Any = None,
) -> pd.Series | pd.DataFrame:
    """How much the correction, not the base, relies on each input.

    "permutation" works for any learner. It gives the rise in loss on the held-out `X` and `y` when the learners see
    one column shuffled, with a column per target if there are several. "impurity" is for trees and needs no data.

    >>> from boostlab import BoostedRegressor
    >>> X = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["known", "missed"])
    >>> y = 10 * X["known"] + X["missed"]
    >>> model = BoostedRegressor(base="10 * known").fit(X[:150], y[:150])
    >>> importances(model, X[150:], y[150:]).idxmax()
    'missed'
    """
    if not isinstance(model, StagedModel):
        raise ValueError(f"importances takes a BoostedRegressor or BoostedRegressorCV, not {type(model).__name__}.")
    check_is_fitted(model)
    names = range(model.n_features_in_) if model.columns_ is None else model.columns_
    if method == "impurity":
        try:
            return pd.Series(model.feature_importances_, index=names)
        except AttributeError as error:
            raise ValueError(str(error)) from None
    if method != "permutation":
        raise unknown("method", method, ("permutation", "impurity"))
    if X is None:
        raise ValueError("Permutation importances need held-out X and y.")
    rise = staged_importances(model, X, y, n_repeats, random_state, n_jobs, progress)[-1]
    table = pd.DataFrame(rise, index=names, columns=model.target_names_)
    return table.iloc[:, 0] if model.flat_target_ else table


def staged_importances(
    model: StagedModel, X: Any, y: Any, n_repeats: int, seed: int, n_jobs: int | None = None, progress: Any = None
) -> Array:
    """Permutation importances by stage, input and target."""
    check_number("n_repeats", n_repeats, whole=True, at_least=1)
    X = match_columns(X, model.columns_, model.n_features_in_, type(model).__name__)
    Y = as_targets(y, X, model.target_names_)
    rng = np.random.default_rng(seed)
    rows = np.tile(np.arange(len(X)), n_repeats)
    shuffled = np.concatenate([rng.permutation(len(X)) for _ in range(n_repeats)])
    tasks: list[Callable[[], Array]] = [
        partial(_losses, model, X, Y, rows, shuffled, column) for column in (None, *range(X.shape[1]))
    ]
    intact, *spoiled = run_jobs(tasks, n_jobs, progress, "Importances")
    return np.stack([losses - intact for losses in spoiled], axis=1)


def _losses(model: Any, X: Table, Y: Array, rows: Array, shuffled: Array, column: int | None) -> Array:
    table = pd.DataFrame(X)
    repeated = table.iloc[rows].reset_index(drop=True)
    seen = repeated.copy()
    if column is not None:
        seen.isetitem(column, table.iloc[shuffled, column].array)
    if not isinstance(X, pd.DataFrame):
        repeated, seen = repeated.to_numpy(), seen.to_numpy()
    losses, measures, measured = [], None, np.ascontiguousarray(Y[rows].T)
    for prediction in model.staged_predict(repeated, seen):
        pairs = list(zip(measured, prediction.reshape(len(rows), -1).T, strict=True))
        measures = measures or [Measure.at_base(loss, *pair) for loss, pair in zip(model.losses_, pairs, strict=True)]
        losses.append([measure.mean(*pair) for measure, pair in zip(measures, pairs, strict=True)])
    return np.array(losses)
