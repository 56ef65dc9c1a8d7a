import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.tree import DecisionTreeRegressor

from boostlab import BoostedRegressor, bias_variance, importances
from boostlab.datasets import CURVES, EXAMPLES, Curve, load_example


def test_parts_add_up_and_bagging_lowers_a_full_trees_variance():
    curve, tree = Curve("two_bumps", n_samples=50, noise=0.1), DecisionTreeRegressor()
    alone, bagged = (bias_variance(model, curve).by_stage.iloc[-1] for model in (tree, BaggingRegressor(tree)))
    for parts in (alone, bagged):
        assert parts[["bias2", "variance", "noise"]].sum() == pytest.approx(parts["error"], rel=0.02)
    assert bagged["variance"] < 0.85 * alone["variance"]


def test_a_constant_model_has_the_textbook_parts():
    curve = Curve("wave", n_samples=40, outliers=0.1)
    result = bias_variance(DummyRegressor(), curve, n_repeats=400)
    truth = curve.truth(result.along_x()["x"].to_numpy())
    noise = (Curve("wave", n_samples=200_000, outliers=0.1).sample().eval("y - 0.5 * x - sin(1.5 * x)")).var()
    expected = [truth.var(), (truth.var() + noise) / 40, noise]
    assert_allclose(result.by_stage.iloc[0][["bias2", "variance", "noise"]], expected, rtol=0.15)


def test_real_data_cannot_tell_bias_from_noise():
    result = bias_variance(BoostedRegressor(base="0.6 * income", n_stages=10), load_example("engel"), n_repeats=5)
    assert list(result.by_stage) == ["bias2_plus_noise", "variance", "error"]
    assert result.by_stage["variance"][0] == pytest.approx(0, abs=1e-20) and result.by_stage["variance"][10] > 1
    assert "cannot be told apart" in repr(result)


@pytest.mark.parametrize("learner", [None, "ridge"])
def test_permutation_importance_is_of_the_correction_alone(learner):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 3)), columns=["known", "missed", "idle"])
    y = 100 * X["known"] + X["missed"]
    model = BoostedRegressor(learner, base="100 * known").fit(X[:1000], y[:1000])
    # Shuffling a term of unit variance adds twice that to the squared error.
    assert_allclose(importances(model, X[1000:], y[1000:]), [0, 2, 0], atol=0.25)
    if learner:
        with pytest.raises(ValueError, match="permutation"):
            importances(model, method="impurity")
    else:
        assert importances(model, method="impurity")["missed"] > 0.99


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_fit_and_carry_their_credit(name):
    example = load_example(name)
    model = BoostedRegressor(base=example.base, loss="auto", n_stages=30).fit(example.X, example.y)
    assert model.score(example.X, example.y) > (0.5 if model.loss_ == "ls" else 0.05)  # single events are mostly chance
    assert ("Simulated" in example.credit) == ("simulated" in example.title)
    assert example.simulated == (name in CURVES)
    assert example.X.equals(load_example(name).X)
