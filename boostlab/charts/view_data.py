"""What a view draws from: a run as far as it has got, one of its targets, and the viewer's choices."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from boostlab.drawing.axes import around_zero, column_axis
from boostlab.drawing.scene import Array, Axis, Mark, Staged, Values
from boostlab.experiment.lessons import Lesson
from boostlab.experiment.pins import Pin
from boostlab.experiment.problem import SIDES
from boostlab.experiment.run import Record, Run
from boostlab.experiment.source import Column
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY

SIDE_COLOURS = ("blue", "orange")
ZERO = Mark("rule", {"y": np.zeros(1)}, "muted")


@dataclass(frozen=True)
class ViewOptions:
    """The viewer's choices, none of which needs a refit. A column of None is chosen for them."""

    view: str = "overview"
    shown_target: Column | None = None
    against: Column | None = None
    second: Column | None = None
    zoom: bool = False
    row: int | None = None  # the ringed row's position among the plotted rows


class Predicted(NamedTuple):
    """The first of the predictions for a file of new rows, and the stage that made them."""

    name: str
    table: pd.DataFrame
    stage: int


@dataclass(frozen=True)
class ViewData:
    run: Run
    options: ViewOptions = ViewOptions()
    pins: list[Pin] = field(default_factory=list)
    predicted: Predicted | None = None
    lesson: Lesson | None = None

    @cached_property
    def records(self) -> list[Record]:
        return list(self.run.records)  # the fit may add more while a scene is built

    def stack(self, name: str) -> Array:
        return np.stack([getattr(record, name) for record in self.records])

    @property
    def last(self) -> int:
        return len(self.records) - 1

    @property
    def planned(self) -> int:
        """The last stage that axes should make room for."""
        return self.last if self.run.finished or self.run.stopped else self.run.settings.n_stages

    @property
    def j(self) -> int:
        """The shown target's position."""
        return next((j for j, name in enumerate(self.run.problem.targets) if name == self.options.shown_target), 0)

    @property
    def target(self) -> Column:
        return self.run.problem.targets[self.j]

    @property
    def loss(self) -> Loss:
        return self.run.model.losses_[self.j]

    @property
    def has_link(self) -> bool:
        return self.loss.link is not IDENTITY

    def of_target(self, target: Column) -> "ViewData":
        if target == self.target:
            return self
        other = replace(self, options=replace(self.options, shown_target=target))
        object.__setattr__(other, "records", self.records)
        return other

    @cached_property
    def y(self) -> Array:
        return self.run.problem.Y[self.run.rows, self.j]

    @cached_property
    def residuals(self) -> Array:
        """Measured less predicted, by stage and plotted row."""
        return np.stack([record.residuals[:, self.j] for record in self.records])

    @cached_property
    def predictions(self) -> Staged:
        if self.has_link:  # a small probability would be lost in the rounding of its residual
            return Staged(np.clip(self.y - self.residuals, self.loss.low, self.loss.high))
        return Staged(self.residuals, self.y, -1)

    @cached_property
    def drawn_residuals(self) -> Array:
        """Under a link these are deviance residuals, as plain ones spread with the prediction."""
        if not self.has_link:
            return self.residuals
        return self.deviance_residuals(self.predictions.frames)

    def deviance_residuals(self, predictions: Array) -> Array:
        """For several sets of predictions of the plotted rows."""
        with np.errstate(divide="ignore", invalid="ignore"):
            y = np.tile(self.y, len(predictions))
            return self.run.measures[self.j].deviance_residual(y, predictions.ravel()).reshape(predictions.shape)

    @property
    def residual_name(self) -> str:
        return "Deviance residual" if self.has_link else "Residual"

    @cached_property
    def residual_axis(self) -> Axis:
        label = self.residual_name if self.has_link else self.titled("Residual")
        return Axis(label, around_zero(self.drawn_residuals, self.options.zoom))

    @cached_property
    def inputs(self) -> list[Column]:
        """The inputs. Columns that are bases come last, led by this target's, and the exposure after them."""
        bases = [base if isinstance(base, str | int) else None for base in self.run.settings.base]
        own, exposure = bases[min(self.j, len(bases) - 1)], self.run.model.exposure
        return sorted(self.run.problem.X.columns, key=lambda name: (name == exposure, name in bases, name != own))

    @property
    def against(self) -> Column:
        chosen = self.options.against
        return chosen if chosen is not None and chosen in self.run.problem.frame.columns else self.inputs[0]

    @property
    def second(self) -> Column | None:
        if self.options.second in self.run.problem.frame.columns:
            return self.options.second
        return next((name for name in self.inputs if name != self.against), None)

    def column(self, name: Column) -> tuple[Array, Axis]:
        """The plotted rows' positions along a column of the table, and its axis."""
        problem = self.run.problem
        return column_axis(problem.frame[name].iloc[problem.positions[self.run.rows]], problem.titled(name))

    def titled(self, prefix: str | None = None, power: str = "") -> str:
        """A label with the target's unit."""
        return self.run.problem.titled(self.target, prefix, power)

    def loss_label(self, loss: Loss) -> str:
        label = loss.label[0].upper() + loss.label[1:]
        return self.titled(label, "²" if loss.degree == 2 else "") if loss.degree else label

    def by_side(self, x: Values, y: Values, labelled: bool = True) -> list[Mark]:
        """Points for the training rows and for the held-out ones."""
        spans = ((0, self.run.n_train), (self.run.n_train, len(self.run.rows)))
        return [
            Mark("points", {"x": x, "y": y}, colour, side if labelled else "", span=span, rows=True)
            for side, colour, span in zip(SIDES, SIDE_COLOURS, spans, strict=True)
            if span[1] > span[0]
        ]

    def cursor(self) -> Mark:
        """A vertical line at the shown stage."""
        return Mark("rule", {"x": Staged(np.arange(self.last + 1.0)[:, None])}, "muted")
