"""FormulaSearch, against tables whose laws are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from boostlab import BoostedRegressor, Formula, FormulaSearch

LINE = Formula("a*x", ["a"])


def table(n=200, seed=0, low=1, high=5):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.uniform(low, high, n) for name in ("x", "z", "idle")}), rng


def search(base, X, y, **settings):
    return FormulaSearch(base, random_state=0, **settings).fit(X, y)


@pytest.fixture(scope="module")
def drag():
    rng = np.random.default_rng(7)
    X = pd.DataFrame({"v": rng.uniform(0, 20, 300), "humidity": rng.uniform(30, 70, 300)})
    y = 0.8 * X["v"] + 0.05 * X["v"] ** 2 + rng.normal(0, 0.2, 300)
    return X, y, search(Formula("k*v", {"k": 1}), X, y)


def test_the_missing_term_is_found_and_the_constant_regains_its_meaning(drag):
    X, y, found = drag
    values, covariance = curve_fit(lambda v, k, c: k * v + c * v**2, X["v"], y)
    assert found.terms_ == ["c1*v^2"] and found.formula_.params_["k"] == pytest.approx(0.8, abs=0.01)
    assert list(found.formula_.params_.values()) == pytest.approx(values)
    np.testing.assert_allclose(found.formula_.covariance_, covariance, rtol=1e-4)


def test_the_result_is_text_that_formula_reads(drag):
    X, y, found = drag
    again = Formula(found.formula_.expression, list(found.formula_.params_)).fit(X, y)
    np.testing.assert_allclose(again.predict(X), found.predict(X))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).predict(X[["humidity", "v"]]), found.predict(X))


def test_the_results_lead_with_the_choice_and_hold_the_rivals_and_the_base(drag):
    results = drag[2].results_.set_index("formula")
    assert results.index[0] == "k*v + c1*v^2" and len(results) > 3 and results["size"]["k*v"] == 0
    assert results["held-out loss"].iloc[0] == pytest.approx(0.2**2, rel=0.25)
    assert results["held-out loss"].idxmax() == "k*v"


@pytest.mark.parametrize(
    ("base", "truth"),
    [
        ("a*x", "2*x + 3*z^2/x"),
        ("a*x", "2*x*z^0.37"),
        ("a*x", "2*x + 3*log(z)"),
        ("a*x", "2*x*exp(-0.4*z)"),
        ("a*x", "2*x/(1 + 0.6*x)"),
        ("a*x", "2*x + 3*max(x - 3, 0)"),
        ("a*x", "2*x + 2*(z > 2.2)"),
        ("a*x", "2*x + 3*exp(-((z - 4)/0.3)^2)"),
        ("a*x", "2*x + sin(9*z + 1)"),
        ("a*x/(b + x)", "5*x/(0.8*(1 + 0.7*z) + x)"),
        ("a - b*x", "9 - 2*x*(1 + 0.2*z) + 4/z"),
    ],
)
def test_each_kind_of_term_holds_beyond_the_range(base, truth):
    (X, rng), (beyond, _) = table(), table(low=5, high=6)
    y = Formula(truth).predict(X) + rng.normal(0, 0.02, len(X))
    found = search(Formula(base, Formula(base).new_names(X)), X, y)
    assert np.abs(found.predict(beyond) - Formula(truth).predict(beyond)).max() < 0.1
    assert len(found.terms_) <= 2 and "idle" not in found.formula_.expression


@pytest.mark.parametrize("noise", ["none", "heavy", "uneven"])
def test_nothing_is_added_to_a_base_that_is_right(noise):
    for seed in range(3):
        X, rng = table(seed=seed)
        errors = {"none": 0, "heavy": rng.standard_t(2, 200), "uneven": X["z"] ** 3 * rng.normal(size=200)}[noise]
        found = search(LINE, X, 2 * X["x"] + 0.1 * errors)
        assert found.terms_ == [] and found.formula_.expression == "a*x"


def test_ten_rows_can_show_a_clear_term():
    X, rng = table(10)
    assert search(LINE, X, 2 * X["x"] + X["z"] ** 2 + rng.normal(0, 0.1, 10)).terms_ == ["c1*z^2"]


def test_exact_rows_give_the_exact_law_in_any_units():
    X, _ = table()
    for unit in (1e-9, 1e9):
        found = search(LINE, X * unit, (2 * X["x"] + 0.5 * X["z"] ** 2) / unit)
        assert found.terms_ == ["c1*z^2"] and found.formula_.params_["a"] == pytest.approx(2 / unit**2)


def test_a_wave_is_found_in_unix_seconds():
    X, rng = table()
    X["t"] = 1.7e9 + rng.uniform(0, 10 * 86400, 200)
    y = 2 * X["x"] + np.sin(2 * np.pi * X["t"] / 86400)
    assert np.abs(search(LINE, X, y + rng.normal(0, 0.05, 200)).predict(X) - y).max() < 0.05


def test_a_term_must_hold_for_new_groups_if_the_split_is_grouped():
    X, rng = table()
    batch = np.arange(200) % 8
    X["idle"] = rng.uniform(1, 5, 8)[batch]
    y = 2 * X["x"] + rng.normal(size=8)[batch] + rng.normal(0, 0.1, 200)
    assert search(LINE, X, y, max_terms=1).terms_
    assert not search(LINE, X.assign(batch=batch), y, split_by="batch", max_terms=1).terms_
    assert not FormulaSearch(LINE, 1, 0).fit(X, y, groups=batch).terms_


def test_a_table_with_dates_is_split_in_time_and_text_and_blanks_are_passed_over():
    X, rng = table()
    X = X.assign(day=pd.date_range("2024-01-01", periods=200), site="a", gaps=X["z"].where(X["z"] < 4))
    found = search(LINE, X, 2 * X["x"] + X["z"] + rng.normal(0, 0.05, 200))
    assert (found.split_, found.terms_) == ("ordered", ["c1*z"])


@pytest.mark.parametrize("truth", ["2*x + 0.1/(5.02 - x)", "2*x + 0.02/(z - 3)", "2*x/(1 - 0.198*z)"])
def test_no_formula_has_a_pole_in_or_near_the_rows(truth):
    X, rng = table()
    y = Formula(truth).predict(X) + rng.normal(0, 0.02, 200)
    for formula in search(LINE, X, y, max_terms=1).rivals_:
        for name in ("x", "z"):
            along = formula.predict(pd.DataFrame({"x": 3.0, "z": 3.0, "idle": 3.0, name: np.linspace(0.8, 5.2, 40001)}))
            assert np.abs(np.diff(along)).max() < 0.01 * np.ptp(along) + np.ptp(y)


@pytest.mark.parametrize("loss", ["lad", "huber", "quantile", "poisson", "gamma", "tweedie"])
def test_every_loss_finds_the_factor(loss):
    X, rng = table(600)
    mean = 4 * X["x"] * X["z"]
    y = rng.poisson(mean) if loss in ("poisson", "tweedie") else mean * rng.gamma(100, 0.01, 600)
    found = search(LINE, X, y, loss=loss, max_terms=1)
    assert found.formula_.expression == "a*x*z"
    assert found.formula_.params_["a"] == pytest.approx(4 * 1.13 if loss == "quantile" else 4, rel=0.03)


def test_a_risk_score_gains_a_term_on_the_log_odds():
    X, rng = table(3000)
    X["risk"] = expit(2 * rng.normal(size=3000))
    chance = expit(logit(X["risk"]) + 0.9 * X["z"])
    found = search("risk", X, rng.random(3000) < chance, loss="auto", max_terms=1)
    assert found.formula_.expression == "expit(logit(risk) + c1*z)"
    assert found.formula_.params_["c1"] == pytest.approx(0.9, abs=0.07)


def test_with_an_exposure_the_formula_is_a_rate():
    X, rng = table(1000)
    X["years"], rate = rng.uniform(0.1, 3, 1000), 2 * X["x"] / X["z"]
    y = rng.poisson(rate * X["years"])
    found = search(LINE, X, y, loss="poisson", exposure="years", max_terms=1)
    np.testing.assert_allclose(found.formula_.predict(X), rate, rtol=0.05)
    np.testing.assert_allclose(found.predict(X), found.formula_.predict(X) * X["years"])
    booster = BoostedRegressor("linear", base=clone(found), loss="poisson", exposure="years", n_stages=0).fit(X, y)
    np.testing.assert_allclose(booster.predict(X), found.predict(X), rtol=1e-6)
    with pytest.raises(ValueError, match="count twice"):
        search("x*years", X, y, loss="poisson", exposure="years")


def test_a_column_or_a_fitted_model_stays_one_symbol():
    X, rng = table()
    model = LinearRegression().fit(X, 2 * X["x"] + 1)
    y = (2 * X["x"] + 1) * (1 + 0.1 * X["z"]) + rng.normal(0, 0.02, 200)
    found = clone(FormulaSearch(model, random_state=0)).fit(X, y)
    assert found.formula_.expression in ("base*(1 + c1*z)", "base + c1*base*z")
    assert np.abs(found.predict(X) - y).max() < 0.1
    named = search("old (kN)", X.assign(**{"old (kN)": model.predict(X)}), y)
    assert named.formula_.expression.startswith("`old (kN)`")
    assert named.formula_.params_ == pytest.approx(found.formula_.params_)


def test_a_model_that_memorises_is_judged_on_rows_that_it_has_not_seen():
    X, rng = table()
    found = search(ExtraTreesRegressor(10), X, X["x"] + rng.normal(0, 0.5, 200), max_terms=1)
    assert found.results_["held-out loss"].min() > 0.2


def test_bounds_weights_and_error_bars_reach_the_fit():
    X, rng = table()
    y, weight = 2 * X["x"] + X["z"] ** 2 + rng.normal(0, 0.1, 200), np.arange(200) >= 20
    base = Formula("a*x", ["a"], {"a": (None, 1.999)})
    found = FormulaSearch(base, 1, 0).fit(X, y.where(weight, 1e3), weight, sigma=0.1).formula_
    direct = Formula("a*x + c1*z^2", ["a", "c1"], base.bounds).fit(X[weight], y[weight], sigma=0.1)
    assert found.params_ == pytest.approx(direct.params_) and found.stderr_ == pytest.approx(direct.stderr_)
    assert found.chi2_ == pytest.approx(direct.chi2_) and found.params_["a"] <= 1.999


def test_new_constants_avoid_the_names_in_use():
    X, rng = table()
    X = X.rename(columns={"z": "c2"})
    found = search(Formula("c1*x", ["c1"]), X, 2 * X["x"] + X["c2"] ** 2 + rng.normal(0, 0.1, 200))
    assert found.formula_.expression == "c1*x + c3*c2^2"


def test_it_is_cross_validated_and_reads_arrays():
    X, rng = table(100)
    y = 2 * X["x"] + X["z"] ** 2 + rng.normal(0, 0.1, 100)
    assert cross_val_score(FormulaSearch(Formula("a*x0", ["a"]), 1, 0), X.to_numpy(), y, cv=2).min() > 0.999


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_terms": -1}, "max_terms"),
        ({"base": ["x", "z"]}, "one target"),
        ({"base": "a*x"}, "'a'"),
        ({"columns": ["zz"]}, "'zz'"),
        ({"exposure": "z"}, "exposure has no meaning"),
        ({"base": "-x", "loss": "poisson"}, "0 or more"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, _ = table(30)
    with pytest.raises(ValueError, match=message):
        FormulaSearch(**{"base": LINE} | settings).fit(X, X["x"])


UNLIKE = {"check_sample_weight_equivalence_on_dense_data": "Repeated rows are more evidence than one heavy row."}


@parametrize_with_checks([FormulaSearch(max_terms=1, random_state=0)], expected_failed_checks=lambda _: UNLIKE)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
