import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit, least_squares, minimize
from scipy.stats import linregress
from sklearn.base import clone

from boostlab import Formula
from boostlab.formula.expression import parse
from boostlab.formula.operations import FUNCTIONS
from boostlab.formula.tree import differentiate, linear_names
from boostlab.loss.losses import make_loss


def fit(text, params, x, y, bounds=None, **options):
    return Formula(text, params, bounds).fit(pd.DataFrame({"x": x}), y, **options)


def values(formula):
    return list(formula.params_.values())


def noise(n, size=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, n)


@pytest.mark.parametrize("start", [1.0, None])
@pytest.mark.parametrize(
    ("text", "span", "truth"),
    [
        ("a*x + b", (0, 10), {"a": 2e12, "b": 3e12}),
        ("a + b*x + c*x^2", (1e-9, 3e-9), {"a": 1.5, "b": 2e9, "c": -3e18}),
        ("a*exp(-b*x) + c", (100, 3000), {"a": 60, "b": 1 / 900, "c": 20}),
        ("a*exp(-(x - m)^2/(2*s^2))", (500, 560), {"a": 7, "m": 532, "s": 3}),
        ("a*exp(-(x - m)^2/(2*s^2))", (1.7e9, 1.7e9 + 600), {"a": 7, "m": 1.7e9 + 320, "s": 30}),
        ("a*exp(b*x)", (1990, 2020), {"a": 1e-200, "b": 0.23}),
        ("a*sin(w*x)", (0, 40), {"a": 2, "w": 1.3}),
        ("a*sin(2*pi*x/T + p) + c", (0, 40), {"a": 2, "T": 3.1, "p": 0.4, "c": 5}),
        ("a*exp(-x/s) + b*exp(-x/t)", (0, 20), {"a": 5, "s": 0.7, "b": 2, "t": 6}),
        ("a*log(x - b)", (100, 120), {"a": 3, "b": 99.5}),
        ("where(x > 0, a*x^b, 0)", (-5, 5), {"a": 3, "b": 0.7}),
        ("a*x + b*max(x - c, 0)", (0, 10), {"a": 1, "b": 3, "c": 6.3}),
    ],
)
def test_constants_are_found_from_poor_starts_or_none(text, span, truth, start):
    x = np.linspace(*span, 80)
    y = parse(text).evaluate({"x": x, "pi": np.pi} | truth)
    assert fit(text, dict.fromkeys(truth, start), x, y).params_ == pytest.approx(truth, rel=1e-7, abs=0)


def test_a_line_in_unix_seconds_has_the_errors_of_linregress():
    t = 1.7e9 + 60.0 * np.arange(50)
    y = 3 + 1e-3 * (t - t[0]) + noise(50, 0.1)
    line, formula = linregress(t, y), fit("a + b*x", {"a": 1, "b": 1}, t, y)
    assert_allclose(formula.summary(), [[line.intercept, line.intercept_stderr], [line.slope, line.stderr]], rtol=1e-6)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(-12, 12), st.floats(-12, 12), st.floats(-1e4, 1e4))
def test_units_and_offsets_do_not_matter(x_decades, y_decades, offset):
    x = np.linspace(0, 10, 60)
    y = 1 + 3 / (1 + ((x - 6) / 0.8) ** 2) + noise(60, 0.1)
    text, x_unit, y_unit = "c + a / (1 + ((x - m)/s)^2)", 10**x_decades, 10**y_decades
    expected, covariance = curve_fit(lambda x, c, a, m, s: c + a / (1 + ((x - m) / s) ** 2), x, y, [1, 3, 6, 0.8])
    found = fit(text, list("cams"), (x + offset) * x_unit, (y + offset) * y_unit).summary()
    found = found.div([y_unit, y_unit, x_unit, x_unit], axis=0)
    assert_allclose(found["value"] - [offset, 0, offset, 0], expected, rtol=1e-4)
    assert_allclose(found["standard error"], np.sqrt(np.diag(covariance)), rtol=1e-3)


def test_starts_choose_among_equal_fits():
    x = np.linspace(0, 20, 50)
    y = 5 * np.exp(-x / 0.7) + 2 * np.exp(-x / 6)
    assert_allclose(values(fit("a*exp(-x/s) + b*exp(-x/t)", {"a": 1, "s": 9, "b": 1, "t": 1}, x, y)), [2, 6, 5, 0.7])
    assert_allclose(values(fit("a*sin(w*x)", {"a": -1, "w": -1.2}, x, 2 * np.sin(1.3 * x))), [-2, -1.3])


def test_a_large_table_keeps_its_fast_wave_narrow_peak_and_step():
    x = np.arange(8760.0)
    wave = fit("a*sin(2*pi*x/T + p)", ["a", "T", "p"], x, np.sin(2 * np.pi * x / 24 + 1) + noise(8760))
    assert wave.params_["T"] == pytest.approx(24, abs=0.01)
    peak = fit("a*exp(-(x - m)^2/s^2)", ["a", "m", "s"], x, np.exp(-((x - 5000) ** 2) / 100) + noise(8760, 0.02))
    assert_allclose(values(peak), [1, 5000, 10], rtol=0.03)
    assert 3210 <= fit("a*(x > c)", ["a", "c"], x, (x > 3210) + noise(8760, 0.05)).params_["c"] < 3211


