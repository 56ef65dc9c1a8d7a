"""Which input columns the trees of a correction split on."""

from typing import Any

import numpy as np
from sklearn.ensemble import BaggingRegressor

from boostlab.aliases import Array
from boostlab.boosting.model import StagedModel


def impurity_importances(model: StagedModel, target: int) -> Array:
    """Each input column's share of one target's correction. Raises AttributeError where that has no meaning."""
    expansion = model.expansions_[target]
    if not any(expansion.gains):
        return np.zeros(model.n_features_in_)
    shares = sum(gain * _shares(learner) for learner, gain in zip(expansion.learners, expansion.gains, strict=True))
    for step in reversed(model.preprocessors_[target]):
        if not hasattr(step, "origins_"):
            raise AttributeError(f"{type(step).__name__} mixes columns; use permutation importances instead.")
        shares = np.asarray(shares) @ step.origins_
    return np.asarray(shares / (np.sum(shares) or 1.0))


def _shares(learner: Any) -> Array:
    if isinstance(learner, BaggingRegressor):
        shares = np.zeros(learner.n_features_in_)
        for tree, columns in zip(learner.estimators_, learner.estimators_features_, strict=True):
            np.add.at(shares, columns, _shares(tree))
    elif hasattr(learner, "feature_importances_"):
        shares = np.asarray(learner.feature_importances_, dtype=float)
    else:
        raise AttributeError(f"{type(learner).__name__} has no impurity importances; use permutation importances.")
    return shares / (shares.sum() or 1.0)
