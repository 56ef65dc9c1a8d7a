"""Which inputs the correction relies on."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, TableLike
from boostlab.boosting.classifier import BoostedClassifier
from boostlab.boosting.model import StagedModel
from boostlab.boosting.sample import Sample
from boostlab.evaluation.permutation import Permutation
from boostlab.features.columns import as_frame
from boostlab.inputs import as_targets, as_weights, match_columns
from boostlab.jobs import Progress, run_jobs
from boostlab.names import unknown
from boostlab.options import check_number

_MAX_TASKS = 20  # each copies the learner's table once


def importances(
    model: StagedModel | BoostedClassifier,
    X: TableLike | None = None,
    y: TableLike | None = None,
    *,
    method: str = "permutation",
    n_repeats: int = 5,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = None,
    sample_weight: TableLike | None = None,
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
    if not isinstance(model, StagedModel | BoostedClassifier):
        kinds = "a BoostedRegressor, a BoostedRegressorCV or a BoostedClassifier"
        raise ValueError(f"importances takes {kinds}, not {type(model).__name__}.")
    check_is_fitted(model)
    if isinstance(model, BoostedClassifier):
        model, y = model.regressor_, None if X is None or y is None else model.codes(X, y)
    names = range(model.n_features_in_) if model.columns_ is None else model.columns_
    if method == "impurity":
        try:
            return pd.Series(model.feature_importances_, index=names)
        except AttributeError as error:
            raise ValueError(str(error)) from None
    if method != "permutation":
        raise unknown("method", method, ("permutation", "impurity"))
    if X is None or y is None:
        raise ValueError("Permutation importances need held-out X and y.")
    last = [model.n_stages_]
    [rise] = staged_importances(model, X, y, n_repeats, random_state, n_jobs, progress, sample_weight, last)
    table = pd.DataFrame(rise, index=names, columns=model.target_names_)
    return table.iloc[:, 0] if model.flat_target_ else table


def staged_importances(
    model: StagedModel,
    X: TableLike,
    y: TableLike,
    n_repeats: int,
    seed: int,
    n_jobs: int | None = None,
    progress: Progress = None,
    sample_weight: TableLike | None = None,
    stages: Sequence[int] | None = None,
) -> Array:
    """Permutation importances by stage, input and target. `stages` of None is all."""
    check_number("n_repeats", n_repeats, whole=True, at_least=1)
    X = match_columns(X, model.columns_, model.n_features_in_, type(model).__name__)
    X = as_frame(X).to_numpy() if sparse.issparse(X) else X
    sample = Sample(X, as_targets(y, X, model.target_names_), as_weights(sample_weight, X))
    repeated, rng = sample.take(np.tile(np.arange(len(X)), n_repeats)), np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(X)) for _ in range(n_repeats)])
    stages = range(model.n_stages_ + 1) if stages is None else stages
    targets = [Permutation(model, j, repeated, order, stages) for j in range(len(model.target_names_))]
    batches = np.array_split(np.arange(X.shape[1]), min(X.shape[1], _MAX_TASKS))
    tasks = [partial(_rises, targets, columns.tolist()) for columns in batches]
    return np.concatenate(run_jobs(tasks, n_jobs, progress, "Importances"), axis=1)


def _rises(targets: list[Permutation], columns: list[int]) -> Array:
    return np.stack([each.rises(columns) for each in targets], axis=2)
