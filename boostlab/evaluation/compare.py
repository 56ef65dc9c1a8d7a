"""Does boosting beat the base on rows that it has not seen, and by how much?"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Seed, TableLike
from boostlab.boosting.model import StagedModel
from boostlab.boosting.scores import METRICS, residual_scores, spread
from boostlab.boosting.splits import Columns
from boostlab.drawing.scene import Scene
from boostlab.evaluation.cautions import Checks
from boostlab.evaluation.contenders import ALONE, BASE, BOOSTED, MODELS, Contest, contenders
from boostlab.evaluation.folds import CV, make_folds
from boostlab.evaluation.plots import fold_chart, learning_chart
from boostlab.evaluation.verdict import CONFIDENCE, Gain
from boostlab.inputs import target_names
from boostlab.jobs import Progress, run_jobs, track
from boostlab.loss.losses import make_loss
from boostlab.loss.measure import judge
from boostlab.seeds import draw_seed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCORES = ["mae", "rmse", "r2", "loss"]
CURVE_POINTS = 5
FEWEST_ROWS = 15


@runtime_checkable
class Face(Protocol):
    """An estimator that is a face on a boosted regressor, as the classifier and the pipeline are."""

    def as_regression(self, X: TableLike, y: TableLike) -> tuple[StagedModel, TableLike]: ...


def compare(
    model: StagedModel | Face,
    X: TableLike,
    y: TableLike,
    cv: CV = 5,
    groups: TableLike | None = None,
    n_jobs: int | None = None,
    *,
    split: str | None = None,
    split_by: Columns = None,
    sample_weight: TableLike | None = None,
    random_state: Seed = 0,
    progress: Progress = None,
) -> "Comparison":
    """Score the base, the learner alone and the boosted base on the same folds.

    Parameters
    ----------
    model : BoostedRegressor, BoostedRegressorCV, BoostedClassifier or boosting ModifiedPipeline
        Copies are fitted in each fold. Their tuning and early stopping see only that fold's training rows.
    cv : int, scikit-learn splitter or list of (train, test) row positions
    groups, split, split_by
        The kind of split ("shuffled", "grouped", "ordered" or "range") and its values, as a column of X or as
        `groups`. If none is given, the model's own `split` and `split_by` apply. If it has none, a table with dates
        holds out its latest rows, and any other is shuffled.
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
    if isinstance(model, Face):
        model, y = model.as_regression(X, y)
    if not isinstance(model, StagedModel):
        raise ValueError(
            "compare needs a BoostedRegressor, a BoostedRegressorCV, a BoostedClassifier, or a ModifiedPipeline with "
            f"base_boosting_options, not {type(model).__name__}. Try BoostedRegressor(your_learner, base=...)."
        )
    if split is None and split_by is None and (groups is None or model.split_by is None):
        split, split_by = model.split, model.split_by
        split = None if split == "shuffled" and groups is not None else split
    seed = draw_seed(random_state)
    folds = make_folds(X, y, sample_weight, groups, cv, split, split_by, seed)
    sample = folds.sample
    loss = make_loss(model.choose_loss(sample.X, sample.Y, sample.weight), model.quantile, model.power)
    measures = [judge(loss, column) for column in sample.Y.T]
    targets = target_names(y, len(measures))
    return Comparison(Contest(contenders(model, loss.name, seed), folds, targets, measures, n_jobs), progress)


