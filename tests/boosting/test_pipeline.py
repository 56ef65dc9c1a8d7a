import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles, make_regression
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, RandomTreesEmbedding
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import explained_variance_score, mean_absolute_error, mean_squared_error, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.multiclass import type_of_target

from boostlab import HistogramTree, ModifiedPipeline, make_pipeline
from boostlab.datasets import load_benchmark

X_train, X_test, y_train, y_test = load_benchmark(return_split=True)
NELDER_MEAD = {"init_guess": 1, "opt_method": "minimize", "method": "Nelder-Mead", "tol": 1e-7}
NELDER_MEAD |= {"options": {"maxiter": 10000}, "niter": None, "T": None}


def recipe(n_stages=3, search=NELDER_MEAD, learner=None, **kwargs):
    search = {**search, "loss": "lad", "regularization": 0.1}
    options = {"n_regressors": n_stages, "boosting_loss": "lad", "line_search_options": search}
    steps = [("scaler", StandardScaler()), ("reg", learner or Ridge())]
    return ModifiedPipeline(steps, base_boosting_options=options, **kwargs)


def test_base_alone_has_the_published_error():
    mae = recipe(0).fit(X_train, y_train).score(X_test, y_test)["mae"]
    assert_allclose(mae, [2.417, 1.400, 0.819, 0.972, 1.098], atol=5e-4)
    assert mae.mean() == pytest.approx(1.3411, abs=5e-5)


def test_one_stage_gives_the_published_table():
    pipe = recipe(1).fit(X_train, y_train)
    table = pipe.score(X_test, y_test).round(2)
    assert table["mae"].tolist() == [2.17, 1.17, 0.78, 0.83, 0.99]
    assert table["mse"].tolist() == [10.01, 3.09, 1.20, 1.12, 2.00]
    assert pipe.coefs_ == pytest.approx([0.904551], abs=1e-6)


@pytest.mark.parametrize("search", [NELDER_MEAD, {"opt_method": "exact"}, {}])
def test_three_stages(search):
    pipe = recipe(3, search).fit(X_train, y_train)
    assert_allclose(pipe.coefs_, [0.904551, 0.134263, 0], atol=1e-5)
    # The exact search leaves one residual at exactly 0, whose sign Nelder-Mead misses by a hair.
    tolerance = 5e-5 if search is NELDER_MEAD else 5e-4
    assert_allclose(pipe.score(X_test, y_test)["mae"], [2.1503, 1.1642, 0.7797, 0.8279, 0.9882], atol=tolerance)
    assert len({id(each) for each in pipe.estimators_}) == 3


def test_make_pipeline_example():
    X, y = map(pd.DataFrame, make_regression(n_targets=3, random_state=42))
    X_fit, X_new, y_fit, y_new = train_test_split(X, y, random_state=42)
    pipe = make_pipeline(Ridge(), "yeojohnson", target_type=type_of_target(y)).fit(X_fit, y_fit)
    assert pipe.score(X_new, y_new)["mae"].round(2).tolist() == [58.68, 101.19, 96.31]


def test_scores_match_scikit_learn_in_both_modes():
    pipe = recipe().fit(X_train, y_train)
    prediction = pipe.predict(X_test)
    assert prediction.index.equals(X_test.index) and prediction.columns.equals(y_test.columns)
    oracles = {"mae": mean_absolute_error, "mse": mean_squared_error, "r2": r2_score, "ev": explained_variance_score}
    for mode in ("raw_values", "uniform_average"):
        table = pipe.score(X_test, y_test, multioutput=mode)
        for name, oracle in oracles.items():
            assert_allclose(table[name], oracle(y_test, prediction, multioutput=mode))


def test_target_index_picks_the_base_and_the_target():
    whole = recipe(target_index=2).fit(X_train, y_train)
    single = recipe(target_index=2).fit(X_train, y_train["eeig3"])
    assert whole.predict(X_test).name == "eeig3"
    assert_array_equal(whole.predict(X_test), single.predict(X_test))
    assert_array_equal(next(whole.staged_predict(X_test)), X_test["peig3"])
    assert len(whole.score(X_test, y_test)) == 1


def test_model_selection_and_pickle():
    pipe = recipe(search={})
    scores = cross_val_score(pipe, X_train, y_train, cv=3)
    assert_allclose(scores, cross_val_score(pipe, X_train, y_train, cv=3, scoring="r2"))
    search = GridSearchCV(pipe, {"reg__alpha": [1.0, 1e9]}, cv=3).fit(X_train, y_train)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(scores.mean())
    fitted = search.best_estimator_
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X_test), fitted.predict(X_test))
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X_test)


def test_pickle_grows_linearly():
    sizes = [len(pickle.dumps(recipe(n, {}).fit(X_train, y_train))) for n in (4, 8, 16)]
    assert sizes[2] - sizes[1] == pytest.approx(2 * (sizes[1] - sizes[0]), rel=0.1)


def test_memory_threads_and_verbose_change_nothing(tmp_path, capsys):
    expected = recipe().fit(X_train, y_train).predict(X_test)
    pipe = recipe(memory=str(tmp_path), n_jobs=2, verbose=1).fit(X_train, y_train)
    assert_array_equal(pipe.predict(X_test), expected)
    assert "stage 3 of 3" in capsys.readouterr().out
    assert any(tmp_path.rglob("output.pkl"))


