import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit, cross_val_score, cross_validate
from sklearn.preprocessing import StandardScaler

from boostlab import BoostedRegressor, BoostedRegressorCV, ModifiedPipeline, compare, jobs
from boostlab.datasets import load_benchmark


def table(rows=120, missed=3.0, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.random(rows), "z": rng.random(rows), "run": np.arange(rows) // 10})
    return X, 10 * X["x"] + missed * X["z"] + 0.3 * rng.normal(size=rows)


def quick(base="10 * x", **settings):
    return BoostedRegressor("linear", **{"base": base, "n_stages": 1, "learning_rate": 1.0} | settings)


def test_the_table_equals_scikit_learns_cross_validation():
    (X, y), cv = table(), KFold(4, shuffle=True, random_state=1)
    result = compare(quick(), X, y, cv)
    scoring = {"mae": "neg_mean_absolute_error", "rmse": "neg_root_mean_squared_error", "r2": "r2"}
    oracles = {"base": quick(n_stages=0), "learner alone": LinearRegression(), "boosted": quick()}
    assert list(result.table.index) == list(oracles)
    for row, model in oracles.items():
        scores = cross_validate(model, X, y, cv=cv, scoring=scoring)
        for name in scoring:
            values = np.abs(scores[f"test_{name}"])
            assert result.table.loc[row, [name, f"{name}_std"]].tolist() == pytest.approx(
                [values.mean(), values.std(ddof=1)]
            )
    assert result.gain == pytest.approx(1 - result.table["mae"]["boosted"] / result.table["mae"]["base"])
    assert list(result.folds.columns) == ["fold", "target", "model", "mae", "rmse", "r2", "loss"]
    low, high = result.interval
    assert result.sentence == f"Boosting cut the error by {result.gain:.0%} ({low:.0%} to {high:.0%})."


def test_the_interval_is_the_corrected_t_interval_of_the_log_ratio():
    X, y = table()
    train, test = np.arange(90), np.arange(90, 120)
    result = compare(quick(), X, y, [(train, test)])
    base, boosted = (np.abs(y[test] - f) for f in quick().fit(X.iloc[train], y[train]).staged_predict(X.iloc[test]))
    margin = stats.t.ppf(0.975, 29) * stats.sem(boosted / boosted.mean() - base / base.mean()) * np.sqrt(1 + 30 / 90)
    assert result.interval == pytest.approx(1 - boosted.mean() / base.mean() * np.exp([margin, -margin]))


def test_each_verdict():
    X, y = table(missed=0)
    assert compare(BoostedRegressor(base="10 * x", learning_rate=1.0), X, y).verdict == "worse"
    assert compare(quick(n_stages=0), X, y).verdict == "no clear gain"
    assert compare(quick(), X, X["x"] * 3 + X["x"] * 7).verdict == "no clear gain"  # rounding is no evidence
    assert compare(quick(), X, 10 * X["x"] + 3).gain == pytest.approx(1)


def test_noise_rarely_wins_and_a_clear_gain_always_does():
    timid = quick(learning_rate=0.2)
    assert sum(compare(timid, *table(60, 0, seed)).verdict == "better" for seed in range(20)) <= 1
    assert all(compare(quick(), *table(60, 3, seed)).verdict == "better" for seed in range(5))


def test_repeating_folds_or_rows_adds_no_evidence():
    X, y = table(60, missed=0.3)
    width = np.ptp(compare(quick(), X, y).interval)
    assert np.ptp(compare(quick(), X, y, RepeatedKFold(n_repeats=6, random_state=0)).interval) > 0.7 * width
    rows = np.tile(np.arange(60), 10)
    assert np.ptp(compare(quick(), X.iloc[rows], y.iloc[rows], groups=rows).interval) == pytest.approx(width)


def test_groups_stop_a_leak():
    X, y = table(missed=0)
    y = y + np.random.default_rng(1).normal(size=12)[X["run"]] * 3
    model = BoostedRegressor(base="10 * x", n_stages=30)
    assert compare(model, X, y).verdict == "better"
    for settings in ({"groups": X["run"]}, {"split_by": "run"}, {"groups": X["run"], "cv": GroupKFold(4)}):
        assert compare(model, X, y, **settings).verdict != "better"
    assert compare(model.set_params(split_by="run"), X, y).split == "grouped"


class Witness(RegressorMixin, BaseEstimator):
    """A base that notes the rows on which it is fitted."""

    seen = []  # noqa: RUF012

    def fit(self, X, y):
        self.seen.append(X.index.to_numpy())
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize("model", [quick(Witness(), early_stopping=True), BoostedRegressorCV(Witness(), cv=2)])
def test_tuning_sees_only_training_rows_and_splits_them_alike(model):
    X, y = table(50)
    Witness.seen.clear()
    compare(model, X, y, [(np.arange(40), np.arange(40, 50))], groups=X["run"])
    assert min(map(len, Witness.seen)) < 40
    assert all(rows.max() < 40 and set(np.bincount(rows // 10)) <= {0, 10} for rows in Witness.seen)


def test_ordered_splitters_are_recognised():
    assert compare(quick(), *table(), TimeSeriesSplit(3)).split == "ordered"


def test_targets_count_alike_whatever_their_size():
    X, y = table()
    Y = pd.DataFrame({"<b>small</b>": y, "large": table(missed=0)[1] * 1e9})
    result = compare(quick(["10 * x", "1e10 * x"]), X, Y)
    singles = [compare(quick(base), X, Y[name]) for base, name in zip(["10 * x", "1e10 * x"], Y, strict=True)]
    assert result.gain == pytest.approx(np.mean([each.gain for each in singles]))
    assert list(result.verdicts.values()) == [each.verdict for each in singles]
    pd.testing.assert_frame_equal(result.by_target.loc["large"], singles[1].table)
    assert "<b>" not in result._repr_html_() and "&lt;b&gt;small" in result._repr_html_()
    assert result.sentence in repr(pickle.loads(pickle.dumps(result)))


def test_a_quantile_model_is_judged_by_its_pinball_loss():
    (X, y), cv = table(missed=0), KFold(4)
    model = quick(loss="quantile", quantile=0.9, n_stages=10)
    result = compare(model, X, y, cv)
    expected = cross_val_score(model, X, y, cv=cv, scoring=make_scorer(mean_pinball_loss, alpha=0.9)).mean()
    assert result.table["loss"]["boosted"] == pytest.approx(expected)
    assert result.verdict == "better" and result.table["mae"]["boosted"] > result.table["mae"]["base"]


def test_rows_of_weight_zero_are_as_good_as_absent():
    X, y = table()
    weight = np.r_[np.arange(1, 101), np.zeros(20)]
    with_them = compare(quick(), X, y.where(weight > 0, 1e9), sample_weight=weight)
    pd.testing.assert_frame_equal(
        with_them.table, compare(quick(), X[:100], y[:100], sample_weight=2 * weight[:100]).table
    )


@pytest.mark.parametrize("index", [None, 1])
def test_a_boosting_pipeline(index):
    X, _, Y, _ = load_benchmark(return_split=True)
    steps = [("scaler", StandardScaler()), ("reg", Ridge())]
    pipe = ModifiedPipeline(steps, target_index=index, base_boosting_options={"n_estimators": 1})
    errors = np.abs(Y.to_numpy() - X.to_numpy()).mean(axis=0)
    assert compare(pipe, X, Y).table["mae"]["base"] == pytest.approx(errors.mean() if index is None else errors[index])


def test_the_learning_curve_falls_to_the_tables_value():
    result = compare(BoostedRegressor(base="10 * x", n_stages=20), *table(300))
    curve = result.learning_curve()
    assert list(curve.columns) == ["rows", "base", "boosted"] and curve["rows"].is_monotonic_increasing
    assert curve.iloc[-1].tolist() == pytest.approx([240, *result.table["mae"][["base", "boosted"]]])
    assert curve["boosted"].iloc[0] > curve["boosted"].iloc[-1] and np.ptp(curve["base"]) < 1e-12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": 500}, "at least 500 rows"),
        ({"cv": 13, "split_by": "run"}, "at least 13 groups"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "also trains on"),
        ({"cv": [([0, 1], [999])]}, "Fold 1 of cv"),
        ({"cv": [([0, 1], [2, 3])], "split_by": "run"}, "both sides"),
        ({"cv": "five"}, "cv must be"),
        ({"progress": "yes"}, "progress must be"),
        ({"model": Ridge()}, "not Ridge"),
        ({"model": quick(lambda X: X["nope"])}, "The base failed on fold 1 of 5.*nope"),
        ({"model": BoostedRegressor(Ridge(-1), base="x")}, "The boosted model failed on fold 1 of 5.*alpha"),
    ],
)
def test_bad_input(settings, message):
    X, y = table()
    with pytest.raises(ValueError, match=message):
        compare(**{"model": quick(), "X": X, "y": y} | settings)


def test_progress_counts_up_and_can_cancel_inside_a_fit(monkeypatch):
    calls = []
    compare(quick(), *table(), progress=lambda *counts: calls.append(counts))
    assert calls == sorted(calls) and calls[0] == (0, 15) and calls[-1] == (15, 15)

    def cancel(done, total):
        calls.append(done)
        if calls[-3:] == [5, 5, 5]:
            raise LookupError("stop")

    monkeypatch.setattr(jobs, "PULSE_SECONDS", 0)
    with pytest.raises(LookupError, match="stop"):
        compare(quick(n_stages=50), *table(), progress=cancel)
