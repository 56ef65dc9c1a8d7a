"""How the size of the errors varies from row to row."""

from itertools import islice

import numpy as np

from boostlab.aliases import Array
from boostlab.evaluation.batches import Batch, Booster, Target, assign_folds
from boostlab.loss.residual import Squared

TREES = Booster(depth=2, leaf_rows=20, rate=0.1, n_batches=10)
N_FOLDS = 5
FEWEST_ROWS, FEWEST_CLUSTERS = 80, 6  # with fewer, a band has one width
LEAST_GAIN = 0.01
FLOOR = 0.15  # of the usual root of an error


class Widths:
    """Small trees that predict the size of an error. Until they are fitted, or if they do not help, it is 1."""

    def __init__(self) -> None:
        self.batches: list[Batch] = []

    def fit(self, X: Array, errors: Array, clusters: Array, seed: int) -> Array:
        """Return each row's width from trees that did not see it."""
        roots = np.sqrt(np.abs(errors))  # far nearer to normal than the sizes themselves
        if len(X) < FEWEST_ROWS or len(np.unique(clusters)) < FEWEST_CLUSTERS or not roots.any():
            return np.ones(len(X))
        roots = np.minimum(roots / roots.mean(), 5.0).astype(np.float32)  # so that y's units cannot break a tie
        target = Target.of_residuals(Squared(), roots)
        count, predicted = TREES.cross_validate(X, target, assign_folds(clusters, N_FOLDS, seed), seed)
        if not _helps(target.y, predicted, clusters):
            return np.ones(len(X))
        self.batches = list(islice(TREES.fit(X, target, seed), count))
        return np.maximum(predicted, FLOOR) ** 2

    def predict(self, X: Array) -> Array:
        if not self.batches:
            return np.ones(len(X))
        return np.maximum(sum(batch.predict(X) for batch in self.batches), FLOOR) ** 2


def _helps(roots: Array, predicted: Array, clusters: Array) -> bool:
    """Whether the gain is worth having, and over a standard error: a few groups show a large one by chance."""
    gains = (roots - roots.mean()) ** 2 - (roots - predicted) ** 2
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], gains - gains.mean())
    return bool(gains.mean() > max(LEAST_GAIN * roots.var(), np.linalg.norm(totals) / len(gains)))
