"""A new loss or learner is one class and one entry, and then works everywhere."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from sklearn.base import BaseEstimator, RegressorMixin

from boostlab import BoostedRegressor, Lab, compare
from boostlab.learners.entries import CATALOGUE, Entry
from boostlab.loss.base import Loss
from boostlab.loss.losses import LOSSES
from boostlab.options import Option


class LogCosh(Loss):
    name, label = "log_cosh", "log-cosh loss"

    def value(self, y, raw):
        return np.logaddexp(y - raw, raw - y) - np.log(2)

    def pseudo_residual(self, y, raw):
        return np.tanh(y - raw)


class Curve(RegressorMixin, BaseEstimator):
    def __init__(self, degree=5):
        self.degree = degree

    def fit(self, X, y):
        self.terms_ = np.polyfit(X[:, 0], y, self.degree)
        return self

    def predict(self, X):
        return np.polyval(self.terms_, X[:, 0])


@pytest.fixture(autouse=True)
def entries(monkeypatch):
    monkeypatch.setitem(LOSSES, LogCosh.name, LogCosh)
    monkeypatch.setitem(CATALOGUE, "curve", Entry("Curve", Curve, {"degree": Option("Degree", 5, "Its power.", 1, 9)}))


rng = np.random.default_rng(0)
X = pd.DataFrame({"x": rng.uniform(0, 6, 200)})
y = (X["x"] + np.sin(X["x"]) + rng.normal(0, 0.1, 200)).rename("y")


@pytest.mark.parametrize("new", [{"loss": "log_cosh"}, {"learner": "curve"}, {"loss": "log_cosh", "learner": "curve"}])
def test_they_work_in_the_regressor_compare_and_the_panel(new):
    model = BoostedRegressor(base="x", n_stages=30, **new)
    assert model.fit(X, y).score(X, y) > 0.98
    assert compare(model, X, y).verdict == "better"
    lab = Lab(X.join(y), "y", base="x", n_stages=30, test_size=0)
    assert lab.widget is not None  # its controls must offer the new names too
    assert lab.update(**new).error is None
    assert_allclose(lab.model.predict(X), model.predict(X))
    assert len(lab.frame("overview")) and len(lab.frame("inside"))


def test_a_new_loss_gets_its_own_best_leaves():
    skewed = np.exp(rng.normal(size=200) + (X["x"] > 3))
    side = X > 3
    prediction = (
        BoostedRegressor(base="0", loss="log_cosh", n_stages=1, learning_rate=1).fit(side, skewed).predict(side)
    )
    for rows in side.groupby("x").indices.values():
        best = minimize_scalar(lambda c, rows=rows: LogCosh().mean(skewed.to_numpy()[rows], c), tol=1e-10).x
        assert_allclose(prediction[rows], best, rtol=1e-6)
