"""The base: the model that boosting starts from, in each of the forms that `base=` takes."""

import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table
from boostlab.boosting.fitters import weight_parameter
from boostlab.formula.model import Formula
from boostlab.inputs import as_numbers
from boostlab.seeds import seeded_copy


@dataclass(frozen=True)
class Constant:
    value: float

    def predict(self, X: Table) -> Array:
        return np.full(len(X), self.value)


@dataclass(frozen=True)
class Column:
    position: int

    def predict(self, X: Table) -> Any:
        return X.iloc[:, self.position] if isinstance(X, pd.DataFrame) else X[:, self.position]


@dataclass(frozen=True)
class Function:
    function: Any

    def predict(self, X: Table) -> Any:
        # A copy, so that a function which adds a working column changes neither the caller's table nor the learner's.
        return self.function(X.copy())


@dataclass(frozen=True)
class Base:
    """A fitted base: one model for all targets, or one for each."""

    models: list[Any]
    n_targets: int

    def predict(self, X: Table) -> Array:
        """A finite matrix with a column per target."""
        columns = [as_numbers(_predict(model, X), X, _describe(model, X)) for model in self.models]
        values = np.hstack(columns)
        if values.shape[1] != self.n_targets:
            raise ValueError(
                f"The base has shape {values.shape}, but y has {self.n_targets} target(s). "
                "Give one column for each target, or a list with one base for each."
            )
        return values


def fit_base(base: Any, X: Table, Y: Array, weight: Array | None, constants: Any, seed: int) -> Base:
    """Resolve `base` against the training rows. `constants(j)` is the best constant for target j."""
    n_targets = Y.shape[1]
    if isinstance(base, list | tuple | pd.Index):
        specs = list(base)
        if len(specs) != n_targets:
            raise ValueError(f"base lists {len(specs)} models, but y has {n_targets} target(s). Give one for each.")
    else:
        specs = [base] * (n_targets if base is None or needs_fit(base) else 1)
    models = [
        Constant(constants(j)) if spec is None else _fit_one(spec, X, Y[:, j], weight, seed)
        for j, spec in enumerate(specs)
    ]
    for model, y in zip(models, Y.T, strict=False):
        if isinstance(model, Column):
            _refuse_outer_scaler(as_numbers(model.predict(X), X, _describe(model, X))[:, 0], y)
    return Base(models, n_targets)


def _refuse_outer_scaler(base: Array, y: Array) -> None:
    """A wrapper around the booster transforms y or the base column, but not both. Raise where that shows."""
    if len(y) < 5:
        return
    change = None
    for scaled, other, name in ((base, y, "The base column"), (y, base, "y")):
        is_standard = abs(scaled.mean()) < 1e-6 and abs(scaled.std() - 1) < 1e-9
        if is_standard and other.std() > 0 and abs(other.mean()) + other.std() > 5 and np.corrcoef(base, y)[0, 1] > 0.8:
            change = f"{name} has been standardised"
    if base.min() > 0 and np.abs(y - np.log(base)).mean() < min(y.std() / 2, 0.05 * np.abs(y - base).mean()):
        change = "y follows the logarithm of the base column"
    if change:
        raise ValueError(
            f"{change}, so y and the base are in different units. Do not wrap the booster in "
            "a scaler or TransformedTargetRegressor: use transformer= and target_transformer= instead."
        )


def fixed_model(spec: Any, X: Table) -> Any:
    """The model for a base that needs no training rows, or None if it does."""
    if spec is None or needs_fit(spec):
        return None
    if isinstance(spec, str | Integral) and not isinstance(spec, bool):
        return _column_or_formula(spec, X)
    if hasattr(spec, "predict") and not isinstance(spec, type):
        return copy.deepcopy(spec)  # the model must not change if its owner refits the original
    if callable(spec) and not isinstance(spec, type):
        return Function(spec)
    raise ValueError(
        f"base must be a column, a formula, a function of X or an estimator, not a {type(spec).__name__}. "
        "To start from existing predictions, add them to X as a column and name it."
    )


def keep_fitted(base: Any, cloned: Any) -> Any:
    """`cloned`, with the fitted estimators of `base` in place of the unfitted ones that `clone` made."""
    if isinstance(base, list | tuple):
        return type(base)(keep_fitted(*pair) for pair in zip(base, cloned, strict=True))
    return copy.deepcopy(base) if hasattr(base, "predict") and not needs_fit(base) else cloned


def _fit_one(spec: Any, X: Table, y: Array, weight: Array | None, seed: int) -> Any:
    if hasattr(spec, "__sklearn_tags__") and not isinstance(spec, type) and is_classifier(spec):
        raise ValueError(f"The base {type(spec).__name__} is a classifier; boosting is for regression.")
    model = fixed_model(spec, X)
    if model is None:
        model = seeded_copy(spec, seed)
        model.fit(X, y, **({} if weight is None else {weight_parameter(spec, "base"): weight}))
    return model


def needs_fit(spec: Any) -> bool:
    if isinstance(spec, type) or not all(hasattr(spec, name) for name in ("fit", "predict", "get_params")):
        return False
    if not hasattr(spec, "__sklearn_tags__"):  # follows the conventions without inheriting from BaseEstimator
        return not any(name.endswith("_") for name in vars(spec))
    try:
        check_is_fitted(spec)
    except NotFittedError:
        return True
    return False


def _column_or_formula(spec: Any, X: Table) -> Any:
    if isinstance(X, pd.DataFrame) and spec in X.columns:
        return Column(X.columns.get_loc(spec))
    if isinstance(spec, str):
        return Formula(spec)
    if not -X.shape[1] <= spec < X.shape[1]:
        raise ValueError(f"base={spec} is not a column position: X has {X.shape[1]} columns.")
    return Column(int(spec))


def _predict(model: Any, X: Table) -> Any:
    known = getattr(model, "feature_names_in_", None)
    if known is not None and isinstance(X, pd.DataFrame) and set(known) <= set(X.columns):
        X = X[list(known)]  # a legacy model often knows only some of the columns
    values = model.predict(X)
    # A fresh 0, 1, 2, ... index carries no labels to match.
    is_fresh = isinstance(values, pd.Series | pd.DataFrame) and not isinstance(X, np.ndarray)
    return values.to_numpy() if is_fresh and values.index.identical(pd.RangeIndex(len(X))) else values


def _describe(model: Any, X: Table) -> str:
    if isinstance(model, Column):
        return f"The base column {X.columns[model.position] if isinstance(X, pd.DataFrame) else model.position!r}"
    return "The base"
