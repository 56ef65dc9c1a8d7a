"""The loss when the learners see one column shuffled. Only the stages that read that column are predicted again."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.tree import BaseDecisionTree

from boostlab.aliases import Array, Table
from boostlab.boosting.model import StagedModel
from boostlab.boosting.sample import Sample
from boostlab.learners.histogram import HistogramTree
from boostlab.loss.measure import Measure
from boostlab.protocols import Composite, Predictor, RowPreparingLearner

_LINEAR = (
    linear_model.LinearRegression,
    linear_model.Ridge,
    linear_model.ElasticNet,
    linear_model.HuberRegressor,
    linear_model.BayesianRidge,
)


class Permutation:
    """One target's losses at the rising `stages`. A shuffled column takes its values from the rows `order`.

    The learners between two of the stages are a segment, whose sum is kept.
    """

    def __init__(self, model: StagedModel, j: int, sample: Sample, order: Array, stages: Sequence[int]) -> None:
        self.model, self.j, self.X, self.order, self.weight = model, j, sample.X, order, sample.weight
        self.expansion, self.segments = model.expansions_[j], list(pairwise([0, *stages]))
        self.inputs = model.learner_inputs(sample.X)[j]
        self.sources = [feature.sources for feature in model.learner_features(j)]
        self.derived: dict[int, list[int]] = {}  # from each column of X, the learner's columns
        for k, sources in enumerate(self.sources):
            for column in sources:
                self.derived.setdefault(column, []).append(k)
        self.reads = self._reads()
        self.slopes = self._slopes()
        self.sums = self._sums(self.inputs, range(len(stages)))
        y, base = sample.Y[:, j], next(model.staged_predict(sample.X)).reshape(sample.Y.shape)[:, j]
        self.measure = Measure.at_base(model.losses_[j], y, base, sample.weight)
        start = model.scales_[j].start(base, sample.X)
        self.y, self.base, self.start = (np.tile(each, len(stages)) for each in (y, base, start))
        self.labels = pd.DataFrame(index=np.tile(pd.DataFrame(sample.X).index, len(stages)))  # for errors
        self.intact = self._losses(self.sums)

    def rises(self, columns: Sequence[int]) -> Array:
        """By stage and column, how much the loss rises when that column is shuffled."""
        rises = np.zeros((len(self.segments), len(columns)))
        scratch = self.inputs.copy() if isinstance(self.inputs, np.ndarray) else None
        for i, column in enumerate(columns):
            derived = self.derived.get(column, [])
            if not self.reads[:, derived].any():
                continue
            if scratch is not None and all(len(self.sources[k]) == 1 for k in derived):
                sums = self._moving(derived, scratch)
            else:
                sums = self._encoding_again(column, derived)
            rises[:, i] = self._losses(sums) - self.intact
        return rises

    def _moving(self, derived: list[int], scratch: Array) -> Array:
        """What is made from one column alone can be shuffled as it is."""
        values = scratch[:, derived]
        if self.slopes is not None:
            return self.sums + self.slopes[:, derived] @ (values[self.order] - values).T
        scratch[:, derived] = values[self.order]
        sums = self._updated(scratch, derived)
        scratch[:, derived] = values
        return sums

    def _encoding_again(self, column: int, derived: list[int]) -> Array:
        table = pd.DataFrame(self.X).copy(deep=False)
        table.isetitem(column, table.iloc[self.order, column].array)
        shuffled = table if isinstance(self.X, pd.DataFrame) else table.to_numpy()
        return self._updated(self.model.learner_inputs(shuffled)[self.j], derived)

    def _updated(self, inputs: Table, derived: list[int]) -> Array:
        sums, touched = self.sums.copy(), np.flatnonzero(self.reads[:, derived].any(axis=1))
        sums[touched] = self._sums(inputs, touched.tolist())
        return sums

    def _sums(self, inputs: Table, segments: Sequence[int]) -> Array:
        sums = np.zeros((len(segments), len(self.order)))
        if self.expansion and isinstance(first := self.expansion.learners[0], RowPreparingLearner):
            inputs = first.prepare_rows(inputs)
        for out, segment in zip(sums, segments, strict=True):
            self.expansion.add_to(out, inputs, *self.segments[segment])
        return sums

    def _losses(self, sums: Array) -> Array:
        corrections = np.cumsum(sums, axis=0).ravel()
        prediction = self.model.scales_[self.j].predict(self.base, self.start, corrections, self.labels)
        return np.average(self.measure.by_row(self.y, prediction).reshape(sums.shape), axis=1, weights=self.weight)

    def _reads(self) -> Array:
        """By segment, which of the learner's columns it may read."""
        reads = np.zeros((len(self.segments), len(self.sources)), dtype=bool)
        for row, (start, stop) in zip(reads, self.segments, strict=True):
            for learner in self.expansion.learners[start:stop]:
                for columns in _columns_read(learner):
                    row[columns] = True
        return reads

    def _slopes(self) -> Array | None:
        """By segment and column, if every learner is linear."""
        linear = [each.coef_ for each in self.expansion.learners if isinstance(each, _LINEAR)]
        if not linear or len(linear) < len(self.expansion):
            return None
        slopes = np.array(linear) * np.array(self.expansion.steps)[:, None]
        return np.array([slopes[start:stop].sum(axis=0) for start, stop in self.segments])


def _columns_read(learner: Predictor) -> Iterator[Array | slice]:
    if isinstance(learner, Composite):
        for part, _ in learner.parts():
            yield from _columns_read(part)
    elif isinstance(learner, HistogramTree):
        nodes = learner.nodes_
        yield nodes["feature"][nodes["left"] != np.arange(len(nodes))]
    elif isinstance(learner, BaseDecisionTree):
        yield learner.tree_.feature[learner.tree_.feature >= 0]
    else:
        yield slice(None)
