"""The Formula view, and making a suggestion the base."""

import numpy as np
import pandas as pd
import pytest
from panel_tools import panel
from sklearn.linear_model import LinearRegression

from boostlab import FormulaSearch, Lab
from boostlab.experiment.suggestions import suggest, suggestions_of


def drag():
    rng = np.random.default_rng(7)
    table = pd.DataFrame({"v": rng.uniform(0, 20, 200), "humidity": rng.uniform(30, 70, 200)})
    return table.assign(y=0.8 * table["v"] + 0.05 * table["v"] ** 2 + rng.normal(0, 0.2, 200))


def open_lab(table, **settings):
    return Lab(table, "y", **{"base": "k*v", "constants": ["k"], "n_stages": 2, "learner": "linear"} | settings)


def run_of(lab):
    lab.suggestions()
    return lab.session.current_run()


def base_loss(lab):
    run = lab.session.current_run()
    return run.records[0].losses[1, 0]


def test_a_click_makes_the_suggestion_the_base_and_undo_takes_it_back():
    lab = open_lab(drag())
    (formula, gain), shown = lab.suggestions().iloc[0], suggestions_of(run_of(lab), 0)[0].constants
    assert formula == "k*v + c1*v^2" and shown["before"]["k"] == pytest.approx(lab.constants["value"].iloc[0])
    before = base_loss(lab)
    panel(lab).canvas._handle_custom_msg({"suggestion": 0}, [])
    assert lab.constants["value"].tolist() == pytest.approx(shown["after"].tolist())
    assert 1 - base_loss(lab) / before == pytest.approx(gain) and lab.suggestions().empty
    assert lab.undo().constants["value"].tolist() == pytest.approx([shown["before"]["k"]])
    with pytest.raises(ValueError, match="none is number 9"):
        lab.apply_suggestion(9)


def test_the_held_out_rows_take_no_part_in_the_search():
    table = drag()
    run = run_of(open_lab(table))
    table.loc[run.problem.positions[run.problem.n_train :], "y"] = -(table["v"] ** 3)
    first, second = suggestions_of(run, 0)[0], suggestions_of(run_of(open_lab(table)), 0)[0]
    pd.testing.assert_frame_equal(first.constants, second.constants)
    assert first.gain > 0.9 and second.gain < 0.1


def test_the_search_reports_progress_and_can_be_stopped():
    def stop(done, total):
        if done:
            raise InterruptedError(f"{done} of {total}")

    with pytest.raises(InterruptedError, match=r"1 of \d\d"):
        suggest(run_of(open_lab(drag())), stop)


def test_a_tariff_gains_a_factor_and_the_exposure_stays_out_of_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"tariff": rng.uniform(1, 3, 1500), "age": rng.uniform(0, 2, 1500)})
    table["years"] = rng.uniform(0.2, 2, 1500)
    table["y"] = rng.poisson(table["tariff"] * np.exp(0.6 * table["age"]) * table["years"])
    lab = open_lab(table, base="tariff", constants=None, loss="poisson", exposure="years")
    (formula, gain), before = lab.suggestions().iloc[0], base_loss(lab)
    assert "age" in formula and "years" not in formula
    assert lab.apply_suggestion().model and 1 - base_loss(lab) / before == pytest.approx(gain, rel=1e-4)


def test_a_model_is_carried_into_the_new_base_by_the_search_itself():
    lab = open_lab(drag(), base=LinearRegression(), constants=None)
    (gain,), before = lab.suggestions()["held-out gain"], base_loss(lab)
    assert isinstance(lab.apply_suggestion().model.base, FormulaSearch)
    assert gain > 0.9 and base_loss(lab) < 0.1 * before
