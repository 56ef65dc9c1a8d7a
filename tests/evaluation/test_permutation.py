import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import PolynomialFeatures

from boostlab import BoostedRegressor, BoostedRegressorCV
from boostlab.evaluation.importances import staged_importances
from boostlab.loss.measure import Measure

MODELS = {
    "tree": BoostedRegressor(n_stages=4),
    "exact tree": BoostedRegressor("tree", n_stages=4, loss="huber"),
    "linear": BoostedRegressor("ridge", n_stages=4, transformer="spline"),
    "kernel": BoostedRegressor("kernel_ridge", n_stages=4, target_transformer="yeo_johnson"),
    "mixed columns": BoostedRegressor(n_stages=4, transformer=PolynomialFeatures()),
    "exposure": BoostedRegressor(n_stages=4, loss="poisson", exposure="years"),
    "auto": BoostedRegressorCV(loss="ls"),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_rises_equal_those_from_predicting_each_shuffled_table(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 2, (120, 4)), columns=["a", "b", "idle", "years"])
    y, weight = rng.poisson(X["a"] * X["b"] ** 3 * X["years"]), rng.uniform(1, 2, len(X))
    if name != "mixed columns":
        X["kind"] = np.where(y > 8, "high", "low")
    model = MODELS[name].set_params(base="3 * a").fit(X, y)
    measure = Measure.at_base(model.losses_[0], y, next(model.staged_predict(X)), weight / weight.mean())
    order = np.random.default_rng(7).permutation(len(X))

    def losses(seen):
        return np.array([np.average(measure.by_row(y, each), weights=weight) for each in model.staged_predict(X, seen)])

    expected = [losses(X.assign(**{column: X[column].to_numpy()[order]})) - losses(X) for column in X]
    rises = staged_importances(model, X, y, 1, 7, sample_weight=weight)[:, :, 0]
    assert rises.max() > 0.01
    assert_allclose(rises, np.transpose(expected), atol=1e-8)
