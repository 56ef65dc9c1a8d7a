"""A fitted model from any library as the base: giving it its own columns, by name, and reading its predictions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from boostlab.aliases import Array, ColumnName, Table


def predict_by_name(model: Any, X: Table) -> Array | pd.Series | pd.DataFrame:
    """A classifier gives the probability of its second class."""
    model = _unwrapped(model)
    if isinstance(X, pd.DataFrame) and (names := _column_names(model)) is not None:
        X = _named_columns(X, names, model)
    if classifies(model):
        return model.predict_proba(X)[:, 1]
    if library_of(model) == "xgboost" and type(model).__name__ == "Booster":
        return model.inplace_predict(X)  # its `predict` takes only a DMatrix
    return model.predict(X)


def columns_read(model: object, X: pd.DataFrame) -> list[ColumnName]:
    """The columns of X that a fitted model is known to read."""
    labels = _labels_by_spelling(X)
    return [labels[name] for name in _column_names(_unwrapped(model)) or () if name in labels]


def classifies(model: object) -> bool:
    return hasattr(model, "__sklearn_tags__") and not isinstance(model, type) and bool(is_classifier(model))


def _unwrapped(model: Any) -> Any:
    return model.estimator if isinstance(model, FrozenEstimator) else model


def library_of(model: object) -> str:
    return type(model).__module__.partition(".")[0]


def _column_names(model: Any) -> list[str] | None:
    """The columns that `model` was fitted with, or None if it knows only positions or picks its own."""
    library = library_of(model)
    if library == "statsmodels":
        data = model.model.data
        has_names = isinstance(data.orig_exog, pd.DataFrame | pd.Series) and not hasattr(model.model, "formula")
        names = data.xnames if has_names else None
    elif library == "lightgbm":
        names = getattr(model, "booster_", model).feature_name()
    else:  # scikit-learn's spelling, XGBoost's and CatBoost's
        spellings = (getattr(model, each, None) for each in ("feature_names_in_", "feature_names", "feature_names_"))
        names = next((each for each in spellings if each is not None), None)
    if names is None:
        return None
    names = [str(name) for name in names]
    made_up = [[f"{prefix}{i}" for i in range(len(names))] for prefix in ("Column_", "")]  # for an array's columns
    return None if names in made_up else names


def _labels_by_spelling(X: pd.DataFrame) -> dict[str, ColumnName]:
    """LightGBM writes each space in a name as an underscore."""
    return {str(label).replace(" ", "_"): label for label in X.columns} | {str(label): label for label in X.columns}


def _named_columns(X: pd.DataFrame, names: list[str], model: object) -> pd.DataFrame:
    if library_of(model) == "statsmodels" and "const" not in X.columns:
        X = X.assign(const=np.ones(len(X)))  # the column that its add_constant makes
    labels = _labels_by_spelling(X)
    if missing := [name for name in names if name not in labels]:
        raise ValueError(
            f"The base {type(model).__name__} was fitted with columns that X lacks: {', '.join(map(repr, missing))}. "
            "Add them to X, or rename X's."
        )
    return X[[labels[name] for name in names]]
