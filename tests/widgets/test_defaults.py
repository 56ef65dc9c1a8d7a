"""What the panel chooses without being asked, and that it says so."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from panel_tools import choose, control, labels, panel, status, verdict_line
from sklearn import metrics

from boostlab import Formula, Lab


def claims(n=600):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(18, 80, n), "years": rng.uniform(0.1, 3, n), "w": rng.uniform(1, 2, n)})
    table["prior"] = 0.3 * np.exp(-0.02 * (table["age"] - 40))
    return table.assign(y=rng.poisson(table["prior"] * table["years"]))


def events(n=600):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"dose": rng.normal(size=n).round(1), "w": rng.uniform(1, 2, n)})
    table["prior"] = 1 / (1 + np.exp(1.5 - table["dose"]))
    return table.assign(y=rng.binomial(1, table["prior"]))


def drift(n=400):
    """The base's error wanders from day to day, so only neighbouring days tell of it."""
    rng = np.random.default_rng(2)
    wander = np.convolve(rng.normal(size=n + 39), np.ones(40), "valid") / 3
    table = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=n), "prior": rng.normal(20, 3, n)})
    return table.assign(y=table["prior"] + wander + rng.normal(0, 0.5, n)).sample(frac=1, random_state=0)


def numbered(n=100):
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"prior": rng.normal(10, 0.2, n), "tag": [f"T{i}" for i in range(n)]})
    table["y"] = table["prior"] + rng.normal(0, 2, n)
    return table.sort_values("y", ignore_index=True).rename_axis("Unnamed: 0").reset_index()


def held_out(lab):
    return lab.residuals.query("split == 'held-out'"), lab.scores.iloc[-1]


def rebuilt(lab, data):
    exec(lab.to_code(), names := {"data": data})
    return names["model"]


@pytest.mark.parametrize(("data", "loss", "high"), [(claims(), "poisson", np.inf), (events(), "log_loss", 1)])
def test_the_loss_suits_the_target_and_is_named(data, loss, high):
    lab = Lab(data, base="prior", learning_rate=1, n_stages=20)
    assert lab.settings["loss"] == "auto" and lab.model.loss_ == loss
    assert f"({loss})" in status(lab) and control(lab, "Loss").label.startswith("Auto: ")
    assert lab.residuals["prediction"].between(0, high).all()
    assert "leaves the range" in status(lab.update(base="prior - 0.2")) and lab.model.loss_ == "ls"


@pytest.mark.parametrize("weights", [None, "w"])
def test_scores_of_probabilities(weights):
    lab = Lab(events(), base="prior", weights=weights, n_stages=3)
    rows, scores = held_out(lab)
    given = {"sample_weight": weights and events()["w"][rows.index]}
    for name, score in (
        ("log_loss", metrics.log_loss),
        ("brier", metrics.brier_score_loss),
        ("auc", metrics.roc_auc_score),
    ):
        assert scores[name] == pytest.approx(score(rows["measured"], rows["prediction"], **given))


@pytest.mark.parametrize(("loss", "power"), [("auto", 1), ("tweedie", 1.3)])
def test_a_rate_with_an_exposure(tmp_path, loss, power):
    data = claims()
    lab = Lab(data, base="prior", exposure="years", loss=loss, n_stages=3).update(
        **{"power": power} if power > 1 else {}
    )
    rows, scores = held_out(lab)
    assert_allclose(lab.residuals["base"], data["prior"] * data["years"])
    assert scores["deviance"] == pytest.approx(
        metrics.mean_tweedie_deviance(rows["measured"], rows["prediction"], power=power)
    )
    assert scores["ratio"] == pytest.approx(rows["measured"].sum() / rows["prediction"].sum())
    assert ("Tweedie power" in labels(lab)) == (loss == "tweedie")
    assert_allclose(rebuilt(lab, data).predict(data), lab.residuals["prediction"])
    lab.save(tmp_path / "work.json")
    assert Lab.load(tmp_path / "work.json").scores.equals(lab.scores)
    assert "no meaning" in lab.update(loss="ls").error


def test_a_held_out_target_outside_the_range_is_named():
    data = claims().astype(float)
    row = Lab(data, n_stages=0).residuals.query("split == 'held-out'").index[0]
    data.loc[row, "y"] = -1
    assert f"row {row}" in Lab(data, loss="poisson", n_stages=1).error
    assert Lab(data, n_stages=1).model.loss_ == "ls"


def test_a_target_of_two_words_is_a_probability():
    data = events().assign(y=lambda rows: rows["y"].map({0: "no", 1: "yes"}))
    lab = Lab(data, n_stages=3)
    choose(lab, "Target", "y")
    lab.update(base="prior")
    assert lab.scores.equals(Lab(events(), base="prior", n_stages=3).scores) and "that y is “yes”" in status(lab)
    assert_allclose(rebuilt(lab, data).predict(data), lab.residuals["prediction"])


def test_monotone_from_the_panel(tmp_path):
    data = events().rename(columns={"w": 3})
    lab = Lab(data, features=["dose", 3], n_stages=10)
    choose(lab, "Monotone in", "3")
    choose(lab, "Its direction", "Falling")
    lab.save(tmp_path / "work.json")
    grid = pd.DataFrame({"dose": 1.0, 3: np.linspace(1, 2, 50)})
    for model in (lab.model, rebuilt(lab, data), Lab.load(tmp_path / "work.json").model):
        assert model.monotone == {3: -1} and np.diff(model.predict(grid)).max() <= 0
    with pytest.warns(UserWarning, match="not monotone"):
        assert "base is not monotone" in status(lab.update(base="dose^2 / 100", monotone={"dose": 1}))


