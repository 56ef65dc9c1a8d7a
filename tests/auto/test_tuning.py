import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from boostlab import BoostedRegressorCV
from boostlab.auto import candidates
from boostlab.evaluation.folds import make_folds
from boostlab.learners.process import likelihood
from boostlab.learners.process.covariance import CONSTANT, Covariance, Views
from boostlab.learners.process.likelihood import Rows
from boostlab.learners.process.posterior import Posterior


def table(rows=80, seed=0, wave=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 2)), columns=["x", "z"])
    truth = 10 * X["x"].to_numpy() + wave * np.sin(6 * X["z"].to_numpy())
    return X, truth + 0.1 * rng.normal(size=rows), truth


def auto(base="10 * x", **settings):
    return BoostedRegressorCV(base, **{"cv": 3, "random_state": 0} | settings)


def miss(model, **settings):
    X, _, truth = table(500, seed=1, **settings)
    return np.abs(model.predict(X) - truth).mean()


@pytest.fixture(scope="module")
def fitted():
    return auto().fit(*table()[:2])


def test_it_learns_what_the_base_misses_in_stages(fitted):
    X, y, _ = table(200, seed=1)
    stages = list(fitted.staged_predict(X))
    assert miss(fitted) < 0.05 and "Gaussian process" in fitted.summary_
    assert 2 < len(stages) == fitted.n_stages_ + 1 < 100
    np.testing.assert_array_equal(stages[0], 10 * X["x"])
    np.testing.assert_array_equal(stages[-1], fitted.predict(X))
    np.testing.assert_array_equal(stages[1], fitted.truncated(1).predict(X))
    np.testing.assert_array_equal(stages[-1], pickle.loads(pickle.dumps(fitted)).predict(X))
    errors = [np.abs(y - each).mean() for each in stages]
    assert errors[0] > errors[1] > errors[-1]


def test_the_results_list_every_candidate(fitted):
    X, y, _ = table()
    results = fitted.cv_results_.set_index("candidate")
    assert results["mae"]["base alone"] == pytest.approx(np.abs(y - 10 * X["x"]).mean())
    assert len(results) == 6 and results["error"].isna().all() and (results["weight"] >= 0).all()


def test_the_base_stays_alone_when_the_rest_is_noise():
    models = [auto().fit(*table(seed=seed, wave=0)[:2]) for seed in range(3)]
    assert all(miss(model, wave=0) == 0 and "base alone" in model.summary_ for model in models)


@pytest.mark.parametrize("unit", [1e-19, 1e12])
def test_units_do_not_matter(fitted, unit):
    X, y, _ = table()
    model = auto(f"{10 * unit} * x").fit(X, y * unit)
    np.testing.assert_allclose(model.predict(X) / unit, fitted.predict(X), atol=1e-5)


def test_a_wild_row_does_little_harm():
    X, y, _ = table()
    X.loc[3, "z"], y[7] = 1e30, 1e6
    assert miss(auto().fit(X, y)) < 0.25


def test_weights(fitted):
    X, y, _ = table()
    more = pd.concat([X, X[:5] + 1e6], ignore_index=True)
    model = auto().fit(more, np.r_[y, [1e6] * 5], np.r_[[2.0] * 80, [0] * 5])
    np.testing.assert_allclose(model.predict(X), fitted.predict(X), atol=0.02)
    trusted = np.arange(80) % 4 > 0
    assert miss(auto().fit(X, y + 5 * ~trusted, np.where(trusted, 1, 1e-4))) < 0.1


def test_text_dates_blanks_and_several_targets():
    X, y, _ = table(120)
    kind = np.arange(120) % 3
    X = X.assign(kind=np.array(["a", "b", None])[kind], day=pd.date_range("2020", periods=120), empty=np.nan)
    Y = pd.DataFrame({"real": y + 2 * kind, "exact": 1e6 * X["x"]})
    model = auto(["10 * x", "1e6 * x"]).fit(X, Y)
    assert np.abs(model.predict(X) - Y).mean().tolist() == [pytest.approx(0, abs=0.15), 0]
    assert "exact" in model.summary_ and np.isfinite(model.predict(X.assign(kind="new"))).all()


def test_many_categories():
    rng = np.random.default_rng(6)
    which = rng.integers(200, size=6000)
    X = pd.DataFrame({"shop": [f"shop {i}" for i in which], "prior": rng.normal(50, 5, 6000)})
    y = X["prior"] + rng.normal(0, 2.5, 200)[which] + rng.normal(size=6000)
    errors = y[4500:] - auto("prior", cv=2).fit(X[:4500], y[:4500]).predict(X[4500:])
    assert np.sqrt(np.mean(errors**2)) <= 1.08


def test_a_tiny_table_with_a_constant_error():
    X = pd.DataFrame({"old": 1000 + np.arange(6.0)})
    np.testing.assert_allclose(auto("old").fit(X, X["old"] + 3).predict(X + 50), X["old"] + 53)
    with pytest.raises(ValueError, match="at least 3 rows"):
        auto("old").fit(X[:2], [1, 2])


