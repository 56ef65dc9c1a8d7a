"""What boostlab adds to each catalogue learner and transform, on one core.

"Bare" is the same estimator fitted to, and predicting, ready-made arrays once for each stage.
"""

import argparse
import copy
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from peers import make_table
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race

from boostlab import BoostedRegressor, Lab, ModifiedPipeline
from boostlab.features.targets import TARGET_TRANSFORMS, make_target_transformer
from boostlab.features.transforms import TRANSFORMS, bare_transform
from boostlab.learners.catalogue import Learner, available_learners

PANEL_SETTINGS = ("learner", "base", "n_stages", "learning_rate", "transformer", "target_transformer")


def row(name: str, bare: Callable[[], Any], regressor: Any, pipeline: Any, X: pd.DataFrame, y: Any) -> list[object]:
    fits = {"bare": bare, "regressor": lambda: regressor.fit(X, y), "pipeline": lambda: pipeline.fit(X, y)}
    settings = {key: regressor.get_params()[key] for key in PANEL_SETTINGS}
    lab = Lab(X.assign(y=y), test_size=0, **settings)
    lab.widget  # noqa: B018  (with its widgets, each refit also builds and encodes the charts)
    fits["panel"] = lab.update
    times = race(fits, rounds=2, seconds=0.3)
    return [name, milliseconds(times["bare"]), *(f"{times[each] / times['bare']:.2f}x" for each in list(fits)[1:])]


def piped(steps: list[Any], stages: int, **options: Any) -> ModifiedPipeline:
    named = [(f"step{i}", step) for i, step in enumerate(steps)]
    return ModifiedPipeline(named, target_index=0, base_boosting_options={"n_estimators": stages}, **options)


def bare_stages(estimator: Any, features: Any, d: np.ndarray, stages: int) -> None:
    for _ in range(stages):
        d = d - copy.copy(estimator).fit(features, d / d.std()).predict(features) * d.std()


def learners(X: pd.DataFrame, y: np.ndarray, stages: int) -> Iterator[list[object]]:
    for name in available_learners():
        encoder, estimator = Learner(name, random_state=0).parts(len(X))
        features, d = encoder.fit_transform(X), y - X["x0"].to_numpy()
        regressor = BoostedRegressor(name, base="x0", n_stages=stages, learning_rate=1.0, random_state=0)
        pipeline = piped([encoder, estimator], stages)
        yield row(name, lambda e=estimator, f=features, d=d: bare_stages(e, f, d, stages), regressor, pipeline, X, y)


def transforms(X: pd.DataFrame, y: np.ndarray, stages: int) -> Iterator[list[object]]:
    ridge, values, d = Learner("ridge").parts(len(X))[1], X.to_numpy(), y - X["x0"].to_numpy()
    for name in TRANSFORMS:

        def bare(name: str = name) -> None:
            bare_stages(ridge, bare_transform(name).fit_transform(values), d, stages)

        regressor = BoostedRegressor("ridge", base="x0", n_stages=stages, transformer=name)
        yield row(f"{name} features", bare, regressor, piped([bare_transform(name), ridge], stages), X, y)
    for name in TARGET_TRANSFORMS:

        def bare(name: str = name) -> None:
            scale = copy.copy(make_target_transformer(name)).fit(y[:, None])
            bare_stages(ridge, values, (scale.transform(y[:, None]) - scale.transform(values[:, :1]))[:, 0], stages)

        regressor = BoostedRegressor("ridge", base="x0", n_stages=stages, target_transformer=name)
        yield row(
            f"{name} target", bare, regressor, piped([StandardScaler(), ridge], stages, target_transformer=name), X, y
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--stages", type=int, default=20)
    options = parser.parse_args()
    X, y = make_table("uniform", options.rows, 10)
    problem = pd.DataFrame(X + 1).add_prefix("x"), y + 10, options.stages  # positive, for Box-Cox and the logarithm
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        print_table(["Learner", "Bare", "Regressor", "Pipeline", "Panel"], learners(*problem))
        print()
        print_table(["Transform, with ridge", "Bare", "Regressor", "Pipeline", "Panel"], transforms(*problem))


if __name__ == "__main__":
    main()
