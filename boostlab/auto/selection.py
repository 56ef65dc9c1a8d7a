"""From the candidates' out-of-fold predictions to a choice for each target."""

from dataclasses import dataclass, replace

import numpy as np

from boostlab.aliases import Array
from boostlab.auto.blend import blend_offset, blend_weights
from boostlab.auto.candidates import Candidate, Trial
from boostlab.auto.safeguard import beats_base
from boostlab.evaluation.batches import Target, stack_paths

LEAST_WEIGHT = 0.03  # a smaller share does not repay its time and memory


@dataclass(frozen=True)
class Member:
    """A candidate as tuned for one target."""

    candidate: Candidate
    n_stages: int | None  # None is all
    shift: float  # how far it is moved along its spread, to reach a quantile
    correction: Array


@dataclass(frozen=True)
class Choice:
    """One target's blend."""

    members: list[Member]
    weights: Array
    offset: float

    @property
    def correction(self) -> Array:
        """Out of fold."""
        return np.column_stack([member.correction for member in self.members]) @ self.weights + self.offset

    def used(self) -> list[tuple[Member, float]]:
        """The members that have a weight, the heaviest first."""
        order = np.argsort(-self.weights, kind="stable")
        return [(self.members[k], float(self.weights[k])) for k in order if self.weights[k]]


class Selection:
    """`trials` holds each working candidate's results by fold and target, and `targets` the held-out rows."""

    def __init__(self, trials: dict[Candidate, list[list[Trial]]], targets: list[Target], clusters: Array) -> None:
        self.blends = [
            _blend([_tune(each, [fold[j] for fold in folds], target) for each, folds in trials.items()], target)
            for j, target in enumerate(targets)
        ]
        self.kept = beats_base(targets, [blend.correction for blend in self.blends], clusters)
        self.choices = [
            blend if kept else replace(blend, weights=0 * blend.weights, offset=0.0)
            for blend, kept in zip(self.blends, self.kept, strict=True)
        ]


def _tune(candidate: Candidate, trials: list[Trial], target: Target) -> Member:
    path = stack_paths([trial.path for trial in trials])
    best = target.best_stage(path)
    correction, shift = path[best], 0.0
    if trials[0].spread is not None:
        spread = np.concatenate([trial.spread for trial in trials])
        shift = target.loss.best_coefficient(target.y, correction, spread, target.weight, 0.0)
        correction = correction + shift * spread
    return Member(candidate, best + 1 if candidate.stops_early else None, shift, correction)


def _blend(members: list[Member], target: Target) -> Choice:
    columns = np.column_stack([member.correction for member in members])
    prior = np.array([member.candidate.prior for member in members])
    weights = blend_weights(columns, target, prior / prior.sum())
    used = weights >= min(LEAST_WEIGHT, weights.max())
    if not used.all():
        weights[~used] = 0
        weights[used] = blend_weights(columns[:, used], target, prior[used] / prior[used].sum())
    return Choice(members, weights, blend_offset(columns, weights, target))
