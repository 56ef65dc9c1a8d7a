import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import log_loss, mean_tweedie_deviance
from targets import LINK_LOSSES, draw

from boostlab import BoostedRegressor, Formula, LineSearch
from boostlab.loss.losses import make_loss
from boostlab.loss.measure import Measure

FAMILIES = {
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "tweedie": sm.families.Tweedie(var_power=1.5),
    "log_loss": sm.families.Binomial(),
}
POWERS = {"poisson": 1, "gamma": 2, "tweedie": 1.5}
every_loss = pytest.mark.parametrize("loss", LINK_LOSSES)


def table(loss, n=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"u": rng.normal(size=n), "v": rng.normal(size=n), "years": rng.uniform(0.2, 3, n)})
    start = 0.3 * X["u"].to_numpy() ** 2 - 0.5
    X["prior"] = make_loss(loss).link.inverse(start)
    offset = 0 if loss == "log_loss" else np.log(X["years"].to_numpy())
    return X, draw(loss, start + 0.5 * X["v"].to_numpy() + offset, rng), rng.uniform(0.5, 2, n)


def exposure(loss):
    return None if loss == "log_loss" else "years"


@every_loss
@pytest.mark.parametrize("weighted", [False, True])
def test_a_linear_learner_converges_to_the_glm(loss, weighted):
    X, y, weight = table(loss)
    weight = weight if weighted else None
    model = BoostedRegressor("linear", base="prior", loss=loss, exposure=exposure(loss), learning_rate=1, n_stages=25)
    offset = logit(X["prior"]) if loss == "log_loss" else np.log(X["prior"] * X["years"])
    inputs = sm.add_constant(X if loss == "log_loss" else X.drop(columns="years"))
    glm = sm.GLM(y, inputs, FAMILIES[loss], offset=offset, var_weights=weight).fit(tol=1e-12)
    assert_allclose(model.fit(X, y, weight).predict(X), glm.fittedvalues, rtol=1e-4)


@every_loss
@pytest.mark.parametrize("weighted", [False, True])
def test_a_formulas_constants_are_the_glms(loss, weighted):
    X, y, weight = table(loss)
    weight = weight if weighted else None
    text = "1 / (1 + exp(-a - b*v))" if loss == "log_loss" else "exp(a + b*v)"
    model = BoostedRegressor(base=Formula(text, {"a": 0.0, "b": 0.0}), loss=loss, exposure=exposure(loss), n_stages=0)
    offset = None if loss == "log_loss" else np.log(X["years"])
    glm = sm.GLM(y, sm.add_constant(X["v"]), FAMILIES[loss], offset=offset, var_weights=weight).fit(tol=1e-12)
    assert_allclose(model.fit(X, y, weight).constants_["value"], glm.params, rtol=1e-4)


@every_loss
def test_values_are_scikit_learns(loss):
    X, y, weight = table(loss)
    prior = X["prior"].to_numpy()
    oracle = (
        log_loss if loss == "log_loss" else lambda *data, **k: mean_tweedie_deviance(*data, power=POWERS[loss], **k)
    )
    measure = Measure.at_base(make_loss(loss), y, prior)
    assert measure.mean(y, prior, weight) == pytest.approx(oracle(y, prior, sample_weight=weight))
    assert_allclose(measure.deviance_residual(y, prior), FAMILIES[loss].resid_dev(y, prior), atol=1e-7)


@every_loss
@pytest.mark.parametrize("weighted", [False, True])
def test_each_leaf_holds_its_best_constant(loss, weighted):
    X, y, w = table(loss)
    w, X["side"] = w if weighted else np.ones(len(w)), X["v"] > 0
    mu = X["prior"].to_numpy()
    model = BoostedRegressor(base=lambda X: mu, loss=loss, n_stages=1, learning_rate=1)
    prediction = model.fit(X[["side"]], y, w if weighted else None).predict(X[["side"]])
    for rows in X.groupby("side").indices.values():
        if loss == "log_loss":
            step = brentq(lambda c, rows=rows: w[rows] @ (y - expit(logit(mu) + c))[rows], -9, 9)
            expected = expit(logit(mu) + step)
        else:
            p = POWERS[loss]
            expected = mu * (w * y * mu ** (1 - p))[rows].sum() / (w * mu ** (2 - p))[rows].sum()
        assert_allclose(prediction[rows], expected[rows], rtol=1e-7)


