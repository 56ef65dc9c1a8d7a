"""What a view looks at: a run as far as it has got, one of its targets, and the viewer's choices."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from boostlab.drawing.axes import around_zero, column_axis
from boostlab.drawing.scene import Array, Axis, Mark, Staged, Values
from boostlab.experiment.pins import Pin
from boostlab.experiment.problem import SIDES
from boostlab.experiment.run import Run

SIDE_COLOURS = ("blue", "orange")


@dataclass(frozen=True)
class Look:
    """The viewer's choices, none of which needs a refit. A column of None is chosen for them."""

    view: str = "overview"
    shown_target: Any = None
    against: Any = None
    second: Any = None
    zoom: bool = False


@dataclass(frozen=True)
class Subject:
    run: Run
    look: Look = Look()
    pins: list[Pin] = field(default_factory=list)

    @cached_property
    def records(self) -> list[Any]:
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
        targets = self.run.problem.targets
        return targets.index(self.look.shown_target) if self.look.shown_target in targets else 0

    @property
    def target(self) -> Any:
        return self.run.problem.targets[self.j]

    def of_target(self, target: Any) -> "Subject":
        if target == self.target:
            return self
        other = replace(self, look=replace(self.look, shown_target=target))
        object.__setattr__(other, "records", self.records)
        return other

    @cached_property
    def y(self) -> Array:
        return self.run.problem.Y[self.run.rows, self.j]

    @cached_property
    def residuals(self) -> Array:
        """By stage and plotted row."""
        return np.stack([record.residuals[:, self.j] for record in self.records])

    @property
    def predictions(self) -> Staged:
        return Staged(self.residuals, self.y, -1)

    @cached_property
    def first_residuals(self) -> Array:
        return np.asarray(self.residuals[0])

    @cached_property
    def residual_axis(self) -> Axis:
        return Axis(self.titled("Residual"), around_zero(self.residuals, self.look.zoom))

    @cached_property
    def inputs(self) -> list[Any]:
        """The inputs. Columns that are bases come last, led by this target's."""
        bases = [base if isinstance(base, str | int) else None for base in self.run.settings.base]
        own = bases[min(self.j, len(bases) - 1)]
        return sorted(self.run.problem.X.columns, key=lambda name: (name in bases, name != own))

    @property
    def against(self) -> Any:
        return self.look.against if self.look.against in self.run.problem.frame.columns else self.inputs[0]

    @property
    def second(self) -> Any:
        if self.look.second in self.run.problem.frame.columns:
            return self.look.second
        return next((name for name in self.inputs if name != self.against), None)

    def column(self, name: Any) -> tuple[Array, Axis]:
        """The plotted rows' positions along a column of the table, and its axis."""
        problem = self.run.problem
        return column_axis(problem.frame[name].iloc[problem.positions[self.run.rows]], problem.titled(name))

    def titled(self, prefix: str | None = None, power: str = "") -> str:
        """A label with the target's unit."""
        return self.run.problem.titled(self.target, prefix, power)

    @property
    def loss_label(self) -> str:
        loss = self.run.model.losses_[self.j]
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


ZERO = Mark("rule", {"y": np.zeros(1)}, "muted")
