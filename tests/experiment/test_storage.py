"""What is saved opens, and exported code runs."""

import datetime as dt
import json
import stat
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dateutil import tz
from numpy.testing import assert_allclose

from boostlab import Lab
from boostlab.experiment import storage
from boostlab.experiment.stored_table import table_from_json, table_to_json

DAYS = pd.date_range("2020-03-20 01:30", periods=20)
SECONDS = [None, *(dt.timedelta(seconds=1.5 * i) for i in range(19))]
COLUMNS = {
    "dateutil UTC": DAYS.tz_localize(tz.tzutc()),
    "dateutil offset": DAYS.tz_localize(tz.tzoffset("mine", -19800)),
    "dateutil local": DAYS.tz_localize(tz.tzlocal()),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=2))),
    "sparse": pd.arrays.SparseArray([0, 0, 1.5, np.nan] * 5, fill_value=0.0),
    "sparse text": pd.arrays.SparseArray(["a", None] * 10),
    "Arrow duration": pd.array(SECONDS, dtype=pd.ArrowDtype(pa.duration("ms"))),
    "Arrow time stamp": pd.array(DAYS.tz_localize("Asia/Tokyo"), dtype=pd.ArrowDtype(pa.timestamp("s", "Asia/Tokyo"))),
    "Arrow number": pd.array([None, *range(19)], dtype="int32[pyarrow]"),
    "Arrow text": pd.array(["a", None] * 10, dtype=pd.ArrowDtype(pa.string())),
    "ISO text": [f"2020-01-{day:02}T10:00+02:00" for day in range(1, 21)],
}
with suppress(AttributeError):  # the oldest pandas cannot read the newest dateutil's named zones
    COLUMNS["dateutil"] = DAYS.tz_localize(tz.gettz("Europe/Paris"))


def spelt(column):
    return [None if pd.isna(value) else str(value) for value in column]


@pytest.mark.parametrize("name", COLUMNS)
def test_unusual_columns_open_with_the_same_values(tmp_path, name):
    frame = pd.DataFrame({"odd": COLUMNS[name], "x": np.arange(20.0) % 7, "y": np.arange(20.0) ** 2})
    lab = Lab(frame, n_stages=2)
    lab.save(tmp_path / "work.json")
    loaded = Lab.load(tmp_path / "work.json")
    assert spelt(loaded.settings["data"].frame["odd"]) == spelt(frame["odd"])
    assert_allclose(loaded.scores, lab.scores)


def test_an_unusual_index_opens_too():
    frame = pd.DataFrame({"y": range(20)}, index=COLUMNS["dateutil offset"])
    assert spelt(table_from_json(json.loads(json.dumps(table_to_json(frame)))).index) == spelt(frame.index)


def test_a_file_that_would_not_open_replaces_nothing(tmp_path, monkeypatch):
    lab = Lab(pd.DataFrame({"x": range(9), "y": range(9)}), n_stages=1)
    lab.save(path := tmp_path / "work.json")
    good = path.read_bytes()
    monkeypatch.setattr(storage, "table_to_json", lambda frame: {"index": [], "columns": []})
    with pytest.raises(ValueError, match="not saved"):
        lab.save(path)
    assert path.read_bytes() == good


def test_saving_keeps_a_file_private(tmp_path):
    (path := tmp_path / "work.json").touch(0o600)
    before = stat.S_IMODE(path.stat().st_mode)
    Lab(n_stages=1).save(path)
    assert stat.S_IMODE(path.stat().st_mode) == before and Lab.load(path).stage == 1


@pytest.mark.parametrize(
    "names",
    [[400.5, 401.0, 2.25], pd.date_range("2020-01-01", periods=3), pd.MultiIndex.from_product([["a"], [1, 2, 3]])],
    ids=["floats", "timestamps", "tuples"],
)
def test_the_script_takes_any_column_names(tmp_path, names):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=names)
    lab = Lab(data, names[2], base=names[0], n_stages=2)
    lab.save(tmp_path / "work.json")
    for each in (lab, Lab.load(tmp_path / "work.json")):
        exec(each.to_code(), scope := {"data": data})
        assert_allclose(scope["model"].predict(scope["data"]), lab.residuals["prediction"])
    assert_allclose(lab.residuals["base"], data.iloc[:, 0])


def uneven():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(0, 5, 120), "sigma": rng.choice([0.1, 3], 120)})
    return frame.assign(y=2 * frame["x"] + frame["sigma"] * rng.normal(size=120))


def test_the_script_scores_with_the_error_bars(capsys):
    lab = Lab(uneven(), base="2 * x", error_bars="sigma", n_stages=3)
    exec(lab.to_code(), {"data": uneven()})
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(lab.scores["r2"].iloc[-1])


def test_bias_and_variance_count_the_error_bars():
    lab = Lab(uneven(), base="2 * x", error_bars="sigma", n_stages=1, view="bias_variance")
    drawn = lab.frame().query("chart == 'By stage'").groupby("series")["y"].first()
    assert drawn["error"] == pytest.approx(lab.scores.loc[("y", "held-out", "base"), "mse"])


def test_choosing_the_default_split_by_hand_refits_as_loading_does(tmp_path):
    days = pd.Series(DAYS).mask(np.arange(20) == 3)
    lab = Lab(pd.DataFrame({"day": days, "y": np.arange(20.0) ** 2}), n_stages=2)
    assert len(lab.residuals) == 20
    lab.update(split="ordered").save(tmp_path / "work.json")
    assert len(lab.residuals) == len(Lab.load(tmp_path / "work.json").residuals) == 19
