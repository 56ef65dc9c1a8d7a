"""A fitted base plus stages of correction: the one prediction path that every estimator here shares."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, ColumnName, Table, TableLike
from boostlab.boosting.background import Background
from boostlab.boosting.bases import fit_base
from boostlab.boosting.cloning import KeepsFittedBase
from boostlab.boosting.explaining import Correction
from boostlab.boosting.exposure import Exposure
from boostlab.boosting.hiding import Without
from boostlab.boosting.monotone import Monotone, base_notes, signs_by_position
from boostlab.boosting.sample import Sample, checked_sample
from boostlab.boosting.stages import Expansion
from boostlab.boosting.target import make_scale
from boostlab.features.lineage import Feature, trace
from boostlab.features.targets import TargetTransform
from boostlab.formula.model import Formula
from boostlab.inputs import as_table, as_targets, as_weights, match_columns, target_names
from boostlab.jobs import Progress, Tracker, track
from boostlab.loss.base import Loss
from boostlab.loss.deviance import Tweedie
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import AUTO, choose_loss, make_loss
from boostlab.loss.residual import Squared
from boostlab.options import check_number
from boostlab.protocols import Predictor, RowPreparingLearner, Transformer


def forget_fit(estimator: BaseEstimator) -> None:
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def _report(tracker: Tracker, target: int, n_rows: int, share: float) -> None:
    tracker.advance(int((target + share) * n_rows) - tracker.done)


class StagedModel(RegressorMixin, KeepsFittedBase):
    """A subclass calls `_remember` and `_start` in `fit`, then appends stages to `expansions_`."""

    target_transformer: TargetTransform | None
    loss: str
    quantile: float
    power: float
    exposure: ColumnName
    monotone: Monotone

    def choose_loss(self, X: TableLike, y: TableLike, sample_weight: TableLike | None = None) -> str:
        """The name of the loss that a fit to these rows would take: `loss` itself, unless that is "auto"."""
        return self._loss_for(checked_sample(X, y, sample_weight, accept_sparse=True)[0], seed=0).name

    def _loss_for(self, sample: Sample, seed: int) -> Loss:
        name = self.loss
        if name == AUTO and self.target_transformer is not None:
            name = Squared.name
        elif name == AUTO:
            name = choose_loss(sample.Y, self.exposure is not None)
        loss = make_loss(name, self.quantile, self.power)
        if self.loss == AUTO and loss.link is not IDENTITY and self.base is not None and self.exposure is None:
            try:
                copy.copy(self)._start(sample, loss, seed)
            except ValueError:  # the base does not keep to this loss's range. Any other fault shows again under "ls"
                return Squared()
        return loss

    def _remember(self, sample: Sample, y: TableLike) -> None:
        """Note the shape of the inputs, and forget any earlier fit."""
        forget_fit(self)
        self.n_features_in_ = sample.X.shape[1]
        self.columns_ = sample.X.columns if isinstance(sample.X, pd.DataFrame) else None
        if self.columns_ is not None and all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.asarray(self.columns_, dtype=object)
        self.target_names_ = target_names(y, sample.Y.shape[1])
        self.flat_target_ = np.asarray(y[:1] if isinstance(y, list | pd.DataFrame) else y).ndim == 1

    def _start(self, train: Sample, loss: Loss, seed: int) -> list[tuple[Array, Array]]:
        """Fit the target transforms and the base. Return each target's y and raw base, as the loss will see them."""
        X = train.X
        self.loss_, self.losses_ = loss.name, [loss] * train.Y.shape[1]
        self.exposure_ = None if self.exposure is None else Exposure.checked(self.exposure, X, loss)
        amounts = self.exposure_.values(X) if self.exposure_ else None
        rates = train.Y if amounts is None else train.Y / amounts.mean()
        self.scales_ = [make_scale(loss, self.target_transformer, y, X, seed) for y in rates.T]
        moved = [scale.forward(y, X, "y") for scale, y in zip(self.scales_, train.Y.T, strict=True)]

        def constant(j: int) -> float:
            if amounts is not None and isinstance(loss, Tweedie):
                return loss.best_rate(moved[j], amounts, train.weight)
            raw = np.array([loss.best_constant(moved[j], train.weight)])
            return float(raw[0] if loss.link is not IDENTITY else self.scales_[j].restore(raw, X)[0])

        self.base_ = fit_base(self.base, train, loss, self.exposure_, constant, seed)
        starts = self._on_scale(self.base_.predict(X), X)
        self.expansions_ = [Expansion() for _ in moved]
        self.preprocessors_: list[list[Transformer]] = [[] for _ in moved]
        self.background_ = Background.of(train, seed)
        self.n_learner_inputs_ = [X.shape[1] for _ in moved]
        return list(zip(moved, starts, strict=True))

    def _constraints(self, X: Table) -> dict[int, int]:
        """The sign of each monotone column, by position. It warns where the fitted base goes the other way."""
        signs = signs_by_position(self.monotone, X)
        if self.exposure_ and self.exposure_.position in signs:
            raise ValueError(f"The learner never sees the exposure {self.exposure!r}. Take it out of monotone.")
        self.monotone_notes_ = base_notes(self.base_, signs, X)
        for note in self.monotone_notes_:
            warnings.warn(note, stacklevel=2)
        return signs

    def _hiding(self, signs: dict[int, int]) -> list[Transformer]:
        """The step, if any, that keeps columns from the learner: the exposure, and perhaps the base's.

        A base column moves with the inputs, so a correction that read it could undo a monotone constraint.
        """
        hidden = self.base_.columns - signs.keys() if signs else set()
        hidden |= {self.exposure_.position} if self.exposure_ else set()
        return [Without(hidden, self.n_features_in_)] if hidden else []

    def _on_scale(self, base: Array, X: Table) -> list[Array]:
        """For each target, what `base_` predicts on the raw scale, with the exposure."""
        starts = [scale.start(column, X) for scale, column in zip(self.scales_, base.T, strict=True)]
        return [start + self.exposure_.offset(X) for start in starts] if self.exposure_ else starts

    @property
    def n_stages_(self) -> int:
        """How many stages the fitted model has."""
        return max(map(len, self.expansions_))

    @property
    def estimators_(self) -> list[Predictor] | list[list[Predictor]]:
        """Each stage's fitted learner. With several targets, one such list for each."""
        learners = [each.learners for each in self.expansions_]
        return learners[0] if len(learners) == 1 else learners

    @property
    def coefs_(self) -> list[float] | list[list[float]]:
        """Each stage's coefficient. With several targets, one such list for each."""
        coefs = [each.coefs for each in self.expansions_]
        return coefs[0] if len(coefs) == 1 else coefs

    @property
    def constants_(self) -> pd.DataFrame:
        """The fitted constants of the base's formulas, with their standard errors."""
        formulas = (getattr(base, "formula_", base) for base in self.base_.models)  # a search holds what it found
        rows = [
            (target, name, value, formula.stderr_[name])
            for target, formula in zip(self.target_names_, formulas, strict=False)
            if isinstance(formula, Formula)
            for name, value in getattr(formula, "params_", {}).items()
        ]
        return pd.DataFrame(rows, columns=["target", "name", "value", "standard error"])

    def predict(self, X: TableLike) -> Array:
        """The prediction after the last stage, shaped like y."""
        check_is_fitted(self)
        return self._shaped(next(self._predictions(X, [self.n_stages_])))

    def staged_predict(self, X: TableLike, learner_input: Table | None = None) -> Iterator[Array]:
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

    def decompose(self, X: TableLike) -> pd.DataFrame:
        """Columns base, correction and prediction. With several targets, each has a sub-column per target."""
        check_is_fitted(self)
        base, prediction = self._predictions(X, [0, self.n_stages_])
        values = np.stack([base, prediction - base, prediction], axis=1)
        return self._table(values, ["base", "correction", "prediction"], X)

    def explain(self, X: TableLike, progress: Progress = None) -> pd.DataFrame:
        """Why each row moved from its base: columns base, shift, one for each input, and prediction, in y's units.

        `shift` is the correction's average over the training rows, and the inputs' columns are its Shapley values.
        Each row adds up to its prediction. With several targets, each column has a sub-column per target.
        """
        check_is_fitted(self)
        return next(self._explanations(X, [self.n_stages_], progress))

    def staged_explain(self, X: TableLike, progress: Progress = None) -> Iterator[pd.DataFrame]:
        """The table of `explain` for stage 0, 1, 2, ... It holds them all at once, so it is for a few rows."""
        check_is_fitted(self)
        return self._explanations(X, list(range(self.n_stages_ + 1)), progress)

    def _explanations(self, X: TableLike, stages: list[int], progress: Progress) -> Iterator[pd.DataFrame]:
        given, X = X, self._matched(X)
        base, *predictions = self._predictions(X, [0, *stages])
        starts = self._on_scale(self.base_.predict(X), X)
        tables = []
        with track(len(starts) * X.shape[0], progress, "Explaining") as tracker:
            for j, (start, scale) in enumerate(zip(starts, self.scales_, strict=True)):
                explained = self._correction(j).explained(X, stages, partial(_report, tracker, j, X.shape[0]))
                raw = zip(explained, predictions, strict=True)
                tables.append([scale.in_units(parts, start, each[:, j] - base[:, j], X) for parts, each in raw])
        names = range(X.shape[1]) if self.columns_ is None else self.columns_
        names = [f"{name} (input)" if name in ("base", "shift", "prediction") else name for name in names]
        for prediction, parts in zip(predictions, zip(*tables, strict=True), strict=True):
            values = np.empty((len(base), len(names) + 3, len(parts)))
            values[:, 0], values[:, -1] = base, prediction
            np.stack(parts, axis=2, out=values[:, 1:-1])
            yield self._table(values, ["base", "shift", *names, "prediction"], given)

    def _correction(self, target: int) -> Correction:
        expansion, features = self.expansions_[target], self.learner_features(target)
        return Correction(expansion, lambda X: self._features(X)[target], features, self.background_, target)

    def _table(self, values: Array, names: list[ColumnName], X: TableLike) -> pd.DataFrame:
        """From values by row, name and target."""
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        columns = pd.Index(names, tupleize_cols=False)
        if len(self.target_names_) > 1:
            columns = pd.MultiIndex.from_product([columns, self.target_names_])
        return pd.DataFrame(values.reshape(len(values), -1), index=index, columns=columns, copy=False)

    def score(self, X: TableLike, y: TableLike, sample_weight: TableLike | None = None) -> float:
        """R², averaged over the targets."""
        prediction, X = self.predict(X), as_table(X, accept_sparse=True)
        Y = as_targets(y, X, self.target_names_)
        return float(r2_score(Y, prediction, sample_weight=as_weights(sample_weight, X)))

    def truncated(self, stage: int) -> Self:
        """A copy that ends at `stage`. It shares the fitted learners."""
        check_is_fitted(self)
        check_number("stage", stage, whole=True, at_least=0, at_most=self.n_stages_)
        model = copy.copy(self)
        model.expansions_ = [each.head(stage) for each in self.expansions_]
        return model

    def learner_inputs(self, X: TableLike) -> list[Table]:
        """For each target, the table that its learners see of these rows."""
        check_is_fitted(self)
        return self._features(self._matched(X))

    def learner_features(self, target: int = 0) -> list[Feature]:
        """The name and the source of each column of that table."""
        columns = range(self.n_features_in_) if self.columns_ is None else self.columns_
        return trace(self.preprocessors_[target], columns, self.n_learner_inputs_[target])

    def _matched(self, X: TableLike) -> Table:
        return match_columns(X, self.columns_, self.n_features_in_, type(self).__name__)

    def _predictions(self, X: TableLike, stages: Iterable[int], learner_input: Table | None = None) -> Iterator[Array]:
        """The prediction at each of the rising `stages`, with a column per target."""
        X = self._matched(X)
        base = self.base_.predict(X)
        starts = self._on_scale(base, X)
        amounts = self.exposure_.values(X) if self.exposure_ else None
        base = base if amounts is None else base * amounts[:, None]
        features = self._features(X, starts) if learner_input is None else self._features(learner_input)
        corrections = np.zeros(base.shape[::-1])
        done = 0
        for stage in stages:
            if (done, stage) == (0, 1):
                features = self._for_many_stages(features)
            prediction = np.empty(base.shape, order="F")
            self._add_stages(corrections, features, done, stage)
            for j, scale in enumerate(self.scales_):
                prediction[:, j] = scale.predict(base[:, j], starts[j], corrections[j], X)
            if amounts is not None:
                prediction[amounts == 0] = 0.0  # the link alone never quite reaches it
            done = stage
            yield prediction

    def _add_stages(self, corrections: Array, features: list[Table], start: int, stop: int) -> None:
        """Add stages ``start + 1`` to ``stop`` to the corrections, which have a row for each target."""
        for correction, expansion, inputs in zip(corrections, self.expansions_, features, strict=True):
            expansion.add_to(correction, inputs, start, stop)

    def _features(self, X: Table, starts: list[Array] | None = None) -> list[Table]:
        """What each target's learners see. Targets that share their preprocessors share the result.

        `starts`, the base on the transformed scale, is for a subclass whose learners read it.
        """
        made: dict[int, Table] = {}
        for steps in self.preprocessors_:
            if id(steps) not in made:
                made[id(steps)] = X
                for step in steps:
                    made[id(steps)] = step.transform(made[id(steps)])
        return [made[id(steps)] for steps in self.preprocessors_]

    def _for_many_stages(self, features: list[Table]) -> list[Table]:
        """Let learners work out once what every stage would need of these rows."""
        prepared: dict[int, Table] = {}
        for rows, expansion in zip(features, self.expansions_, strict=True):
            first = expansion.learners[0] if expansion else None
            if id(rows) not in prepared and isinstance(first, RowPreparingLearner):
                prepared[id(rows)] = first.prepare_rows(rows)
        return [prepared.get(id(rows), rows) for rows in features]

    def _shaped(self, prediction: Array) -> Array:
        return prediction[:, 0] if self.flat_target_ else prediction

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "expansions_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
