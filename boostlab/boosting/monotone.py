"""Monotone corrections: from `monotone={column: sign}` to the learner's own constraint, and a check of the base."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from boostlab.aliases import Array, ColumnName, Table
from boostlab.boosting.bases import Base
from boostlab.boosting.fitters import take
from boostlab.boosting.legacy import library_of
from boostlab.features.columns import as_frame, column_kind
from boostlab.features.lineage import Feature
from boostlab.inputs import column_at, column_name, column_position
from boostlab.protocols import Regressor

Monotone: TypeAlias = Mapping[ColumnName, int] | None
PROBED_ROWS, PROBED_VALUES = 40, 25
# The parameter that takes a sign for each column: ours, scikit-learn's, and the other libraries'.
_PARAMETERS = ("monotone", "monotonic_cst", "monotone_constraints")
_UNDECLARED = ("lightgbm", "catboost")  # they take the last, though `get_params` does not list it


def signs_by_position(monotone: Monotone, X: Table) -> dict[int, int]:
    """The checked constraints, by position in X."""
    if not isinstance(monotone, Mapping | None):
        raise ValueError(f"monotone must map columns to 1 or -1, like {{'age': 1}}, not {monotone!r}.")
    signs = {}
    for name, sign in (monotone or {}).items():
        position = column_position(X, name, "monotone")
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotone for {name!r} must be 1 (never falls) or -1 (never rises), not {sign!r}.")
        if sign and column_kind(pd.Series(column_at(X, position))) == "text":
            raise ValueError(f"monotone needs numbers, but the column {name!r} holds text, which has no order.")
        signs[position] = int(sign)
    return {position: sign for position, sign in signs.items() if sign}


def feature_signs(signs: Mapping[int, int], features: Sequence[Feature], X: Table) -> list[int]:
    """A sign for each column that the learner sees."""
    found = [0] * len(features)
    for k, feature in enumerate(features):
        for position in signs.keys() & set(feature.sources):
            if feature.rises:
                found[k] = signs[position]
            elif feature.kind != "indicator":  # a mark for blanks says nothing of the order of the values
                raise ValueError(
                    f"The correction cannot be kept monotone in {column_name(X, position)!r}, as the learner sees it "
                    f"as {feature.name!r}. Give that column no transform, or one that keeps its order."
                )
    return found


def constrain(learner: Regressor, signs: list[int], name: str) -> None:
    """Set the learner's own constraint, or refuse it by `name`."""
    known = learner.get_params(deep=False)
    if library_of(learner) in _UNDECLARED:
        known |= {_PARAMETERS[-1]: None}
    parameter = next((each for each in _PARAMETERS if each in known), None)
    if parameter is None:
        raise ValueError(
            f"The learner {name} cannot keep a correction monotone. Use the default tree, 'tree', 'random_forest', "
            "'extra_trees', 'histogram_boosting', 'lightgbm', 'xgboost' or 'catboost'."
        )
    as_text = library_of(learner) in ("xgboost", "catboost")  # the one form that both take and can clone
    learner.set_params(**{parameter: f"({','.join(map(str, signs))})" if as_text else signs})


def base_notes(base: Base, signs: Mapping[int, int], X: Table) -> list[str]:
    """A sentence for each constrained column in which the base goes the other way."""
    notes = []
    for position, sign in signs.items():
        if any(_goes_back(sign * path) for path in _paths(base, position, X)):
            name, wrong = column_name(X, position), "falls" if sign > 0 else "rises"
            notes.append(
                f"The base is not monotone in {name!r}: in places it {wrong} as {name!r} rises. "
                "The correction is monotone, but the prediction may not be."
            )
    return notes


def _goes_back(path: Array) -> bool:
    return bool((np.diff(path, axis=0) < -1e-9 * np.abs(path).max()).any())


def _paths(base: Base, position: int, X: Table) -> Iterable[Array]:
    """The base's values as one column rises and the others stay."""
    stored = sorted(base.columns)
    if stored and position not in stored:
        return _observed_paths(as_frame(take(X, _spread(X.shape[0], 50 * PROBED_ROWS))), position, stored)
    values = pd.Series(column_at(X, position)).dropna().drop_duplicates().sort_values()
    values = values.iloc[_spread(len(values), PROBED_VALUES)]
    rows = _spread(X.shape[0], PROBED_ROWS)
    probe = as_frame(take(X, np.repeat(rows, len(values)))).reset_index(drop=True)
    probe.isetitem(position, values.array.take(np.tile(np.arange(len(values)), len(rows))))
    try:
        predictions = base.predict(probe if isinstance(X, pd.DataFrame) else probe.to_numpy())
    except ValueError:  # the base is not defined for every such mixture of rows
        return []
    return np.split(predictions, len(rows))


def _observed_paths(table: pd.DataFrame, position: int, stored: list[int]) -> Iterable[Array]:
    """A column cannot be worked out anew, so take the rows that agree in every other input, and its overall trend."""
    table = table.set_axis(range(table.shape[1]), axis=1).dropna(subset=[position])
    table = table.astype(dict.fromkeys(stored, float)).sort_values(position)
    others = [column for column in table.columns if column not in (position, *stored)]
    alike = table[table.duplicated(others, keep=False)].groupby(others, observed=True) if others else [((), table)]
    for _, rows in alike:
        yield rows.groupby(position)[stored].mean().to_numpy()
    trend = table[stored].rank().corrwith(table[position].rank()) if table[position].nunique() > 1 else pd.Series()
    for correlation in trend[trend.abs() > 0.5]:
        yield np.array([0, correlation])


def _spread(n: int, most: int) -> Array:
    return np.unique(np.linspace(0, n - 1, min(n, most)).astype(int))
