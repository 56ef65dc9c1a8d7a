"""One fit, with what the charts need of each stage."""

import copy
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.auto.tuning import BoostedRegressorCV
from boostlab.boosting.stages import Stage
from boostlab.evaluation.intervals import BandedModel
from boostlab.experiment.build import Model, build_model
from boostlab.experiment.changes import change
from boostlab.experiment.metrics import Scorer, metrics_for
from boostlab.experiment.problem import Problem, make_problem
from boostlab.experiment.settings import AUTO, Settings
from boostlab.experiment.source import Keywords
from boostlab.features.columns import column_kind
from boostlab.inputs import refuse_rows
from boostlab.jobs import Progress
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import LOSSES, choose_loss, make_loss
from boostlab.loss.measure import Measure
from boostlab.loss.residual import Pinball, Squared

MAX_PLOTTED_ROWS = 2000
MAX_PLOTTED_CELLS = 600_000  # rows times stages
MAX_BINNED_CELLS = 5_000_000
_GRID_POINTS = 240
BAND_COVERAGE = 0.9


@dataclass(frozen=True)
class Record:
    """One stage's results. Scores and losses use every row."""

    residuals: Array  # by plotted row and target
    scores: Array  # by side, target and metric
    losses: Array  # by side and target
    curve: Array | None  # by grid point and target
    predictions: Array  # by binned row and target, in single precision


@dataclass(frozen=True)
class StageDetail:
    """One target's `Stage`, on the plotted training rows."""

    y: Array
    raw: Array
    target: Array
    fitted: Array
    unit: float
    slope: float
    loss: Loss
    search_loss: Loss
    coef: float


class Run:
    """It grows while `fit` is iterated, and can be read from another thread at any time."""

    def __init__(self, settings: Settings, problem: Problem, max_plotted: int = MAX_PLOTTED_ROWS) -> None:
        self.settings, self.problem = settings, problem
        self.loss = _chosen_loss(settings, problem)  # its name
        self.metrics = metrics_for(LOSSES[self.loss])  # the last axis of the scores
        self.model = self.unfitted()
        self.rows = _plotted_rows(problem, settings, max_plotted)
        self.n_train = int(np.searchsorted(self.rows, problem.n_train))
        self.grid = _grid(problem)
        self.records: list[Record] = []
        self.details: list[dict[int, StageDetail]] = []
        self.measures: list[Measure] = []  # by target, behind the records' losses
        self.band: tuple[Array, Array, Array] | None = None  # its ends less the prediction, and its coverage by stage
        self.studies: dict[str, Any] = {}
        self.explanations: dict[int, Array | Exception] = {}  # by plotted row
        self.finished = self.stopped = False
        self.final: tuple[Keywords, BandedModel] | None = None  # the fit to all rows, and the parameters that it set
        self.paused = False  # stopped between two stages, so that the fit can go on

    @property
    def last(self) -> int:
        return len(self.records) - 1

    def is_binned(self, j: int) -> bool:
        """Whether a target is a count, an amount or a probability, whose fit is read bin by bin."""
        return self._binned_targets[j]

    @cached_property
    def _binned_targets(self) -> list[bool]:
        return [_is_binned(loss, y) for loss, y in zip(self.model.losses_, self.problem.Y.T, strict=True)]

    @cached_property
    def binned_rows(self) -> Array:
        """Rare events need many more rows than can be plotted. There are none if no target is binned."""
        return _binned_rows(self.problem, self.settings) if any(self._binned_targets) else np.arange(0)

    def unfitted(self) -> Model:
        """The same model anew. Its loss stays the one chosen on all rows, whichever it is then fitted to."""
        return build_model(self.settings).set_params(loss=self.loss)

    def stack(self, name: str) -> Array:
        """One field of the records, with stages on the first axis."""
        return np.stack([getattr(record, name) for record in list(self.records)])

    def withholding(self, studies: tuple[str, ...], reason: str) -> "Run":
        """A copy in which `reason` stands in for the results of some studies."""
        run = copy.copy(self)
        run.studies = self.studies | dict.fromkeys(studies, ValueError(reason))
        return run

    def fit(self, progress: Progress = False) -> Generator[None, None, None]:
        """Fit, yielding after each stage. If the caller stops early, the run keeps the stages that it has."""
        arguments = self.problem.arguments(self.problem.sides[0])
        if isinstance(self.model, BoostedRegressorCV):
            self.model.fit(**arguments, progress=progress)
            self.records = list(self._follow())
            self.band = self._band()
        else:
            yield from self._fit_stages(self.model.fit_stages(**arguments))
        self.finished = True

    def _fit_stages(self, stages: Generator[dict[int, Stage], None, None]) -> Iterator[None]:
        records = self._follow()
        try:
            for by_target in stages:
                self.details.append({j: self._detail(stage) for j, stage in by_target.items()})
                self.records.append(next(records))
                yield
        finally:
            stages.close()
            if self.settings.early_stopping and self.records:  # the model has just gone back to its best stage
                self.records = list(self._follow())

    def _follow(self) -> Iterator[Record]:
        """A record for each stage that the model has, or gains meanwhile."""
        problem, n_targets = self.problem, len(self.problem.targets)
        curves = None if self.grid is None else self.model.staged_predict(self.grid)
        scorers: dict[tuple[int, int], Scorer] = {}
        for prediction in self.model.staged_predict(problem.X):
            prediction = prediction.reshape(problem.Y.shape)
            scorers, residuals = scorers or self._scorers(prediction), problem.Y - prediction
            scores, losses = np.full((2, n_targets, len(self.metrics)), np.nan), np.full((2, n_targets), np.nan)
            for (i, j), score in scorers.items():
                side = problem.sides[i]
                scores[i, j], losses[i, j] = score(prediction[side, j], residuals[side, j])
            curve = None if curves is None else next(curves).reshape(_GRID_POINTS, -1)
            yield Record(residuals[self.rows], scores, losses, curve, prediction[self.binned_rows].astype(np.float32))

    def _scorers(self, base: Array) -> dict[tuple[int, int], Scorer]:
        """By side and target. Their measures are fixed at the base, so that the stages can be compared."""
        problem, train = self.problem, self.problem.sides[0]
        columns = zip(self.model.losses_, problem.Y[train].T, base[train].T, strict=True)
        self.measures = [Measure.at_base(loss, y, start, problem.weight_of(train)) for loss, y, start in columns]
        return {
            (i, j): Scorer(measure, problem.Y[side, j], problem.weight_of(side))
            for i, side in enumerate(problem.sides[: 1 + problem.has_held_out])
            for j, measure in enumerate(self.measures)
        }

    def _detail(self, stage: Stage) -> StageDetail:
        rows, kept = self.rows[: self.n_train], self.model.training_rows_
        if kept is None:  # a tree knows its leaves' rows, so all of them cost less than a choice of them
            arrays = [each.copy() for each in stage.at(slice(None) if len(rows) == self.problem.n_train else rows)]
        else:  # rows of weight zero, or set aside for early stopping, took no part
            where = np.minimum(np.searchsorted(kept, rows), len(kept) - 1)
            arrays = [np.where(kept[where] == rows, each, np.nan) for each in stage.at(where)]
        y, raw, target, fitted = arrays
        return StageDetail(y, raw, target, fitted, stage.unit, stage.slope, stage.loss, stage.search_loss, stage.coef)

    def _band(self) -> tuple[Array, Array, Array] | None:
        problem, held_out = self.problem, self.problem.sides[1]
        try:
            lower, upper = (
                end.reshape(problem.Y.shape) for end in self.model.predict_interval(problem.X, BAND_COVERAGE)
            )
        except ValueError:  # too few rows for a band of this coverage
            return None
        prediction = self.model.predict(problem.X).reshape(problem.Y.shape)
        lower, upper = lower - prediction, upper - prediction
        return lower[self.rows], upper[self.rows], self._coverage(lower[held_out], upper[held_out])

    def _coverage(self, lower: Array, upper: Array) -> Array:
        """By stage and target, the share of held-out residuals that lie between these ends."""
        X, Y = self.problem.X.iloc[self.problem.n_train :], self.problem.Y[self.problem.n_train :]
        if not len(Y):
            return np.full((len(self.records), Y.shape[1]), np.nan)
        residuals = (Y - prediction.reshape(Y.shape) for prediction in self.model.staged_predict(X))
        return np.array([((lower <= each) & (each <= upper)).mean(axis=0) for each in residuals])


