"""From a model's table and base to the problems of its search, and from their corrections back to y's units."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from boostlab.aliases import Array, Table
from boostlab.auto.features import Features
from boostlab.auto.problem import Problem
from boostlab.auto.search import Fold
from boostlab.boosting.bases import Base, needs_fit
from boostlab.boosting.fitters import take
from boostlab.boosting.model import StagedModel
from boostlab.boosting.monotone import feature_signs
from boostlab.evaluation.batches import Target
from boostlab.evaluation.folds import Folds
from boostlab.evaluation.verdict import ROUNDING
from boostlab.features.lineage import trace
from boostlab.jobs import pulse
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY

FOLD_EFFORT = 2.5  # the work of all the folds together, where the final fit is 1
LARGE_ROWS = 20_000  # beyond this they get half as much


def raw_bases(model: StagedModel, base: Base, X: Table) -> Array:
    """What `base` predicts on the model's raw scale, for one unit of any exposure, with a column per target."""
    return np.column_stack([scale.start(each, X) for scale, each in zip(model.scales_, base.predict(X).T, strict=True)])


class Preparation:
    """Fits the model's base to all rows, and to each fold's training rows."""

    def __init__(self, model: StagedModel, folds: Folds, loss: Loss, seed: int) -> None:
        self.model, self.folds, self.sample, self.loss, self.seed = model, folds, folds.sample, loss, seed
        X = self.sample.X
        self.Y = np.column_stack([y for y, _ in model._start(self.sample, loss, seed)])
        self.signs = model._constraints(X)
        self.offset = model.exposure_.offset(X) if model.exposure_ else np.zeros(len(self.Y))
        self.bases = raw_bases(model, model.base_, X)
        self.fold_bases = [self._bases_without(number) for number in range(len(folds.pairs))]
        self.tested = folds.tested
        self.tested_bases = np.vstack([b[test] for b, (_, test) in zip(self.fold_bases, folds.pairs, strict=True)])
        sizes = np.abs(self.Y[self.tested] - self.tested_bases).mean(axis=0)
        self.units = np.where((sizes > 0) & (loss.link is IDENTITY), sizes, 1.0)  # what 1 in a correction stands for

    def whole(self) -> tuple[Features, Problem]:
        features, problem = self._problem(np.arange(len(self.Y)), self.bases, 1.0)
        if self.folds.splitter.kind == "shuffled":
            n_trained = np.mean([len(train) for train, _ in self.folds.pairs])
            problem = replace(problem, held_out=float(1 - n_trained / len(self.Y)))
        return features, problem

    def fold(self, number: int) -> Fold:
        (train, test), bases = self.folds.pairs[number], self.fold_bases[number]
        effort = min(1.0, FOLD_EFFORT / len(self.folds.pairs) / (2 if len(self.Y) > LARGE_ROWS else 1))
        features, problem = self._problem(train, bases[train], effort)
        pulse()
        return Fold(
            problem, features.transform(take(self.sample.X, test), bases[test]), self.targets(test, bases[test])
        )

    def targets(self, rows: Array, bases: Array) -> list[Target]:
        Y, weight = self.Y[rows], take(self.sample.weight, rows)
        if weight is not None:
            weight = (weight / weight.mean()).astype(np.float32).astype(float)
        if self.loss.link is not IDENTITY:
            starts = bases + self.offset[rows, None]
            return [Target(self.loss, y.copy(), start.copy(), weight) for y, start in zip(Y.T, starts.T, strict=True)]
        residuals = np.where(np.abs(Y - bases) > ROUNDING * np.abs(Y), Y - bases, 0.0) / self.units
        return [Target.of_residuals(self.loss, each, weight) for each in residuals.astype(np.float32).T]

    def predictions(self, j: int, correction: Array) -> Array:
        """In y's units, for the tested rows of target j."""
        scale, start = self.model.scales_[j], self.tested_bases[:, j] + self.offset[self.tested]
        raw = start + self.units[j] * correction
        if scale.transformer is not None:  # one stray row must not leave the inverse's domain and end the fit
            known = np.r_[self.Y[:, j], start]
            raw = np.clip(raw, known.min(), known.max())
        return scale.restore(raw, raw)

    def _bases_without(self, fold: int) -> Array:
        """The base for every row, as fitted to one fold's training rows."""
        model = self.model
        specs = model.base if isinstance(model.base, list | tuple) else [model.base]
        if not any(spec is None or needs_fit(spec) for spec in specs):
            return self.bases
        pulse()
        scout = clone(model)
        try:
            scout._start(self.sample.take(self.folds.pairs[fold][0]), self.loss, self.seed)
            return raw_bases(model, scout.base_, self.sample.X)
        except Exception as error:
            raise ValueError(f"The base failed on fold {fold + 1} of {len(self.folds.pairs)}: {error}") from error

    def _problem(self, rows: Array, bases: Array, effort: float) -> tuple[Features, Problem]:
        X, splitter, targets = take(self.sample.X, rows), self.folds.splitter, self.targets(rows, bases)
        # The base moves with the inputs, so a correction that read it could undo a monotone constraint.
        features = Features(self.model._hiding(self.signs), reads_base=not self.signs)
        values = features.fit_transform(X, bases, targets, splitter.subset(rows))
        signs = np.zeros(values.shape[1], dtype=int)
        if self.signs:
            columns = range(X.shape[1]) if self.model.columns_ is None else self.model.columns_
            signs[:] = feature_signs(self.signs, features.describe(trace([], columns), []), X)
        groups = splitter.units[rows] if splitter.kind == "grouped" else None
        return features, Problem(values, targets, groups, signs, self.seed, effort / max(1.0, len(targets) / 1.5))