@every_loss
@given(
    st.integers(0, 1000),
    st.sampled_from([None, "linear", "tree"]),
    st.sampled_from(["exact", "minimize", "none"]),
    st.sampled_from([{}, {"subsample": 0.5}, {"rescale": False}, {"early_stopping": True}]),
)
def test_no_prediction_leaves_the_range_at_full_steps(loss, seed, learner, search, settings):
    X, y, _ = table(loss, 40, seed)
    settings = {**settings, "learning_rate": 1, "n_stages": 6, "line_search": LineSearch(opt_method=search)}
    model = BoostedRegressor(learner, base="prior", loss=loss, random_state=0, **settings).fit(X, y)
    prediction = model.predict(pd.concat([X, X.assign(v=X["v"] * 1e6)]))
    assert np.isfinite(prediction).all() and prediction.min() >= 0
    assert loss != "log_loss" or prediction.max() <= 1


@every_loss
def test_separable_rows_survive_many_full_steps(loss):
    X = np.arange(20.0)[:, None]
    y = np.where(X[:, 0] < 10, 1e-3 * (loss == "gamma"), 1.0)
    for learner in (None, "linear"):
        prediction = BoostedRegressor(learner, loss=loss, learning_rate=1, n_stages=400).fit(X, y).predict(X)
        assert prediction[0] < 0.1 < 0.8 < prediction[-1] < 50  # a line through a step overshoots


@pytest.mark.parametrize("settings", [{}, {"monotone": {0: 1}}, {"learner": "tree", "random_state": 0}])
def test_a_nearly_separable_table_gives_no_false_certainty(settings):
    losses = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2040, 3))
        y = rng.random(len(X)) < expit(6 * X[:, 0] + 2 * X[:, 1])
        model = BoostedRegressor(loss="log_loss", **settings).fit(X[:40], y[:40])
        losses.append(log_loss(y[40:], model.predict(X[40:])))
    assert np.mean(losses) < np.log(2)  # what a constant scores


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "log_loss"])
def test_a_leaf_with_no_events_moves_by_its_evidence(loss):
    def step(n):
        X, y = np.repeat([[0.0], [1.0]], n, axis=0), np.r_[np.zeros(n), np.resize([0.0, 1.0], n)]
        model = BoostedRegressor(loss=loss, n_stages=1, learning_rate=1).fit(X, y)
        before, after = (make_loss(loss).link.forward(each[0]) for each in model.staged_predict(X))
        return after - before

    assert_allclose([step(4), step(40), step(400)], [-np.log(1 + 1), -np.log(1 + 10), -3])


@every_loss
def test_whole_weights_of_any_unit_are_repeated_rows(loss):
    X, y, _ = table(loss, 30)
    repeats = np.resize([1, 3, 2], 30)
    model = BoostedRegressor(loss=loss, base="prior", n_stages=10)
    expected = model.fit(X.loc[X.index.repeat(repeats)], y.repeat(repeats)).predict(X)
    assert_allclose(model.fit(X, y, repeats / 1000).predict(X), expected)


@pytest.mark.parametrize("loss", POWERS)
@pytest.mark.parametrize("learner", [None, "ridge"])
@pytest.mark.parametrize("search", [LineSearch(regularization=0.02), LineSearch(opt_method="none")])
def test_the_units_of_an_amount_only_scale_it(loss, learner, search):
    X, y, _ = table(loss)

    def predictions(k):
        model = BoostedRegressor(learner, base=lambda X: k * X["prior"], loss=loss, line_search=search, n_stages=5)
        return model.fit(X, k * y).predict(X) / k

    assert_allclose(predictions(1e9), predictions(1), rtol=1e-6)


@pytest.mark.parametrize("base", [None, "prior", PoissonRegressor()])
@pytest.mark.parametrize("as_array", [False, True])
def test_predictions_are_proportional_to_the_exposure(base, as_array):
    X, y, _ = table("poisson")
    new = pd.concat([X, X.assign(years=3 * X["years"]), X.assign(years=0.0)])
    settings = {"base": base, "exposure": "years"}
    if as_array:
        X, new, settings = X.to_numpy(), new.to_numpy(), {"base": 3 if isinstance(base, str) else base, "exposure": 2}
    model = BoostedRegressor(loss="poisson", n_stages=10, **settings).fit(X, y)
    once, thrice, never = model.predict(new).reshape(3, -1)
    assert_allclose(thrice, 3 * once)
    assert_allclose(never, 0, atol=1e-200)
    assert model.feature_importances_[2] == 0
    if base is None:
        assert next(model.staged_predict(X)).sum() == pytest.approx(y.sum())


