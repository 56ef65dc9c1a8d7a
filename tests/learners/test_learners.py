import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from targets import RESIDUAL_LOSSES, draw

from boostlab import BoostedRegressor, Learner
from boostlab.features import TRANSFORMS
from boostlab.learners.catalogue import available_learners
from boostlab.learners.kernel import KernelLearner
from boostlab.loss.losses import LOSSES, make_loss

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "size": rng.uniform(1, 4, 80),
        "kind": rng.choice(["red", "green", None], 80),
        "day": pd.date_range("2020-01-01", periods=80),
        "count": pd.array(rng.integers(1, 5, 80), dtype="Int64"),
        "name": [f"row {i}" for i in range(80)],
        "same": 1.0,
    }
)
y = 2 * X["size"] + 3 * (X["kind"] == "red") + rng.normal(0, 0.2, 80)
X.loc[::9, ["size", "day", "count"]] = None
NEW = X.head(3).assign(kind="unseen", name=None, same=np.nan)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("learner", [*available_learners(), Ridge()], ids=str)
def test_every_learner_lowers_every_loss_on_a_messy_table(learner, name):
    target = y.to_numpy()
    if name not in RESIDUAL_LOSSES:
        target = draw(name, (target - target.mean()) / target.std(), np.random.default_rng(0))
    model = BoostedRegressor(learner, loss=name, n_stages=3, learning_rate=0.5, random_state=0).fit(X, target)
    first, *_, last = map(make_loss(name).link.forward, model.staged_predict(X))
    loss = make_loss(name).fixed_at(target, first, None)
    assert loss.mean(target, last) < loss.mean(target, first)
    assert np.isfinite(model.predict(NEW)).all()


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_every_transform_takes_a_messy_table(transform):
    model = BoostedRegressor("ridge", transformer=transform, n_stages=3, learning_rate=1, random_state=0)
    table = X.drop(columns="same") if transform == "boxcox" else X
    assert model.fit(table, y).score(table, y) > 0.5
    assert np.isfinite(model.predict(NEW)).all()


@pytest.mark.parametrize("name", ["bagging", "random_patches", "random_forest", "extra_trees"])
def test_out_of_bag_scores(name):
    learner = Learner(name, oob_score=True, n_estimators=40, n_jobs=2)
    assert 0.2 < BoostedRegressor(learner, n_stages=1, random_state=0).fit(X, y).estimators_[0].oob_score_ < 1


def test_kernel_learner_matches_scikit_learn():
    inputs, weight = rng.normal(size=(60, 2)), rng.uniform(0.5, 2, 60)
    target = np.sin(inputs[:, 0]) + rng.normal(0, 0.2, 60)
    ridge = KernelRidge(alpha=0.3, kernel="rbf", gamma=0.25).fit(inputs, target, weight)
    assert_allclose(KernelLearner(alpha=0.3).fit(inputs, target, weight).predict(-inputs), ridge.predict(-inputs))
    kernel = ConstantKernel() * Matern(np.sqrt(2), "fixed", nu=2.5) + WhiteKernel()
    expected = GaussianProcessRegressor(kernel).fit(inputs, target).predict(inputs)
    assert_allclose(KernelLearner(nu=2.5, alpha=None).fit(inputs, target).predict(inputs), expected, atol=0.05)


@pytest.mark.parametrize("learner", ["kernel_ridge", "gaussian_process"])
def test_kernel_stages_end_at_the_prediction(learner):
    model = BoostedRegressor(learner, n_stages=3, subsample=0.8).fit(X, np.c_[y, y**2])
    assert np.array_equal(list(model.staged_predict(NEW))[-1], model.predict(NEW))


def test_refusals():
    with pytest.raises(ValueError, match="limited to 5,000 training rows.*default tree"):
        BoostedRegressor("gaussian_process").fit(np.zeros((100_000, 1)), np.zeros(100_000))
    with pytest.raises(ValueError, match="Did you mean 'alpha'"):
        BoostedRegressor(Learner("ridge", alpa=1)).fit(X, y)
    with pytest.raises(ValueError, match="'same' contains infinity in row 0"):
        BoostedRegressor().fit(X.assign(same=np.inf), y)
