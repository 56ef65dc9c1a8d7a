"""A run's results as tables."""

import numpy as np
import pandas as pd

from boostlab.experiment.problem import SIDES
from boostlab.experiment.run import Run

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
    problem, order = run.problem, run.problem.in_order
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
    return beside(run.problem.frame.iloc[rows], residuals(run, stage))


def beside(own: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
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
