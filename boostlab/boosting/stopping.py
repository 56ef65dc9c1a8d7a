"""Early stopping."""

import numpy as np

from boostlab.aliases import Array
from boostlab.boosting.model import Sample, StagedModel
from boostlab.loss.losses import Loss


class EarlyStopping:
    """Follows a fit on held-out rows, in y's units, and keeps each target's best stage."""

    def __init__(self, model: StagedModel, held_out: Sample, loss: Loss, patience: int) -> None:
        self.held_out, self.patience = held_out, patience
        self.predictions = model.staged_predict(held_out.X)
        first = self._next_residuals()
        # Huber's threshold stays at the base's, or the stages could not be compared.
        self.measures = [loss.fixed_at(d, held_out.weight) for d in first]
        self.losses = [self._measure(first)]
        self.best = [0] * len(first)

    def still_improving(self, targets: list[int]) -> list[int]:
        """Score the stage just added, and return those of `targets` that should go on."""
        stage = len(self.losses)
        self.losses.append(self._measure(self._next_residuals()))
        for j in targets:
            if self.losses[stage][j] < (1 - 1e-9) * self.losses[self.best[j]][j]:
                self.best[j] = stage
        return [j for j in targets if stage - self.best[j] < self.patience]

    def _next_residuals(self) -> Array:
        Y = self.held_out.Y
        return np.ascontiguousarray((Y - next(self.predictions).reshape(Y.shape)).T)

    def _measure(self, residuals: Array) -> list[float]:
        return [loss.mean(d, self.held_out.weight) for loss, d in zip(self.measures, residuals, strict=True)]
