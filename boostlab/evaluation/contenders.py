"""The models that `compare` scores, and one fit of each on one fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from boostlab.aliases import Array, ColumnName, Seed, TableLike
from boostlab.boosting.bases import BaseSpec
from boostlab.boosting.fitters import take
from boostlab.boosting.model import StagedModel
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.boosting.sample import checked_sample
from boostlab.boosting.splits import Splitter
from boostlab.evaluation.folds import Folds
from boostlab.evaluation.verdict import ROUNDING, Gain, paired_gain
from boostlab.features.targets import TargetTransform
from boostlab.jobs import Tracker, pulse
from boostlab.loss.losses import make_loss
from boostlab.loss.measure import Measure
from boostlab.seeds import draw_seed

BASE, ALONE, BOOSTED = MODELS = ("base", "learner alone", "boosted")
CONSTANT = "constant"


class BaseOnly(StagedModel):
    """A model's stage 0, without the cost of preparing inputs for a learner."""

    def __init__(
        self,
        base: BaseSpec,
        loss: str,
        quantile: float,
        power: float,
        exposure: ColumnName,
        target_transformer: TargetTransform | None,
        random_state: Seed,
    ) -> None:
        self.base = base
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.exposure = exposure
        self.target_transformer = target_transformer
        self.random_state = random_state

    @classmethod
    def of(cls, model: StagedModel, base: BaseSpec) -> Self:
        settings = (model.loss, model.quantile, model.power, model.exposure, model.target_transformer)
        return cls(base, *settings, model.random_state)

    def fit(self, X: TableLike, y: TableLike, sample_weight: Array | None = None) -> Self:
        sample, _ = checked_sample(X, y, sample_weight, accept_sparse=True)
        self._remember(sample, y)
        self._start(sample, make_loss(self.loss, self.quantile, self.power), draw_seed(self.random_state))
        return self


def contenders(model: StagedModel, loss: str, seed: int) -> dict[str, StagedModel]:
    """Unfitted, seeded models under the names in `MODELS` and `CONSTANT`. All take the same `loss` in every fold."""
    boosted = clone(model).set_params(loss=loss)
    if boosted.random_state is None:
        boosted.set_params(random_state=seed)
    alone = boosted if boosted.base is None else clone(boosted).set_params(base=None)
    base, constant = BaseOnly.of(boosted, boosted.base), BaseOnly.of(boosted, None)
    return {BASE: base, ALONE: alone, BOOSTED: boosted, CONSTANT: constant}


@dataclass(frozen=True)
class Contest:
    """Models, the folds on which they meet, and the measure that judges each target."""

    models: dict[str, StagedModel]
    folds: Folds
    targets: list[ColumnName]
    measures: list[Measure]
    n_jobs: int | None

    def task(self, name: str, fold: int, train: Array | None = None, with_base: bool = False) -> Callable[[], Array]:
        """Fits one model to a fold's training rows, or to `train`, and predicts its test rows."""
        own_train, test = self.folds.pairs[fold]
        train = own_train if train is None else train
        who = "The boosted model" if name == BOOSTED else f"The {name}"
        where = f"{who} failed on fold {fold + 1} of {len(self.folds.pairs)}, with {len(train):,} training rows"
        return partial(predict_fold, self.models[name], self.folds, train, test, self.targets, where, with_base)

    def predict(self, names: Sequence[str], tracker: Tracker) -> dict[str, Array]:
        """Each model's predictions for the rows `folds.tested`, with a column per target."""
        n_folds = len(self.folds.pairs)
        results = tracker.run([self.task(name, fold) for name in names for fold in range(n_folds)], self.n_jobs)
        return {name: np.vstack(results[i * n_folds : (i + 1) * n_folds]) for i, name in enumerate(names)}

    def before_and_after(self, tracker: Tracker) -> list[Array]:
        """As `predict` gives them for the base and the boosted model, from the boosted model's fits alone."""
        tasks = [self.task(BOOSTED, fold, with_base=True) for fold in range(len(self.folds.pairs))]
        tracker.total += len(tasks)
        return np.hsplit(np.vstack(tracker.run(tasks, self.n_jobs)), 2)

    def losses(self, predictions: Array) -> Array:
        Y = self.folds.sample.Y[self.folds.tested]
        predictions = np.where(np.abs(predictions - Y) <= ROUNDING * np.abs(Y).mean(axis=0), Y, predictions)
        return np.column_stack(
            [each.by_row(y, f) for each, y, f in zip(self.measures, Y.T, predictions.T, strict=True)]
        )

    def gain(self, before: Array, after: Array, targets: Sequence[int]) -> Gain:
        """Of the predictions `after` over `before`, for the targets at these positions."""
        return paired_gain(self.folds, self.losses(before)[:, targets], self.losses(after)[:, targets])


def predict_fold(
    model: StagedModel,
    folds: Folds,
    train: Array,
    test: Array,
    names: list[ColumnName],
    where: str,
    with_base: bool = False,
) -> Array:
    """Fit a copy of `model` to the rows `train`, and predict the rows `test`, with a column per target.

    `with_base` puts the columns of its stage 0 before those.
    """
    rows, model = folds.sample.take(train), clone(model)
    index = rows.X.index if isinstance(rows.X, pd.DataFrame) else None
    y = pd.DataFrame(rows.Y, index, names) if len(names) > 1 else rows.Y[:, 0]
    try:
        settings = {} if isinstance(model, BaseOnly) else {"groups": _split_alike(model, folds.splitter.subset(train))}
        monitor = {"monitor": pulse} if isinstance(model, BoostedRegressor) else {}
        model.fit(rows.X, y, rows.weight, **settings, **monitor)
        X = take(folds.sample.X, test)
        prediction = np.column_stack(
            [each.predict(X) for each in ([model.truncated(0), model] if with_base else [model])]
        )
    except Exception as error:
        reason = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{where}: {reason}") from error
    if not np.isfinite(prediction).all():
        raise ValueError(f"{where}: it predicted blanks or infinities.")
    return prediction


def _split_alike(model: StagedModel, splitter: Splitter) -> Array | None:
    """Make the model's own validation split its rows as the outer folds do, and return the groups for its fit."""
    most_folds = {"ordered": splitter.n_units - 1, "range": splitter.n_units // 2}.get(splitter.kind, splitter.n_units)
    kind = splitter.kind if most_folds >= 2 else "shuffled"  # the outer fold may have left a single day or group
    model.set_params(split=kind, split_by=None)
    cv = model.get_params(deep=False).get("cv")
    if isinstance(cv, Integral) and most_folds >= 2:
        model.set_params(cv=min(int(cv), most_folds))
    return None if kind == "shuffled" else splitter.units