def test_stage_0_is_exactly_the_base_even_at_the_ends():
    X, y, _ = table("log_loss")
    X.loc[:19, "prior"] = np.tile([0.0, 1.0], 10)
    first, *_, last = BoostedRegressor(base="prior", loss="log_loss", n_stages=5).fit(X, y).staged_predict(X)
    assert_array_equal(first, X["prior"])
    assert last.min() > 0 and last.max() < 1
    assert Measure.at_base(make_loss("log_loss"), y, first).by_row(y, first).max() < 6


def test_a_base_of_zero_is_left_behind():
    X, y, _ = table("poisson")
    assert BoostedRegressor(base="0", loss="poisson").fit(X, y).predict(X).sum() == pytest.approx(y.sum(), rel=0.02)


@every_loss
def test_several_targets_are_boosted_as_if_alone(loss):
    (X, y, _), other = table(loss), table(loss, seed=1)[1]
    model = BoostedRegressor(loss=loss, exposure=exposure(loss), n_stages=5, early_stopping=True, random_state=0)
    assert_allclose(model.fit(X, np.c_[y, other]).predict(X)[:, 1], model.fit(X, other).predict(X))


@pytest.mark.parametrize(
    ("kind", "settings", "chosen"),
    [
        ("log_loss", {}, "log_loss"),
        ("poisson", {}, "poisson"),
        ("tweedie", {}, "tweedie"),
        ("gamma", {}, "ls"),
        ("gamma", {"exposure": "years"}, "gamma"),
        ("log_loss", {"exposure": "years"}, "poisson"),
        ("poisson", {"base": "prior"}, "poisson"),
        ("poisson", {"base": "v"}, "ls"),
        ("log_loss", {"base": "years"}, "ls"),
        ("poisson", {"target_transformer": "sqrt"}, "ls"),
    ],
)
def test_auto_chooses_by_the_target_and_the_base(kind, settings, chosen):
    X, y, _ = table(kind)
    model = BoostedRegressor(loss="auto", n_stages=1, **settings)
    assert model.choose_loss(X, y) == model.fit(X, y).loss_ == chosen


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({"loss": "poisson"}, {"y": -1}, "y to be 0 or more.* row 7"),
        ({"loss": "gamma"}, {"y": 0}, "y to be above 0.* row 7"),
        ({"loss": "log_loss"}, {"y": 2}, "y to be from 0 to 1.* row 7"),
        ({"loss": "poisson", "base": "prior"}, {"prior": -1}, "base to be 0 or more.* row 7"),
        ({"loss": "log_loss", "base": "prior"}, {"prior": 1.1}, "base to be from 0 to 1.* row 7"),
        ({"loss": "poisson", "exposure": "years"}, {"years": 0}, "'years' is 0 in row 7"),
        ({"loss": "poisson", "exposure": "years"}, {"years": np.nan}, "'years' is blank.* row 7"),
        ({"loss": "poisson", "exposure": "yaers"}, {}, "Did you mean 'years'"),
        ({"loss": "poisson", "exposure": "years", "base": "0.1 * years"}, {}, "count twice"),
        ({"loss": "ls", "exposure": "years"}, {}, "no meaning"),
        ({"loss": "log_loss", "exposure": "years"}, {}, "no meaning"),
        ({"loss": "poisson", "target_transformer": "sqrt"}, {}, "no target transform"),
        ({"loss": "poisson", "line_search": LineSearch("lad")}, {}, "different scales"),
        ({"loss": "tweedie", "power": 2.5}, {}, "power"),
    ],
)
def test_what_has_no_meaning_is_refused(settings, change, message):
    X = table("log_loss")[0].assign(y=0.5)
    for name, value in change.items():
        X.loc[7, name] = value
    with pytest.raises(ValueError, match=message):
        BoostedRegressor(**settings).fit(X.drop(columns="y"), X["y"])


def test_no_exposure_predicts_no_events():
    X = pd.DataFrame({"x": np.arange(20.0), "years": 2.0})
    model = BoostedRegressor(loss="poisson", exposure="years", n_stages=5).fit(X, np.arange(20) % 5)
    assert model.predict(X.assign(years=0.0)).tolist() == [0.0] * 20
    assert not model.explain(X.assign(years=0.0)).any(axis=None)
