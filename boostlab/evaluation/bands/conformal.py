"""Bands from out-of-fold errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from boostlab.aliases import Array, Table
from boostlab.boosting.model import StagedModel
from boostlab.evaluation.bands.extrapolation import Extrapolation
from boostlab.evaluation.bands.inputs import BandInputs
from boostlab.evaluation.bands.limits import Limits
from boostlab.evaluation.bands.scores import Scores
from boostlab.evaluation.bands.widths import Widths
from boostlab.evaluation.batches import Target
from boostlab.evaluation.folds import Folds
from boostlab.evaluation.verdict import ROUNDING
from boostlab.inputs import columns_at, match_columns
from boostlab.learners.process.model import winsorise
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY
from boostlab.loss.residual import Pinball, Squared
from boostlab.options import check_number

MOST_ROWS = 20_000
N_RUNS = 24
HALF = 0.5 + 1e-6  # a tie rounds outwards
FARTHEST, HALVINGS = 40.0, 44  # the search for a band's end, on the scale of a link


@dataclass(frozen=True)
class HeldOut:
    """One target's held-out rows. `narrowing` is the size of the final model's errors over that of theirs."""

    X: Array
    y: Array
    prediction: Array
    clusters: Array
    narrowing: float
    centred: bool  # as for `Scores`


class Band:
    """One target's band: quantiles of its deviance residuals, each divided by a predicted width."""

    def __init__(self, loss: Loss, rows: HeldOut, limits: Limits, seed: int) -> None:
        self.loss, self.limits, self.widths = loss, limits, Widths()
        raw, width = loss.raw(rows.prediction), np.ones(len(rows.y))
        errors = loss.deviance_residual(rows.y, raw)
        if loss.link is IDENTITY or limits.share_at_ends < 0.5:  # else the errors' size only restates the prediction
            width = self.widths.fit(np.c_[rows.X, rows.prediction], errors, rows.clusters, seed)
        if limits.is_whole:  # a count stands for all within a half of it, or else a likely zero would look extreme
            errors = loss.deviance_residual(np.clip(rows.prediction, rows.y - 0.5, rows.y + 0.5), raw)
        # Under a link many rows may lie on an end of the range, and equal tails would cut off the likeliest value.
        mirrored = loss.link is not IDENTITY
        self.scores = Scores(rows.narrowing * errors / width, rows.clusters, mirrored, rows.centred)

    def ends(self, X: Array, prediction: Array, coverage: float, allowance: Array) -> tuple[Array, Array]:
        """`allowance` moves each end outwards, on the scale of the link."""
        below, above = (self.scores.quantile((1 + side * coverage) / 2) for side in (-1, 1))
        if type(self.loss) is not Pinball:  # a high or low quantile need not lie within the band
            below, above = min(below, 0.0), max(above, 0.0)
        raw, width = self.loss.raw(prediction), self.widths.predict(np.c_[X, prediction])
        if self.loss.link is IDENTITY:
            allowance = allowance + ROUNDING * np.abs(raw)  # where the base is exact, the band must still hold y
            lower, upper = raw + width * below - allowance, raw + width * above + allowance
        else:
            lower = _y_at(self.loss, raw - allowance, -width * below, side=-1)
            upper = _y_at(self.loss, raw + allowance, width * above, side=1)
            if self.limits.is_whole:
                lower, upper = np.abs(np.ceil(lower - HALF)), np.floor(upper + HALF)
            lower, upper = np.minimum(lower, prediction), np.maximum(upper, prediction)
        return self.limits.apply(lower, upper, prediction)


