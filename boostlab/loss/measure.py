"""The loss of predictions on y's own scale: the one way in which rows are scored outside the stage loop."""

from dataclasses import dataclass
from typing import Self

from boostlab.aliases import Array
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import choose_loss
from boostlab.loss.residual import Absolute, Pinball, Squared


@dataclass(frozen=True)
class Measure:
    """A loss whose constants stay as they were at the base, so that stages and models can be compared."""

    loss: Loss

    @classmethod
    def at_base(cls, loss: Loss, y: Array, base: Array, weight: Array | None = None) -> Self:
        loss = loss.near(y)
        return cls(loss.fixed_at(y, loss.raw(base), weight))

    @property
    def label(self) -> str:
        return self.loss.label

    def by_row(self, y: Array, prediction: Array) -> Array:
        return self.loss.value(y, self.loss.raw(prediction))

    def mean(self, y: Array, prediction: Array, weight: Array | None = None) -> float:
        return self.loss.mean(y, self.loss.raw(prediction), weight)

    def deviance_residual(self, y: Array, prediction: Array) -> Array:
        return self.loss.deviance_residual(y, self.loss.raw(prediction))


def judge(loss: Loss, y: Array) -> Measure:
    """The measure for a verdict on a model of `y` that was fitted with `loss`.

    It is the absolute error for measurements. For counts and the like, that would reward predicting zero, so they are
    judged by their deviance, or by squared error if the model can predict outside their range.
    """
    if type(loss) is Pinball or loss.link is not IDENTITY:
        return Measure(loss.near(y))
    return Measure(Absolute() if choose_loss(y) == Squared.name else Squared())
