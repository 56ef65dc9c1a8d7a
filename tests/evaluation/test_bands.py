import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from boostlab import BoostedRegressor, BoostedRegressorCV, Formula
from boostlab.evaluation.bands.scores import Scores
from boostlab.evaluation.intervals import BandedModel

both_models = pytest.mark.parametrize("kind", [BoostedRegressor, BoostedRegressorCV])


def held(model, X, y):
    lower, upper = model.predict_interval(X)
    return np.mean((lower <= y) & (y <= upper))


@both_models
def test_a_band_of_rare_counts_is_never_negative(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, 1500), "power": rng.uniform(40, 200, 1500)})
    X["prior"] = 0.12 * np.exp(-0.02 * (X["age"] - 40))
    model = BandedModel(kind(base="prior", random_state=0)).fit(X, rng.poisson(X["prior"]))
    lower, upper = model.predict_interval(X)
    assert lower.min() == 0 and upper.mean() < 1.5
    assert held(model, X, rng.poisson(X["prior"])) > 0.87


@both_models
def test_a_band_widens_beyond_the_range_only_where_the_miss_moves(kind):
    rng = np.random.default_rng(7)
    X = pd.DataFrame({"v": rng.uniform(0, 20, 300), "humidity": rng.uniform(30, 70, 300)})
    y = 0.8 * X["v"] + 0.05 * X["v"] ** 2 + rng.normal(0, 0.2, 300)
    slow = X["v"] <= X["v"].quantile(0.7)
    model = BandedModel(kind(base=Formula("k * v", {"k": 1}), random_state=0)).fit(X[slow], y[slow])
    assert held(model, X[~slow], y[~slow]) >= 0.8
    lower, upper = model.predict_interval(pd.DataFrame({"v": [7, 7, 18], "humidity": [50, 80, 50]}))
    within, humid, fast = upper - lower
    assert humid < 1.5 * within and fast > 3 * within


def test_a_band_of_counts_has_whole_ends_and_holds_a_likely_zero():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"prior": rng.uniform(1, 6, 2000)})
    model = BoostedRegressor(base="prior", loss="poisson", n_stages=0, random_state=0)
    lower, upper = BandedModel(model).fit(X, rng.poisson(X["prior"])).predict_interval(X)
    assert (np.r_[lower, upper] % 1 == 0).all() and not lower[X["prior"] < 2].any()
    chances = poisson.cdf(upper, X["prior"]) - poisson.cdf(lower - 1, X["prior"])
    assert chances.mean() == pytest.approx(0.9, abs=0.02) and chances.min() > 0.8


@pytest.mark.parametrize("centred", [False, True])
def test_ten_groups_cover_new_groups_on_average(centred):
    rng, labels, shares = np.random.default_rng(0), np.arange(200) // 20, []
    for _ in range(400):
        y, new = 0.9 * rng.normal(size=10)[labels] + 0.19**0.5 * rng.normal(size=200), rng.normal(size=500)
        if centred:
            y, new = y - (y.sum() - np.bincount(labels, y))[labels] / 180, new - y.mean()
        scores = Scores(y, labels, centred=centred)
        shares.append(np.mean((scores.quantile(0.05) <= new) & (new <= scores.quantile(0.95))))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.025)
