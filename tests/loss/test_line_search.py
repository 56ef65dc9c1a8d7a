from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from targets import RESIDUAL_LOSSES, draw

from boostlab import BoostedRegressor, LineSearch
from boostlab.loss.line_search import SOLVERS
from boostlab.loss.losses import LOSSES, make_loss
from boostlab.loss.residual import weighted_quantile

seeds = st.integers(0, 2**31)
every_loss = pytest.mark.parametrize("name", LOSSES)


def problem(seed, name):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 60)
    raw = rng.normal(size=n) * (name not in RESIDUAL_LOSSES)
    y = draw(name, raw + rng.normal(), rng)
    y = y.round(rng.choice([0, 8])) if name in RESIDUAL_LOSSES else y
    weight = rng.uniform(0.1, 3, n)
    weight = weight / weight.mean() if seed % 2 else None
    loss = make_loss(name, rng.uniform(0.05, 0.95), rng.uniform(1.1, 1.9)).fixed_at(y, raw, weight)
    h = (rng.normal() * (y - loss.link.inverse(raw)) + rng.normal(size=n)) * (rng.random(n) < 0.9)
    return loss, y, raw, h, weight


@every_loss
@given(seeds)
def test_pseudo_residual_is_the_negative_gradient(name, seed):
    loss, y, raw, _, _ = problem(seed, name)
    smooth = np.abs(y - raw) > 1e-3  # away from the kink
    y, raw = np.append(y[smooth], 1.0), np.append(raw[smooth], 0.5)
    slope = (loss.value(y, raw - 1e-6) - loss.value(y, raw + 1e-6)) / 2e-6
    assert_allclose(loss.pseudo_residual(y, raw) * loss.gradient_factor, slope, rtol=1e-4, atol=1e-5)


@every_loss
@given(seeds, st.sampled_from([0, 0.01, 0.3, 50]))
def test_exact_search_is_never_worse_than_scipy(name, seed, penalty):
    loss, y, raw, h, weight = problem(seed, name)
    limit = min(100, loss.link.max_step / (np.abs(h).max() or 1.0))

    def objective(c):
        return np.average(loss.value(y, raw + c * h), weights=weight) + penalty * abs(c)

    exact = objective(LineSearch(regularization=penalty).coefficient(loss, y, raw, h, weight))
    nelder_mead = LineSearch(None, penalty, "minimize", tol=1e-10).coefficient(loss, y, raw, h, weight)
    brent = minimize_scalar(objective, bounds=(-limit, limit), method="bounded", options={"xatol": 1e-10}).x
    rivals = map(objective, (np.clip(nelder_mead, -limit, limit), brent, 0))
    assert exact <= min(rivals) * (1 + 1e-10) + 1e-12


@every_loss
@given(seeds)
def test_the_best_constant_is_the_best(name, seed):
    loss, y, _, _, weight = problem(seed, name)
    best = loss.best_constant(y, weight)
    assume(loss.low < best < loss.high)
    loss = loss.fixed_at(y, weighted_quantile(y, weight, 0.5), weight)
    raw = float(loss.link.forward(best))
    assert all(loss.mean(y, raw, weight) <= loss.mean(y, raw + step, weight) + 1e-12 for step in (-1e-3, 1e-3))


@every_loss
@given(seeds, st.floats(0.05, 1), st.sampled_from([None, "ridge", "knn"]), st.sampled_from([0, 0.05]))
def test_a_stage_never_raises_its_training_objective(name, seed, rate, learner, penalty):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 2))
    y = draw(name, np.abs(X[:, 0]) - 0.5, rng)
    search = LineSearch(regularization=penalty)
    model = BoostedRegressor(learner, loss=name, n_stages=4, learning_rate=rate, line_search=search).fit(X, y)
    for before, after in pairwise(map(make_loss(name).link.forward, model.staged_predict(X))):
        loss = make_loss(name).fixed_at(y, before, None)
        assert loss.mean(y, after) <= loss.mean(y, before) * (1 + 1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("opt_method", ["minimize", "basinhopping"])
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_finds_the_least_squares_coefficient(solver, opt_method):
    d, h = np.array([1.0, 2.0, 4.0]), np.array([0.5, 1.0, 1.0])
    search = LineSearch(opt_method=opt_method, method=solver, niter=1, tol=1e-7)
    assert search.coefficient(make_loss("ls"), d, 0.0, h) == pytest.approx(d @ h / (h @ h), abs=1e-3)


def test_the_search_may_use_another_loss():
    X, y = np.zeros((3, 1)), np.array([100.0, 300.0, 2000.0])
    for loss, expected in (("lad", 300), ("ls", 800)):
        model = BoostedRegressor("linear", base=0, n_stages=1, learning_rate=1, line_search=LineSearch(loss))
        assert_allclose(model.fit(X, y).predict(X), expected)


def test_a_large_penalty_keeps_the_base():
    X = np.arange(8.0)[:, None]
    model = BoostedRegressor(base=0, n_stages=2, line_search=LineSearch(regularization=100)).fit(X, X[:, 0] ** 2)
    assert model.coefs_ == [0, 0]
    assert_allclose(model.predict(X), X[:, 0])


@pytest.mark.parametrize(
    "bad", [{"opt_method": "newton"}, {"method": "dogleg"}, {"regularization": -1}, {"loss": "l2"}, {"niter": 0.5}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        BoostedRegressor(line_search=LineSearch(**bad)).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("options", [{"maxiter": "x"}, {"maxitr": 5}])
def test_bad_solver_options_are_named(options):
    with pytest.raises(ValueError, match=f"Solver options.*{next(iter(options))}"):
        LineSearch(opt_method="minimize", options=options).check()
