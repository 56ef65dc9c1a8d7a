"""Moving y and the base to the scale on which boosting happens, and back."""

from typing import Any

import numpy as np

from boostlab.aliases import Array, Table
from boostlab.features.targets import make_target_transformer
from boostlab.inputs import require_finite
from boostlab.seeds import seeded_copy


class TargetScale:
    """A target transform fitted to one target's training rows. None is the identity."""

    def __init__(self, spec: Any, y: Array, X: Table, seed: int) -> None:
        self.transformer = None
        if spec is None:
            return
        self.name = "The target transform" + (f" {spec!r}" if isinstance(spec, str) else "")
        with np.errstate(all="ignore"):
            self.transformer = seeded_copy(make_target_transformer(spec), seed).fit(y.reshape(-1, 1))
        back = self._apply(self.transformer.inverse_transform, self.forward(y, X, "y"))
        wrong = ~np.isclose(back, y, rtol=1e-5, atol=1e-5 * y.std())
        problem = f"{self.name} is not undone by its inverse for y"
        require_finite(np.where(wrong, np.nan, 0), X, problem, "Give a function with its true inverse.")

    def forward(self, values: Array, X: Table, what: str) -> Array:
        if self.transformer is None:
            return values
        moved = self._apply(self.transformer.transform, values)
        advice = "Log and Box-Cox need positive values, the square root 0 or more; Yeo-Johnson takes any."
        require_finite(moved, X, f"{self.name} is undefined for {what}", advice)
        return moved

    def predict(self, base: Array, start: Array, correction: Array, X: Table) -> Array:
        """The prediction in y's units, where `start` is `base` on the transformed scale."""
        if self.transformer is None:
            return base + correction
        moved = correction != 0  # elsewhere the base stands exactly, with no round trip
        return np.where(moved, self.restore(start + correction, X), base) if moved.any() else base

    def restore(self, moved: Array, X: Table) -> Array:
        """Back to y's units."""
        if self.transformer is None:
            return moved
        values = self._apply(self.transformer.inverse_transform, moved)
        problem = f"{self.name} cannot be inverted: the boosted value lies outside its domain"
        require_finite(values, X, problem, "Use the log transform, or a learner that does not extrapolate.")
        return values

    def _apply(self, method: Any, values: Array) -> Array:
        with np.errstate(all="ignore"):
            try:
                return np.asarray(method(values.reshape(-1, 1).copy()), dtype=float).reshape(len(values))
            except (ValueError, TypeError) as error:
                raise ValueError(f"{self.name} failed on y or the base: {error}") from error
