"""Learners by name, with the input encoding and the size limit that each needs."""

from importlib.util import find_spec
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Seed, Table
from boostlab.features.columns import as_frame, is_plain
from boostlab.features.encoding import TableEncoder
from boostlab.learners.entries import ALIASES, CATALOGUE, DEFAULT
from boostlab.learners.histogram import HistogramTree
from boostlab.names import canonical, unknown
from boostlab.protocols import Regressor
from boostlab.seeds import draw_seed, seeded_copy

ENCODERS: dict[str, dict[str, Any]] = {
    "raw": {"use": "trees", "fill": False, "scale": False},
    "float32": {"use": "trees"},  # scikit-learn's trees would round timestamps and nanometres flat
    "scaled": {"use": "numbers"},
}
_CATEGORY_PARAMETERS = ("cat_features", "categorical_feature", "categorical_features")


def learner_name(name: object) -> str:
    return canonical("learner", name, CATALOGUE, ALIASES)


def available_learners() -> list[str]:
    """The catalogue names that can be used here: the optional ones only if their package is installed.

    >>> available_learners()[:3]
    ['histogram_tree', 'tree', 'linear']
    """
    return [name for name, entry in CATALOGUE.items() if entry.requires is None or find_spec(entry.requires)]


class Learner(RegressorMixin, BaseEstimator):
    """A catalogue learner with options. It takes text, dates and blanks, and scales inputs if it needs to.

    Options are the entry's own, or any parameter of the estimator behind it.

    >>> from boostlab import BoostedRegressor
    >>> BoostedRegressor(Learner("ridge", alpha=0.1)).set_params(learner__alpha=10).learner
    Learner('ridge', alpha=10)
    """

    def __init__(self, name: str = DEFAULT, random_state: Seed = None, **options: Any) -> None:
        self.name = name
        self.random_state = random_state
        self.options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"name": self.name, "random_state": self.random_state, **self.options}

    def set_params(self, **params: Any) -> Self:
        self.name, self.random_state = params.pop("name", self.name), params.pop("random_state", self.random_state)
        self.options = self.options | params
        return self

    def __repr__(self) -> str:
        seed = {} if self.random_state is None else {"random_state": self.random_state}
        return f"Learner({', '.join([repr(self.name), *(f'{k}={v!r}' for k, v in (self.options | seed).items())])})"

    def parts(self, n_rows: int) -> tuple[TableEncoder, Regressor]:
        """The unfitted encoder and estimator, for a fit to `n_rows` rows."""
        name = learner_name(self.name)
        entry = CATALOGUE[name]
        if entry.requires and name not in available_learners():
            raise ValueError(f"The learner {name!r} needs the package {entry.requires}, which is not installed.")
        if entry.max_rows and n_rows > entry.max_rows:
            raise ValueError(
                f"{entry.label} is limited to {entry.max_rows:,} training rows, as its cost grows with their square; "
                f"there are {n_rows:,}. Use the default tree, or 'ridge' with the 'radial' transform."
            )
        defaults = {key: option.default for key, option in entry.options.items()}
        estimator = entry.build(**defaults)
        known = defaults | estimator.get_params(deep=False)
        for key in self.options:
            if key not in known and not entry.requires:
                raise unknown(f"option of {name}", key, known)
        if self.options:
            estimator = entry.build(**defaults | self.options)
        if self.random_state is not None:
            estimator = seeded_copy(estimator, draw_seed(self.random_state))
        return TableEncoder(**ENCODERS[entry.inputs]), estimator

    def fit(self, X: Table, y: Array, sample_weight: Array | None = None) -> Self:
        frame = as_frame(X)
        self.encoder_, self.estimator_ = self.parts(len(frame))
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.estimator_.fit(self.encoder_.fit_transform(frame, y, sample_weight=sample_weight), y, **weights)
        self.columns_, self.n_features_in_ = frame.columns, frame.shape[1]
        return self

    def predict(self, X: Table) -> np.ndarray:
        check_is_fitted(self)
        X = X[self.columns_] if isinstance(X, pd.DataFrame) and self.columns_.isin(X.columns).all() else X
        return np.asarray(self.estimator_.predict(self.encoder_.transform(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


LearnerSpec: TypeAlias = str | Regressor | None


def learner_label(spec: LearnerSpec) -> str:
    """What a message calls the learner."""
    name = spec.name if isinstance(spec, Learner) else DEFAULT if spec is None else spec
    return repr(name) if isinstance(name, str) else type(spec).__name__


def resolve_learner(spec: LearnerSpec, X: Table, must_encode: bool = False) -> tuple[TableEncoder | None, Regressor]:
    """The encoder, if X needs one, and the estimator that a `learner=` argument stands for."""
    if spec is None or isinstance(spec, str):
        spec = Learner(DEFAULT if spec is None else spec)
    if isinstance(spec, Learner):
        return spec.parts(X.shape[0])
    if isinstance(spec, type) or not isinstance(spec, Regressor):
        raise ValueError(f"learner must be a catalogue name or a regressor, such as Ridge(), not {spec!r}.")
    tags = get_tags(spec) if hasattr(spec, "__sklearn_tags__") else None
    if tags and is_classifier(spec):
        raise ValueError(f"The learner {type(spec).__name__} is a classifier. Stages fit errors: use a regressor.")
    if isinstance(spec, HistogramTree):
        return TableEncoder(**ENCODERS["raw"]), spec
    takes_blanks = bool(tags and tags.input_tags.allow_nan)
    if sparse.issparse(X) or _reads_tables(spec, tags):
        return None, spec
    if is_plain(X) and not must_encode and (takes_blanks or not as_frame(X).isna().any(axis=None)):
        return None, spec
    return TableEncoder(fill=not takes_blanks, scale=False), spec


def _reads_tables(learner: Regressor, tags: Tags | None) -> bool:
    """Whether the learner handles text or picks columns by name, and so must see X as it is."""
    params = learner.get_params()
    return (
        bool(tags and tags.input_tags.string)
        or any(isinstance(part, Pipeline | ColumnTransformer) for part in (learner, *params.values()))
        or any(isinstance(params.get(name), list | tuple | np.ndarray) for name in _CATEGORY_PARAMETERS)
    )
