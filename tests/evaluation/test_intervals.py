import numpy as np
import pytest

from boostlab import BoostedRegressor, BoostedRegressorCV
from boostlab.evaluation.bands.scores import Scores
from boostlab.evaluation.intervals import predict_quantiles


def table(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return x[:, None], 10 * x + np.sin(6 * x) + (0.05 + x) * rng.normal(size=rows)


@pytest.fixture(scope="module")
def model():
    return BoostedRegressorCV("10 * x0", cv=3, random_state=0).fit(*table(400, 0))


def test_a_band_holds_its_share_and_follows_the_noise(model):
    X, y = table(4000, 1)
    lower, upper = model.predict_interval(X)
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(0.9, abs=0.035)
    width = upper - lower
    assert width[X[:, 0] > 0.8].mean() > 2.5 * width[X[:, 0] < 0.2].mean()


def test_bands_nest_around_the_prediction(model):
    X, _ = table(100, 1)
    lower, upper = np.stack([model.predict_interval(X, each) for each in (0.01, 0.5, 0.9, 0.99, 0.9999)], axis=1)
    assert (np.diff([*lower[::-1], model.predict(X), *upper], axis=0) >= 0).all() and np.isfinite(upper).all()
    np.testing.assert_array_equal(model.truncated(1).predict_interval(X), [lower[2], upper[2]])


@pytest.mark.parametrize("rows", [8, 19, 50])
def test_small_samples_cover_on_average(rows):
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        scores, new = Scores(rng.normal(size=rows), np.arange(rows)), rng.normal(size=500)
        below, above = scores.quantile(0.05), scores.quantile(0.95)
        held.append(np.mean((below <= new) & (new <= above)))
    assert np.mean(held) == pytest.approx(0.9, abs=0.025)


def test_bands_are_shaped_like_y_and_in_its_units():
    X, y = table(40, 0)
    lower, upper = BoostedRegressorCV(cv=2, random_state=0).fit(X, np.c_[y, 1e6 * y]).predict_interval(X[:7])
    assert lower.shape == upper.shape == (7, 2)
    np.testing.assert_allclose((upper - lower)[:, 1], 1e6 * (upper - lower)[:, 0], rtol=0.01)


@pytest.mark.parametrize("coverage", [0, 1, 90, "0.9"])
def test_a_bad_coverage(model, coverage):
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval([[0.5]], coverage)


def test_quantiles_never_cross():
    (X, y), grid = table(40, 0), np.linspace(-1, 2, 500)[:, None]
    models = [BoostedRegressor(loss="quantile", quantile=level).fit(X, y) for level in (0.6, 0.4, 0.5)]
    raw = np.array([model.predict(grid) for model in models])
    assert (raw[1] > raw[0]).any()
    high, low, middle = predict_quantiles(models, grid)
    np.testing.assert_array_equal([low, middle, high], np.sort(raw, axis=0))
    with pytest.raises(ValueError, match="loss='ls'"):
        predict_quantiles([BoostedRegressor().fit(X, y)], grid)