def test_attributes_and_slices():
    pipe = recipe().fit(X_train, y_train)
    assert pipe.n_features_in_ == 5
    assert list(pipe.feature_names_in_) == list(pipe.get_feature_names_out()) == list(X_train)
    assert_allclose(pipe[:-1].transform(X_test), StandardScaler().fit(X_train).transform(X_test))
    assert not hasattr(pipe, "fit_transform")
    assert_array_equal(pipe.predict(X_test.iloc[:, ::-1]), pipe.predict(X_test))


def test_zero_weights_drop_rows_everywhere():
    weight = np.r_[np.zeros(10), np.full(85, 2.0)]
    weighted = recipe(search={}).fit(X_train, y_train, reg__sample_weight=weight)
    assert_allclose(weighted.predict(X_test), recipe(search={}).fit(X_train[10:], y_train[10:]).predict(X_test))


def test_histogram_tree_as_last_step():
    pipe = recipe(search={}, learner=HistogramTree(), target_index=0).fit(X_train, y_train)
    assert pipe.score(X_train, y_train)["mae"].item() < np.abs(y_train["eeig1"] - X_train["peig1"]).mean()


def test_a_single_output_learner_is_fitted_to_each_target():
    expected = recipe(1, {}, MultiOutputRegressor(SVR())).fit(X_train, y_train).predict(X_test)
    assert_array_equal(recipe(1, {}, SVR()).fit(X_train, y_train).predict(X_test), expected)


def test_predict_parameters_reach_the_last_step():
    expected = BayesianRidge().fit(X_train, y_train["eeig1"]).predict(X_test, return_std=True)
    assert_allclose(
        make_pipeline(BayesianRidge()).fit(X_train, y_train["eeig1"]).predict(X_test, return_std=True), expected
    )


def test_static_line_search():
    for method in ("minimize", "basinhopping"):
        assert ModifiedPipeline.line_search(lambda c: (c[0] - 2) ** 2, 1, method, tol=1e-9) == pytest.approx(2)


def test_make_pipeline_options():
    kind = "continuous-multioutput"
    assert isinstance(make_pipeline(SVR(), target_type=kind)[-1], MultiOutputRegressor)
    assert isinstance(make_pipeline(SVR(), target_type=kind, auto_target=False)[-1], SVR)
    pipe = make_pipeline(Ridge(), "quantilenormal", target_type=kind, chain_order=[4, 3, 2, 1, 0], cv=3, n_quantiles=9)
    assert isinstance(pipe[-1], RegressorChain) and pipe[-1].cv == 3 and pipe[0].n_quantiles == 9
    assert pipe.fit(X_train, y_train).predict(X_test).shape == (41, 5)
    chain = make_pipeline(Ridge(), ["standardscaler", ("again", StandardScaler()), "quantileuniform"])
    assert [name for name, _ in chain.steps] == ["tr", "again", "tr2", "reg"]


@pytest.mark.parametrize("options", [None, {"n_estimators": 1}])
def test_target_transform(options):
    X = pd.DataFrame({"base": [1.0, 10.0, 100.0]})
    transform = None if options else ("log", FunctionTransformer(np.log))
    pipe = make_pipeline(LinearRegression(), transform, base_boosting_options=options, target_transformer="log")
    assert_allclose(pipe.fit(X, 2 * X["base"]).predict(X), [2, 20, 200])


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier])
def test_classifiers_score_as_in_a_plain_pipeline(kind):
    X, y = make_blobs(n_samples=1000, n_features=10, centers=20, cluster_std=4, random_state=0)
    steps = [("clf", kind(random_state=0) if kind is DecisionTreeClassifier else kind(10, random_state=0))]
    assert_array_equal(cross_val_score(ModifiedPipeline(steps), X, y), cross_val_score(Pipeline(steps), X, y))


def test_embedding_with_naive_bayes():
    X, y = make_circles(factor=0.5, random_state=0, noise=0.05)
    steps = [("hash", RandomTreesEmbedding(10, random_state=0, max_depth=3)), ("nb", BernoulliNB())]
    ours, plain = ModifiedPipeline(steps).fit(X, y), clone(Pipeline(steps)).fit(X, y)
    assert ours.score(X, y) == plain.score(X, y)
    assert_array_equal(ours.predict_proba(X), plain.predict_proba(X))
    assert list(ours.classes_) == [0, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recipe(learner=LogisticRegression()).fit(X_train, y_train), "classifier"),
        (lambda: recipe().fit(X_train, y_train["eeig1"]), "target_index"),
        (lambda: recipe(target_index=7).fit(X_train, y_train), "target_index"),
        (lambda: recipe(search={"methd": "CG"}).fit(X_train, y_train), "Did you mean 'method'"),
        (lambda: recipe().fit(X_train, y_train, sample_weight=np.ones(95)), "reg__sample_weight"),
        (lambda: recipe().fit(X_train, y_train.mask(y_train > -5900)), "blank"),
        (lambda: recipe().fit(X_train, y_train).score(X_test, y_test, multioutput="sum"), "multioutput"),
        (lambda: make_pipeline(Ridge(), "boxcox").fit(X_train, y_train), "positive"),
        (lambda: make_pipeline(Ridge(), "boxcocks"), "Did you mean 'boxcox'"),
        (lambda: make_pipeline(Ridge(), njobs=2), "Did you mean 'n_jobs'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
