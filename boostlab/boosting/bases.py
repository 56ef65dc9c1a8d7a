"""The base: the model that boosting starts from, in each of the forms that `base=` takes."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from boostlab.aliases import Array, Table, TableLike
from boostlab.boosting.exposure import Exposure
from boostlab.boosting.fitters import weight_parameter
from boostlab.boosting.legacy import classifies, predict_by_name
from boostlab.boosting.sample import Sample
from boostlab.formula.columns import column_positions
from boostlab.formula.expression import parse
from boostlab.formula.model import Formula
from boostlab.inputs import as_numbers, column_at, column_name, columns_at
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY, LOGIT
from boostlab.protocols import Predictor, Regressor
from boostlab.seeds import seeded_copy

OneBase: TypeAlias = str | int | Predictor | Callable[[Table], Array] | None
BaseSpec: TypeAlias = OneBase | list[OneBase] | tuple[OneBase, ...]


@dataclass(frozen=True)
class Constant:
    value: float

    def predict(self, X: Table) -> Array:
        return np.full(X.shape[0], self.value)


@dataclass(frozen=True)
class Column:
    position: int

    def predict(self, X: Table) -> Array:
        return column_at(X, self.position)


@dataclass(frozen=True)
class Function:
    function: Callable[[Table], Array]

    def predict(self, X: Table) -> Array:
        # A copy, so that a function which adds a working column changes neither the caller's table nor the learner's.
        return self.function(X.copy())


@dataclass(frozen=True)
class OfColumns:
    """An estimator that was fitted without some columns."""

    estimator: Predictor
    positions: Array

    def predict(self, X: Table) -> Array:
        return self.estimator.predict(columns_at(X, self.positions))


@dataclass(frozen=True)
class Base:
    """A fitted base: one model for all targets, or one for each."""

    models: list[Predictor]
    n_targets: int

    @property
    def columns(self) -> set[int]:
        """The positions of the columns that are themselves a base."""
        return {model.position for model in self.models if isinstance(model, Column)}

    def predict(self, X: Table) -> Array:
        """A finite matrix with a column per target. With an exposure, it holds rates."""
        columns = [as_numbers(_predict(model, X), X, _describe(model, X)) for model in self.models]
        values = np.hstack(columns)
        if values.shape[1] != self.n_targets:
            raise ValueError(
                f"The base has shape {values.shape}, but y has {self.n_targets} target(s). "
                "Give one column for each target, or a list with one base for each."
            )
        return values


def fit_base(
    base: BaseSpec, train: Sample, loss: Loss, exposure: Exposure | None, constant: Callable[[int], float], seed: int
) -> Base:
    """Resolve `base` against the training rows. `constant(j)` is the best constant for target j."""
    X, n_targets = train.X, train.Y.shape[1]
    models = []
    for j, spec in enumerate(_specs(base, n_targets)):
        if classifies(spec):
            _check_classifier(spec, loss)
        if needs_fit(spec):
            model = _fit_copy(spec, train, j, loss, exposure, seed)
        else:
            fixed = fixed_model(spec, X)
            model = Constant(constant(j)) if fixed is None else fixed
        if isinstance(model, Column) and loss.link is IDENTITY:
            _refuse_outer_scaler(as_numbers(model.predict(X), X, _describe(model, X))[:, 0], train.Y[:, j])
        if exposure:
            exposure.refuse_if_read(positions_read(model, X))
        models.append(model)
    return Base(models, n_targets)


def _specs(base: BaseSpec, n_targets: int) -> list[OneBase]:
    """One base for each target, or one that gives them all."""
    if not isinstance(base, list | tuple | pd.Index):
        return [base] * (n_targets if base is None or needs_fit(base) else 1)
    if len(base) != n_targets:
        raise ValueError(f"base lists {len(base)} models, but y has {n_targets} target(s). Give one for each.")
    return list(base)


def _check_classifier(spec: Any, loss: Loss) -> None:
    name = type(spec).__name__
    if loss.link is not LOGIT:
        raise ValueError(f"The base {name} is a classifier. Use it with BoostedClassifier, or with loss='log_loss'.")
    if not hasattr(spec, "predict_proba"):
        raise ValueError(f"The base {name} gives no probabilities. Wrap it in CalibratedClassifierCV.")
    if len(getattr(spec, "classes_", (0, 1))) != 2:
        raise ValueError(f"The base {name} was fitted to {len(spec.classes_)} classes, but it needs two.")


def _fit_copy(spec: Regressor, train: Sample, j: int, loss: Loss, exposure: Exposure | None, seed: int) -> Predictor:
    model, X, y, weight = seeded_copy(spec, seed), train.X, train.Y[:, j], train.weight
    if has_fit_parameter(model, "exposure") and has_fit_parameter(model, "loss"):  # a formula, or a search for one
        extras: dict[str, Array | Loss | None] = {}
        if train.groups is not None and has_fit_parameter(model, "groups"):
            extras["groups"] = train.groups
        if loss.link is not IDENTITY:
            extras |= {"loss": loss, "exposure": exposure.values(X) if exposure else None}
        X = _formula_columns(model, X) if isinstance(model, Formula) else X
        return model.fit(X, y, sample_weight=train.given_weight, **extras)
    if exposure:  # it learns the rate, which a long exposure measures better
        amounts = exposure.values(X)
        X, y, weight = columns_at(X, exposure.others(X)), y / amounts, amounts if weight is None else weight * amounts
    model.fit(X, y, **({} if weight is None else {weight_parameter(spec, "base"): weight}))
    finds_its_columns = isinstance(X, pd.DataFrame) and hasattr(model, "feature_names_in_")
    return OfColumns(model, exposure.others(train.X)) if exposure and not finds_its_columns else model


def positions_read(model: Predictor, X: Table) -> list[int]:
    """The columns that a column or a formula reads."""
    if isinstance(model, Formula):
        positions = column_positions(X)
        return [positions[name] for name in parse(model.expression).names if name in positions]
    return [model.position] if isinstance(model, Column) else []


def _formula_columns(formula: Formula, X: Table) -> Table:
    """Of a sparse X, only the columns that the formula names are made dense."""
    if not sparse.issparse(X):
        return X
    return pd.DataFrame({j: column_at(X, j) for j in positions_read(formula, X) or [0]})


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


def fixed_model(spec: OneBase, X: Table) -> Predictor | None:
    """The model for a base that needs no training rows, or None if it does."""
    if spec is None or needs_fit(spec):
        return None
    if isinstance(spec, str | int | np.integer) and not isinstance(spec, bool):
        return _column_or_formula(spec, X)
    if isinstance(spec, Predictor) and not isinstance(spec, type):
        return copy.deepcopy(spec)  # the model must not change if its owner refits the original
    if callable(spec) and not isinstance(spec, type):
        return Function(spec)
    raise ValueError(
        f"base must be a column, a formula, a function of X or an estimator, not a {type(spec).__name__}. "
        "To start from existing predictions, add them to X as a column and name it."
    )


def needs_fit(spec: object) -> TypeGuard[Regressor]:
    if isinstance(spec, type) or not isinstance(spec, Regressor):
        return False
    if not hasattr(spec, "__sklearn_tags__"):  # follows the conventions without inheriting from BaseEstimator
        return not any(name.endswith("_") for name in vars(spec))
    try:
        check_is_fitted(spec)
    except NotFittedError:
        return True
    return False


def _column_or_formula(spec: str | int, X: Table) -> Predictor:
    if isinstance(X, pd.DataFrame) and spec in X.columns:
        return Column(X.columns.get_loc(spec))
    if isinstance(spec, str):
        return Formula(spec)
    if not -X.shape[1] <= spec < X.shape[1]:
        raise ValueError(f"base={spec} is not a column position: X has {X.shape[1]} columns.")
    return Column(int(spec) % X.shape[1])


def _predict(model: Predictor, X: Table) -> TableLike:
    values = model.predict(_formula_columns(model, X)) if isinstance(model, Formula) else predict_by_name(model, X)
    # A fresh 0, 1, 2, ... index carries no labels to match.
    is_fresh = isinstance(values, pd.Series | pd.DataFrame) and values.index.identical(pd.RangeIndex(X.shape[0]))
    return np.asarray(values) if is_fresh else values


def _describe(model: Predictor, X: Table) -> str:
    if isinstance(model, Column):
        return f"The base column {column_name(X, model.position)!r}"
    return "The base"
