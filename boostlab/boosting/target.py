"""Moving y and the base to the scale on which boosting happens, and back."""

from collections.abc import Callable

import numpy as np

from boostlab.aliases import Array, Table
from boostlab.features.targets import TargetTransform, make_target_transformer
from boostlab.inputs import refuse_rows, require_finite
from boostlab.loss.base import Loss
from boostlab.loss.links import IDENTITY
from boostlab.seeds import seeded_copy


class TargetScale:
    """A target transform fitted to one target's training rows. None is the identity."""

    def __init__(self, spec: TargetTransform | None, y: Array, X: Table, seed: int) -> None:
        self.transformer = None
        if spec is None:
            return
        self.name = "The target transform" + (f" {spec!r}" if isinstance(spec, str) else "")
        with np.errstate(all="ignore"):
            self.transformer = seeded_copy(make_target_transformer(spec), seed).fit(y.reshape(-1, 1))
        back = self._apply(self.transformer.inverse_transform, self.forward(y, X, "y"))
        wrong = ~np.isclose(back, y, rtol=1e-5, atol=1e-5 * y.std())
        problem = f"{self.name} is not undone by its inverse for y"
        refuse_rows(wrong, X, problem, "Give a function with its true inverse.")

    @property
    def is_identity(self) -> bool:
        return self.transformer is None

    def forward(self, values: Array, X: Table, what: str) -> Array:
        if self.transformer is None:
            return values
        moved = self._apply(self.transformer.transform, values)
        advice = "Log and Box-Cox need positive values, the square root 0 or more; Yeo-Johnson takes any."
        require_finite(moved, X, f"{self.name} is undefined for {what}", advice)
        return moved

    def start(self, base: Array, X: Table) -> Array:
        """The base on the raw scale."""
        return self.forward(base, X, "the base")

    def predict(self, base: Array, start: Array, correction: Array, X: Table) -> Array:
        """The prediction in y's units, where `start` is `base` on the transformed scale."""
        if self.is_identity:
            return base + correction
        moved = correction != 0  # elsewhere the base stands exactly, with no round trip
        return np.where(moved, self.restore(start + correction, X), base) if moved.any() else base

    def in_units(self, parts: Array, start: Array, change: Array, X: Table) -> Array:
        """The parts of each row's correction, scaled alike so that they add up to its `change` in y's units."""
        if self.is_identity:
            return parts
        correction = parts.sum(axis=1)
        small = 1e-6 * np.maximum(np.abs(np.where(np.isfinite(start), start, 0)), 1)
        is_small = np.abs(correction) < small
        slope = (self.restore(start + small, X) - self.restore(start, X)) / small if is_small.any() else 0.0
        return parts * np.where(is_small, slope, change / np.where(is_small, 1, correction))[:, None]

    def restore(self, moved: Array, X: Table) -> Array:
        """Back to y's units."""
        if self.transformer is None:
            return moved
        values = self._apply(self.transformer.inverse_transform, moved)
        problem = f"{self.name} cannot be inverted: the boosted value lies outside its domain"
        require_finite(values, X, problem, "Use the log transform, or a learner that does not extrapolate.")
        return values

    def _apply(self, method: Callable[[Array], Array], values: Array) -> Array:
        with np.errstate(all="ignore"):
            try:
                return np.asarray(method(values.reshape(-1, 1).copy()), dtype=float).reshape(len(values))
            except (ValueError, TypeError) as error:
                raise ValueError(f"{self.name} failed on y or the base: {error}") from error


class LinkScale(TargetScale):
    """For a loss with a link: y stays as it is, and predictions move."""

    is_identity = False

    def __init__(self, loss: Loss, y: Array, X: Table) -> None:
        self.transformer, self.loss = None, loss.near(y)
        problem = f"loss={loss.name!r} needs y to be {loss.domain}, but it is not"
        refuse_rows(loss.outside(y), X, problem, "Correct or drop those rows, or choose another loss.")

    def start(self, base: Array, X: Table) -> Array:
        link = self.loss.link
        problem = f"loss={self.loss.name!r} needs the base to be {link.domain}, but it is not"
        refuse_rows(link.outside(base), X, problem, f"Give the base on y's own scale, not as its {link.name}.")
        return self.loss.raw(base)

    def restore(self, moved: Array, X: Table) -> Array:
        return self.loss.link.inverse(moved)


def make_scale(loss: Loss, transform: TargetTransform | None, y: Array, X: Table, seed: int) -> TargetScale:
    if loss.link is IDENTITY:
        return TargetScale(transform, y, X, seed)
    if transform is not None:
        raise ValueError(
            f"loss={loss.name!r} already works on the {loss.link.name} scale, so it takes no target transform. "
            "Remove target_transformer, or choose another loss."
        )
    return LinkScale(loss, y, X)
