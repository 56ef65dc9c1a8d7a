"""A loss or a learner that is registered after the panel was imported works in it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from panel_tools import choose, control
from sklearn.linear_model import BayesianRidge

from boostlab import BoostedRegressor, Lab, Learner
from boostlab.charts.views import VIEWS
from boostlab.learners.entries import CATALOGUE, Entry
from boostlab.loss.base import Loss
from boostlab.loss.losses import LOSSES
from boostlab.options import Option


class LogCosh(Loss):
    name, label = "log_cosh", "log-cosh loss"

    def value(self, y, raw):
        return np.logaddexp(y - raw, raw - y) - np.log(2)

    def pseudo_residual(self, y, raw):
        return np.tanh(y - raw)


@pytest.fixture
def lab(monkeypatch):
    monkeypatch.setitem(LOSSES, "log_cosh", LogCosh)
    options = {"max_iter": Option("Rounds", 300, "How long it may search.", 1, 500)}
    monkeypatch.setitem(CATALOGUE, "bayes", Entry("My learner", BayesianRidge, options))
    return Lab("two_bumps", n_samples=50, n_stages=3)


def test_they_have_controls_views_code_and_saved_work(lab, tmp_path):
    choose(lab, "Loss", "Log-cosh loss (log_cosh)")
    choose(lab, "Learner", "My learner")
    control(lab, "Rounds").value = 20
    exec(lab.to_code(), names := {})
    train = names["train"]
    expected = BoostedRegressor(
        Learner("bayes", max_iter=20), base=lab.settings["base"][0], loss="log_cosh", n_stages=3
    )
    expected.fit(train[["x"]], train["y"])
    lab.save(tmp_path / "work.json")
    for model in (lab.model, names["model"], Lab.load(tmp_path / "work.json").model):
        assert_allclose(model.predict(train), expected.predict(train))
    for view in VIEWS:
        assert lab.show(view).error is None
    assert not [each for each in lab.session.run.studies.values() if isinstance(each, Exception)]
    assert lab.update(max_iter=5).model.learner.options == {"max_iter": 5}
