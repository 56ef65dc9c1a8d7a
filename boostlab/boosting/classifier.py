"""BoostedClassifier."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, ColumnName, Seed, TableLike
from boostlab.boosting.bases import BaseSpec
from boostlab.boosting.cloning import KeepsFittedBase
from boostlab.boosting.model import forget_fit
from boostlab.boosting.monotone import Monotone
from boostlab.boosting.regressor import BoostedRegressor, reaching_defaults
from boostlab.features.transforms import Transforms
from boostlab.inputs import as_table, match_rows, refuse_rows
from boostlab.jobs import Progress
from boostlab.learners.catalogue import LearnerSpec
from boostlab.loss.deviance import LogLoss
from boostlab.loss.line_search import LineSearch


class BoostedClassifier(ClassifierMixin, KeepsFittedBase):
    """Boosting for two classes, starting from your own probability. It is a `BoostedRegressor` with log loss.

    Parameters
    ----------
    base : column, formula, function, classifier or None
        The probability of the second of the sorted labels, ``classes_[1]``. None is that class's share of the rows.
    learner, n_stages, learning_rate, line_search, transformer, monotone, subsample, rescale, early_stopping, \
validation_fraction, n_iter_no_change, split, split_by, random_state
        As for `BoostedRegressor`. The learner is a regressor, since it fits the errors of the probabilities.

    Attributes
    ----------
    classes_ : ndarray
    regressor_ : BoostedRegressor
        The fitted model of the probability of ``classes_[1]``.

    Examples
    --------
    >>> X = pd.DataFrame({"forecast": [0.5, 0.5, 0.5, 0.5], "wind": [1, 2, 8, 9]})
    >>> model = BoostedClassifier(base="forecast").fit(X, ["dry", "dry", "wet", "wet"])
    >>> model.predict(X).tolist()
    ['dry', 'dry', 'wet', 'wet']
    """

    def __init__(
        self,
        learner: LearnerSpec = None,
        *,
        base: BaseSpec = None,
        n_stages: int = 100,
        learning_rate: float = 0.1,
        line_search: LineSearch | None = None,
        transformer: Transforms = None,
        monotone: Monotone = None,
        subsample: float = 1.0,
        rescale: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 10,
        split: str | None = None,
        split_by: ColumnName | list[ColumnName] = None,
        random_state: Seed = None,
    ) -> None:
        self.learner = learner
        self.base = base
        self.n_stages = n_stages
        self.learning_rate = learning_rate
        self.line_search = line_search
        self.transformer = transformer
        self.monotone = monotone
        self.subsample = subsample
        self.rescale = rescale
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.split = split
        self.split_by = split_by
        self.random_state = random_state

    def as_regression(self, X: TableLike, y: TableLike) -> tuple[BoostedRegressor, TableLike]:
        """The unfitted model behind this one, and y as 0 and 1."""
        classes, codes = _encoded(X, y)
        known = getattr(self.base, "classes_", classes)
        if len(known) == 2 and list(known) not in (list(classes), [0, 1]):
            raise ValueError(
                f"The base predicts the classes {np.asarray(known).tolist()}, but y holds {classes.tolist()}."
            )
        codes = pd.Series(codes, X.index if isinstance(X, pd.DataFrame) else None, name=getattr(y, "name", None))
        return BoostedRegressor(loss=LogLoss.name, **self.get_params(deep=False)), codes

    def fit(
        self, X: TableLike, y: TableLike, sample_weight: TableLike | None = None, groups: TableLike | None = None
    ) -> Self:
        """Fit the stages. `groups` is for early stopping."""
        forget_fit(self)
        regressor, codes = self.as_regression(X, y)
        self.regressor_ = regressor.fit(X, codes, sample_weight, groups=groups)
        self.classes_ = _encoded(X, y)[0]
        for name in ("n_features_in_", "feature_names_in_", "n_stages_", "constants_", "validation_loss_"):
            if hasattr(regressor, name):
                setattr(self, name, getattr(regressor, name))
        return self

    def codes(self, X: TableLike, y: TableLike) -> Array:
        """The labels of X's rows as `regressor_` knows them: 0 and 1."""
        X = as_table(X, accept_sparse=True)
        codes = pd.Index(self.classes_).get_indexer(column_or_1d(np.asarray(match_rows(y, X, "y"))))
        refuse_rows(codes < 0, X, f"y is not one of {self.classes_.tolist()}", "Drop or correct those rows.")
        return codes

    def predict(self, X: TableLike) -> Array:
        """The likelier label."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def predict_proba(self, X: TableLike) -> Array:
        """A column for each of `classes_`."""
        return _both(self._fitted.predict(X))

    def staged_predict_proba(self, X: TableLike) -> Iterator[Array]:
        """The probabilities at stage 0 (the base), 1, 2, ..."""
        return map(_both, self._fitted.staged_predict(X))

    def staged_predict(self, X: TableLike) -> Iterator[Array]:
        return (self.classes_[each.argmax(axis=1)] for each in self.staged_predict_proba(X))

    def decompose(self, X: TableLike) -> pd.DataFrame:
        """The base, correction and prediction of the probability of ``classes_[1]``."""
        return self._fitted.decompose(X)

    def explain(self, X: TableLike, progress: Progress = None) -> pd.DataFrame:
        """Each input's share of the change in the probability of ``classes_[1]``."""
        return self._fitted.explain(X, progress)

    @property
    def feature_importances_(self) -> Array:
        return self._fitted.feature_importances_

    @property
    def _fitted(self) -> BoostedRegressor:
        check_is_fitted(self, "regressor_")
        return self.regressor_

    def set_params(self, **params: Any) -> Self:
        return super().set_params(**reaching_defaults(self, params))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags = BoostedRegressor().__sklearn_tags__().input_tags
        return tags


def _encoded(X: TableLike, y: TableLike) -> tuple[Array, Array]:
    """The two sorted labels, and which of them each row of X has."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    X = as_table(X, accept_sparse=True)
    labels = column_or_1d(np.asarray(match_rows(y, X, "y")), warn=True)
    refuse_rows(pd.isna(labels), X, "y is blank (NaN)", "Drop or fill those rows.")
    if labels.dtype.kind == "O":
        labels = pd.Series(labels).infer_objects().to_numpy()
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}. BoostedClassifier needs rows of both.")
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {len(classes)} classes. Merge them into two, "
            "or fit one model for each class against the rest."
        )
    return classes, codes


def _both(probability: Array) -> Array:
    return np.column_stack([1 - probability, probability])
