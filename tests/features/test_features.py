import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import estimator_checks

from boostlab import BoostedRegressor
from boostlab.features import ArraySlicer, PolynomialBasis, RadialFeatures, SigmoidalFeatures, make_transform

TRANSFORMERS = [RadialFeatures(), SigmoidalFeatures(), ArraySlicer(np.index_exp[:, :1]), PolynomialBasis()]


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=lambda each: type(each).__name__)
def test_output_features_are_named(transformer):
    estimator_checks.check_transformer_get_feature_names_out("ours", transformer)
    estimator_checks.check_transformer_get_feature_names_out_pandas("ours", transformer)


def test_published_tables():
    X, mu = np.arange(1, 9).reshape(4, 2), np.linspace(0.1, 1, 10).reshape(5, 2)
    assert RadialFeatures(mu).fit_transform(X).round(2).tolist() == [[0.13, 0.22, 0.33, 0.47, 0.6]] + [[0] * 5] * 3
    expected = [[0.88, 0.85, 0.82, 0.78, 0.73], [0.99, 0.99, 0.99, 0.98, 0.97], [1] * 5, [1] * 5]
    assert SigmoidalFeatures(mu).fit_transform(X).round(2).tolist() == expected


def test_published_diabetes_unions():
    X, y = load_diabetes(return_X_y=True)
    union = make_union(
        make_pipeline(ArraySlicer(np.index_exp[:, np.array([2, 5])]), PolynomialFeatures()),
        make_pipeline(ArraySlicer(np.index_exp[:, [6, 8, 9]]), RadialFeatures(np.linspace(0, 1, 6).reshape(2, 3))),
    )
    assert union.fit_transform(X).shape == (442, 8)
    for transformer, r2 in ((union, 0.41693), (PolynomialBasis(), 0.59244)):
        model = BoostedRegressor(LinearRegression(), transformer=transformer, n_stages=1, learning_rate=1)
        assert model.fit(X, y).score(X, y) == pytest.approx(r2, abs=1e-5)
    centres = np.linspace(0, 10, 30).reshape(3, 10)
    assert make_union(PolynomialFeatures(), RadialFeatures(centres)).fit_transform(X).shape == (442, 69)


def test_different_bases_on_different_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=99), "b": rng.uniform(0, 6, 99), "kind": rng.choice(["p", "q"], 99)})
    y = X["a"] ** 2 + np.sin(X["b"]) + (X["kind"] == "p")
    model = BoostedRegressor("linear", transformer={"a": "polynomial", "b": "radial"}, n_stages=1, learning_rate=1)
    assert_allclose(model.fit(X, y).predict(X), y, atol=0.03)


def test_refusals():
    with pytest.raises(ValueError, match="32,468,435 features; the limit is 10,000. Lower"):
        make_transform("polynomial", degree=6).fit(np.zeros((10, 50)))
    with pytest.raises(ValueError, match="positive.*'b'"):
        make_transform("boxcox").fit(pd.DataFrame({"a": [1, 2], "b": [0, 1]}))
    with pytest.raises(ValueError, match="every row"):
        ArraySlicer(np.index_exp[:2, :]).fit(np.eye(3))
