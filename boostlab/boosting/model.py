"""A fitted base plus stages of correction: the one prediction path that every estimator here shares."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table
from boostlab.boosting.bases import fit_base, keep_fitted
from boostlab.boosting.fitters import take
from boostlab.boosting.stages import Expansion
from boostlab.boosting.target import TargetScale
from boostlab.formula.model import Formula
from boostlab.inputs import as_table, as_targets, as_weights, match_columns, target_names
from boostlab.loss.base import Loss
from boostlab.options import check_number
from boostlab.protocols import RowPreparingLearner


@dataclass(frozen=True)
class Sample:
    """Checked rows: the raw X, a column of Y per target, and positive weights of mean 1 or None."""

    X: Table
    Y: Array
    weight: Array | None

    def take(self, rows: Array | None) -> "Sample":
        weight = take(self.weight, rows)
        return Sample(take(self.X, rows), take(self.Y, rows), None if weight is None else weight / weight.mean())


def checked_sample(X: Any, y: Any, sample_weight: Any = None) -> tuple[Sample, Array | None]:
    """The rows whose weight is not zero, and their positions if any row was dropped."""
    X = as_table(X)
    sample = Sample(X, as_targets(y, X), as_weights(sample_weight, X))
    kept = None if sample.weight is None or sample.weight.all() else np.flatnonzero(sample.weight)
    return sample.take(kept), kept


def forget_fit(estimator: Any) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


class StagedModel(RegressorMixin, BaseEstimator):
    """A subclass calls `_remember` and `_start` in `fit`, then appends stages to `expansions_`."""

    base: Any
    target_transformer: Any

    def _remember(self, sample: Sample, y: Any) -> None:
        """Note the shape of the inputs, and forget any earlier fit."""
        forget_fit(self)
        self.n_features_in_ = sample.X.shape[1]
        self.columns_ = sample.X.columns if isinstance(sample.X, pd.DataFrame) else None
        if self.columns_ is not None and all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.asarray(self.columns_, dtype=object)
        self.target_names_ = target_names(y, sample.Y.shape[1])
        self.flat_target_ = np.asarray(y[:1] if isinstance(y, list | pd.DataFrame) else y).ndim == 1

    def _start(self, train: Sample, loss: Loss, seed: int) -> list[tuple[Array, Array]]:
        """Fit the target transforms and the base. Return y and the base on the transformed scale, for each target."""
        X = train.X
        self.scales_ = [TargetScale(self.target_transformer, y, X, seed) for y in train.Y.T]
        moved = [scale.forward(y, X, "y") for scale, y in zip(self.scales_, train.Y.T, strict=True)]

        def constant(j: int) -> float:
            return float(self.scales_[j].restore(np.array([loss.best_constant(moved[j], train.weight)]), X)[0])

        self.base_ = fit_base(self.base, X, train.Y, train.weight, constant, seed)
        starts = self._on_scale(self.base_.predict(X), X)
        self.losses_ = [loss for _ in moved]
        self.expansions_ = [Expansion() for _ in moved]
        self.preprocessors_: list[list[Any]] = [[] for _ in moved]
        return list(zip(moved, starts, strict=True))

    def _on_scale(self, base: Array, X: Table) -> list[Array]:
        return [scale.forward(column, X, "the base") for scale, column in zip(self.scales_, base.T, strict=True)]

    @property
    def n_stages_(self) -> int:
        """How many stages the fitted model has."""
        return max(map(len, self.expansions_))

    @property
    def estimators_(self) -> list[Any]:
        """Each stage's fitted learner. With several targets, one such list for each."""
        return self._per_target([each.learners for each in self.expansions_])

    @property
    def coefs_(self) -> list[Any]:
        """Each stage's coefficient. With several targets, one such list for each."""
        return self._per_target([each.coefs for each in self.expansions_])

    @property
    def constants_(self) -> pd.DataFrame:
        """The fitted constants of the base's formulas, with their standard errors."""
        rows = [
            (target, name, value, base.stderr_[name])
            for target, base in zip(self.target_names_, self.base_.models, strict=False)
            if isinstance(base, Formula)
            for name, value in getattr(base, "params_", {}).items()
        ]
        return pd.DataFrame(rows, columns=["target", "name", "value", "standard error"])

    def _per_target(self, values: list[Any]) -> Any:
        return values[0] if len(values) == 1 else values

    def predict(self, X: Any) -> Array:
        """The prediction after the last stage, shaped like y."""
        check_is_fitted(self)
        return self._shaped(next(self._predictions(X, [self.n_stages_])))

    def staged_predict(self, X: Any, learner_input: Table | None = None) -> Iterator[Array]:
        """Yield a fresh array in y's units for stage 0 (the base), 1, 2, ...

        It also follows a fit in progress: take one item after each stage. `learner_input`, laid out like the
        training X, is shown to the learners in place of X while the base still reads X.
        """
        check_is_fitted(self)

        def stages() -> Iterator[int]:
            stage = 0
            while stage <= self.n_stages_:
                yield stage
                stage += 1

        return map(self._shaped, self._predictions(X, stages(), learner_input))

    def decompose(self, X: Any) -> pd.DataFrame:
        """Columns base, correction and prediction. With several targets, each has a sub-column per target."""
        check_is_fitted(self)
        base, prediction = self._predictions(X, [0, self.n_stages_])
        parts = {"base": base, "correction": prediction - base, "prediction": prediction}
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        several = len(self.target_names_) > 1
        columns = pd.MultiIndex.from_product([list(parts), self.target_names_]) if several else list(parts)
        return pd.DataFrame(np.hstack(list(parts.values())), index=index, columns=columns)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the targets."""
        prediction, X = self.predict(X), as_table(X)
        Y = as_targets(y, X, self.target_names_)
        return float(r2_score(Y, prediction, sample_weight=as_weights(sample_weight, X)))

    def truncated(self, stage: int) -> Self:
        """A copy that ends at `stage`. It shares the fitted learners."""
        check_is_fitted(self)
        check_number("stage", stage, whole=True, at_least=0, at_most=self.n_stages_)
        model = copy.copy(self)
        model.expansions_ = [each.head(stage) for each in self.expansions_]
        return model

    def _predictions(self, X: Any, stages: Iterable[int], learner_input: Table | None = None) -> Iterator[Array]:
        """The prediction at each of the rising `stages`, with a column per target."""
        X = match_columns(X, self.columns_, self.n_features_in_, type(self).__name__)
        base = self.base_.predict(X)
        starts = self._on_scale(base, X)
        features = self._features(X, starts) if learner_input is None else self._features(learner_input)
        corrections = np.zeros(base.shape[::-1])
        done = 0
        for stage in stages:
            if (done, stage) == (0, 1):
                features = self._for_many_stages(features)
            prediction = np.empty(base.shape, order="F")
            for j, (expansion, scale) in enumerate(zip(self.expansions_, self.scales_, strict=True)):
                expansion.add_to(corrections[j], features[j], done, stage)
                prediction[:, j] = scale.predict(base[:, j], starts[j], corrections[j], X)
            done = stage
            yield prediction

    def _features(self, X: Table, starts: list[Array] | None = None) -> list[Any]:
        """What each target's learners see. Targets that share their preprocessors share the result.

        `starts`, the base on the transformed scale, is for a subclass whose learners read it.
        """
        made: dict[int, Any] = {}
        for steps in self.preprocessors_:
            if id(steps) not in made:
                made[id(steps)] = X
                for step in steps:
                    made[id(steps)] = step.transform(made[id(steps)])
        return [made[id(steps)] for steps in self.preprocessors_]

    def _for_many_stages(self, features: list[Any]) -> list[Any]:
        """Let learners work out once what every stage would need of these rows."""
        prepared = {}
        for rows, expansion in zip(features, self.expansions_, strict=True):
            first = expansion.learners[0] if expansion else None
            if id(rows) not in prepared and isinstance(first, RowPreparingLearner):
                prepared[id(rows)] = first.prepare_rows(rows)
        return [prepared.get(id(rows), rows) for rows in features]

    def _shaped(self, prediction: Array) -> Array:
        return prediction[:, 0] if self.flat_target_ else prediction

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "expansions_")

    def __sklearn_clone__(self) -> Self:
        model = super().__sklearn_clone__()
        model.base = keep_fitted(self.base, model.base)
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
