from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from targets import draw

from boostlab import BoostedRegressor, HistogramTree, LineSearch
from boostlab.learners.catalogue import available_learners
from boostlab.loss.losses import LOSSES, make_loss

ABLE = {"histogram_tree", "tree", "random_forest", "extra_trees", "histogram_boosting"}
ABLE |= {"lightgbm", "xgboost", "catboost"}


def table(loss, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"kind": rng.choice(["p", "q"], 80), "load": rng.uniform(0, 6, 80), "age": rng.normal(size=80)})
    y = draw(loss, (np.sin(2 * X["load"]) + X["load"] / 2 - X["age"] ** 2 / 2).to_numpy(), rng)
    return X.assign(load=X["load"].mask(rng.random(80) < 0.1)), y


def worst_fall(model, X, column="load", sign=1):
    grid = np.linspace(-3, 7, 60)
    rows = X.iloc[np.repeat(np.arange(12), len(grid))].assign(**{column: np.tile(grid, 12)})
    return -(sign * np.diff(model.predict(rows).reshape(12, -1))).min()


@pytest.mark.parametrize("loss", LOSSES)
@given(
    st.integers(0, 1000),
    st.sampled_from([{}, {"subsample": 0.5}, {"learner": "tree"}, {"transformer": "standardscaler"}]),
    st.sampled_from([None, LineSearch(regularization=0.01), LineSearch(opt_method="none")]),
)
def test_a_monotone_correction_never_falls(loss, seed, settings, search):
    X, y = table(loss, seed)
    model = BoostedRegressor(loss=loss, n_stages=6, learning_rate=1, line_search=search, random_state=0, **settings)
    model.set_params(monotone={"load": 1, "age": -1}).fit(X, y)
    assert worst_fall(model, X) <= 1e-12 and worst_fall(model, X, "age", -1) <= 1e-12


@pytest.mark.parametrize("name", LOSSES)
@given(st.integers(0, 1000), st.sampled_from([0, 3]))
def test_pooled_leaves_never_raise_the_training_loss(name, seed, l2):
    X, y = table(name, seed)
    tree = HistogramTree(5, l2_regularization=l2)
    model = BoostedRegressor(tree, loss=name, n_stages=4, learning_rate=1, monotone={"load": 1, "age": -1}).fit(X, y)
    for before, after in pairwise(map(make_loss(name).link.forward, model.staged_predict(X))):
        loss = make_loss(name).fixed_at(y, before, None)
        assert loss.mean(y, after) <= loss.mean(y, before) * (1 + 1e-12)


@pytest.mark.parametrize("learner", available_learners())
def test_a_learner_honours_the_constraint_or_is_refused_by_name(learner):
    X, y = table("gamma", 0)
    model = BoostedRegressor(learner, n_stages=4, learning_rate=1, monotone={"load": 1}, random_state=0)
    if learner in ABLE:
        assert worst_fall(model.fit(X, y), X) <= 1e-6 < worst_fall(model, X, sign=-1)
    else:
        with pytest.raises(ValueError, match=f"'{learner}' cannot"):
            model.fit(X, y)


def test_a_rising_base_column_cannot_turn_the_correction_round():
    X = pd.DataFrame({"load": np.linspace(0, 6, 99)}).assign(prior=lambda X: 2 * X["load"])
    model = BoostedRegressor(base="prior", monotone={"load": 1}).fit(X, np.sin(X["load"]))
    assert np.diff(model.decompose(X)["correction"]).min() > -1e-12
    assert model.monotone_notes_ == []


@pytest.mark.parametrize("base", ["sin(load)", "prior", lambda X: -X["load"]])
def test_a_base_that_goes_the_other_way_is_pointed_out(base):
    X = pd.DataFrame({"load": np.linspace(0, 6, 99)}).assign(prior=lambda X: (X["load"] - 1) ** 2)
    with pytest.warns(UserWarning, match="base is not monotone in 'load'"):
        assert len(BoostedRegressor(base=base, monotone={"load": 1}).fit(X, X["load"]).monotone_notes_) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"laod": 1}}, "Did you mean 'load'"),
        ({"monotone": {"load": 2}}, "must be 1"),
        ({"monotone": {"kind": 1}}, "holds text"),
        ({"monotone": ["load"]}, "must map"),
        ({"monotone": {"load": 1}, "transformer": "spline"}, "monotone in 'load'"),
    ],
)
def test_bad_constraints(settings, message):
    with pytest.raises(ValueError, match=message):
        BoostedRegressor(**settings).fit(*table("ls", 0))
