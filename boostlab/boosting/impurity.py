"""Which input columns the trees of a correction split on."""

import numpy as np
from sklearn.ensemble import BaggingRegressor

from boostlab.aliases import Array
from boostlab.boosting.model import StagedModel
from boostlab.protocols import Predictor


def impurity_importances(model: StagedModel, target: int) -> Array:
    """Each input column's share of one target's correction. Raises AttributeError where that has no meaning."""
    expansion = model.expansions_[target]
    if not any(expansion.gains):
        return np.zeros(model.n_features_in_)
    shares = sum(gain * _shares(learner) for learner, gain in zip(expansion.learners, expansion.gains, strict=True))
    by_column = np.zeros(model.n_features_in_)
    for feature, share in zip(model.learner_features(target), np.asarray(shares), strict=True):
        if len(feature.sources) > 1:
            raise AttributeError("The transform mixes columns; use permutation importances instead.")
        by_column[list(feature.sources)] += share
    return by_column / (by_column.sum() or 1.0)


def _shares(learner: Predictor) -> Array:
    if isinstance(learner, BaggingRegressor):
        shares = np.zeros(learner.n_features_in_)
        for tree, columns in zip(learner.estimators_, learner.estimators_features_, strict=True):
            np.add.at(shares, columns, _shares(tree))
    elif hasattr(learner, "feature_importances_"):
        shares = np.asarray(learner.feature_importances_, dtype=float)
    else:
        raise AttributeError(f"{type(learner).__name__} has no impurity importances; use permutation importances.")
    return shares / (shares.sum() or 1.0)
