"""Which columns of a table are inputs, until the user chooses."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary

import numpy as np

from boostlab.experiment.settings import Settings
from boostlab.experiment.source import Column, Source, label
from boostlab.features.identifiers import group_labels, row_identifiers

_found: WeakKeyDictionary[Source, dict[Hashable, dict[Column, str]]] = WeakKeyDictionary()  # every render asks


def default_inputs(settings: Settings) -> list[Column]:
    """Every column that has no other role, and is more than a label."""
    others, labels = _without_a_role(settings), labels_of(settings)
    return [name for name in others if name not in labels] or others


def labels_of(settings: Settings) -> dict[Column, str]:
    """The columns that only name a row or a held-out group, with the reasons. New rows have other names."""
    if settings.features is not None:
        return {}
    groups = [name for name in settings.split_by if settings.split == "grouped" and name in settings.data.frame]
    known, key = _found.setdefault(settings.data, {}), (settings.target, tuple(groups))
    if key not in known:
        known[key] = _find_labels(settings.data, settings.target, groups)
    others = set(_without_a_role(settings))
    return {name: reason for name, reason in known[key].items() if name in others}


def _without_a_role(settings: Settings) -> list[Column]:
    taken = {*settings.target, settings.weights, settings.error_bars, settings.exposure}
    return [name for name in settings.data.columns if name not in taken]


def _find_labels(source: Source, targets: tuple[Column, ...], groups: list[Column]) -> dict[Column, str]:
    frame = source.frame
    numbers = [source.numbers(name) for name in targets if name in source.possible_targets]
    if not numbers:  # the fit will say what is wrong with the target
        return {}
    Y = np.column_stack(numbers)
    labels = {label(name): reason for name, reason in row_identifiers(frame, Y).items()}
    if groups:
        usable = np.isfinite(Y).all(axis=1) & frame[groups].notna().all(axis=1).to_numpy()
        rows = frame if usable.all() else frame[usable]
        units = rows[groups].groupby(groups, sort=False, observed=True).ngroup().to_numpy()
        labels |= {rows.columns[j]: "it names the groups" for j in group_labels(rows, units, Y[usable])}
    return labels
