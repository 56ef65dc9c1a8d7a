"""A run's results as tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from boostlab.experiment.problem import SIDES
from boostlab.experiment.run import Run
from boostlab.features.columns import column_kind, column_labels, column_numbers
from boostlab.inputs import BadRows

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def scores(run: Run, stage: int) -> pd.DataFrame:
    """The scores of the base and of `stage`, by target and side."""
    rows = {
        (target, side, model): run.records[at].scores[i, j]
        for j, target in enumerate(run.problem.targets)
        for i, side in enumerate(SIDES[: 1 + run.problem.has_held_out])
        for model, at in (("base", 0), ("boosted", stage))
    }
    index = pd.MultiIndex.from_tuples(rows, names=["target", "split", "model"])
    return pd.DataFrame(list(rows.values()), index=index, columns=list(run.metrics))


def residuals(run: Run, stage: int) -> pd.DataFrame:
    """For every usable row, in the table's order: split, measured, base, correction, prediction and residual.

    With several targets the rows repeat for each, and the column target tells them apart.
    """
    problem, order = run.problem, np.argsort(run.problem.positions)
    parts = run.model.truncated(stage).decompose(problem.X).to_numpy().reshape(len(order), 3, -1)[order]
    tables = []
    for j, target in enumerate(problem.targets):
        table = pd.DataFrame(parts[:, :, j], problem.X.index[order], ["base", "correction", "prediction"])
        table.insert(0, "measured", problem.Y[order, j])
        table["residual"] = table["measured"] - table["prediction"]
        table["split"] = pd.Categorical.from_codes((order >= problem.n_train).astype(int), SIDES)
        tables.append(table.assign(target=target) if len(problem.targets) > 1 else table)
    return pd.concat(tables)


def with_inputs(run: Run, stage: int) -> pd.DataFrame:
    """`residuals`, after the columns of the table itself."""
    rows = np.tile(np.sort(run.problem.positions), len(run.problem.targets))
    return _beside(run.problem.frame.iloc[rows], residuals(run, stage))


def reading_like(run: Run) -> dict[str, Any]:
    """Arguments of `read_table` under which a second file's text inputs stay text."""
    return {"text_columns": [str(name) for name, column in run.problem.X.items() if column_kind(column) == "text"]}


def predictions(run: Run, stage: int, frame: pd.DataFrame) -> pd.DataFrame:
    """New rows with base, correction and prediction. The column outside_training_range names inputs never seen so."""
    problem, model = run.problem, run.model.truncated(stage)
    missing = [name for name in problem.X if name not in frame.columns]
    if missing:
        raise ValueError(f"The new table lacks columns that the model needs: {', '.join(map(repr, missing))}.")
    X = frame[problem.X.columns].reset_index(drop=True)
    why_blank = pd.Series("", index=X.index, dtype=object)
    for name in problem.read_by_base:
        why_blank[X[name].isna()] = f"{name} is blank"
    parts = _where_possible(model.decompose, X, why_blank)
    if isinstance(parts.columns, pd.MultiIndex):
        parts.columns = [f"{part} {target}" for part, target in parts.columns]
    outside = pd.Series("", index=X.index, dtype=object)
    for name, seen in problem.X.iloc[: problem.n_train].items():
        outside[_is_outside(X[name], seen)] += f"{name}; "
    return _beside(frame, parts.assign(outside_training_range=outside.str.removesuffix("; "), why_blank=why_blank))


def _where_possible(
    predict: Callable[[pd.DataFrame], pd.DataFrame], X: pd.DataFrame, why_blank: pd.Series
) -> pd.DataFrame:
    """Predictions for the rows that have no reason to be blank. Those that the model refuses gain one."""
    while len(rows := np.flatnonzero(why_blank == "")):
        try:
            return predict(X.iloc[rows]).reindex(X.index)
        except BadRows as error:
            why_blank.iloc[rows[error.rows]] = error.problem
    raise ValueError(f"No new row can be predicted. In the first, {why_blank.iloc[0]}.")


def predictions_summary(table: pd.DataFrame) -> str:
    outside = (table["outside_training_range"] != "").sum()
    reasons = table["why_blank"][table["why_blank"] != ""]
    summary = f"Predicted {len(table) - len(reasons):,} of {len(table):,} rows; {outside:,} outside the training range."
    if reasons.empty:
        return summary
    return f"{summary} {len(reasons):,} {'is' if len(reasons) == 1 else 'are'} blank: {reasons.iloc[0]}."


def _is_outside(new: pd.Series, seen: pd.Series) -> np.ndarray:
    kind = column_kind(seen)
    if kind == "text":
        return ~pd.Index(column_labels(new)).isin(column_labels(seen)) & new.notna().to_numpy()
    values, known = column_numbers(new, kind), pd.Series(column_numbers(seen, kind))
    return (values < known.min()) | (values > known.max())


def _beside(own: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Side by side. A column of the user's that has one of our names gives way, and keeps its values."""
    names = {name: f"{name} (input)" for name in own.columns if name in added.columns}
    return pd.concat([own.rename(columns=names), added.set_axis(own.index)], axis=1)


def to_csv(table: pd.DataFrame) -> bytes:
    """CSV that spreadsheets open as it is, and in which no text can act as a formula."""

    def inert(value: object) -> object:
        is_live = isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("="))
        return f"'{value}" if is_live else value

    safe = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind in "OUS":
            safe.isetitem(position, safe.iloc[:, position].astype(object).map(inert))
    return str(safe.to_csv(index=False, header=[inert(str(name)) for name in safe.columns])).encode("utf-8-sig")