def test_error_bars_are_absolute():
    x = np.arange(1.0, 6.0)
    y = 2 * x + noise(5, 0.05)
    formula = fit("a*x", {"a": 1}, x, y, sigma=np.full(5, 0.5))
    assert formula.stderr_["a"] == pytest.approx(0.5 / np.sqrt(55))
    assert (formula.chi2_, formula.dof_) == (pytest.approx(np.sum((y - formula.params_["a"] * x) ** 2) / 0.25), 4)
    weighted = clone(Formula("a*x0", ["a"], absolute_weights=True)).fit(x[:, None], y, np.full(5, 4.0))
    assert weighted.stderr_ == pytest.approx(formula.stderr_)
    assert "χ² is" in fit("a*x", ["a"], x, y, sigma=0.001).cautions_[0]


@pytest.mark.parametrize("absolute", [True, False])
def test_covariance_matches_curve_fit(absolute):
    x, sigma = np.linspace(0, 5, 40), np.linspace(0.05, 0.2, 40)
    y = 3 * np.exp(-x / 1.5) + 2 * sigma * noise(40)
    covariance = curve_fit(lambda x, t, a: a * np.exp(-x / t), x, y, sigma=sigma, absolute_sigma=absolute)[1]
    formula = fit("a*exp(-x/t)", ["t", "a"], x, y, **({"sigma": sigma} if absolute else {"sample_weight": sigma**-2}))
    assert list(formula.covariance_.index) == list(formula.covariance_.columns) == ["t", "a"]
    assert_allclose(formula.covariance_, covariance, rtol=1e-4)


@pytest.mark.parametrize(("name", "low", "high"), [("t", 2, None), ("t", 0, 1), ("c", 0.5, None), ("a", None, 2)])
def test_a_constant_on_its_bound_is_named_and_the_rest_adapt(name, low, high):
    x = np.linspace(0, 5, 40)
    y = 3 * np.exp(-x / 1.5) + noise(40, 0.05)
    formula = fit("a*exp(-x/t) + c", ["a", "t", "c"], x, y, {name: (low, high)})
    box = np.array([(low, high) if each == name else (None, None) for each in "atc"], dtype=float)
    box = np.where(np.isnan(box), [-np.inf, np.inf], box).T
    oracle = least_squares(lambda p: p[0] * np.exp(-x / p[1]) + p[2] - y, np.clip([3, 1.5, 0], *box), bounds=box)
    assert_allclose(values(formula), oracle.x, rtol=1e-4)
    assert formula.params_[name] == (high or low)
    assert formula.cautions_ == [formula.summary().loc[name, "note"]]
    assert f"{name} sits on its" in formula.cautions_[0]


def test_constants_that_cannot_be_told_apart_are_named():
    x = np.linspace(0, 5, 30)
    formula = fit("a*exp(b*x + c) + d", list("abcd"), x, np.exp(0.5 * x) + noise(30, 0.1))
    assert formula.cautions_ == ["a and c cannot be told apart by these rows."]
    assert formula.dof_ == 27
    assert formula.stderr_["b"] < 0.1


def test_rows_without_weight_are_not_read():
    formula = fit("a*x", ["a"], [1, 2, np.nan, 4], [2, 4, 5, 8], sample_weight=[1, 1, 0, 1])
    assert (formula.params_["a"], formula.dof_) == (pytest.approx(2), 2)


def test_a_formula_without_constants_has_a_chi_squared():
    formula = fit("2*x", None, [1, 2], [2.5, 4], sigma=0.5)
    assert (formula.chi2_, formula.dof_, len(formula.summary())) == (1, 2, 0)


@pytest.mark.parametrize(
    ("text", "params", "options", "message"),
    [
        ("a*log(x - b)", ["a", "b"], {"bounds": {"b": (3, None)}}, "No value of 'b'"),
        ("a*sqrt(-1 - b^2) + x", ["a", "b"], {}, "No value of 'b'"),
        ("a*log(x - 1)", ["a"], {}, "row 0. Check its columns"),
        ("a*exp(-(x - m)^2/s^2)", ["a", "m", "s"], {}, "constant 'a' ran to the limit"),
        ("1 - exp(-b*x)", ["b"], {}, "'b' has no effect"),
        ("a*(x - 3)", ["a"], {"loss": "poisson", "bounds": {"a": (1, 2)}}, "must be 0 or more .* row 0"),
        ("a*x", {"a": 1}, {"bounds": {"a": (2, 3)}}, "start of a, 1, lies outside"),
        ("a*x", ["a"], {"bounds": {"b": (2, 3)}}, "bounds 'b'"),
        ("a*x", ["a"], {"bounds": {"a": (3, 2)}}, "upper bound of a"),
        ("a*x", ["a"], {"bounds": {"a": 3}}, r"must be \(low, high\)"),
        ("a*x", "a", {}, "params must list names"),
        ("a*x", ["a"], {"sigma": np.arange(20)}, "sigma is not above zero in row 0"),
        ("a*x", ["a"], {"exposure": np.ones(20)}, "Exposure needs"),
        ("a*x", ["a"], {"loss": "log_loss"}, "cannot take the value of y in row 0"),
    ],
)
def test_failures_name_their_cause(text, params, options, message):
    x = np.linspace(1, 5, 20)
    with pytest.raises(ValueError, match=message):
        fit(text, params, x, np.exp(x + 0.02 * x**2), **options)


