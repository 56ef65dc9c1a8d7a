"""Does boosting beat the base on rows that it has not seen, and by how much?"""

import warnings
from functools import partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.boosting.pipeline import ModifiedPipeline
from boostlab.boosting.scores import METRICS, residual_scores, spread
from boostlab.drawing.scene import Scene
from boostlab.evaluation.contenders import ALONE, BASE, BOOSTED, MODELS, check_model, contenders, predict_fold
from boostlab.evaluation.folds import Folds, make_folds
from boostlab.evaluation.jobs import Progress, run_jobs
from boostlab.evaluation.plots import fold_chart, learning_chart
from boostlab.evaluation.verdict import CONFIDENCE, paired_gain
from boostlab.inputs import as_table, target_names
from boostlab.loss.losses import make_loss
from boostlab.loss.measure import judge
from boostlab.seeds import draw_seed

SCORES = ["mae", "rmse", "r2", "loss"]
CURVE_POINTS = 5
FEWEST_ROWS = 15


def compare(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    groups: Any = None,
    n_jobs: int | None = None,
    *,
    split: str | None = None,
    split_by: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    progress: Progress = None,
) -> "Comparison":
    """Score the base, the learner alone and the boosted base on the same folds.

    Parameters
    ----------
    model : BoostedRegressor, BoostedRegressorCV or boosting ModifiedPipeline
        Copies are fitted in each fold. Their tuning and early stopping see only that fold's training rows.
    cv : int, scikit-learn splitter or list of (train, test) row positions
    groups, split, split_by
        The kind of split ("shuffled", "grouped", "ordered" or "range") and its values, as a column of X or as
        `groups`. If none is given, the model's own `split` and `split_by` apply.
    progress : None, False or function of (done, total)
        None shows a bar on long calls. A function may raise to cancel.

    Examples
    --------
    >>> from boostlab import BoostedRegressor
    >>> from boostlab.datasets import load_example
    >>> concrete = load_example("concrete")
    >>> result = compare(BoostedRegressor(base=concrete.base), concrete.X, concrete.y, progress=False)
    >>> result.verdict, list(result.table.index)
    ('better', ['base', 'learner alone', 'boosted'])
    """
    check_model(model)
    if isinstance(model, ModifiedPipeline):
        y = model.pick_target(y)
    elif split is None and split_by is None and (groups is None or model.split_by is None):
        split, split_by = model.split, model.split_by
        split = None if split == "shuffled" and groups is not None else split
    X, seed = as_table(X), draw_seed(random_state)
    folds = make_folds(X, y, sample_weight, groups, cv, split, split_by, seed)
    names = target_names(y, folds.sample.Y.shape[1])
    return Comparison(contenders(model, X.shape[1], seed), folds, names, n_jobs, progress)


