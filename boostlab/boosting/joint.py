"""The model behind `ModifiedPipeline`: all targets share each stage's learner and coefficient."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from boostlab.aliases import Array, Table
from boostlab.boosting.fitters import CopyFitter
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.boosting.sample import Sample
from boostlab.boosting.splits import Splitter
from boostlab.boosting.stages import Expansion, Recipe, Stage, boost
from boostlab.protocols import Regressor

Params = Mapping[str, Any]


class JointRegressor(BoostedRegressor):
    """`transformer` is a `Pipeline` that ends in "passthrough". As there, its steps see y and are fitted in place."""

    learner: Regressor
    transformer: Pipeline
    # A pipeline's call sets these.
    transformer_params: Params | None = None
    learner_params: Params | None = None
    predict_params: Params | None = None
    n_jobs: int | None = None

    def _loops(
        self, train: Sample, problems: list[tuple[Array, Array]], splitter: Splitter | None, recipe: Recipe, seed: int
    ) -> list[Iterator[Stage]]:
        y, start = (self._shaped(np.column_stack(each)) for each in zip(*problems, strict=True))
        features = self.transformer.fit_transform(train.X, self._shaped(train.Y), **self.transformer_params or {})
        steps = [step for _, step in self.transformer.steps if step not in (None, "passthrough")]
        self.preprocessors_, self.n_learner_inputs_ = [steps], [np.shape(features)[-1]]
        self.expansions_ = [Expansion()]
        learner = self.learner
        takes_one_target = hasattr(learner, "__sklearn_tags__") and not get_tags(learner).target_tags.multi_output
        if len(problems) > 1 and takes_one_target:
            learner = MultiOutputRegressor(learner)
        fitter = CopyFitter(learner, features, train.weight, **self.learner_params or {})
        return [boost(fitter, y, start, train.weight, recipe, seed=0)]  # a pipeline has no random_state

    def _for_many_stages(self, features: list[Table]) -> list[Table]:
        return features

    def _add_stages(self, corrections: Array, features: list[Table], start: int, stop: int) -> None:
        (expansion,), (X,) = self.expansions_, features

        def term(stage: int) -> Array:
            predictions = expansion.learners[stage].predict(X, **self.predict_params or {})
            return expansion.steps[stage] * np.asarray(predictions, dtype=float).reshape(corrections.T.shape)

        stages = [stage for stage in range(start, stop) if expansion.steps[stage]]
        if effective_n_jobs(self.n_jobs) > 1:
            terms = Parallel(self.n_jobs, prefer="threads", return_as="generator")(map(delayed(term), stages))
        else:
            terms = map(term, stages)
        for each in terms:
            corrections += each.T
