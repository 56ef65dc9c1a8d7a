import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, permutation_test_score
from sklearn.pipeline import Pipeline

from boostlab import BoostedRegressor

rng = np.random.default_rng(0)
old = pd.DataFrame(rng.normal(size=(200, 2)), columns=["wind speed", "load"])
y = 5 + 3 * old["wind speed"] - old["load"] + rng.normal(0, 0.1, 200)
X = old.assign(extra=rng.normal(size=200))[["load", "extra", "wind speed"]]
QUIET = {"verbose": -1, "n_jobs": 1}


def own(model, table=old):
    return model, model.predict(table)


MODELS = {
    "LGBMRegressor": lambda: own(lightgbm.LGBMRegressor(n_estimators=9, **QUIET).fit(old, y)),
    "lightgbm.Booster": lambda: own(lightgbm.train(QUIET, lightgbm.Dataset(old, y), 9)),
    "XGBRegressor": lambda: own(xgboost.XGBRegressor(n_estimators=9, n_jobs=1).fit(old, y)),
    "xgboost.Booster": lambda: own(xgboost.train({"nthread": 1}, xgboost.DMatrix(old, y), 9), xgboost.DMatrix(old)),
    "OLS": lambda: own(sm.OLS(y, old).fit()),
    "OLS with a constant": lambda: own(sm.OLS(y, sm.add_constant(old)).fit(), sm.add_constant(old)),
    "ols formula": lambda: own(smf.ols("y ~ Q('wind speed') + load", old.assign(y=y)).fit()),
    "frozen": lambda: own(FrozenEstimator(lightgbm.LGBMRegressor(n_estimators=9, **QUIET).fit(old, y))),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_fitted_base_gets_its_columns_by_name(name):
    base, expected = MODELS[name]()
    model = clone(BoostedRegressor(base=base, n_stages=1)).fit(X, y)
    assert_allclose(model.decompose(X)["base"], expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["LGBMRegressor", "xgboost.Booster", "OLS"])
def test_a_missing_column_is_named(name):
    with pytest.raises(ValueError, match="lacks: 'load'"):
        BoostedRegressor(base=MODELS[name]()[0]).fit(X.drop(columns="load"), y)


def test_a_base_fitted_to_an_array_goes_by_position():
    base = lightgbm.train(QUIET, lightgbm.Dataset(old.to_numpy(), y), 9)
    assert_allclose(BoostedRegressor(base=base, n_stages=0).fit(old, y).predict(old), base.predict(old.to_numpy()))


@pytest.mark.parametrize("search", [GridSearchCV, lambda *given, **k: RandomizedSearchCV(*given, n_iter=2, **k)])
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_fitted_base_in_a_search_grid_stays_as_it_was(search, wrapped):
    fitted, model = LinearRegression().fit(X, y + 100), BoostedRegressor(n_stages=0)
    model, key = (Pipeline([("boost", model)]), "boost__base") if wrapped else (model, "base")
    scores = search(model, {key: [fitted, LinearRegression()]}, cv=2).fit(X, y).cv_results_["mean_test_score"]
    assert scores.min() < -100 and scores.max() > 0.99
    assert_allclose(GridSearchCV(model, {key: [fitted]}, cv=2).fit(X, y).predict(X), fitted.predict(X))


@pytest.mark.parametrize("groups", [None, np.arange(200) % 4])
def test_a_permutation_test_is_not_undone_by_the_labels(groups):
    model = BoostedRegressor(n_stages=5)
    labelled, plain = (
        permutation_test_score(model, X, each, groups=groups, cv=2, n_permutations=3) for each in (y, y.values)
    )
    assert_allclose(labelled[1], plain[1])
