import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from boostlab import BoostedClassifier, BoostedRegressor, importances

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.normal(size=600), "age": rng.normal(size=600)})
X["risk"] = expit(X["dose"])
ill = rng.random(600) < expit(X["dose"] + 2 * np.sign(X["age"]))
y = pd.Series(np.where(ill, "yes", "no"))


@parametrize_with_checks([BoostedClassifier(n_stages=20)])
def test_estimator_checks(estimator, check):
    if sklearn.__version__.startswith("1.6.") and "sample_weight_equivalence" in check.func.__name__:
        pytest.skip("This version's check merges three classes into two differently for its two fits.")
    check(estimator)


@pytest.mark.parametrize("labels", [y, ill, y.astype("category"), np.where(ill, 7, -1), ill.astype("boolean")])
def test_any_labels_give_the_regressors_probabilities(labels):
    model = BoostedClassifier(base="risk", n_stages=9).fit(X, labels)
    expected = BoostedRegressor(base="risk", n_stages=9, loss="log_loss").fit(X, ill).predict(X)
    assert_array_equal(model.predict_proba(X), np.c_[1 - expected, expected])
    assert_array_equal(model.predict(X), np.unique(labels.tolist())[(expected > 0.5).astype(int)])
    assert_array_equal(next(model.staged_predict_proba(X))[:, 1], X["risk"])


def test_a_classifier_or_a_formula_is_a_base():
    legacy = LogisticRegression().fit(X[["dose"]], y)
    for base, expected in [
        (legacy, legacy.predict_proba(X[["dose"]])[:, 1]),
        (LogisticRegression(), LogisticRegression().fit(X, y).predict_proba(X)[:, 1]),
        ("1 / (1 + exp(-dose))", X["risk"]),
    ]:
        assert_allclose(BoostedClassifier(base=base, n_stages=2).fit(X, y).decompose(X)["base"], expected)


def test_it_learns_what_the_base_misses():
    model = BoostedClassifier(base="risk")
    scores = [cross_val_score(model.set_params(n_stages=n), X, y, scoring="neg_log_loss").mean() for n in (0, 30)]
    assert scores[1] > scores[0] + 0.2
    assert GridSearchCV(model, {"learner__max_depth": [1, 8]}, cv=2).fit(X, y).best_params_["learner__max_depth"] == 1


@pytest.mark.parametrize(
    ("base", "labels", "message"),
    [
        (None, np.arange(600) % 3, "3 classes"),
        (None, np.ones(600), "one class"),
        (None, y.mask(y.index == 4), "blank.* row 4"),
        ("dose", y, "from 0 to 1"),
        (LinearSVC(), y, "no probabilities"),
        (LogisticRegression().fit(X, np.where(ill, "a", "b")), y, "predicts the classes"),
    ],
)
def test_bad_input(base, labels, message):
    with pytest.raises(ValueError, match=message):
        BoostedClassifier(base=base).fit(X, labels)


def test_importances_take_the_labels():
    model = BoostedClassifier(base="risk", n_stages=20).fit(X[:400], y[:400])
    regressor = BoostedRegressor(base="risk", loss="log_loss", n_stages=20).fit(X[:400], ill[:400])
    found = importances(model, X[400:], y[400:])
    assert found.idxmax() == "age"
    assert_allclose(found, importances(regressor, X[400:], ill[400:]))
    with pytest.raises(ValueError, match="not one of .* row 400"):
        importances(model, X[400:], y[400:].str.upper())
