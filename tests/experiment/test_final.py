"""The model to take away, and predictions on new rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panel_tools import control, drag, status, table_of, transfer

from boostlab import BoostedRegressor, Lab


def test_the_final_model_is_the_shown_stage_on_every_row():
    data = drag(120)
    lab = Lab(data, base="0.8 * v", loss="huber", n_stages=9)
    for stage in (9, 4):
        lab.stage, X = stage, data[["v", "humidity"]]
        expected = BoostedRegressor(base="0.8 * v", loss="huber", n_stages=stage).fit(X, data["y"]).predict(X)
        assert_allclose(lab.final_model().predict(X), expected)
        assert_allclose(lab.predict(data)["prediction"], expected)
    lab.final_model().fit(X, -data["y"])
    assert_allclose(lab.predict(data)["prediction"], expected)


def test_the_band_holds_new_rows():
    lab, new = Lab(drag(1400)[:400], base="0.8 * v"), drag(1400)[400:]
    for coverage in (0.9, 0.5):
        table = lab.predict(new, coverage=coverage)
        assert table["y"].between(table["lower"], table["upper"]).mean() == pytest.approx(coverage, abs=0.06)


def test_shares_add_up_in_python_and_in_a_download():
    lab, new = Lab(drag(80), base="0.8 * v", n_stages=5), drag(4)
    control(lab.show("predict"), "With each input's share").value = True
    for table in (
        lab.predict(new, shares=True),
        table_of(transfer(lab, "Predict on a file…", new.to_csv(index=False))),
    ):
        parts = table[["base", "shift", "share of v", "share of humidity"]]
        assert_allclose(parts.sum(axis=1), table["prediction"])
        assert (table["lower"] < table["upper"]).all()
    assert "90% bands, from a fit to all 80 rows" in status(lab)


def test_several_targets_keep_their_columns_apart():
    lab = Lab("quantum", target=["eeig1", "eeig2"], n_stages=2)
    X = lab.settings["data"].frame[:3]
    table, model = lab.predict(X, shares=True), lab.final_model()
    assert_allclose(table["upper eeig2"], model.predict_interval(X)[1][:, 1])
    assert_allclose(table["share of peig3 eeig2"], model.explain(X)["peig3", "eeig2"])


@pytest.mark.parametrize("n", [2, 3, 5])
def test_a_tiny_table_still_predicts(n):
    data = pd.DataFrame({"x": np.arange(1.0, n + 1), "y": 2 * np.arange(1.0, n + 1)})
    lab = Lab(data, base="a * x", constants=["a"], n_stages=1)
    exec(lab.to_code(), names := {"data": data})
    assert lab.predict(data)["prediction"][0] == pytest.approx(2) == names["final_model"].predict(data)[0]