@pytest.mark.parametrize(
    ("loss", "family"),
    [
        ("poisson", sm.families.Poisson()),
        ("gamma", sm.families.Gamma(sm.families.links.Log())),
        ("tweedie", sm.families.Tweedie(var_power=1.5)),
        ("log_loss", sm.families.Binomial()),
    ],
)
def test_constants_and_errors_under_a_link_match_a_glm(loss, family):
    rng = np.random.default_rng(0)
    x, years = rng.uniform(20, 80, 900), rng.uniform(0.2, 3, 900)
    mean = np.exp(-3 + 0.05 * x) * years
    y = {"gamma": rng.gamma(2, mean / 2), "log_loss": rng.binomial(1, mean / (1 + mean))}.get(loss, rng.poisson(mean))
    text, exposure = ("1/(1 + exp(-a - b*x))", None) if loss == "log_loss" else ("exp(a + b*x)", years)
    glm = sm.GLM(y, sm.add_constant(x), family, exposure=exposure).fit(tol=1e-12)
    formula = fit(text, ["a", "b"], x, y, loss=loss, exposure=exposure)
    assert_allclose(formula.summary(), np.c_[glm.params, glm.bse], rtol=1e-5)
    assert formula.chi2_ == pytest.approx(glm.pearson_chi2, rel=1e-5)


def test_a_line_through_counts_stays_above_zero():
    x = np.linspace(0, 1, 200)
    y = np.random.default_rng(0).poisson(0.05 + 8 * x**3)
    formula = fit("a + b*x", ["a", "b"], x, y, loss="poisson")
    loss = make_loss("poisson")

    def deviance(p):
        return loss.mean(y, np.log(p[0] + p[1] * x))

    best = minimize(deviance, [1, 1], bounds=[(1e-9, None), (0, None)], method="Nelder-Mead", tol=1e-9)
    assert formula.params_["a"] >= 0
    assert deviance(values(formula)) == pytest.approx(best.fun, rel=1e-4)


@pytest.mark.parametrize(("loss", "level"), [("lad", 0.5), ("quantile", 0.9)])
def test_quantile_fits_match_statsmodels(loss, level):
    x = np.linspace(0, 10, 400)
    y = 1 + 2 * x + np.random.default_rng(0).standard_t(3, 400)
    oracle = sm.QuantReg(y, sm.add_constant(x)).fit(level)
    formula = fit("a + b*x", ["a", "b"], x, y, loss=loss)
    assert_allclose((values(formula) - oracle.params) / oracle.bse, 0, atol=0.05)
    assert_allclose(list(formula.stderr_.values()), oracle.bse, rtol=0.3)


@pytest.mark.parametrize("name", [*FUNCTIONS, "//", "/", "%", "^"])
def test_derivatives_match_differences(name):
    arguments = ["a*x", "b + x/9", "0.9*a + b"][: len(FUNCTIONS[name].partials) if name in FUNCTIONS else 2]
    text = f"{name}({', '.join(arguments)})" if name in FUNCTIONS else f"(a*x) {name} (b + x/9)"
    expression = parse(text)
    point = {"x": np.array([0.13, 0.57, 1.21]) + 2 * name.endswith(("acosh", "arccosh")), "a": 0.7, "b": 0.11}
    slopes = differentiate(expression.root, point, ["a", "b"])[1]
    for constant in "ab":
        up, down = (expression.evaluate(point | {constant: point[constant] + step}) for step in (1e-6, -1e-6))
        assert_allclose(slopes.get(constant, 0), (up - down) / 2e-6, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a*exp(-b*x) + c", "ac"), ("a*(x + b*x^2 + c)", "bc"), ("(a + b*x)/(1 + c*x)", "ab"), ("a*x^a + b/c", "b")],
)
def test_linear_constants(text, expected):
    assert sorted(linear_names(parse(text).root, "abc")) == list(expected)


def test_new_names_are_those_that_could_be_fitted():
    assert Formula("a*sin(2*pi*x/T) + c", ["c"]).new_names(pd.DataFrame({"x": [1.0]})) == ["a", "T"]
