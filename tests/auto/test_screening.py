import numpy as np

from boostlab import BoostedRegressorCV
from boostlab.auto.screening import screen
from boostlab.evaluation.batches import Booster, Target
from boostlab.loss.residual import Squared


def noise(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)), rng.normal(size=rows)


def test_it_finds_a_hidden_line_a_bend_and_a_product_for_each_target():
    X, e = noise(300, 1000)
    Y = [30 * X[:, 5] + X[:, 900] + X[:, 40] ** 2 + 2 * X[:, 5] * X[:, 77] + 0.3 * e, X[:, 600] + e]
    found = screen(X, [Target.of_residuals(Squared(), y) for y in Y])
    assert {5, 40, 77, 600, 900} <= set(found.ranking[: found.n_clear]) and found.n_clear < 12
    assert sorted(found.ranking) == list(range(1000))


def test_trees_on_some_columns_predict_from_all_of_them():
    (X, e), seen, booster = noise(100, 9), np.array([2, 3, 7]), Booster(3, 5, 0.3, n_batches=3)
    target = Target.of_residuals(Squared(), X[:, 7] + X[:, 0] + e)
    for wide, narrow in zip(booster.fit(X, target, 0, seen=seen), booster.fit(X[:, seen], target, 0), strict=True):
        np.testing.assert_array_equal(wide.predict(X), narrow.predict(X[:, seen]))


def test_auto_on_more_columns_than_rows():
    X, e = noise(650, 400)
    truth = 2 * X[:, 123] + X[:, 321] ** 2
    model = BoostedRegressorCV(cv=3, random_state=0).fit(X[:150], (truth + 0.3 * e)[:150])
    assert np.abs(model.predict(X[150:]) - truth[150:]).mean() < 0.2


def test_auto_on_many_noisy_mixtures_of_a_few_causes():
    (X, e), (causes, _) = noise(650, 400), noise(650, 4, seed=1)
    X, truth = 2 * X + causes @ noise(4, 400, seed=2)[0], causes[:, 0] + causes[:, 1] ** 2
    model = BoostedRegressorCV(cv=3, random_state=0).fit(X[:150], (truth + 0.3 * e)[:150])
    assert np.abs(model.predict(X[150:]) - truth[150:]).mean() < 0.45  # the best line leaves about 1
