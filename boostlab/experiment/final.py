"""The model to take away, fitted on every row, and its predictions for new rows."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.evaluation.intervals import BandedModel
from boostlab.experiment.results import beside
from boostlab.experiment.run import BAND_COVERAGE, Run
from boostlab.experiment.source import Column, Keywords
from boostlab.features.columns import column_kind, column_labels, column_numbers
from boostlab.inputs import BadRows
from boostlab.jobs import Progress


def final_parameters(run: Run, stage: int) -> Keywords:
    """What makes the run's model end at the shown stage. Auto and early stopping choose their stages anew."""
    if run.settings.is_auto:
        return {}
    if not run.settings.early_stopping:
        return {"n_stages": stage}
    return {} if run.finished and stage == run.last else {"early_stopping": False, "n_stages": stage}


def final_model(run: Run, stage: int, progress: Progress = None) -> BandedModel:
    """The run's settings, fitted on the training and the held-out rows together. The run keeps the latest one."""
    parameters, problem = final_parameters(run, stage), run.problem
    known = run.final
    if known is None or known[0] != parameters:
        model = BandedModel(run.unfitted().set_params(**parameters))
        known = run.final = (parameters, model.fit(**problem.arguments(problem.in_order), progress=progress))
    return known[1]


def predictions(
    run: Run,
    stage: int,
    frame: pd.DataFrame,
    coverage: float = BAND_COVERAGE,
    shares: bool = False,
    progress: Progress = None,
) -> pd.DataFrame:
    """New rows with the final model's base, correction, prediction, lower and upper, and perhaps each input's share.

    The column outside_training_range names inputs never seen so, and why_blank says why a row has no prediction.
    """
    problem = run.problem
    missing = [name for name in problem.X if name not in frame.columns]
    if missing:
        raise ValueError(f"The new table lacks columns that the model needs: {', '.join(map(repr, missing))}.")
    X = frame[problem.X.columns].reset_index(drop=True)
    outside, why_blank = pd.Series("", X.index, dtype=object), pd.Series("", X.index, dtype=object)
    for name, seen in problem.X.items():
        outside[_is_outside(X[name], seen)] += f"{name}; "
    for name in problem.read_by_base:
        why_blank[X[name].isna()] = f"{name} is blank"
    model = final_model(run, stage, progress)
    parts = _where_possible(partial(_parts, model, problem.targets, coverage, shares, progress), X, why_blank)
    return beside(frame, parts.assign(outside_training_range=outside.str.removesuffix("; "), why_blank=why_blank))


def _parts(
    model: BandedModel, targets: list[Column], coverage: float, shares: bool, progress: Progress, X: pd.DataFrame
) -> pd.DataFrame:
    names = ["base", "correction", "prediction", "lower", "upper"]
    blocks = [model.decompose(X).to_numpy(), *(end.reshape(len(X), -1) for end in model.predict_interval(X, coverage))]
    if shares:
        names += ["shift", *(f"share of {name}" for name in X.columns)]
        blocks.append(model.explain(X, progress).to_numpy()[:, len(targets) : -len(targets)])
    if len(targets) > 1:
        names = [f"{name} {target}" for name in names for target in targets]
    return pd.DataFrame(np.hstack(blocks), X.index, names)


def _where_possible(
    predict: Callable[[pd.DataFrame], pd.DataFrame], X: pd.DataFrame, why_blank: pd.Series
) -> pd.DataFrame:
    """Predictions for the rows that have no reason to be blank. Those that the model refuses gain one."""
    while len(rows := np.flatnonzero(why_blank == "")):
        try:
            return predict(X.iloc[rows]).reindex(X.index)
        except BadRows as error:
            why_blank.iloc[rows[error.rows]] = error.problem
    raise ValueError(f"No new row can be predicted. The first: {why_blank.iloc[0]}.")


def _is_outside(new: pd.Series, seen: pd.Series) -> Array:
    kind = column_kind(seen)
    if kind == "text":
        return np.asarray(~pd.Index(column_labels(new)).isin(column_labels(seen)) & new.notna().to_numpy())
    values, known = column_numbers(new, kind), pd.Series(column_numbers(seen, kind))
    return np.asarray((values < known.min()) | (values > known.max()))


def summary(run: Run, table: pd.DataFrame) -> str:
    """What to say of a table of `predictions`."""
    reasons, outside = table["why_blank"][table["why_blank"] != ""], (table["outside_training_range"] != "").sum()
    sentences = [
        f"Predicted {len(table) - len(reasons):,} of {len(table):,} rows, with {BAND_COVERAGE:.0%} bands, "
        f"from a fit to all {len(run.problem.X):,} rows."
    ]
    if outside:
        sentences.append(f"{outside:,} {'lies' if outside == 1 else 'lie'} outside the training range.")
    if len(reasons):
        sentences.append(f"{len(reasons):,} {'is' if len(reasons) == 1 else 'are'} blank: {reasons.iloc[0]}.")
    return " ".join(sentences)