@pytest.mark.parametrize("as_text", [False, True])
def test_the_latest_rows_are_held_out(tmp_path, as_text):
    data = drift().astype({"day": str}) if as_text else drift()
    lab = Lab(data, base="prior", n_stages=30)
    assert held_out(lab)[0].index.min() == 300 and "latest rows by day" in status(lab)
    assert lab.verdict().split == "ordered" and lab.verdict().verdict != "better"
    assert_allclose(rebuilt(lab, data).predict(data), lab.residuals["prediction"])
    lab.save(tmp_path / "work.json")
    assert "latest rows by day" in status(Lab.load(tmp_path / "work.json"))
    lab.update(split="shuffled", early_stopping=True)
    assert held_out(lab)[0].index.min() < 50 and lab.model.split == "shuffled" and "latest" not in status(lab)
    assert Lab(data.assign(site=np.arange(400) % 9), "y", split_by="site", n_stages=0).settings["split"] == "grouped"


def test_row_numbers_and_ids_are_left_out():
    lab = Lab(numbered(), base="prior", n_stages=2)
    assert list(lab.model.columns_) == ["prior"] and "Unnamed: 0 (a row number) and tag (a unique id)" in status(lab)
    assert control(lab, "Inputs").label == ("prior",)
    assert "Unnamed: 0" in lab.update(features=["Unnamed: 0"]).model.columns_ and "Left out" not in status(lab)
    honest = pd.DataFrame({"x": range(50), "y": np.arange(50) ** 2})
    assert "x" in Lab(honest.assign(z=1.5), "y", n_stages=0).model.columns_


def test_a_column_that_names_the_groups_is_no_input():
    data = events().assign(batch=np.arange(600) % 12)
    assert "batch" not in Lab(data, "y", split_by="batch", n_stages=0).model.columns_


def test_version_1_keeps_its_loss_split_and_inputs(tmp_path):
    data = claims(60).assign(id=range(60), day=pd.date_range("2020-01-01", periods=60))
    Lab(data, "y", loss="ls", split="shuffled", n_stages=2).pin().save(path := tmp_path / "work.json")
    document = json.loads(path.read_text()) | {"version": 1}
    for entry in (document["run"], *document["pins"]):
        del entry["learners"]
        entry["settings"] = {k: v for k, v in entry["settings"].items() if k not in ("exposure", "power", "monotone")}
    del document["pins"][0]["stage"]
    path.write_text(json.dumps(document))
    lab = Lab.load(path)
    for each in (lab, lab.go_back("Run 1")):
        assert (each.model.loss_, each.settings["split"]) == ("ls", "shuffled")
        assert list(each.model.columns_) == list(data.columns.drop("y"))


def test_error_bars_are_absolute_for_a_formula():
    data = pd.DataFrame({"x": range(1, 6), "sigma": 0.5, "y": [2.0, 4.1, 5.9, 8.0, 10.1]})
    lab = Lab(data, base="a*x", constants=["a"], error_bars="sigma", test_size=0, n_stages=1)
    for model in (lab.model, rebuilt(lab, data)):
        assert model.constants_["standard error"].item() == pytest.approx(0.5 / 55**0.5)
    assert "with 4 degrees of freedom" in panel(lab).form.fitted.value


def test_a_formula_keeps_its_bounds(tmp_path):
    data = pd.DataFrame({"x": range(12), "y": 2.0 * np.arange(12) + 7})
    Lab(data, base=Formula("a*x + b", ["a", "b"], {"b": (-np.inf, 5)}), n_stages=1).save(tmp_path / "work.json")
    lab = Lab.load(tmp_path / "work.json")
    assert lab.constants["value"].iloc[1] == pytest.approx(5) and "bound" in panel(lab).form.fitted.value
    control(lab, "Bounds").value = "bb = (0, 9)"
    assert lab.error.startswith("Bounds: Unknown constant 'bb'")
    control(lab, "Bounds").value = "b = (0, 9)"
    assert lab.constants["value"].tolist() == pytest.approx([2, 7])


def test_a_row_without_a_date_still_trains():
    data = drift(80)
    data.loc[79, "day"] = pd.NaT
    lab = Lab(data, base="prior", n_stages=2)
    assert lab.residuals["split"][79] == "training"
    assert_allclose(rebuilt(lab, data).predict(data), lab.residuals["prediction"])


def specimens(n=40, repeats=6):
    """Each specimen has an offset of its own, which says nothing of the next specimen."""
    rng = np.random.default_rng(5)
    which = np.repeat(np.arange(n), repeats)
    table = pd.DataFrame({"specimen": [f"S{i:02}" for i in which], "prior": rng.uniform(5, 9, n * repeats)})
    return table.assign(y=table["prior"] + rng.normal(0, 2, n)[which] + rng.normal(0, 0.2, len(table)))


def test_one_click_applies_a_remedy():
    lab = Lab(specimens(), base="prior", n_stages=20, view="verdict")
    assert "specimen" in lab.verdict().cautions[0] and "with a caution" in verdict_line(lab)
    panel(lab).canvas._handle_custom_msg({"remedy": 0}, [])
    assert (lab.settings["split"], lab.settings["split_by"]) == ("grouped", ("specimen",))
    assert lab.verdict().verdict != "better" and lab.undo().settings["split"] == "shuffled"
    lab = Lab(numbered(), base="prior", features=["Unnamed: 0"], n_stages=20)
    assert list(lab.apply_remedy().model.columns_) == ["prior"]
    with pytest.raises(ValueError, match="none is number 5"):
        lab.apply_remedy(5)
