import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

from boostlab import Formula
from boostlab.datasets import load_example

x = np.array([1.0, 2.0, 3.0, 4.0])
X = pd.DataFrame({"x": x, "T (K)": x + 270, "lambda": x, "µ": x, "word": list("abcd"), "gap": [1, np.nan, 1, 1]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*x^2 + 1", 2 * x**2 + 1),
        ("-x**2", -(x**2)),
        ("2^3^2", 512),
        ("x % 2", x % 2),
        ("x² − 3×x", x**2 - 3 * x),
        ("`T (K)` / 2", x / 2 + 135),
        ("lambda * µ", x * x),
        ("where(x > 2, x, 0)", [0, 0, 3, 4]),
        ("1 < x <= 3", [0, 1, 1, 0]),
        ("x > 1 & x < 4", [0, 1, 1, 0]),
        ("(x > 1) + (x > 2) - (not x > 1)", [-1, 1, 2, 2]),
        ("max(x, 2, 3) + ln(e) + cos(pi)", [3, 3, 3, 4]),
        ("1e-3*x + 2.E1", x / 1000 + 20),
        (" x\n + 1", x + 1),
    ],
)
def test_arithmetic(text, expected):
    assert_allclose(Formula(text).predict(X), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lamda", "Did you mean 'lambda'"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("x.real", "attributes"),
        ("np.sqrt(x)", "not np.sqrt"),
        ("x[0]", "subscripts"),
        ("__import__(x)", "Unknown function"),
        ("[x]", "other code"),
        ("sqrt(x, x)", "1 argument"),
        ("2x", "Cannot read"),
        ("x # + 1", "Cannot read"),
        ("", "Cannot read"),
        ("9**9**9", "infinite"),
        ("x" + "+x" * 2000, "limit"),
        ("-" * 500 + "x", "limit"),
        ("(" * 300 + "x" + ")" * 300, "limit"),
        ("word", "holds text"),
        ("where(gap > 0, 1, 2)", "row 1"),
        ("log(x - 1)", "row 0"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(ValueError, match=message):
        Formula(text).predict(X)


@pytest.mark.parametrize("unit", [1e-19, 1.0, 1e9])
def test_constants_and_errors_match_curve_fit(unit):
    rng = np.random.default_rng(0)
    length, sigma = rng.uniform(1, 5, 40), rng.uniform(0.05, 0.2, 40)
    y = 2 * length**0.5 + sigma * rng.normal(size=40)
    values, covariance = curve_fit(lambda x, a, b: a * x**b, length, y, sigma=sigma)
    formula = Formula("a * x0^b", {"a": 1.0, "b": 1.0}).fit(length[:, None], y * unit, sigma**-2)
    assert_allclose(
        formula.summary().to_numpy() / [[unit], [1]], np.c_[values, np.sqrt(np.diag(covariance))], rtol=1e-4
    )


def test_constants_that_the_data_cannot_settle_have_infinite_errors():
    errors = Formula("a * b * x + c", {"a": 1, "b": 2, "c": 0}).fit(X, [2.1, 3.9, 6.2, 7.9]).stderr_
    assert errors["a"] == errors["b"] == np.inf > errors["c"]


@pytest.mark.parametrize(("name", "mae"), [("nuclear", 2.534), ("concrete", 6.927)])
def test_example_formulas_have_their_published_error(name, mae):
    example = load_example(name)
    assert (example.y - Formula(example.base).predict(example.X)).abs().mean() == pytest.approx(mae, abs=5e-4)