def _y_at(loss: Loss, raw: Array, size: Array, side: int) -> Array:
    """The y on this side of the prediction whose deviance residual has this size, or else the end of the range."""

    def is_within(y: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(side * loss.deviance_residual(y, raw) <= size * (1 + 1e-9))

    inner, step = raw, side * FARTHEST
    for _ in range(HALVINGS):
        step /= 2
        inner = inner + step * is_within(loss.link.inverse(inner + step))
    end = np.full(len(raw), loss.low if side < 0 else loss.high)
    return np.where(is_within(end), end, loss.link.inverse(inner + step))


class Bands:
    """The bands of a fitted model, from its `predictions` for the test rows of each of the `folds` in turn."""

    def __init__(self, model: StagedModel, folds: Folds, predictions: Array, narrowing: Array | None = None) -> None:
        sample, seed = folds.sample, folds.splitter.seed
        self.exposure, self.inputs = model.exposure_, BandInputs()
        bases = next(model.staged_predict(sample.X)).reshape(sample.Y.shape)
        losses = [loss.near(y) for loss, y in zip(model.losses_, sample.Y.T, strict=True)]
        misses, self.units = zip(*map(_miss, losses, sample.Y.T, bases.T), strict=True)
        residuals = np.column_stack([each.loss.deviance_residual(each.y, each.start) for each in misses])
        X = self.inputs.fit_transform(self._visible(sample.X), residuals, folds.splitter)

        tested, clusters = folds.tested, np.concatenate(folds.clusters())
        drawn, fitted = (np.random.default_rng(seed).permutation(n)[:MOST_ROWS] for n in (len(tested), len(X)))
        self.bands, self.extrapolations = [], []
        for j, (loss, miss) in enumerate(zip(losses, misses, strict=True)):
            y, prediction = sample.Y[tested, j], predictions[:, j]
            factor = 1.0 if narrowing is None else narrowing[j]
            centred = folds.splitter.kind == "grouped" and len(model.expansions_[j]) > 0
            rows = HeldOut(X[tested[drawn]], y[drawn], prediction[drawn], clusters[drawn], factor, centred)
            self.bands.append(Band(loss, rows, Limits(loss, sample.Y[:, j], y, prediction), seed))
            self.extrapolations.append(Extrapolation(X, folds.pairs))
            self.extrapolations[j].fit(X[fitted], miss.take(fitted), _runs(folds)[fitted], seed)

    def around(self, model: StagedModel, X: Table, coverage: float) -> tuple[Array, Array]:
        """The lower and upper ends, each shaped like the model's predictions."""
        check_number("coverage", coverage, above=0, below=1)
        prediction = model.predict(X)
        X = match_columns(X, model.columns_, model.n_features_in_, type(model).__name__)
        inputs, stretch = self.inputs.transform(self._visible(X)), ndtri((1 + coverage) / 2) / ndtri(0.95)
        ends = np.empty((2, len(inputs), len(self.bands)))
        for j, column in enumerate(prediction.reshape(len(inputs), -1).T):
            allowance = stretch * self.units[j] * self.extrapolations[j].allowance(inputs)
            ends[:, :, j] = self.bands[j].ends(inputs, column, coverage, allowance)
        if self.exposure:
            ends[:, self.exposure.values(X) == 0] = 0.0
        return ends[0].reshape(prediction.shape), ends[1].reshape(prediction.shape)

    def _visible(self, X: Table) -> Table:
        return columns_at(X, self.exposure.others(X)) if self.exposure and X.shape[1] > 1 else X


def _miss(loss: Loss, y: Array, base: Array) -> tuple[Target, float]:
    """What the base misses, and the unit in which that is measured."""
    if loss.link is not IDENTITY:
        return Target(loss, y, loss.raw(base)), 1.0
    residuals = np.where(np.abs(y - base) > ROUNDING * np.abs(y), y - base, 0.0)
    unit = float(np.abs(residuals).mean()) or 1.0
    return Target.of_residuals(Squared(), winsorise(residuals / unit).astype(np.float32)), unit


def _runs(folds: Folds) -> Array:
    """A label for every row, tested or not. Neighbours in time or along a column err alike, and share one."""
    units = folds.splitter.units
    return units * N_RUNS // (units.max() + 1) if folds.splitter.kind in ("ordered", "range") else units
