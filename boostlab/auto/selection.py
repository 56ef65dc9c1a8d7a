"""From the candidates' out-of-fold predictions to a choice for each target, and a report of it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from boostlab.aliases import Array, ColumnName
from boostlab.auto.blend import beats_base, blend_offset, blend_weights
from boostlab.auto.candidates import Candidate, Trial
from boostlab.evaluation.batches import stack_paths
from boostlab.loss.base import Loss
from boostlab.loss.residual import Pinball

LEAST_WEIGHT = 0.03  # a smaller share does not repay its time and memory
BASE, BLEND = "base alone", "blend"


@dataclass(frozen=True)
class Member:
    """A candidate as tuned for one target."""

    candidate: Candidate
    n_stages: int | None  # None is all
    shift: float  # how far it is moved along its spread, to reach a quantile
    correction: Array


@dataclass(frozen=True)
class Choice:
    """One target's blend. `left` holds its out-of-fold residuals."""

    members: list[Member]
    weights: Array
    offset: float
    left: Array

    def used(self) -> list[tuple[Member, float]]:
        """The members that have a weight, the heaviest first."""
        order = np.argsort(-self.weights, kind="stable")
        return [(self.members[k], float(self.weights[k])) for k in order if self.weights[k]]


class Selection:
    """`trials` holds each working candidate's results by fold and target, and R the base's residuals on those rows."""

    def __init__(
        self, trials: dict[Candidate, list[list[Trial]]], R: Array, weight: Array | None, clusters: Array, loss: Loss
    ) -> None:
        self.R, self.weight, self.loss = R, weight, loss
        self.blends = [
            self._blend([self._tune(each, [fold[j] for fold in folds], d) for each, folds in trials.items()], d)
            for j, d in enumerate(R.T)
        ]
        self.kept = beats_base(R, np.column_stack([blend.left for blend in self.blends]), weight, clusters, loss)
        self.choices = [
            blend if kept else Choice(blend.members, 0 * blend.weights, 0.0, d)
            for blend, kept, d in zip(self.blends, self.kept, R.T, strict=True)
        ]

    def _tune(self, candidate: Candidate, trials: list[Trial], d: Array) -> Member:
        path = stack_paths([trial.path for trial in trials])
        measure = self.loss.fixed_at(d, path[-1], self.weight)
        best = int(np.argmin([measure.mean(d, each, self.weight) for each in path]))
        correction, shift = path[best], 0.0
        if isinstance(self.loss, Pinball) and trials[0].spread is not None:
            spread = np.concatenate([trial.spread for trial in trials])
            shift = self.loss.best_coefficient(d, correction, spread, self.weight, 0.0)
            correction = correction + shift * spread
        return Member(candidate, best + 1 if candidate.stops_early else None, shift, correction)

    def _blend(self, members: list[Member], d: Array) -> Choice:
        columns = np.column_stack([member.correction for member in members])
        prior = np.array([member.candidate.prior for member in members])
        prior /= prior.sum()
        weights = blend_weights(columns, d, self.weight, self.loss, prior)
        used = weights >= min(LEAST_WEIGHT, weights.max())
        if not used.all():
            weights[~used] = 0
            weights[used] = blend_weights(columns[:, used], d, self.weight, self.loss, prior[used] / prior[used].sum())
        offset = blend_offset(columns, weights, d, self.weight, self.loss)
        return Choice(members, weights, offset, d - columns @ weights - offset)

    def table(
        self,
        names: list[ColumnName],
        errors: dict[Candidate, str],
        residual: Callable[[int, Array], Array],
        measure: Loss,
    ) -> pd.DataFrame:
        """A row for each target and candidate. ``residual(j, correction)`` gives residuals in y's units."""
        rows = []
        for j, (name, blend, choice) in enumerate(zip(names, self.blends, self.choices, strict=True)):
            entries = [(BASE, "", float(not self.kept[j]), 0 * blend.left)]
            for member, weight in zip(choice.members, choice.weights, strict=True):
                settings = member.candidate.settings(member.n_stages or 0)
                entries.append((member.candidate.name, settings, weight, member.correction))
            entries.append((BLEND, "", float(self.kept[j]), self.R[:, j] - blend.left))
            for label, settings, weight, correction in entries:
                d = residual(j, correction)
                size = np.abs(d).max() or 1.0  # squares of tiny or huge units would leave the range of a float
                rmse = size * np.sqrt(np.average((d / size) ** 2, weights=self.weight))
                scores = np.average(np.abs(d), weights=self.weight), rmse, measure.mean(d, 0.0, self.weight)
                rows.append([name, label, settings, weight, *scores, None])
            rows += [[name, each.name, "", 0.0, np.nan, np.nan, np.nan, error] for each, error in errors.items()]
        return pd.DataFrame(rows, columns=["target", "candidate", "settings", "weight", "mae", "rmse", "loss", "error"])

    def summary(self, names: list[ColumnName], errors: dict[Candidate, str]) -> str:
        """What was chosen, in a sentence or two."""
        notes = [f"the {each.name} failed and {'were' if each.stops_early else 'was'} skipped" for each in errors]
        if not self.kept.any():
            first = "Auto kept the base alone: no learner clearly beat it in cross-validation."
        else:
            first = f"Auto added {self._mixture()} to the base."
            alone = [str(name) for name, kept in zip(names, self.kept, strict=True) if not kept]
            notes += [f"nothing clearly beat the base for {_listed(alone)}, so it stands alone there"] * bool(alone)
        second = "; ".join(notes)
        return f"{first} {second[0].upper()}{second[1:]}." if notes else first

    def _mixture(self) -> str:
        weights = np.mean([choice.weights for choice in self.choices], axis=0)
        used = Choice(self.choices[0].members, weights / (weights.sum() or 1.0), 0.0, np.empty(0)).used()
        parts = []
        for member, share in used:
            count = f"{member.n_stages**2} " if member.n_stages and member.n_stages > 1 and len(self.kept) == 1 else ""
            article = count if member.candidate.stops_early else "a "
            parts.append(f"{article}{member.candidate.name}" + (f" ({share:.0%})" if len(used) > 1 else ""))
        return f"a blend of {_listed(parts)}" if len(parts) > 1 else parts[0] if parts else "a constant"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]])) if words else ""
