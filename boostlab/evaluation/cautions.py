"""The ways in which a gain can be an illusion, and what to do about each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from boostlab.aliases import Array, ColumnName
from boostlab.boosting.splits import Splitter, in_time_order
from boostlab.evaluation.contenders import ALONE, BASE, BOOSTED, CONSTANT, Contest
from boostlab.evaluation.folds import Folds
from boostlab.evaluation.leaks import copies, exact_pair, group_means
from boostlab.evaluation.seen_rows import error_ratio_if_seen
from boostlab.evaluation.suspects import Suspects
from boostlab.evaluation.verdict import Gain
from boostlab.features.evidence import Evidence
from boostlab.jobs import Tracker
from boostlab.loss.links import IDENTITY

RECHECK_FOLDS = 3
FEWEST_SECONDS = 2.0  # a copy of a fitted base may always take this long


@dataclass(frozen=True)
class Finding:
    """A caution, and its remedy if a setting is one: another `split` and `split_by`, or columns to `drop`."""

    sentence: str
    action: str | None = None  # the remedy in a few words, as on a button
    split: str | None = None
    split_by: tuple[ColumnName, ...] = ()
    drop: tuple[ColumnName, ...] = ()


class Checks:
    """The checks on one contest's `predictions`. They refit fewer times than the contest did."""

    def __init__(self, contest: Contest, predictions: dict[str, Array], measure: str, tracker: Tracker) -> None:
        self.contest, self.predictions, self.measure, self.tracker = contest, predictions, measure, tracker
        self.folds = contest.folds
        self.rows, self.first = np.unique(self.folds.tested, return_index=True)  # repeated folds test a row again
        self.n_folds = min(RECHECK_FOLDS, len(self.folds.pairs))
        self.fit_sizes: list[int] = []  # the training rows of each refit so far
        every = list(range(len(contest.targets)))
        self.gained = [j for j in every if self._gain(BASE, BOOSTED, [j]).verdict == "better"] or every
        self.gain = self._gain(BASE, BOOSTED, self.gained)

    def findings(self, seconds: float) -> list[Finding]:
        """`seconds` is how long the contest took."""
        has_gain = self.gain.verdict == "better" and not sparse.issparse(self.folds.sample.X)
        found = self._about_inputs() if has_gain else []
        if self.contest.models[BASE].base is not None:
            found += [*self._worse_than_constant(), *self._seen_rows(max(seconds, FEWEST_SECONDS))]
        return found

    def _gain(self, before: str, after: str, targets: list[int]) -> Gain:
        return self.contest.gain(self.predictions[before], self.predictions[after], targets)

    def _worse_than_constant(self) -> Iterator[Finding]:
        try:
            tasks = [self.contest.task(CONSTANT, fold) for fold in range(len(self.folds.pairs))]
            self.predictions = self.predictions | {CONSTANT: np.vstack([task() for task in tasks])}
        except ValueError:  # a fold may have no best constant, as when it has no events
            return
        targets = self.contest.targets
        worse = [j for j in range(len(targets)) if self._is_clear(self._gain(BASE, CONSTANT, [j]))]
        if worse:
            which = f" for {_listed([targets[j] for j in worse])}" if len(targets) > 1 else ""
            yield Finding(
                f"The base is worse than a constant{which}, so it is easy to beat: check its units, scale and offset. "
                f"Against a constant, {self._gain(CONSTANT, BOOSTED, worse).clause(self.measure)}."
            )

    @staticmethod
    def _is_clear(gain: Gain) -> bool:
        return gain.verdict == "better" and gain.value > 0.05

    def _seen_rows(self, seconds: float) -> Iterator[Finding]:
        ratio = error_ratio_if_seen(self.contest, self.rows, self.predictions[BASE][self.first], seconds)
        if ratio:
            times = "many" if ratio > 100 else f"{ratio:.1f}"
            yield Finding(
                f"The base seems to have seen these rows: a refitted copy errs {times} times as much on rows that it "
                "has not. Scores and bands will be too hopeful. Pass it unfitted, or use rows that it never saw."
            )

    def _about_inputs(self) -> list[Finding]:
        suspects = self._suspects()
        found = list(self._leaks(suspects))
        if found:  # a leak would carry any refit
            return found
        for recheck in self._rechecks(suspects):
            if finding := recheck():  # the next comparison, with its remedy, will look further
                return [finding]
            if not self._can_afford_more():
                break
        return []

    def _can_afford_more(self) -> bool:
        """Whether one more recheck would stay well within the contest's own work, in fits and in training rows."""
        n_models = 1 if self.contest.models[ALONE] is self.contest.models[BOOSTED] else 2
        contest = [len(train) for train, _ in self.folds.pairs] * n_models
        checks = self.fit_sizes + [len(self.folds.sample.Y) * 2 // 3] * self.n_folds
        return len(checks) <= 0.8 * len(contest) and sum(checks) <= 0.85 * sum(contest)

    def _suspects(self) -> Suspects:
        sample = self.folds.sample.take(self.rows)
        Y = sample.Y[:, self.gained]
        base, boosted = (self.predictions[name][self.first][:, self.gained] for name in (BASE, BOOSTED))
        loss = self.contest.measures[0].loss
        variance = None if loss.link is IDENTITY else loss.variance(loss.link.inverse(loss.raw(base)))
        sizes = np.ones(Y.shape) if variance is None else np.sqrt(variance + 0.05 * variance.mean(axis=0))
        before, after = (Evidence.of((Y - each) / sizes, sample.weight, None, None) for each in (base, boosted))
        removed = 1 - after.variance / np.maximum(before.variance, np.finfo(float).tiny)
        return Suspects(self.folds, self.rows, base, before, removed)

    def _leaks(self, suspects: Suspects) -> Iterator[Finding]:
        left_out = {*suspects.identifiers, self.contest.models[BASE].exposure}
        every_row = {name: values for name, values in suspects.numbers.items() if name not in left_out}
        columns = {name: values[self.rows] for name, values in every_row.items()}
        for j, base in zip(self.gained, suspects.base.T, strict=True):
            y = self.folds.sample.Y[self.rows, j]
            target = repr(self.contest.targets[j]) if len(self.contest.targets) > 1 else "the target"
            if names := copies(columns, y, base):
                problem = f"The gain rests on {_listed(names)}, which gives {target} away as a copy of it would"
            elif names := group_means(every_row, self.folds.sample.Y[:, j]):
                problem = f"The gain rests on {_listed(names)}, a mean of {target} that includes each row's own value"
            elif pair := exact_pair(columns, y, base):
                names = pair[0]
                problem = f"The gain rests on {_listed(names)}, as {target} is exactly {pair[1]}"
            else:
                continue
            advice = "Leave out whatever will not be known when you predict."
            yield Finding(f"{problem}. {advice}", f"Leave out {_listed(names)}", drop=tuple(names))

    def _rechecks(self, suspects: Suspects) -> Iterator[Callable[[], Finding | None]]:
        """The refits worth making, the likeliest first."""
        if names := suspects.row_numbers():
            yield partial(self._without, names)
        labels, kind = suspects.labels(), self.folds.splitter.kind
        yield from (partial(self._by_group, *label) for label in labels[:1])
        if kind != "range" and (time := suspects.time()):
            yield partial(self._by_time, *time)
        elif kind == "shuffled" and suspects.follows_row_order():
            yield partial(self._by_time, [], np.arange(len(suspects.frame), dtype=float))
        yield from (partial(self._by_group, *label) for label in labels[1:2])
        if combination := suspects.combination():
            yield partial(self._by_group, *combination)
        yield from (partial(self._by_group, *label) for label in labels[2:])

    def _without(self, names: list[ColumnName]) -> Finding | None:
        X = self.folds.sample.X
        shuffled, order = pd.DataFrame(X, copy=True), np.random.default_rng(0).permutation(len(X))
        for name in names:
            shuffled[name] = shuffled[name].array[order]
        sample = replace(self.folds.sample, X=shuffled if isinstance(X, pd.DataFrame) else shuffled.to_numpy())
        clause = self._if_lost(
            replace(self.folds, sample=sample, pairs=self.folds.pairs[-self.n_folds :]), 2 / 3, 2 / 3
        )
        if clause is None:
            return None
        sentence = f"The gain rests on {_listed(names)}, a row number or id: without it {clause}. Leave it out."
        return Finding(sentence, f"Leave out {_listed(names)}", drop=tuple(names))

    def _by_group(self, names: list[ColumnName], codes: Array) -> Finding | None:
        splitter = Splitter("grouped", codes, self.folds.splitter.seed)
        clause = self._if_lost(
            Folds(self.folds.sample, splitter, splitter.folds(RECHECK_FOLDS)[: self.n_folds]), 1 / 4, 2 / 3
        )
        if clause is None:
            return None
        values = "values" if len(names) == 1 else "combinations"
        sentence = (
            f"The gain holds only for {values} of {_listed(names)} that the model has seen: for new ones {clause}. "
            f"If new ones are what you will predict, split by {'it' if len(names) == 1 else 'those columns'}."
        )
        return Finding(sentence, f"Hold out by {_listed(names)}", "grouped", tuple(names))

    def _by_time(self, names: list[ColumnName], times: Array) -> Finding | None:
        splitter = Splitter("ordered", in_time_order(times), self.folds.splitter.seed)
        # A drift can leave a large gain by chance. But the order of rows may be no time, so it must lose nearly all.
        shares = (1 / 4, np.inf) if names else (1 / 5, 1 / 5)
        clause = self._if_lost(Folds(self.folds.sample, splitter, splitter.folds(5)[-self.n_folds :]), *shares)
        if clause is None:
            return None
        order = f"in {_listed(names)}" if names else "in the table"
        sentence = (
            f"The gain comes from neighbouring rows {order}, which the base misses alike: on later rows {clause}. "
            "If later rows are what you will predict, use an ordered split."
        )
        return Finding(sentence, "Hold out the latest rows", "ordered", tuple(names))

    def _if_lost(self, folds: Folds, share_if_clear: float, share_if_unclear: float) -> str | None:
        """What boosting does on these folds, in words, if it keeps less than such a share of its gain there."""
        try:
            # One fold may show that the gain stays. In a drift, chance could show that too.
            can_stop = folds.splitter.kind != "ordered" and len(folds.pairs) > 1
            gain = self._gain_on(folds, 0.8 * self.gain.value if can_stop else np.inf)
        except ValueError:  # the model may refuse a label that it has not seen, and then it has no gain there
            self.tracker.total = self.tracker.done
            return "the model fails" if folds.sample is self.folds.sample else None
        if gain is None:
            return None
        share = share_if_clear if gain.verdict == "better" else share_if_unclear
        return gain.clause(self.measure) if gain.value < share * self.gain.value else None

    def _gain_on(self, folds: Folds, enough: float) -> Gain | None:
        """None if the last fold alone shows a clear gain of `enough`, or if changed inputs have spoilt the base."""
        last, others = (replace(folds, pairs=pairs) for pairs in (folds.pairs[-1:], folds.pairs[:-1]))
        contest = replace(self.contest, folds=last)
        base, boosted = self._refit(last)
        gain = contest.gain(base, boosted, self.gained)
        if gain.verdict == "better" and gain.value > enough:
            return None
        is_changed = folds.sample is not self.folds.sample
        if is_changed and self._is_clear(contest.gain(base, self.predictions[BASE][-len(base) :], self.gained)):
            return None
        if others.pairs:
            base, boosted = np.hstack([self._refit(others), [base, boosted]])
        return replace(contest, folds=folds).gain(base, boosted, self.gained)

    def _refit(self, folds: Folds) -> list[Array]:
        self.fit_sizes += [len(train) for train, _ in folds.pairs]
        return replace(self.contest, folds=folds).before_and_after(self.tracker)


def _listed(names: list[ColumnName]) -> str:
    *others, last = [*map(repr, names[:3]), f"{len(names) - 3} more"] if len(names) > 4 else list(map(repr, names))
    return f"{', '.join(others)} and {last}" if others else last