class Comparison:
    """What `compare` found.

    Attributes
    ----------
    verdict : {"better", "no clear gain", "worse"}
        The boosted model against the base. `verdicts` has one for each target.
    sentence : str
        The `headline`, which gives the gain, then a note if dates chose the split, then the cautions.
    cautions : list of str
        Whatever qualifies the verdict. `findings` has the same, each with its remedy.
    gain, interval : float, (float, float)
        The share of the base's loss that boosting removed, averaged over targets, and its 95% interval.
    table : DataFrame
        The mean over folds of mae, rmse, r2 and loss, and their standard deviations (``mae_std`` and so on),
        averaged over targets. The loss is the one judged, which `measure` names: the MAE for measurements, the
        deviance, log loss or squared error for counts and the like, and the pinball loss for a quantile model.
    by_target : DataFrame
        The same, indexed by target and model.
    folds : DataFrame
        A row for each fold, target and model.
    """

    def __init__(self, contest: Contest, progress: Progress) -> None:
        self._contest, self._folds, self._names = contest, contest.folds, contest.targets
        labels = [each.label.removeprefix("absolute ") for each in contest.measures]
        self.measure = labels[0] if len(set(labels)) == 1 else "loss"
        self.split, self.split_note = self._folds.splitter.kind, self._folds.splitter.note
        names = [BASE, BOOSTED] if contest.models[ALONE] is contest.models[BOOSTED] else [BASE, BOOSTED, ALONE]
        with track(len(names) * len(self._folds.pairs), progress, "Comparing") as tracker:
            started = time.monotonic()
            predictions = contest.predict(names, tracker)
            self.findings = Checks(contest, predictions, self.measure, tracker).findings(time.monotonic() - started)
        self.cautions = [each.sentence for each in self.findings]
        self._tabulate({ALONE: predictions[BOOSTED]} | predictions)
        gain_for = partial(contest.gain, predictions[BASE], predictions[BOOSTED])
        whole = gain_for(list(range(len(labels))))
        self.gain, self.interval, self.verdict = whole.value, (whole.low, whole.high), whole.verdict
        self.headline, self.sentence = whole.sentence(self.measure), self._qualified(whole, self.measure)
        self.verdicts, self.sentences = {}, {}
        for j, (name, label) in enumerate(zip(self._names, labels, strict=True)):
            gain = gain_for([j])
            self.verdicts[name] = gain.verdict
            self.sentences[name] = gain.sentence(label) if len(labels) > 1 else self.sentence

    def _qualified(self, gain: Gain, measure: str) -> str:
        cautions = [f"Caution: {each[0].lower()}{each[1:]}" for each in self.cautions]
        return " ".join(filter(None, [gain.sentence(measure), self.split_note, *cautions]))

    def _scores(self, fold: int, predictions: Array) -> Array:
        """`SCORES` for each target."""
        sample, test = self._folds.sample, self._folds.pairs[fold][1]
        weight = None if sample.weight is None else sample.weight[test]
        rows = []
        for y, f, measure in zip(sample.Y.T, predictions.T, self._contest.measures, strict=True):
            variance = spread(y[test], weight) if len(test) > 1 else spread(y, sample.weight)
            scores = dict(zip(METRICS, residual_scores(y[test] - f, variance, weight), strict=True))
            loss = np.average(measure.by_row(y[test], f), weights=weight)
            rows.append([*(scores[name] for name in SCORES[:-1]), loss])
        return np.array(rows)

    def _tabulate(self, predictions: dict[str, Array]) -> None:
        ends = np.cumsum([len(test) for _, test in self._folds.pairs])[:-1]
        by_model = [[self._scores(*each) for each in enumerate(np.split(predictions[name], ends))] for name in MODELS]
        scores = np.transpose(by_model, (1, 2, 0, 3))  # fold, target, model, score
        keys = [(fold, target, name) for fold in range(len(scores)) for target in self._names for name in MODELS]
        labels = pd.DataFrame(keys, columns=["fold", "target", "model"])
        self.folds = labels.join(pd.DataFrame(scores.reshape(len(keys), -1), columns=SCORES))
        self.table = _summary(scores.mean(axis=1), pd.Index(MODELS, name="model"))
        self.by_target = _summary(scores, pd.MultiIndex.from_frame(labels[labels["fold"] == 0][["target", "model"]]))

    @property
    def loss_label(self) -> str:
        """The name of the judged loss, as on an axis."""
        return "MAE" if self.measure == "error" else self.measure

    def plot(self, learning_curve: bool = False) -> "Figure":
        """A matplotlib figure of each target's error fold by fold, and if asked of the learning curve, which refits."""
        from boostlab.drawing.still import figure  # matplotlib is slow to load

        label = f"Held-out {self.loss_label}"
        charts = [fold_chart(self.folds, name, label) for name in self._names]
        charts += [learning_chart(self.learning_curve(), label)] if learning_curve else []
        return figure(
            Scene(list(charts), 0, columns=2 if len(charts) in (2, 4) else min(len(charts), 3)), 0, self.sentence
        )

    def learning_curve(self, progress: Progress = None) -> pd.DataFrame:
        """The judged loss of the base and the boosted model against the number of training rows, on the same folds.

        A size too small to fit is left out, with a warning.
        """
        trains = [self._by_priority(train) for train, _ in self._folds.pairs]
        typical = float(np.mean(list(map(len, trains))))
        shares = np.geomspace(min(1, max(1 / 16, min(FEWEST_ROWS / typical, 0.5))), 1, CURVE_POINTS)
        by_size = {round(share * typical): share for share in shares}
        del by_size[round(typical)]  # the comparison itself is the last point
        cuts = [[np.sort(train[: max(1, round(share * len(train)))]) for train in trains] for share in by_size.values()]
        tasks = [self._contest.task(name, *each) for cut in cuts for name in (BASE, BOOSTED) for each in enumerate(cut)]
        results = iter(
            run_jobs([partial(_attempt, task) for task in tasks], self._contest.n_jobs, progress, "Learning curve")
        )
        rows = []
        for size in by_size:
            found = [[next(results) for _ in trains] for _ in (BASE, BOOSTED)]
            errors = [each for predictions in found for each in predictions if isinstance(each, str)]
            if errors:
                warnings.warn(f"The learning curve leaves out {size:,} rows. {errors[0]}", stacklevel=2)
            else:
                rows.append([size, *(self._mean_loss(list(map(np.asarray, each))) for each in found)])
        rows.append([round(typical), *self.table.loc[[BASE, BOOSTED], "loss"]])
        return pd.DataFrame(rows, columns=["rows", BASE, BOOSTED])

    def _by_priority(self, train: Array) -> Array:
        """The training rows in the order of their use: the latest first, or else whole units at random."""
        splitter = self._folds.splitter
        units = splitter.units[train]
        if splitter.kind == "ordered":
            return train[np.argsort(-units, kind="stable")]
        rank = np.random.default_rng(splitter.seed + 1).permutation(units.max() + 1)
        return train[np.argsort(rank[units], kind="stable")]

    def _mean_loss(self, predictions: list[Array]) -> float:
        return float(np.mean([self._scores(fold, each)[:, -1] for fold, each in enumerate(predictions)]))

    def _shown(self) -> pd.DataFrame:
        table = self.by_target if len(self._names) > 1 else self.table
        headings = {name: METRICS[name] for name in SCORES[:-1]}
        if self.measure != "error":
            headings["loss"] = self.measure[0].upper() + self.measure[1:]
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
            f"<p><strong>{escape(self.headline)}</strong>{escape(self.sentence.removeprefix(self.headline))}</p>"
            f"{self._shown().to_html(border=0)}<p>{notes}</p></div>"
        )


def _summary(scores: Array, index: pd.Index) -> pd.DataFrame:
    """Means and standard deviations over the first axis, the folds."""
    deviation = scores.std(axis=0, ddof=1) if len(scores) > 1 else np.full(scores.shape[1:], np.nan)
    values = np.hstack([each.reshape(len(index), -1) for each in (scores.mean(axis=0), deviation)])
    return pd.DataFrame(values, index, [*SCORES, *(f"{name}_std" for name in SCORES)])


def _attempt(task: Callable[[], Array]) -> Array | str:
    try:
        return task()
    except ValueError as error:
        return str(error)