def test_an_unfitted_base_is_refitted_in_each_fold_and_a_fitted_one_never():
    X, y, _ = table()
    model = auto(KNeighborsRegressor(1)).fit(X, y)
    assert model.cv_results_["mae"][0] > 0.2  # on its own training rows this base is perfect
    line = LinearRegression().fit(X, 2 * X["x"])
    np.testing.assert_allclose(next(clone(auto(line)).fit(X, y).staged_predict(X)), 2 * X["x"], atol=1e-9)


def test_a_log_target():
    X, y, truth = table()
    model = auto("exp(10 * x)", target_transformer="log").fit(X, np.exp(y))
    assert np.abs(np.log(model.predict(X)) - truth).mean() < 0.05


@pytest.mark.parametrize(("loss", "level"), [("ls", 1.0), ("lad", np.log(2)), ("quantile", np.log(10))])
def test_each_loss_finds_its_own_level_of_skewed_noise(loss, level, monkeypatch):
    monkeypatch.setattr(likelihood, "STEPS", 4)
    X, _, truth = table(600)
    model = auto(loss=loss, cv=2).fit(X, truth + np.random.default_rng(2).exponential(size=600))
    assert np.mean(model.predict(X) - truth) == pytest.approx(level, rel=0.12)


@pytest.mark.parametrize(("fewest", "where"), [(0, "On fold 1"), (80, "On all rows")])
def test_a_failed_candidate_is_reported_and_skipped(monkeypatch, fewest, where):
    real = candidates.fit_processes

    def failing(X, *arguments, **settings):
        if len(X) >= fewest:
            raise MemoryError("no room")
        return real(X, *arguments, **settings)

    monkeypatch.setattr(candidates, "fit_processes", failing)
    model = auto().fit(*table()[:2])
    row = model.cv_results_.set_index("candidate").loc["Gaussian process"]
    assert row["error"] == f"{where}, MemoryError: no room" and np.isnan(row["mae"]) and row["weight"] == 0
    assert "Gaussian process failed" in model.summary_ and miss(model) < 0.3


def test_a_cancelled_fit_leaves_no_model():
    def cancel(done, total):
        if done == 2:
            raise LookupError

    model, (X, y, _) = auto(), table()
    with pytest.raises(LookupError):
        model.fit(X, y, progress=cancel)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_large_table_uses_fewer_and_thinner_folds():
    X, y = np.zeros((1000, 1)), np.zeros(1000)
    shuffled, ordered = (make_folds(X, y, None, None, 4, split, None, 0) for split in ("shuffled", "ordered"))
    assert [len(each.until(300, 1).pairs) for each in (shuffled, ordered)] == [2, 4]
    pairs = ordered.thinned(1200).pairs
    assert [len(train) for train, _ in pairs] == [200, 300, 300, 300]
    assert all(train.max() < test.min() for train, test in pairs)


@pytest.fixture
def process():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))
    parameters = Covariance.prior(3)[0] + 0.5 * rng.normal(size=19)
    return Rows(Views(X)(X), rng.uniform(0.5, 2, 40), np.arange(40) // 4), rng.normal(size=(40, 2)), parameters


def textbook(rows, c):
    """The signal's covariance, written the slow way."""
    values, ranks = rows.points
    rough = np.exp(-np.abs(ranks[:, None] - ranks) @ c.rough_weights)
    return (
        c.smooth * Matern(c.smooth_weights**-0.5, nu=2.5)(values)
        + c.rough * rough
        + c.linear * values @ values.T
        + CONSTANT
    )


def test_the_likelihood_and_its_gradient(process):
    rows, Y, parameters = process

    def oracle(parameters):
        c = Covariance.from_parameters(parameters)
        matrix, size = textbook(rows, c) + c.group * rows.same_group() + np.diag(rows.noise(c)), c.size(rows.points)
        return -multivariate_normal(cov=matrix * np.outer(size, size)).logpdf(Y.T).sum() - 40 * np.log(2 * np.pi)

    value, gradient = likelihood._Block(rows, np.arange(40)).misfit(Covariance.from_parameters(parameters), Y)
    assert value == pytest.approx(oracle(parameters))
    np.testing.assert_allclose(gradient, approx_fprime(parameters, oracle, 1e-6), atol=1e-3)


@pytest.mark.parametrize(("landmarks", "cell_rows"), [(None, None), (40, 10), (8, 40)])
def test_the_terms_add_up_to_the_exact_mean(process, landmarks, cell_rows):
    """Cells lose nothing when every row is a landmark, or when there is one cell."""
    rows, Y, parameters = process
    rows, c, order = Rows(rows.points, rows.weight, None), Covariance.from_parameters(parameters), np.arange(40)[::-1]
    posterior = Posterior(rows, Y[:, 0], c, lambda: None)
    terms = posterior.exact(order) if landmarks is None else posterior.by_cells(order[:landmarks], cell_rows)
    expected = textbook(rows, c) @ np.linalg.solve(textbook(rows, c) + np.diag(posterior.noise), posterior.y)
    np.testing.assert_allclose(sum(term.at(rows.points, c, rows.points.take) for term in terms), expected, atol=1e-5)