class Comparison:
    """What `compare` found.

    Attributes
    ----------
    verdict : {"better", "no clear gain", "worse"}
        The boosted model against the base. `verdicts` has one for each target.
    sentence : str
    gain, interval : float, (float, float)
        The share of the base's loss that boosting removed, averaged over targets, and its 95% interval.
    table : DataFrame
        The mean over folds of mae, rmse, r2 and loss, and their standard deviations (``mae_std`` and so on),
        averaged over targets. The loss is the one judged: the MAE, or a quantile model's pinball loss.
    by_target : DataFrame
        The same, indexed by target and model.
    folds : DataFrame
        A row for each fold, target and model.
    """

    def __init__(
        self, models: dict[str, Any], folds: Folds, names: list[Any], n_jobs: int | None, progress: Progress
    ) -> None:
        self._models, self._folds, self._names, self._n_jobs = models, folds, names, n_jobs
        self._loss = judge(make_loss(models[BASE].loss, models[BASE].quantile), folds.sample.Y[:, 0]).loss
        self.measure = self._loss.label.removeprefix("absolute ")
        self.split = folds.splitter.kind
        residuals = self._residuals(progress)
        self._tabulate(residuals)
        base, boosted = (self._loss.value(np.vstack(residuals[name]), 0.0) for name in (BASE, BOOSTED))
        sizes = np.abs(folds.sample.Y).mean(axis=0)
        whole = paired_gain(folds, base, boosted, sizes)
        self.gain, self.interval = whole.value, (whole.low, whole.high)
        self.verdict, self.sentence = whole.verdict, whole.sentence(self.measure)
        gains = [paired_gain(folds, base[:, [j]], boosted[:, [j]], sizes[[j]]) for j in range(len(names))]
        self.verdicts = {name: gain.verdict for name, gain in zip(names, gains, strict=True)}
        self.sentences = {name: gain.sentence(self.measure) for name, gain in zip(names, gains, strict=True)}

    def _task(self, name: str, fold: int, train: Array) -> Any:
        who = "The boosted model" if name == BOOSTED else f"The {name}"
        where = f"{who} failed on fold {fold + 1} of {len(self._folds.pairs)}, with {len(train):,} training rows"
        test = self._folds.pairs[fold][1]
        return partial(predict_fold, self._models[name], self._folds, train, test, self._names, where)

    def _residuals(self, progress: Progress) -> dict[str, list[Array]]:
        pairs, Y = self._folds.pairs, self._folds.sample.Y
        twins = self._models[ALONE] is self._models[BOOSTED]
        names = [BASE, BOOSTED] if twins else [BASE, BOOSTED, ALONE]
        tasks = [self._task(name, fold, train) for name in names for fold, (train, _) in enumerate(pairs)]
        predictions = iter(run_jobs(tasks, self._n_jobs, progress, "Comparing"))
        residuals = {name: [Y[test] - next(predictions) for _, test in pairs] for name in names}
        return {ALONE: residuals[BOOSTED]} | residuals

    def _scores(self, fold: int, residuals: Array) -> Array:
        """`SCORES` for each target."""
        sample, test = self._folds.sample, self._folds.pairs[fold][1]
        weight = None if sample.weight is None else sample.weight[test]
        rows = []
        for y, d in zip(sample.Y.T, residuals.T, strict=True):
            variance = spread(y[test], weight) if len(test) > 1 else spread(y, sample.weight)
            scores = dict(zip(METRICS, residual_scores(d, variance, weight), strict=True))
            rows.append([*(scores[name] for name in SCORES[:-1]), self._loss.mean(d, 0.0, weight)])
        return np.array(rows)

    def _tabulate(self, residuals: dict[str, list[Array]]) -> None:
        by_model = [[self._scores(fold, d) for fold, d in enumerate(residuals[name])] for name in MODELS]
        scores = np.transpose(by_model, (1, 2, 0, 3))  # fold, target, model, score
        keys = [(fold, target, name) for fold in range(len(scores)) for target in self._names for name in MODELS]
        labels = pd.DataFrame(keys, columns=["fold", "target", "model"])
        self.folds = labels.join(pd.DataFrame(scores.reshape(len(keys), -1), columns=SCORES))
        self.table = _summary(scores.mean(axis=1), pd.Index(MODELS, name="model"))
        self.by_target = _summary(scores, pd.MultiIndex.from_frame(labels[labels["fold"] == 0][["target", "model"]]))

    def plot(self, learning_curve: bool = False) -> Any:
        """A matplotlib figure of each target's error fold by fold, and if asked of the learning curve, which refits."""
        from boostlab.drawing.still import figure  # matplotlib is slow to load

        charts = [fold_chart(self.folds, name, "Held-out MAE") for name in self._names]
        charts += [learning_chart(self.learning_curve(), "Held-out MAE")] if learning_curve else []
        return figure(
            Scene(list(charts), 0, columns=2 if len(charts) in (2, 4) else min(len(charts), 3)), 0, self.sentence
        )

    def learning_curve(self, progress: Progress = None) -> pd.DataFrame:
        """Held-out MAE of the base and the boosted model against the number of training rows, on the same folds.

        A size too small to fit is left out, with a warning.
        """
        trains = [self._by_priority(train) for train, _ in self._folds.pairs]
        typical = float(np.mean(list(map(len, trains))))
        shares = np.geomspace(min(1, max(1 / 16, min(FEWEST_ROWS / typical, 0.5))), 1, CURVE_POINTS)
        by_size = {round(share * typical): share for share in shares}
        del by_size[round(typical)]  # the comparison itself is the last point
        cuts = [[np.sort(train[: max(1, round(share * len(train)))]) for train in trains] for share in by_size.values()]
        tasks = [self._task(name, *each) for cut in cuts for name in (BASE, BOOSTED) for each in enumerate(cut)]
        results = iter(run_jobs([partial(_attempt, task) for task in tasks], self._n_jobs, progress, "Learning curve"))
        rows = []
        for size in by_size:
            found = [[next(results) for _ in trains] for _ in (BASE, BOOSTED)]
            errors = [each for predictions in found for each in predictions if isinstance(each, str)]
            if errors:
                warnings.warn(f"The learning curve leaves out {size:,} rows. {errors[0]}", stacklevel=2)
            else:
                rows.append([size, *map(self._mean_error, found)])
        rows.append([round(typical), *self.table.loc[[BASE, BOOSTED], "mae"]])
        return pd.DataFrame(rows, columns=["rows", BASE, BOOSTED])

    def _by_priority(self, train: Array) -> Array:
        """The training rows in the order of their use: the latest first, or else whole units at random."""
        splitter = self._folds.splitter
        units = splitter.units[train]
        if splitter.kind == "ordered":
            return train[np.argsort(-units, kind="stable")]
        rank = np.random.default_rng(splitter.seed + 1).permutation(units.max() + 1)
        return train[np.argsort(rank[units], kind="stable")]

    def _mean_error(self, predictions: list[Array]) -> float:
        Y, pairs = self._folds.sample.Y, self._folds.pairs
        return float(np.mean([self._scores(i, Y[pairs[i][1]] - each)[:, 0] for i, each in enumerate(predictions)]))

    def _shown(self) -> pd.DataFrame:
        table = self.by_target if len(self._names) > 1 else self.table
        headings = {name: METRICS[name] for name in SCORES[:-1]}
        if self.measure != "error":
            headings["loss"] = self.measure.capitalize()
        cells = {
            heading: [f"{mean:.4g} ± {std:.2g}" for mean, std in zip(table[name], table[f"{name}_std"], strict=True)]
            for name, heading in headings.items()
        }
        return pd.DataFrame(cells, index=table.index).rename_axis([None] * table.index.nlevels)

    def _notes(self) -> list[str]:
        notes = [f"{name}: {sentence}" for name, sentence in self.sentences.items()] if len(self._names) > 1 else []
        n_folds = len(self._folds.pairs)
        return [*notes, f"Mean ± standard deviation over {n_folds} {self.split} folds; {CONFIDENCE:.0%} intervals."]

    def __repr__(self) -> str:
        return "\n".join([self.sentence, self._shown().to_string(), *self._notes()])

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(escape, self._notes()))
        # The classes keep MathJax from reading a $ in a target's name as the start of a formula.
        return (
            '<div class="boostlab-comparison tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{escape(self.sentence)}</strong></p>{self._shown().to_html(border=0)}<p>{notes}</p></div>"
        )


def _summary(scores: Array, index: pd.Index) -> pd.DataFrame:
    """Means and standard deviations over the first axis, the folds."""
    deviation = scores.std(axis=0, ddof=1) if len(scores) > 1 else np.full(scores.shape[1:], np.nan)
    values = np.hstack([each.reshape(len(index), -1) for each in (scores.mean(axis=0), deviation)])
    return pd.DataFrame(values, index, [*SCORES, *(f"{name}_std" for name in SCORES)])


def _attempt(task: Any) -> Any:
    try:
        return task()
    except ValueError as error:
        return str(error)
