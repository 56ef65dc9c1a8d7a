"""The table itself: each column's type and role, and its first rows."""

import pandas as pd

from boostlab.charts.view_data import ViewData
from boostlab.charts.views.fit import fit_chart
from boostlab.charts.views.overview import residual_chart
from boostlab.drawing.scene import RowDetails, Scene, Table
from boostlab.experiment.problem import SIDES
from boostlab.experiment.run import Run
from boostlab.experiment.source import Column, Source
from boostlab.features.columns import column_kind

_MAX_COLUMNS = 100
_HOVER_COLUMNS = 8


def build(data: ViewData) -> Scene:
    problem, source = data.run.problem, data.run.settings.data
    sizes = f"{problem.n_train:,} rows train and {len(problem.X) - problem.n_train:,} are held out."
    notes = [sizes, source.example.credit] if source.example else [sizes, *source.frame.attrs.get("notes", ())]
    return Scene([preview(source, data.run), fit_chart(data), residual_chart(data)], data.last, caption=" ".join(notes))


def preview(source: Source, run: Run | None = None) -> Table:
    whole = source.frame if run is None else run.problem.frame
    frame = whole.iloc[:, :_MAX_COLUMNS]
    body: list[list[str | int]] = [["type", *(column_kind(column) for _, column in frame.items())]]
    if run is not None:
        body.append(["role", *(_role(name, run) for name in frame)])
    body.append(["blanks", *(f"{count:,}" for count in frame.isna().sum())])
    body += [[cell(name), *map(cell, row)] for name, *row in frame.head(3).itertuples()]
    title = f"{source.name}: {len(whole):,} rows, {whole.shape[1]:,} columns"
    title += f", of which the first {_MAX_COLUMNS} are listed" if whole.shape[1] > _MAX_COLUMNS else ""
    return Table(title, ["", *map(str, frame.columns)], body, wide=True)


def _role(name: Column, run: Run) -> str:
    problem = run.problem
    if name in problem.targets:
        return "target"
    if name == run.model.exposure:
        return "exposure"
    if name in problem.unused:
        return "left out"
    return "input" if name in problem.X else "–"


def row_details(run: Run) -> RowDetails:
    problem = run.problem
    others = [] if run.settings.features is None else [n for n in problem.frame.columns[:1] if n not in problem.X]
    names = list(dict.fromkeys([*others, *problem.X.columns[:_HOVER_COLUMNS], *problem.targets[:_HOVER_COLUMNS]]))
    rows = problem.frame[names].iloc[problem.positions[run.rows]]
    titles = [f"Row {cell(name)}, {SIDES[i >= run.n_train]}" for i, name in enumerate(rows.index)]
    return {
        "titles": titles,
        "columns": [(str(name), list(map(cell, column.tolist()))) for name, column in rows.items()],
    }


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if value == value else ""
    text = "" if value is None or value is pd.NA or value is pd.NaT else str(value).removesuffix(" 00:00:00")
    return text if len(text) <= 40 else f"{text[:39]}…"
