import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from boostlab import BoostedRegressorCV
from boostlab.auto.curves import fit_curves
from boostlab.evaluation.batches import Target
from boostlab.loss.deviance import LogLoss, Poisson

DRAWS = {
    "poisson": lambda raw, rng: rng.poisson(np.exp(raw)),
    "gamma": lambda raw, rng: rng.gamma(2, np.exp(raw) / 2),
    "tweedie": lambda raw, rng: rng.gamma(rng.poisson(np.exp(raw / 2)), np.exp(raw / 2)),
    "log_loss": lambda raw, rng: rng.binomial(1, expit(raw)),
}


def table(loss, rows=500, seed=0, wave=1.0):
    """The base misses a rise in `load` with a dip in it, and a bend in `age`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["load", "age", "dose"])
    start, missed = 0.5 * X["dose"], wave * (X["load"] + 0.5 * np.sin(6 * X["load"]) - X["age"] ** 2)
    inverse = {"log_loss": expit}.get(loss, np.exp if loss in DRAWS else np.asarray)
    y = DRAWS[loss](start + missed, rng) if loss in DRAWS else start + missed + rng.normal(0, 0.2, rows)
    return X.assign(prior=inverse(start)), y, inverse(start + missed)


def auto(**settings):
    return BoostedRegressorCV("prior", **{"cv": 3, "random_state": 0} | settings)


@pytest.mark.parametrize("loss", DRAWS)
def test_it_finds_the_mean_and_stays_in_range(loss):
    model = auto(loss="gamma" if loss == "gamma" else "auto").fit(*table(loss, 900)[:2])
    X, _, truth = table(loss, seed=1)
    assert model.loss_ == loss
    assert np.abs(model.predict(X) - truth).mean() < 0.5 * np.abs(X["prior"] - truth).mean()
    far = pd.concat([X, X.assign(load=1e6 * X["load"], age=-50.0)])
    values = np.array([model.predict(far), *model.predict_interval(far, 0.99)])
    assert np.isfinite(values).all() and values.min() >= 0 and (loss != "log_loss" or values.max() <= 1)


@pytest.mark.parametrize("loss", DRAWS)
def test_a_true_base_is_kept(loss):
    X, y, _ = table(loss, wave=0)
    np.testing.assert_array_equal(auto(loss=loss).fit(X, y).predict(X), X["prior"])


@pytest.mark.parametrize("loss", [*DRAWS, "ls", "lad", "huber", "quantile"])
def test_monotone_never_falls_and_explanations_add_up(loss):
    X, y, _ = table(loss, 400)
    model = auto(loss=loss, monotone={"load": 1}).fit(X, y)
    grid = X[:20].merge(pd.DataFrame({"step": np.linspace(-1.5, 1.5, 100)}), how="cross")
    paths = model.predict(grid.assign(load=grid["step"])[X.columns]).reshape(20, -1)
    assert np.diff(paths).min() >= -1e-12 and (paths[:, -1] > paths[:, 0]).all()
    shares = model.explain(X[:10])
    np.testing.assert_allclose(shares.drop(columns="prediction").sum(axis=1), model.predict(X[:10]))
    assert shares["load"].abs().mean() > 2 * shares["dose"].abs().mean()


def test_predictions_are_proportional_to_the_exposure():
    X, _, truth = table("poisson")
    rng = np.random.default_rng(2)
    X["years"] = rng.uniform(0.2, 3, len(X))
    model = auto(exposure="years").fit(X, rng.poisson(truth * X["years"]))
    rates = model.predict(X.assign(years=1.0))
    np.testing.assert_allclose(model.predict(X), rates * X["years"])
    assert np.abs(rates - truth).mean() < 0.5 * np.abs(X["prior"] - truth).mean()


@pytest.mark.parametrize(("size", "is_tried"), [(1, False), (200, True)])
def test_the_process_is_tried_only_on_large_counts(size, is_tried):
    X, _, truth = table("poisson", 150)
    model = auto(loss="poisson").fit(X.assign(prior=size * X["prior"]), np.random.default_rng(0).poisson(size * truth))
    assert ("Gaussian process" in set(model.cv_results_["candidate"])) == is_tried
    assert model.cv_results_["error"].isna().all()


@pytest.mark.parametrize(("loss", "family"), [(Poisson(), sm.families.Poisson()), (LogLoss(), sm.families.Binomial())])
def test_on_many_rows_the_additive_model_is_the_glm(loss, family):
    rng = np.random.default_rng(0)
    X, start = rng.integers(2, size=(20_000, 2)).astype(float), rng.normal(0, 0.3, 20_000)
    design = np.c_[np.ones(len(X)), X, X.prod(axis=1)]
    y = DRAWS[loss.name](start + design @ [-0.5, 0.8, -1, 1.5], rng).astype(float)
    fitted = fit_curves(X, Target(loss, y, start), np.arange(2), np.zeros(2, int)).predict(X)
    np.testing.assert_allclose(fitted, design @ sm.GLM(y, design, family, offset=start).fit().params, atol=0.01)
