"""Small inputs that break other boosting tools, each with its right result."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from targets import RESIDUAL_LOSSES

from boostlab import BoostedRegressor, Formula, HistogramTree, Learner
from boostlab.boosting.splits import make_splitter

x = np.arange(8.0)
s = np.repeat([0.0, 1.0], 4)
step = pd.DataFrame({"x": x, "old": 100 + x})


def one_stage(learner=None, **settings):
    return BoostedRegressor(learner or HistogramTree(max_depth=1), **{"n_stages": 1, "learning_rate": 1.0} | settings)


def test_base_is_kept_at_prediction():
    model = one_stage(base="old").fit(step, step["old"] + s)
    assert_allclose(model.predict(step), step["old"] + s)
    with pytest.raises(ValueError, match="'old'"):
        model.predict(step[["x"]])


def test_base_is_kept_in_cross_validation():
    X = pd.DataFrame({"x": np.arange(12), "old": 1000 + np.arange(12.0) ** 2})
    model, scoring = one_stage(base="old"), "neg_max_error"
    assert_allclose(cross_val_score(model, X, X["old"] + 3, cv=3, scoring=scoring), 0, atol=1e-9)
    assert GridSearchCV(model, {"n_stages": [1, 2]}, cv=3).fit(X, X["old"] + 3).best_score_ == pytest.approx(1)


@pytest.mark.parametrize("wrap", [lambda base: base, lambda base: [base]])
def test_fitted_base_is_never_refitted(wrap):
    X = step[["x"]]
    line = LinearRegression().fit(X, 2 * x)
    model = one_stage(base=wrap(line))
    search = GridSearchCV(model, {"n_stages": [1, 2]}, cv=2).fit(X, 5 * x)
    for fitted in (clone(model).fit(X, 5 * x), search.best_estimator_, model.fit(step, 5 * x)):
        assert_allclose(next(fitted.staged_predict(step)), 2 * x, atol=1e-9)
    assert line.coef_ == pytest.approx([2])
    line.fit(X, -x)
    assert_allclose(next(model.staged_predict(step)), 2 * x, atol=1e-9)


def test_base_reads_the_raw_frame():
    X = step.assign(kind=list("abababab"))
    picker = ColumnTransformer([("text", OneHotEncoder(), ["kind"]), ("number", "passthrough", ["x"])])
    y = 3 * x + (X["kind"] == "a")
    model = one_stage(base=make_pipeline(picker, LinearRegression()), transformer="standardscaler").fit(X, y)
    assert_allclose(next(model.staged_predict(X)), y, atol=1e-9)


def test_a_function_cannot_change_the_callers_table():
    def base(X):
        X["extra"] = 1.0
        return X["old"].sort_index(ascending=False)

    X = step.copy()
    assert_allclose(one_stage(base=base).fit(X, X["old"] + s).predict(X), X["old"] + s)
    assert X.equals(step)


def test_base_moves_to_the_targets_scale():
    X = pd.DataFrame({"old": [1.0, 10.0, 100.0]})
    model = one_stage(DummyRegressor(), base="old", target_transformer="log")
    first, second = model.fit(X, 2 * X["old"]).staged_predict(X)
    assert_array_equal(first, [1, 10, 100])
    assert_allclose(second, [2, 20, 200])
    with pytest.raises(ValueError, match="base in row 1"):
        model.fit(X.replace(10, 0), [2, 20, 200])


def test_a_scaler_around_the_booster_is_refused():
    y = step["old"] + s
    for wrapped in (
        make_pipeline(StandardScaler(), one_stage(base=1)),
        make_pipeline(StandardScaler(), one_stage(base="old")),
        TransformedTargetRegressor(one_stage(base="old"), transformer=StandardScaler()),
        TransformedTargetRegressor(one_stage(base="old"), func=np.log, inverse_func=np.exp),
    ):
        with pytest.raises(ValueError, match="transformer="):
            wrapped.fit(step, y)


@pytest.mark.parametrize(
    "learner",
    [None, "tree", "histogram_boosting", "adaboost", "random_subspaces", "extra_trees", "random_forest", "bagging"],
)
@pytest.mark.parametrize(("X", "unit"), [(x, 1e-19), ((500 + 10 * x) * 1e-9, 1), (1.7e9 + x, 1)])
def test_units_do_not_change_the_answer(learner, X, unit):
    model = BoostedRegressor(learner, n_stages=1, learning_rate=1.0, random_state=0)
    prediction = model.fit(X[:, None], s * unit).predict(X[:, None]) / unit
    assert_allclose(prediction, s, atol=0.45 if learner in ("random_forest", "bagging") else 1e-6)


def test_robust_loss_does_not_stall():
    X = np.zeros((3, 1))
    assert_allclose(one_stage(base=0, loss="lad").fit(X, [100, 300, 2000]).predict(X), 300)


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
@pytest.mark.parametrize("learner", [None, "ridge"])
def test_weights(loss, learner):
    model = one_stage(learner, loss=loss, transformer="spline", target_transformer="yeojohnson", n_stages=3)
    X, y, weight = x[:, None], s + x / 10, np.arange(1.0, 9.0)
    expected = model.fit(X, y, weight).predict(X)
    assert_allclose(model.fit(np.r_[X, [[1e6]]], np.r_[y, 1e6], np.r_[2 * weight, 0]).predict(X), expected)


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_a_weight_of_two_is_a_repeated_row(loss):
    model, weight, y = one_stage(loss=loss, n_stages=3), np.array([1, 2, 1, 3, 1, 1, 2, 1]), np.sin(x)
    expected = model.fit(np.repeat(x, weight)[:, None], np.repeat(y, weight)).predict(x[:, None])
    assert_allclose(model.fit(x[:, None], y, weight).predict(x[:, None]), expected, atol=1e-6)


def test_a_learner_without_weights_is_named():
    with pytest.raises(ValueError, match="KNeighborsRegressor"):
        one_stage("knn").fit(step, s, np.ones(8))


def test_stepping_equals_fitting():
    def stages(n):
        model = BoostedRegressor(RandomForestRegressor(3), n_stages=n, subsample=0.7, random_state=0)
        return list(model.fit(step, np.sin(x)).staged_predict(step))

    assert_array_equal(stages(10)[:6], stages(5))


def test_stages_show_through_wrappers():
    Y = np.c_[step["old"] * (1 + s), x + 2 + s]
    model = BoostedRegressor(base=["old", "x + 1"], n_stages=3, transformer=StandardScaler(), target_transformer="log")
    stages = list(model.fit(step, Y).staged_predict(step))
    assert len(stages) == 4 and not any(np.shares_memory(stages[0], each) for each in stages[1:])
    assert_array_equal(stages[0], np.c_[100 + x, x + 1])
    assert_array_equal(stages[-1], model.predict(step))
    assert not np.allclose(stages[1], stages[-1])


@pytest.mark.parametrize("split", ["ordered", "grouped", "range"])
def test_splits_keep_runs_whole(split):
    X = pd.DataFrame({"run": np.repeat([3, 1, 4, 2], 5)})
    splitter = make_splitter(X, split, "run")
    for train, test in [splitter.holdout(0.25), *splitter.folds(2)]:
        before, after = X["run"][train], X["run"][test]
        assert len(test) and not set(before) & set(after)
        assert split != "ordered" or before.max() < after.min()
        assert split != "range" or not after.between(before.min(), before.max()).any()
    with pytest.raises(ValueError, match="needs at least"):
        splitter.folds(5)


def test_nothing_left_to_learn():
    X = np.c_[np.arange(-2.0, 3), np.zeros(5)]
    model = one_stage("linear", base=1, n_stages=5).fit(X, X[:, 0] ** 2)
    assert_allclose(list(model.staged_predict(X))[1:], 2)


def test_inverse_leaving_its_domain_is_an_error():
    model = one_stage("linear", target_transformer="boxcox").fit(np.arange(1.0, 6)[:, None], [1, 2, 4, 20, 1000])
    with pytest.raises(ValueError, match="boxcox.*domain"):
        model.predict([[20.0]])


def test_shapes_of_y():
    for y in (s, s[:, None], pd.Series(s), pd.DataFrame(s), list(s)):
        prediction = one_stage().fit(step, y).predict(step)
        assert prediction.shape == np.shape(y)
        assert_allclose(prediction.ravel(), s, atol=1e-9)


@pytest.mark.parametrize("learner", [None, "random_forest", "kernel_ridge"])
def test_each_target_is_boosted_as_if_alone(learner):
    Y = np.c_[np.sin(x), 1e6 * s]
    model = BoostedRegressor(learner, n_stages=4, subsample=0.8, random_state=1, transformer="tree_embedding")
    alone = [clone(model).fit(step, y).predict(step) for y in Y.T]
    assert_array_equal(model.fit(step, Y).predict(step).T, alone)


def test_pandas_labels_decide():
    X = pd.DataFrame({"a": [1.0, 2, 3, 4], "b": [0.0, 0, 0, 9]}, index=[30, 10, 20, 10])
    y = pd.Series([0.0, 0, 1, 1], index=X.index)
    model = one_stage().fit(X, y)
    assert_allclose(model.predict(X[["b", "a"]]), y, atol=1e-9)
    with pytest.raises(ValueError, match="index"):
        model.fit(X, y.sort_index())
    X.index = y.index = [30, 10, 20, 40]
    assert_allclose(model.fit(X, y.sort_index()).predict(X), y, atol=1e-9)


def test_a_pickled_formula_loads_in_a_fresh_process(tmp_path):
    model = one_stage(Learner("ridge"), base=Formula("a * x^2", {"a": 1})).fit(step, x**2 + s)
    (tmp_path / "model").write_bytes(pickle.dumps((model, step, model.predict(step))))
    code = "import pickle, sys; m, X, p = pickle.load(open('model', 'rb')); assert (m.predict(X) == p).all()"
    subprocess.run([sys.executable, "-c", code + "; assert 'ipywidgets' not in sys.modules"], cwd=tmp_path, check=True)
