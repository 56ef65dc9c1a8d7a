"""The three models that `compare` scores, and one fit of each on one fold."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from boostlab.aliases import Array
from boostlab.boosting.fitters import take
from boostlab.boosting.model import StagedModel
from boostlab.boosting.pipeline import ModifiedPipeline
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.boosting.splits import Splitter
from boostlab.evaluation.folds import Folds
from boostlab.evaluation.jobs import pulse
from boostlab.seeds import seeded_copy

BASE, ALONE, BOOSTED = MODELS = ("base", "learner alone", "boosted")


def contenders(model: Any, n_columns: int, seed: int) -> dict[str, Any]:
    """Unfitted, seeded models under the names in `MODELS`."""
    if isinstance(model, ModifiedPipeline):
        boosted, twin = seeded_copy(model, seed), _as_regressor(model, n_columns)
    else:
        boosted = twin = clone(model)
    if twin.random_state is None:
        twin.set_params(random_state=seed)
    shared = {name: getattr(twin, name) for name in ("base", "loss", "quantile", "target_transformer", "random_state")}
    alone = boosted if twin.base is None else clone(twin).set_params(base=None)
    return {BASE: BoostedRegressor("linear", n_stages=0, **shared), ALONE: alone, BOOSTED: boosted}


def check_model(model: Any) -> None:
    boosting = isinstance(model, ModifiedPipeline) and model.base_boosting_options is not None
    if not (boosting or isinstance(model, StagedModel)):
        raise ValueError(
            "compare needs a BoostedRegressor, a BoostedRegressorCV, or a ModifiedPipeline with "
            f"base_boosting_options, not {type(model).__name__}. Try BoostedRegressor(your_learner, base=...)."
        )


def predict_fold(model: Any, folds: Folds, train: Array, test: Array, names: list[Any], where: str) -> Array:
    """Fit a copy of `model` to the rows `train`, and predict the rows `test`, with a column per target."""
    rows, model = folds.sample.take(train), clone(model)
    index = rows.X.index if isinstance(rows.X, pd.DataFrame) else None
    y = pd.DataFrame(rows.Y, index, names) if len(names) > 1 else rows.Y[:, 0]
    try:
        if isinstance(model, ModifiedPipeline):
            weights = {} if rows.weight is None else {f"{model.steps[-1][0]}__sample_weight": rows.weight}
            model.fit(rows.X, y, **weights)
        else:
            groups = _split_alike(model, folds.splitter.subset(train))
            monitor = {"monitor": pulse} if isinstance(model, BoostedRegressor) else {}
            model.fit(rows.X, y, rows.weight, groups=groups, **monitor)
        prediction = np.asarray(model.predict(take(folds.sample.X, test))).reshape(len(test), -1)
    except Exception as error:
        reason = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{where}: {reason}") from error
    if not np.isfinite(prediction).all():
        raise ValueError(f"{where}: it predicted blanks or infinities.")
    return prediction


def _split_alike(model: Any, splitter: Splitter) -> Array | None:
    """Make the model's own validation split its rows as the outer folds do, and return the groups for its fit."""
    model.set_params(split=splitter.kind, split_by=None)
    if isinstance(getattr(model, "cv", None), Integral):  # the outer fold has used up some of the groups
        n_units = int(splitter.units.max()) + 1
        most = {"ordered": n_units - 1, "range": n_units // 2}.get(splitter.kind, n_units)
        model.set_params(cv=min(model.cv, max(2, most)))
    return None if splitter.kind == "shuffled" else splitter.units


def _as_regressor(pipeline: ModifiedPipeline, n_columns: int) -> BoostedRegressor:
    """The pipeline's settings on an estimator whose base can be taken away."""
    *steps, (_, learner) = pipeline.steps
    return pipeline.stage_settings().set_params(
        learner=learner,
        base=list(range(n_columns)) if pipeline.target_index is None else pipeline.target_index,
        transformer=Pipeline([*steps, ("end", "passthrough")]) if steps else None,
        target_transformer=pipeline.target_transformer,
    )
