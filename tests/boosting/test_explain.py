from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from targets import draw

from boostlab import BoostedRegressor
from boostlab.loss.losses import LOSSES, make_loss


def table(n, loss="ls", seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "kind": rng.choice(["p", "q", "r"], n)})
    raw = 0.5 * X["a"] * X["b"] + (X["kind"] == "q") - 0.3 * X["a"]
    return X, draw(loss, raw.to_numpy(), rng), rng.uniform(0.5, 2, n)


def brute_force(correction, row, background, weight):
    """The mean, over every order of the columns, of what each adds."""

    def worth(present):
        return np.average(correction(background.assign(**{name: row[name] for name in present})), weights=weight)

    orders = list(permutations(background.columns))
    shares = dict.fromkeys(background.columns, 0.0)
    for order in orders:
        worths = [worth(order[:k]) for k in range(len(order) + 1)]
        for name, gain in zip(order, np.diff(worths), strict=True):
            shares[name] += gain / len(orders)
    return np.array([worth(()), *shares.values()])


@pytest.mark.parametrize(
    ("learner", "transformer"),
    [(None, None), ("ridge", None), ("ridge", "spline"), ("ridge", "polynomial"), ("tree", None), ("svr", None)],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_shares_are_shapley_values(learner, transformer, weighted):
    X, y, weight = table(60)
    weight = weight if weighted else None
    model = BoostedRegressor(learner, base="a", transformer=transformer, n_stages=4).fit(X, y, weight)
    new = table(2, seed=1)[0].set_axis(["first", "second"])
    shares = model.explain(new)
    assert list(shares) == ["base", "shift", "a", "b", "kind", "prediction"]
    for label, row in new.iterrows():
        expected = brute_force(lambda rows: model.predict(rows) - rows["a"], row, X, weight)
        assert_allclose(shares.loc[label].iloc[1:-1], expected, atol=1e-9)


@pytest.mark.parametrize("settings", [{"loss": name} for name in LOSSES] + [{"target_transformer": "yeojohnson"}])
def test_rows_add_up_in_the_units_of_y(settings):
    X, y, _ = table(80, settings.get("loss", "ls"))
    model = BoostedRegressor(base="0.4", n_stages=5, **settings).fit(X, y)
    for shares, prediction in zip(model.staged_explain(X), model.staged_predict(X), strict=True):
        assert_allclose(shares["prediction"], prediction)
        assert_allclose(shares.iloc[:, :-1].sum(axis=1), prediction, atol=1e-9)
    assert_allclose(shares, model.explain(X), atol=1e-9)


def test_under_a_link_shares_keep_their_proportions():
    X, y, _ = table(60, "poisson")
    model = BoostedRegressor(base="0.4", loss="poisson", n_stages=4).fit(X, y)
    raw = brute_force(lambda rows: make_loss("poisson").raw(model.predict(rows) / 0.4), X.iloc[0], X, None)
    shares = model.explain(X[:1]).iloc[0]
    assert_allclose(shares.iloc[1:-1], raw / raw.sum() * (shares["prediction"] - 0.4), atol=1e-9)


def test_sampling_comes_close_and_reports_progress():
    X, y, _ = table(900)
    model, seen = BoostedRegressor("tree", n_stages=10, base="0").fit(X, y), []
    shares = model.explain(X[:3], progress=lambda done, total: seen.append(total))
    expected = [brute_force(model.predict, row, X, None) for _, row in X[:3].iterrows()]
    assert_allclose(shares.iloc[:, 1:-1], expected, atol=0.1 * model.predict(X).std())
    assert_allclose(shares.iloc[:, :-1].sum(axis=1), shares["prediction"])
    assert set(seen) == {3}


@pytest.mark.parametrize("learner", [None, "ridge"])
def test_the_shift_is_the_mean_over_all_rows_of_a_large_table(learner):
    X, y, weight = table(9000)
    model = BoostedRegressor(learner, base="a", n_stages=5, subsample=0.5).fit(X, y, weight)
    shares = model.explain(X[:5])
    assert_allclose(shares["shift"], np.average(model.decompose(X)["correction"], weights=weight))
    assert_allclose(shares.iloc[:, :-1].sum(axis=1), shares["prediction"])


def test_what_is_derived_from_a_column_is_credited_to_it():
    days = pd.date_range("2020-01-01", periods=200)
    X = pd.DataFrame({"day": days, "base": np.random.default_rng(0).normal(size=200), "years": 2.0})
    y = 1.0 + 8 * (days.day_of_week >= 5)
    shares = BoostedRegressor(loss="poisson", exposure="years").fit(X, y).explain(X)
    assert (shares["day"] > 0).tolist() == (days.day_of_week >= 5).tolist()
    assert_allclose(shares[["base (input)", "years"]], 0, atol=1e-9)


def test_several_targets():
    X, y, _ = table(60)
    both = BoostedRegressor(n_stages=3).fit(X, pd.DataFrame({"u": y, "v": X["b"] ** 2})).explain(X)
    assert_allclose(both.xs("u", axis=1, level=1), BoostedRegressor(n_stages=3).fit(X, y).explain(X))


@pytest.mark.parametrize("learner", [None, "ridge", "knn"])
@pytest.mark.parametrize("base", [None, 0, "2 * x1"])
def test_a_sparse_table_gives_what_a_dense_one_does(learner, base):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 4)) * (rng.random((50, 4)) < 0.4)
    y = X[:, 0] * X[:, 2] + X[:, 3]
    model = BoostedRegressor(learner, base=base, n_stages=3)
    expected = model.fit(X, y).explain(X[:4])
    assert_allclose(model.fit(sparse.coo_matrix(X), y).explain(sparse.csc_array(X[:4])), expected, atol=1e-9)
