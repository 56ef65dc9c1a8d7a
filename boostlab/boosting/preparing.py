"""From the raw X to what one target's learner sees."""

from dataclasses import dataclass

from sklearn.base import clone

from boostlab.aliases import Array, Table
from boostlab.boosting.fitters import weight_parameter
from boostlab.boosting.splits import Splitter
from boostlab.features.encoding import TableEncoder
from boostlab.features.transforms import ColumnBases
from boostlab.learners.catalogue import LearnerSpec, resolve_learner
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY
from boostlab.protocols import Regressor, Transformer


@dataclass(frozen=True)
class Misses:
    """What an encoding may learn from: what the base misses, and how the rows hang together."""

    residuals: Array | None
    curvature: Array | None
    weight: Array | None
    splitter: Splitter | None

    def fit(self, step: Transformer, X: Table) -> Table:
        if isinstance(step, TableEncoder | ColumnBases):
            return step.fit_transform(X, self.residuals, self.weight, self.splitter, self.curvature)
        return step.fit_transform(X, self.residuals)


def base_misses(loss: Loss, y: Array, start: Array) -> tuple[Array, Array | None]:
    """The residuals, or under a link the pseudo-residuals and their curvature."""
    if loss.link is IDENTITY:
        return y - start, None
    return loss.pseudo_residual(y, start), loss.curvature(y, start)


def prepare_inputs(
    X: Table, steps: list[Transformer], spec: LearnerSpec, known: Misses, must_encode: bool
) -> tuple[list[Transformer], Table, Regressor]:
    """Fit the steps, then the encoder if the learner needs one. Return those, their output and an unfitted learner."""
    for step in steps:
        X = known.fit(step, X)
    encoder, learner = resolve_learner(spec, X, must_encode)
    if known.weight is not None:
        weight_parameter(learner, "learner")
    if encoder is None:
        return steps, X, clone(learner)
    return [*steps, encoder], known.fit(encoder, X), clone(learner)
