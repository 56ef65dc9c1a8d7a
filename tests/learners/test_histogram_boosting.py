"""The histogram tree in the stage loop: leaf values, units, threads, and the compiled sums."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from sklearn.ensemble import GradientBoostingRegressor
from targets import LINK_LOSSES, draw
from threadpoolctl import threadpool_limits

from boostlab import BoostedRegressor, HistogramTree, LineSearch
from boostlab.learners.histogram.threads import count_threads
from boostlab.loss.losses import make_loss
from boostlab.loss.residual import Huber, weighted_quantile
from boostlab.loss.sums import LONG

LOSSES = ("ls", "lad", "huber", "quantile")
SEEDS = st.integers(0, 2**31)


def table(seed, rows, levels=20):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (rows, 10)).astype(float)
    return X, np.sin(X[:, 0]) + X[:, 9] / levels * rng.standard_t(3, rows), rng.integers(1, 4, rows)


def test_squared_loss_equals_gradient_boosting():
    X, y, w = table(0, 1000)
    expected = GradientBoostingRegressor(n_estimators=30).fit(X, y, w).predict(X)
    assert_allclose(BoostedRegressor(n_stages=30).fit(X, y, w).predict(X), expected, atol=1e-11)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("rows", "weighted"), [(40, False), (300, True), (70_000, False), (70_000, True)])
def test_each_leaf_holds_its_best_value(loss, rows, weighted):
    X, y, w = table(0, rows)
    w = w / w.mean() if weighted else np.ones(rows)
    model = BoostedRegressor(base=lambda X: X[:, 1] / 50, loss=loss, n_stages=1, learning_rate=1.0)
    d, steps = y - X[:, 1] / 50, model.fit(X, y, w if weighted else None).decompose(X)["correction"].round(12)
    value = make_loss(loss).fixed_at(d, 0.0, w).value
    assert steps.nunique() > 1
    for step, leaf in steps.groupby(steps).indices.items():
        best = minimize_scalar(lambda c, leaf=leaf: w[leaf] @ value(d[leaf], c), tol=1e-12).fun
        assert w[leaf] @ value(d[leaf], step) <= best * (1 + 1e-10) + 1e-11


@pytest.mark.parametrize("name", LINK_LOSSES)
@pytest.mark.parametrize("weighted", [False, True])
def test_under_a_link_each_leaf_of_many_shards_holds_its_best_value(name, weighted):
    (X, _, w), loss = table(0, 70_000), make_loss(name)
    y, start = draw(name, np.sin(X[:, 0]), np.random.default_rng(0)), X[:, 1] / 20
    model = BoostedRegressor(base=lambda X: loss.link.inverse(start), loss=name, n_stages=1, learning_rate=1.0)
    raw = loss.link.forward(model.fit(X, y, w if weighted else None).predict(X))
    leaves = np.unique((raw - start).round(6), return_inverse=True)[1]
    slopes = np.bincount(leaves, loss.pseudo_residual(y, raw) * (w if weighted else 1))
    assert_allclose(slopes, np.zeros(8), atol=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_solver_confirms_the_coefficient_of_one(loss):
    X, y, _ = table(0, 301)
    search = LineSearch(opt_method="minimize", init_guess=0.3, tol=1e-10)
    exact, solved = (BoostedRegressor(loss=loss, n_stages=1, line_search=s).fit(X, y) for s in (None, search))
    assert_allclose(solved.coefs_, exact.coefs_, atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@given(SEEDS, st.integers(5, 200), st.sampled_from([1e-200, 1e-19, 1 / 3, 1e200]), st.sampled_from([0.1, 1.0]))
def test_units_of_y_scale_predictions_on_new_rows(loss, seed, rows, factor, rate):
    (X, y, _), new = table(seed, rows, levels=4), table(seed + 1, 100, levels=4)[0]
    y, model = np.round(y, 1), BoostedRegressor(loss=loss, n_stages=15, learning_rate=rate)
    assert_allclose(model.fit(X, y * factor).predict(new) / factor, model.fit(X, y).predict(new), atol=1e-8)


@pytest.mark.parametrize(("loss", "rows", "subsample"), [("lad", 300, 0.7), ("huber", 40, 1.0)])
def test_rounding_that_full_steps_amplify_does_not_steer_a_robust_loss(loss, rows, subsample):
    settings = {"n_stages": 40, "learning_rate": 1.0, "subsample": subsample, "random_state": 0}
    model = BoostedRegressor(HistogramTree(6), loss=loss, **settings)
    for seed in range(25):
        (X, y, w), new = table(seed, rows, levels=4), table(99, 100, levels=4)[0]
        plain, scaled = (model.fit(X, (np.round(y, 1) + 100) * k, w).predict(new) / k for k in (1, 0.37))
        assert_allclose(scaled, plain, atol=1e-6)


@pytest.mark.parametrize("loss", ["lad", "huber", "quantile"])
def test_a_robust_loss_does_not_care_how_wild_an_outlier_is(loss):
    X, y, _ = table(0, 2000)
    model = BoostedRegressor(HistogramTree(min_samples_leaf=30), loss=loss, n_stages=20)
    mild, wild = (model.fit(X, np.append(y[:-1], outlier)).predict(X) for outlier in (1e3, 1e30))
    assert mild.std() > 0.2
    assert_allclose(wild, mild, atol=1e-9)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("subsample", [1.0, 0.5])
def test_a_stage_reports_its_working(loss, subsample):
    X, y, _ = table(0, 200)
    model = BoostedRegressor(loss=loss, n_stages=3, subsample=subsample, random_state=0)
    stages = model.fit_stages(X, np.column_stack([y, y**2]))
    next(stages)
    first, stage = next(stages)[0], next(stages)[0]
    before = y - list(model.staged_predict(X))[1][:, 0]
    gradient = stage.loss.pseudo_residual(before, 0.0)
    assert_allclose(stage.residual, before, atol=1e-12)
    assert_allclose(stage.target, gradient / np.sqrt(np.mean(gradient**2)), atol=1e-12)
    assert_array_equal(stage.fitted, stage.learner.predict(X))
    some = stage.at(np.array([7, 3]))
    assert_array_equal(
        [some.y - some.raw, some.target, some.fitted], np.array([stage.residual, stage.target, stage.fitted])[:, [7, 3]]
    )
    with pytest.raises(RuntimeError, match="moved past"):
        _ = first.residual


def test_a_seeded_tree_draws_other_columns_at_each_stage():
    X, y, _ = table(0, 200)
    model = BoostedRegressor(HistogramTree(1, max_features=1, random_state=0), n_stages=50)
    first, second = ([tree.nodes_["feature"][0] for tree in model.fit(X, y).estimators_] for _ in range(2))
    assert first == second
    assert len(set(first)) == 10


def test_a_fit_that_diverges_says_so():
    X, y, _ = table(0, 50)
    with pytest.raises(ValueError, match="learning_rate"):
        BoostedRegressor(learning_rate=1e10).fit(X, y)


@pytest.mark.parametrize(
    ("loss", "weighted", "subsample"),
    [("ls", False, 1), ("lad", True, 1), ("huber", False, 0.7), ("tweedie", False, 1), ("log_loss", True, 0.7)],
)
def test_any_number_of_threads_gives_the_same_bits(loss, weighted, subsample):
    X, y, w = table(0, 200_000, levels=1000)
    y = y if loss in LOSSES else draw(loss, np.tanh(y), np.random.default_rng(0))
    X[::7, 3] = np.nan

    def fit(n_jobs):
        tree = HistogramTree(8, max_features=0.8, n_jobs=n_jobs)
        model = BoostedRegressor(tree, loss=loss, n_stages=3, subsample=subsample, random_state=0)
        return model.fit(X, y, w if weighted else None).predict(X)

    alone = fit(1)
    with ThreadPoolExecutor(3) as pool:  # three fits at once
        for prediction in pool.map(fit, [1, 2, 3]):
            assert_array_equal(prediction, alone)


def test_one_thread_under_a_limit_or_in_a_worker():
    with threadpool_limits(1):
        assert count_threads(None, 100) == 1
    assert joblib.Parallel(2, prefer="threads")([joblib.delayed(count_threads)(None, 100)]) == [1]
    assert count_threads(3, 100) == 3


def test_predict_is_the_last_stage_bit_for_bit_and_survives_a_small_pickle():
    X, y, _ = table(0, 3000)
    model = BoostedRegressor(n_stages=200).fit(X, y)
    saved = pickle.dumps(model)
    assert len(pickle.dumps(model.estimators_)) < 200 * 800
    assert_array_equal(pickle.loads(saved).predict(np.asfortranarray(X)), list(model.staged_predict(X))[-1])


SHAPES = {
    "spread": lambda rng, n: rng.standard_cauchy(n),
    "tied": lambda rng, n: rng.integers(0, 4, n).astype(float),
    "sorted": lambda rng, n: np.arange(n, dtype=float),
    "periodic": lambda rng, n: np.arange(n) % 64 + rng.random(n),
}


@pytest.mark.parametrize("shape", SHAPES)
@given(SEEDS, st.sampled_from([1, 2, 16, LONG, 20 * LONG]), st.sampled_from([0.001, 0.25, 0.5, 0.9]), st.booleans())
def test_selection_matches_sorting(shape, seed, n, level, weighted):
    rng = np.random.default_rng(seed)
    values, repeats = SHAPES[shape](rng, n), rng.zipf(2, n).clip(max=10_000) if weighted else np.ones(n, dtype=int)
    expected = np.quantile(values.repeat(repeats), level, method="averaged_inverted_cdf")
    assert weighted_quantile(values, repeats / repeats.mean() if weighted else None, level) == pytest.approx(expected)


@pytest.mark.parametrize("loss", LOSSES)
@given(SEEDS, st.sampled_from([0.0, 0.02, 10.0]), st.booleans())
def test_the_compiled_search_is_no_worse_than_scipy(loss, seed, penalty, weighted):
    rng = np.random.default_rng(seed)
    h = rng.normal(size=2 * LONG) * (rng.random(2 * LONG) < 0.9)
    d, w = rng.normal() * h + rng.standard_t(2, 2 * LONG), rng.uniform(0.1, 2, 2 * LONG)
    w, search = w / w.mean() if weighted else None, LineSearch(regularization=penalty)
    fixed = make_loss(loss).fixed_at(d, 0.0, w)

    def objective(c):
        return fixed.mean(d, c * h, w) + penalty * abs(c)

    assert objective(search.coefficient(fixed, d, 0.0, h, w)) <= minimize_scalar(objective, tol=1e-12).fun * (1 + 1e-12)


def test_huber_crosses_a_stretch_where_every_row_is_clipped():
    assert Huber(0.1).best_coefficient(np.array([100.0, 300.0, 2000.0]), 0.0, np.ones(3), None, 0) == pytest.approx(300)
