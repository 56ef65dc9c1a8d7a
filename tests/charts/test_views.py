import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from boostlab import Lab
from boostlab.charts import exports
from boostlab.charts.views import VIEWS, build_scene
from boostlab.drawing.scene import Paragraph, number


def cells(lab, view, chart):
    return lab.frame(view).query("chart == @chart").pivot(index="series", columns="column", values="text")


def test_a_good_base_is_taken_out_of_the_fit_chart():
    lab = Lab("nuclear", n_stages=5, test_size=0)
    drawn = lab.frame().query("chart == 'Fit' and series == 'training'")
    rows = lab.residuals.loc[lab.session.run.problem.X.index[lab.session.run.rows]]
    assert_allclose(drawn[["x", "y"]], np.c_[rows["measured"] - rows["base"], rows["correction"]], atol=1e-9)
    assert Lab("concrete", n_stages=1).figure().axes[0].get_xlabel().startswith("Measured")


def test_one_input_shows_where_along_it_boosting_helps():
    drawn = Lab("wave").frame("misses")
    errors = drawn.query("chart == 'Held-out error along x'").groupby("series")["y"].mean()
    assert "Importance" not in set(drawn["chart"]) and errors["boosted"] < errors["base"] / 2


def test_the_inputs_that_matter_are_drawn_first():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 40))).add_prefix("x").assign(y=lambda rows: rows["x33"])
    charts = Lab(table, "y", n_stages=10).frame("misses")["chart"].unique()
    assert charts[3] == "Correction against x33"


@pytest.mark.parametrize("data", ["concrete", "nfl_games"])
def test_the_waterfall_is_the_rows_explanation_at_each_stage(data):
    lab = Lab(data, n_stages=8)
    run = lab.session.run
    lab.row = run.problem.X.index[run.rows[5]]
    for lab.stage in (0, 3, 8):
        drawn = lab.frame().query("chart.str.startswith('Why row')")
        parts = lab.model.explain(run.problem.X.loc[[lab.row]]).iloc[0]
        steps = drawn["change"].dropna()
        assert_allclose(drawn["value"].dropna(), parts[["base", "prediction"]])
        assert steps.sum() == pytest.approx(parts["prediction"] - parts["base"])
        assert drawn.query("mark == 'rule'")["x"].item() == lab.residuals.loc[lab.row, "measured"]
    largest = parts.iloc[2:-1].abs().idxmax()
    assert steps.iloc[1] == pytest.approx(parts[largest])
    assert lab.figure().axes[2].get_yticklabels()[2].get_text().startswith(f"{largest} = ")


def test_each_run_is_scored_at_its_own_stage():
    lab = Lab("wave", n_stages=40)
    expected = {}
    for name, lab.stage in (("whole", 40), ("early", 12)):
        expected[name] = number(lab.pin(name).scores.iloc[3]["mae"])
    lab.update(n_stages=5)
    expected["Current"] = number(lab.scores.iloc[3]["mae"])
    table = cells(lab, "runs", "What differs")
    assert table["Held-out MAE"].to_dict() == expected and list(table["Stage"]) == ["5", "12", "40"]


def test_the_bands_legend_follows_the_stage():
    lab = Lab("wave", learner="auto")
    shares = []
    for stage in (lab.stage, 0):
        lab.stage = stage
        drawn = lab.frame().query("chart == 'Residuals'")
        band, points = drawn.query("mark == 'band'"), drawn.query("series == 'held-out'")
        low, high = (np.interp(points["x"], band["x"], band[end]) for end in ("y", "y2"))
        shares.append(points["y"].between(low, high).mean())
        assert band["series"].iloc[0] == f"90% band, holds {shares[-1]:.0%} of held-out"
    assert shares[1] < shares[0] - 0.2


@pytest.mark.parametrize(
    ("data", "headings"),
    [
        ("doctor_visits", ["Poisson deviance", "Observed / predicted"]),
        ("nfl_games", ["Log loss", "Brier score", "AUC"]),
    ],
)
def test_the_score_table_suits_the_target(data, headings):
    lab = Lab(data, n_stages=3)
    header, _, held_out = build_scene(lab.session.view_data()).scores.text(3)
    assert header[1:] == [*headings, "RMSE"]
    assert held_out[1] == " → ".join(map(number, lab.scores.iloc[2:, 5]))


@pytest.mark.parametrize("view", VIEWS)
def test_an_export_works_out_what_its_view_lacks(view):
    data = Lab("engel", n_stages=2, features=["income"]).session.view_data(view)
    assert not any("worked out" in text.get_text() for axes in exports.figure(data, 2).axes for text in axes.texts)
    exports.render("html", data, 2)
    assert not any(getattr(tile, "pending", False) for tile in build_scene(data).tiles)


def test_the_verdict_lists_its_cautions_with_their_remedies():
    rng, which = np.random.default_rng(5), np.repeat(np.arange(50), 6)
    table = pd.DataFrame({"batch": [f"B{i}" for i in which], "prior": rng.uniform(5, 9, len(which))})
    table["y"] = table["prior"] + rng.normal(0, 1, 50)[which] + rng.normal(0, 0.2, len(which))
    lab = Lab(table, "y", base="prior", n_stages=30)
    (finding,) = lab.verdict().findings
    note, scores, *_ = build_scene(lab.session.view_data("verdict")).tiles
    assert note.paragraphs == [Paragraph(finding.sentence, finding.action, {"remedy": 0})] and "batch" in finding.action
    assert scores.title.endswith("better, with a caution")


def test_the_verdict_on_counts_leads_with_their_deviance():
    rng = np.random.default_rng(0)
    lab = Lab(pd.DataFrame({"x": rng.normal(size=200), "y": rng.poisson(0.5, 200)}), n_stages=3)
    drawn = cells(lab, "verdict", f"Verdict for y: {lab.verdict().verdict}")
    assert "MAE" not in drawn
    assert drawn.loc["base", "Poisson deviance"].startswith(number(lab.verdict().table.loc["base", "loss"]))


def test_a_far_measured_value_leaves_the_waterfall_its_room():
    table = pd.DataFrame({"x": np.arange(200.0) % 7, "y": np.arange(200.0) % 7 * 1.1})
    table.loc[3, "y"] = 1e4
    lab = Lab(table, "y", base="x", loss="lad", n_stages=20)
    lab.row = 3
    assert "measured 10,000 →" in set(lab.frame()["series"])
    assert next(each for each in lab.figure().axes if "Why row" in each.get_title("left")).get_xlim()[1] < 4


def test_a_waterfall_tells_a_large_base_from_its_prediction():
    lab = Lab("nuclear", n_stages=8)
    lab.session.ring(900)
    row = lab.residuals.loc[lab.row]
    axes = next(each for each in lab.figure().axes if "Why row" in each.get_title("left"))
    written = [float(text.get_text()) for text in axes.texts[:2]]
    assert written == pytest.approx([row["base"], row["prediction"]], abs=0.01) and row["base"] > 100
