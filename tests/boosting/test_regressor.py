import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1, make_regression
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from targets import RESIDUAL_LOSSES

from boostlab import BoostedRegressor, Formula, LineSearch
from boostlab.features import TARGET_TRANSFORMS

X, y = make_friedman1(120, noise=0.5, random_state=0)


@parametrize_with_checks([BoostedRegressor(n_stages=20)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_classic_lesson():
    data = make_regression(n_samples=100, n_features=10, noise=1, random_state=42)
    X_train, X_test, y_train, y_test = train_test_split(*data, random_state=42, test_size=0.2)
    tree, search = DecisionTreeRegressor(max_depth=3, random_state=0), LineSearch(opt_method="none")
    model = BoostedRegressor(tree, n_stages=50, line_search=search, rescale=False).fit(X_train, y_train)
    assert mean_squared_error(y_train, model.predict(X_train)) == pytest.approx(176.6093, abs=1e-4)
    assert mean_squared_error(y_test, model.predict(X_test)) == pytest.approx(20844.1529, abs=1e-4)


def test_every_stage_equals_scikit_learn():
    ours = BoostedRegressor(DecisionTreeRegressor(max_depth=3), n_stages=30).fit(X, y)
    theirs = GradientBoostingRegressor(n_estimators=30).fit(X, y)
    assert_allclose(list(ours.staged_predict(X))[1:], list(theirs.staged_predict(X)))


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
@given(
    st.integers(0, 1000),
    st.sampled_from([1e-19, 1e-3, 7.3, 1e12]),
    st.sampled_from([None, "lasso", "knn"]),
    st.sampled_from([None, *sorted(set(TARGET_TRANSFORMS) - {"log1p"})]),
    st.sampled_from([LineSearch(), LineSearch(regularization=0.02), LineSearch(opt_method="none")]),
)
def test_units_of_y_scale_the_predictions_alone(loss, seed, factor, learner, transform, search):
    assume((learner, transform) != ("lasso", "boxcox"))  # a line may leave that transform's domain, which is refused
    X, y = make_friedman1(70, noise=0.1, random_state=seed)

    def predictions(k):
        settings = {"loss": loss, "target_transformer": transform, "line_search": search, "learning_rate": 0.3}
        model = BoostedRegressor(learner, base=lambda X: k * (10 + 10 * X[:, 3]), n_stages=4, **settings)
        return model.fit(X[:50], k * (5 + y[:50])).predict(X) / k

    assert_allclose(predictions(factor), predictions(1.0), rtol=1e-6)


@given(st.integers(0, 1000), st.sampled_from(["shuffled", "grouped", "ordered", "range"]))
def test_no_held_out_row_reaches_a_transform_or_a_fitted_base(seed, split):
    frame = pd.DataFrame(X[:40, :2], columns=["a", "b"]).assign(run=np.arange(40) // 4)
    settings = {"split": split, "split_by": None if split == "shuffled" else "run", "random_state": seed}
    settings |= {"transformer": "standardscaler", "target_transformer": "yeojohnson", "early_stopping": True}
    seen = []

    class Spy(LinearRegression):
        def fit(self, X, y):
            seen.append(X.index)
            return super().fit(X, y)

    def first_stage(frame, y):
        model = BoostedRegressor("ridge", base=Spy(), **settings)
        stages = model.fit_stages(frame, y)
        next(stages)
        return next(stages)[0].fitted.copy()

    clean = first_stage(frame, y[:40])
    held_out = ~frame.index.isin(seen[0])
    assert held_out.sum() == 8
    spoiled = frame.assign(a=frame["a"] + 100 * held_out)
    assert_array_equal(first_stage(spoiled, y[:40] + held_out), clean)


def test_early_stopping_keeps_the_best_stage_even_the_base():
    model = BoostedRegressor(early_stopping=True, learning_rate=0.8, random_state=0).fit(X, y)
    assert 0 < model.n_stages_ == np.argmin(model.validation_loss_) == len(model.validation_loss_) - 11
    signs = np.r_[np.ones(96), -np.ones(24)]
    model = BoostedRegressor(base=0, early_stopping=True, split="ordered").fit(X, X[:, 0] + signs)
    assert model.n_stages_ == 0
    assert_array_equal(model.predict(X), X[:, 0])


def test_a_search_reaches_the_options_of_a_named_learner():
    grid = {"learner__max_depth": [1, 4], "line_search__regularization": [0, 99]}
    best = GridSearchCV(BoostedRegressor(n_stages=5), grid, cv=2).fit(X, y).best_params_
    assert best == {"learner__max_depth": 4, "line_search__regularization": 0}


def test_monitor_sees_each_stage_and_can_stop():
    seen = []
    model = BoostedRegressor().fit(X, y, monitor=lambda stage, model: seen.append(stage) or stage == 3)
    assert seen == [1, 2, 3]
    assert_array_equal(model.predict(X), BoostedRegressor(n_stages=3).fit(X, y).predict(X))


def test_an_interrupt_leaves_the_finished_stages():
    def interrupt(stage, model):
        if stage == 2:
            raise KeyboardInterrupt

    model = BoostedRegressor()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, monitor=interrupt)
    assert_array_equal(model.predict(X), BoostedRegressor(n_stages=2).fit(X, y).predict(X))


def test_a_failed_fit_cannot_predict():
    model = BoostedRegressor("nonsense")
    with pytest.raises(ValueError, match="learner"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_decompose_adds_up_for_several_targets():
    Y = pd.DataFrame({"u": y, "v": -y})
    model = BoostedRegressor(base=[0, "x1 + 1"], n_stages=3).fit(X, Y)
    parts = model.decompose(X)
    assert_allclose(parts["base"], np.c_[X[:, 0], X[:, 1] + 1])
    assert_allclose(parts["base"] + parts["correction"], model.predict(X))
    assert model.score(X, Y[["v", "u"]]) == model.score(X, Y)


def test_pickle_grows_linearly():
    sizes = [len(pickle.dumps(BoostedRegressor(n_stages=n).fit(X, y))) for n in (20, 40, 80)]
    assert sizes[2] - sizes[1] == pytest.approx(2 * (sizes[1] - sizes[0]), rel=0.15)


@pytest.mark.parametrize("learner", [None, "tree", "bagging"])
def test_importances_find_what_the_base_misses(learner):
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(kind=np.where(X[:, 2] > 0.5, "p", "q"))
    target = 10 * frame["a"] + (frame["kind"] == "p")
    model = BoostedRegressor(learner, base="10 * a", n_stages=5, transformer="standardscaler").fit(frame, target)
    assert_allclose(model.feature_importances_, [0, 0, 1], atol=1e-6)
    assert not hasattr(BoostedRegressor("ridge", n_stages=1).fit(X, y), "feature_importances_")


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
@pytest.mark.parametrize("transform", [None, *TARGET_TRANSFORMS])
def test_degenerate_data(loss, transform):
    def fit(X, y, base=None):
        return BoostedRegressor(base=base, loss=loss, n_stages=3, target_transformer=transform).fit(X, y).predict(X)

    assert_allclose(fit([[1.0]], [5.0]), [5])
    assert_allclose(fit(X, np.full(120, 3.0)), 3)
    assert_array_equal(fit(np.c_[y, np.ones(120)], y, base=0), y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "mse"}, "Unknown loss 'mse'"),
        ({"learner": "rigde"}, "Did you mean 'ridge'"),
        ({"learner": LogisticRegression()}, "classifier"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"n_stages": 2.5}, "n_stages"),
        ({"subsample": 1.5}, "subsample"),
        ({"quantile": 1}, "quantile"),
        ({"base": 11}, "10 columns"),
        ({"base": [0, 1]}, "2 models"),
        ({"base": y}, "add them to X"),
        ({"base": lambda X: X[:5, 0]}, "5 rows"),
        ({"base": lambda X: X[:, :2]}, "shape"),
        ({"base": lambda X: np.where(X[:, 0] == X[3, 0], np.nan, 1)}, "blank .* row 3"),
        ({"base": Formula("a * x0", {"b": 1})}, "'b' is not in the formula"),
        ({"base": "x0 - 2", "target_transformer": "boxcox"}, "the base in row 0.*positive"),
        ({"target_transformer": (np.log, np.sqrt)}, "inverse"),
        ({"target_transformer": (math.log, math.exp)}, "target transform failed"),
        ({"transformer": "spleen"}, "Did you mean 'spline'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        BoostedRegressor(**settings).fit(X, y)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_bad_y_is_named_by_row(value):
    with pytest.raises(ValueError, match="y is blank .* row 7"):
        BoostedRegressor().fit(X, np.where(np.arange(120) == 7, value, y))
