"""What the candidates of `BoostedRegressorCV` learn from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boostlab.aliases import Array
from boostlab.auto.screening import Screen, screen
from boostlab.evaluation.batches import Booster, Target, assign_folds
from boostlab.loss.sums import mean

PILOT = Booster(depth=3, leaf_rows=20, rate=0.2, n_batches=9)
PILOT_FOLDS = 3
FEWEST_SCREENED, ROWS_PER_SCREENED = 50, 8  # how many columns of a wide table the trees see
LONGEST_STEP = 2.0  # from the pilot fit to one row's working response


class LeastSquares(NamedTuple):
    """Responses that share their weights, with a column for each."""

    Y: Array
    weight: Array | None


@dataclass(frozen=True)
class Problem:
    """Features X of about unit size, and the targets. Without a link, these are the base's residuals, of that size too.

    Both are rounded to float32. Changing y's units moves the last bits of a float64, and an optimiser or a tie between
    two splits would magnify that into a different model.
    """

    X: Array
    targets: list[Target]
    groups: Array | None
    signs: Array  # for each feature: 1 or -1 if the correction must rise or fall with it, else 0
    seed: int
    effort: float  # the share of the usual work that a fit may take
    held_out: float = 0.0  # for the fit to all rows, the share that each shuffled fold went without

    @property
    def has_link(self) -> bool:
        return self.targets[0].has_link

    @cached_property
    def screened(self) -> Screen | None:
        """None unless the table is so wide that trees would spend their time, and their splits, on noise."""
        n_rows, n_columns = self.X.shape
        return screen(self.X, self.targets) if n_columns > max(2 * FEWEST_SCREENED, n_rows / 2) else None

    @property
    def tree_columns(self) -> Array | None:
        """The columns that trees may split. None is all."""
        count = max(FEWEST_SCREENED, len(self.X) // ROWS_PER_SCREENED)
        return None if self.screened is None else np.sort(self.screened.ranking[:count])

    @cached_property
    def least_squares(self) -> list[LeastSquares]:
        """The targets in turn, for a learner that knows only the squared error."""
        if self.has_link:
            return list(map(_linearised, self.targets, self._pilots))
        return [LeastSquares(np.column_stack([target.y for target in self.targets]), self.targets[0].weight)]

    @property
    def row_variance(self) -> float:
        """Under a link, the variance with which one row measures its own correction, for the clearest target."""
        return min(
            target.dispersion(pilot) / mean(target.loss.curvature(target.y, target.start + pilot), target.weight)
            for target, pilot in zip(self.targets, self._pilots, strict=True)
        )

    @cached_property
    def _pilots(self) -> list[Array]:
        """For each target, a quick correction of each row by trees that have not seen it."""
        if len(self.X) < PILOT_FOLDS * PILOT.leaf_rows:
            return [np.full(len(self.X), target.best_constant()) for target in self.targets]
        X = self.X if self.tree_columns is None else self.X[:, self.tree_columns]
        folds = assign_folds(np.arange(len(X)), PILOT_FOLDS, self.seed)
        return [PILOT.cross_validate(X, target, folds, self.seed)[1] for target in self.targets]


def _linearised(target: Target, pilot: Array) -> LeastSquares:
    """The working response and weights of Fisher scoring, about the pilot fit."""
    loss, raw = target.loss, target.start + pilot
    gradient, curvature = loss.pseudo_residual(target.y, raw), loss.curvature(target.y, raw)
    # Newton's step far overshoots a surprising row, so it keeps its gradient as a shorter step of greater weight.
    curvature = np.maximum(curvature, np.abs(gradient) / LONGEST_STEP)
    curvature = np.maximum(curvature, 1e-6 * curvature.mean())
    weight = curvature if target.weight is None else curvature * target.weight
    return LeastSquares((pilot + gradient / curvature)[:, None], weight / weight.mean())
