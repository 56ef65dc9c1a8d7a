"""What `BoostedRegressorCV` tried and chose, as a table and in words."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from boostlab.aliases import Array, ColumnName
from boostlab.auto.candidates import Candidate
from boostlab.auto.selection import Choice, Selection
from boostlab.loss.measure import Measure

BASE, BLEND = "base alone", "blend"
COLUMNS = ["target", "candidate", "settings", "weight", "mae", "rmse", "loss", "error"]


def scores(y: Array, prediction: Array, weight: Array | None, measure: Measure) -> list[float]:
    errors = np.abs(y - prediction)
    size = errors.max() or 1.0  # squares of tiny or huge units would leave the range of a float
    rmse = size * np.sqrt(np.average((errors / size) ** 2, weights=weight))
    return [np.average(errors, weights=weight), rmse, measure.mean(y, prediction, weight)]


def results_table(
    selection: Selection,
    names: list[ColumnName],
    errors: dict[Candidate, str],
    score: Callable[[int, Array], list[float]],
) -> pd.DataFrame:
    """A row for each target and candidate. ``score(j, correction)`` gives target j's `scores`."""
    rows = []
    for j, (name, blend, choice) in enumerate(zip(names, selection.blends, selection.choices, strict=True)):
        rows.append([name, BASE, "", float(not selection.kept[j]), *score(j, 0 * blend.correction), None])
        for member, weight in zip(choice.members, choice.weights, strict=True):
            settings = member.candidate.settings(member.n_stages or 0)
            rows.append([name, member.candidate.name, settings, weight, *score(j, member.correction), None])
        rows.append([name, BLEND, "", float(selection.kept[j]), *score(j, blend.correction), None])
        rows += [[name, each.name, "", 0.0, np.nan, np.nan, np.nan, error] for each, error in errors.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def summary(selection: Selection, names: list[ColumnName], errors: dict[Candidate, str]) -> str:
    """What was chosen, in a sentence or two."""
    notes = [f"the {each.name} failed and {'were' if each.stops_early else 'was'} skipped" for each in errors]
    if not selection.kept.any():
        first = "Auto kept the base alone: no learner clearly beat it in cross-validation."
    else:
        first = f"Auto added {_mixture(selection.choices)} to the base."
        if alone := [str(name) for name, kept in zip(names, selection.kept, strict=True) if not kept]:
            notes.append(f"nothing clearly beat the base for {_listed(alone)}, so it stands alone there")
    second = "; ".join(notes)
    return f"{first} {second[0].upper()}{second[1:]}." if notes else first


def _mixture(choices: list[Choice]) -> str:
    weights = np.mean([choice.weights for choice in choices], axis=0)
    used = Choice(choices[0].members, weights / (weights.sum() or 1.0), 0.0).used()
    parts = []
    for member, share in used:
        count = f"{member.n_stages**2} " if member.n_stages and member.n_stages > 1 and len(choices) == 1 else ""
        article = count if member.candidate.stops_early else "a "
        parts.append(f"{article}{member.candidate.name}" + (f" ({share:.0%})" if len(used) > 1 else ""))
    if len(parts) > 1:
        return f"a blend of {_listed(parts)}"
    return parts[0] if parts else "a constant"


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