def base_alone(settings: Settings) -> Run:
    """A finished run of no stages, which waits for no learner."""
    plain = change(settings, learner="linear", n_stages=0, early_stopping=False, transformer=None, monotone=None)
    run = Run(plain, make_problem(plain))
    list(run.fit())
    return run


def _chosen_loss(settings: Settings, problem: Problem) -> str:
    model = build_model(settings)
    if settings.loss == AUTO:
        return model.choose_loss(problem.X, problem.Y, problem.weight)
    loss = make_loss(settings.loss)
    outside = np.any([loss.outside(y) for y in problem.Y.T], axis=0)  # the fit would look only at the training rows
    refuse_rows(
        outside,
        problem.X,
        f"With loss={loss.name!r} the target must be {loss.domain}, but it is not",
        "Choose another loss.",
    )
    return settings.loss


def _plotted_rows(problem: Problem, settings: Settings, most: int) -> Array:
    n_rows, n_stages = len(problem.X), 300 if settings.is_auto else settings.n_stages + 1
    limit = min(most, MAX_PLOTTED_CELLS // max(n_stages, 1))
    if n_rows <= limit:
        return np.arange(n_rows)
    added = np.arange(problem.n_train - len(settings.added), problem.n_train)
    return np.union1d(np.random.default_rng(0).choice(n_rows, limit, replace=False), added)


def _is_binned(loss: Loss, y: Array) -> bool:
    """A quantile is no expected value, so it is not compared with observed means."""
    return loss.link is not IDENTITY or (type(loss) is not Pinball and choose_loss(y) != Squared.name)


def _binned_rows(problem: Problem, settings: Settings) -> Array:
    """All rows, or a sample that favours the held-out ones."""
    n_stages = 300 if settings.is_auto else settings.n_stages + 1
    limit, rng = max(MAX_PLOTTED_ROWS, MAX_BINNED_CELLS // (n_stages * len(problem.targets))), np.random.default_rng(0)
    n_held_out = len(problem.X) - problem.n_train
    held_out = problem.n_train + rng.permutation(n_held_out)[: max(limit // 2, limit - problem.n_train)]
    return np.union1d(rng.permutation(problem.n_train)[: limit - len(held_out)], held_out)


def _grid(problem: Problem) -> pd.DataFrame | None:
    """Even steps along the only input, so that the fitted curve shows between the rows too."""
    name, column = next(problem.X.items())
    if problem.X.shape[1] > 1 or column_kind(column) != "number" or column.dtype.kind not in "fiu":
        return None
    if not column.notna().any() or (column.dtype.kind != "f" and problem.read_by_base):
        return None  # a formula may mean nothing between whole numbers
    low, high = float(column.min()), float(column.max())
    return pd.DataFrame({name: np.linspace(low, high, _GRID_POINTS)}) if np.isfinite(high - low) else None
