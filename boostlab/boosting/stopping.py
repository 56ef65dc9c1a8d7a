"""Early stopping."""

from boostlab.aliases import Array
from boostlab.boosting.model import StagedModel
from boostlab.boosting.sample import Sample
from boostlab.loss.measure import Measure


class EarlyStopping:
    """Follows a fit on held-out rows, in y's units, and keeps each target's best stage."""

    def __init__(self, model: StagedModel, held_out: Sample, patience: int) -> None:
        self.held_out, self.patience = held_out, patience
        self.predictions = model.staged_predict(held_out.X)
        base = self._next_prediction()
        columns = zip(model.losses_, held_out.Y.T, base.T, strict=True)
        self.measures = [Measure.at_base(*each, held_out.weight) for each in columns]
        self.losses = [self._measure(base)]
        self.best = [0] * len(self.measures)

    def still_improving(self, targets: list[int]) -> list[int]:
        """Score the stage just added, and return those of `targets` that should go on."""
        stage = len(self.losses)
        self.losses.append(self._measure(self._next_prediction()))
        for j in targets:
            if self.losses[stage][j] < (1 - 1e-9) * self.losses[self.best[j]][j]:
                self.best[j] = stage
        return [j for j in targets if stage - self.best[j] < self.patience]

    def _next_prediction(self) -> Array:
        return next(self.predictions).reshape(self.held_out.Y.shape)

    def _measure(self, prediction: Array) -> list[float]:
        columns = zip(self.measures, self.held_out.Y.T, prediction.T, strict=True)
        return [measure.mean(y, predicted, self.held_out.weight) for measure, y, predicted in columns]
