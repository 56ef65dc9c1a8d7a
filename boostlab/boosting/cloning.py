"""Keeping a fitted base fitted, though scikit-learn's `clone` forgets every fit."""

import copy
from typing import Any, Self

import joblib
from sklearn.base import BaseEstimator, clone

from boostlab.boosting.bases import BaseSpec, needs_fit
from boostlab.callers import searched_values
from boostlab.protocols import Predictor


class KeepsFittedBase(BaseEstimator):
    """An estimator whose `base`, if it is fitted, stays so through cross-validation and searches."""

    base: BaseSpec

    def set_params(self, **params: Any) -> Self:
        if "base" in params:
            params["base"] = as_in_grid(params["base"])
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        model = super().__sklearn_clone__()
        model.base = keep_fitted(self.base, model.base)
        return model


def keep_fitted(base: Any, cloned: Any) -> Any:
    """`cloned`, with the fitted estimators of `base` in place of the unfitted ones that `clone` made."""
    if isinstance(base, list | tuple):
        return type(base)(keep_fitted(*pair) for pair in zip(base, cloned, strict=True))
    return copy.deepcopy(base) if isinstance(base, Predictor) and not needs_fit(base) else cloned


def as_in_grid(base: BaseSpec) -> BaseSpec:
    """The base that a parameter search was given, where `base` is its clone.

    A search clones each candidate before it calls `set_params`, and nothing on the clone tells that it was fitted.
    Only the search's own variables still hold the original.
    """
    if any(map(needs_fit, base if isinstance(base, list | tuple) else [base])):
        for original in searched_values("base"):
            if type(original) is type(base) and joblib.hash(clone(original, safe=False)) == joblib.hash(base):
                return keep_fitted(original, base)
    return base
