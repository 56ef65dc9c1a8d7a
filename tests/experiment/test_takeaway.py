"""Exported code, saved files and downloads."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from random_settings import HOSTILE, MODEL, OWN, SIMULATED, table
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from boostlab import Lab
from boostlab.experiment.stored_table import table_from_json, table_to_json

VERSION_1 = Path(__file__).parents[1] / "data" / "version1.json"


@st.composite
def labs(draw):
    data, extra = draw(st.sampled_from([(table(), OWN)] * 3 + [("wave", SIMULATED), ("quantum", MODEL)]))
    lab = Lab(data, n_stages=3)
    for change in draw(st.lists(st.sampled_from(MODEL), max_size=4)) + draw(
        st.lists(st.sampled_from(extra), max_size=3)
    ):
        if lab.update(**change).error:
            lab.undo()
    lab.stage = draw(st.integers(0, lab.stage))
    return lab


def run(code, **names):
    exec(code, names)
    return names["model"]


def inputs(lab):
    return lab.session.run.problem.X


@settings(max_examples=60)
@given(labs())
def test_code_reproduces_the_panel(lab):
    exec(lab.to_code(), names := {"data": table()})
    X = inputs(lab)
    assert_allclose(names["model"].predict(X), lab.model.predict(X), rtol=1e-9)
    assert_allclose(names["final_model"].predict_interval(X), lab.final_model().predict_interval(X), rtol=1e-9)


@settings(max_examples=60)
@given(labs())
def test_a_saved_file_reproduces_the_panel(tmp_path_factory, lab):
    path = tmp_path_factory.getbasetemp() / "work.json"
    lab.pin().save(path)
    loaded = Lab.load(path)
    pd.testing.assert_frame_equal(loaded.residuals, lab.residuals)
    assert loaded.stage == lab.stage and loaded.to_code() == lab.to_code() and list(loaded.pins.index) == ["Run 1"]


def test_code_for_auto_and_for_a_file(tmp_path):
    (path := tmp_path / "it's.csv").write_text("x;y\n" + "".join(f"{i},5;{i * i}\n" for i in range(30)))
    lab = Lab(path, learner="auto", read_options={"decimal": ","})
    assert_allclose(run(lab.to_code()).predict(inputs(lab)), lab.model.predict(inputs(lab)))


def test_python_objects_are_written_out_or_asked_for(tmp_path):
    data = table()[["T (K)", "z"]].dropna()
    legacy, learner = LinearRegression().fit(data[["T (K)"]], data["z"] / 2), make_pipeline(StandardScaler(), Ridge(3))
    lab = Lab(data, base=legacy, learner=learner, target_transformer=(np.log, np.exp), n_stages=3)
    assert "Ridge(alpha=3)" in lab.to_code()
    assert_array_equal(run(lab.to_code(), data=data, base=legacy).predict(data), lab.model.predict(data))
    with pytest.warns(UserWarning, match="base=..., learner=..."):
        lab.save(tmp_path / "work.json")
    with pytest.raises(ValueError, match="base=..., learner=..."):
        Lab.load(tmp_path / "work.json")
    loaded = Lab.load(tmp_path / "work.json", base=legacy, learner=learner, target_transformer=(np.log, np.exp))
    assert loaded.scores.equals(lab.scores)


def test_tables_are_stored_exactly():
    frame = pd.DataFrame(
        {
            "float": [0.1 + 0.2, np.nan, -np.inf],
            "single": np.float32([0.1, 2, 3]),
            "int": [2**62, 0, -1],
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "flag": [True, False, True],
            "text": ["é", None, "nan"],
            "mixed": ["a", 1, 2.5],
            "size": pd.Categorical(["s", None, "l"], ["s", "l"], ordered=True),
            "time": pd.to_datetime(["2020-01-01 00:00:00.000001", None, "2021-06-01 12:00:00.0"]),
            "zoned": pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
            "span": pd.to_timedelta([1.5, None, 3], unit="s"),
        }
    ).set_index(["int", "flag"], drop=False)
    pd.testing.assert_frame_equal(table_from_json(json.loads(json.dumps(table_to_json(frame), allow_nan=False))), frame)


def test_version_1_opens_whole():
    lab = Lab.load(VERSION_1)
    assert (lab.stage, lab.settings["learner__alpha"], lab.settings["split_by"]) == (2, 0.5, ("day",))
    assert lab.pins["Data"].to_dict() == {"Curve": "A wave on a slope (simulated)"}
    rows = lab.residuals.query("split == 'training'")
    assert len(rows) == 6 and lab.constants["value"].item() == pytest.approx(rows["measured"] @ np.arange(1, 7) / 91)


def test_version_2_opens_whole():
    lab = Lab.load(VERSION_1.with_name("version2.json"))
    expected = {"loss": "poisson", "exposure": "years", "monotone": {"age": 1}, "bounds": {"a": (0, None)}}
    expected |= {"constants": {"a": None, "b": 0.01}, "split_by": ("day",), "learner__max_depth": 2}
    assert expected.items() <= lab.settings.items() and lab.stage == 2
    rows = lab.residuals.query("split == 'training'")
    assert len(rows) == 9 and rows["base"].sum() == pytest.approx(rows["measured"].sum(), rel=1e-5)  # as Poisson's does
    assert lab.update(learner="ridge").settings["learner__alpha"] == 0.5
    assert lab.go_back("Curve").stage == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: "[1]", "not a boostlab file"),
        (lambda text: text.replace('"version":1', '"version":99'), "newer"),
        (lambda text: text.replace('"tables"', '"t"'), "damaged: it lacks 'tables'"),
        (lambda text: text.replace('"ridge"', '"os.system"'), "Unknown learner"),
        (lambda text: text.replace('"example":"wave"', '"example":"table.csv"'), "Unknown example"),
        (lambda text: text.replace('"learner__alpha"', '"learner__solver"'), "Unknown option"),
    ],
)
def test_bad_files(tmp_path, damage, message):
    (tmp_path / "bad.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=message):
        Lab.load(tmp_path / "bad.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "work.json").write_text("old")
    monkeypatch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError("disk full")))
    with pytest.raises(OSError, match="disk full"):
        Lab(n_stages=1).save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_the_csv_holds_the_numbers_and_no_formula(tmp_path):
    lab = Lab(table().rename(columns={"old": "base", "sigma": "@sum"}), "y", base="base", n_stages=3)
    lab.export(tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert_allclose(rows["base (input)"] + rows["correction"] + rows["residual"], rows["y"])
    assert "'@sum" in rows and "'=cmd()" in set(rows["kind"]) and rows["residual"].min() < 0


def test_pictures_and_the_report(tmp_path):
    lab = Lab(table(), "y", base="old", n_stages=2).show(against=HOSTILE)
    for name, start in (("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a.gif", b"GIF"), ("a.html", b"<!doctype")):
        lab.export(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames == 3
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<img" not in page and page.count("</script>") == 2


def test_categories_match_however_a_file_spells_them(tmp_path):
    lines = pd.DataFrame({"line": ["1", "02", "3A"] * 4, "y": [0, 5, 1] * 4})
    lab = Lab(lines, loss="ls", n_stages=1, learning_rate=1, test_size=0)
    (tmp_path / "new.csv").write_text("line,other\n1,7\n02,7\n")
    assert_allclose(lab.predict(tmp_path / "new.csv")["prediction"], [0, 5], atol=1e-6)
    assert_allclose(lab.model.predict(pd.DataFrame({"line": [1.0]})), 0, atol=1e-6)
    assert lab.predict(pd.DataFrame({"line": [1]}))["outside_training_range"].item() == ""


def test_the_source_file_is_never_overwritten(tmp_path):
    (path := tmp_path / "mine.csv").write_text("x,y\n1,2\n2,4\n")
    with pytest.raises(ValueError, match="came from"):
        Lab(path, n_stages=1).export(path)
    assert path.read_text() == "x,y\n1,2\n2,4\n"


def test_new_rows_outside_the_training_range_are_marked():
    lab = Lab(table(), "y", base="old", features=["T (K)", "kind"], n_stages=3)
    new = pd.DataFrame({"T (K)": [2, 99, 2, 2], "kind": ["=cmd()", None, "new", None], "old": [4, 4, 4, None]})
    result = lab.predict(new)
    assert result["outside_training_range"].tolist() == ["", "T (K)", "kind", ""]
    assert_allclose(result["prediction"], [*lab.final_model().predict(new[:3]), np.nan])
    with pytest.raises(ValueError, match="'old'"):
        lab.predict(new.drop(columns="old"))
