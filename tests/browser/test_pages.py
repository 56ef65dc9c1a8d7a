"""The exported pages, with the network off."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from boostlab import Lab
from boostlab.drawing.scene import number
from boostlab.experiment.lessons import LESSONS

pytestmark = pytest.mark.browser


def open_page(page, lab, path, **options):
    lab.export(path, **options)
    page.context.set_offline(True)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-run]")


def held_out(page):
    return page.locator(".boostlab-scores tbody tr").nth(1).locator(".boostlab-live")


def test_a_class_changes_settings_and_scrubs(page, tmp_path):
    lab = Lab(lesson="overfitting")
    vary = {"max_depth": [1, 3, 5], "loss": ["ls", "huber"]}
    open_page(page, lab, tmp_path / "page.html", vary=vary)
    expect(page.locator(".boostlab-challenge")).to_contain_text(LESSONS["overfitting"].challenge)
    expect(held_out(page).first).to_have_text(number(lab.scores.iloc[3]["mae"]))
    goal = page.locator(".boostlab-goal")
    expect(goal).to_contain_text(f"{lab.goals['value'].item():.3g} (goal: 0.85 or less). Not met yet.")
    page.get_by_role("radio", name="1").check()
    expect(goal).to_contain_text("Goal met")
    page.get_by_role("radio", name="5").check()
    page.get_by_role("radio", name="Huber").check()
    page.get_by_role("slider").fill("7")
    lab.update(max_depth=5, loss="huber").stage = 7
    expect(held_out(page)).to_have_text([number(each) for each in lab.scores.iloc[3]])
    expect(page.locator(".boostlab-scores")).to_be_in_viewport(ratio=1)


def test_the_tree_and_the_ringed_rows_path_follow_the_slider(page, tmp_path):
    lab = Lab("wave", n_stages=5)
    lab.row = 11
    open_page(page, lab, tmp_path / "report.html", view="inside")
    for stage in (2, 5):
        page.get_by_role("slider").fill(str(stage))
        before, after = list(lab.model.staged_predict(lab.session.run.problem.X.loc[[11]]))[stage - 1 : stage + 1]
        leaf = f"{(after - before).item():+.3g}".replace("-", "−")
        expect(page.get_by_role("img", name=f"; {leaf} ")).to_have_count(1)
        assert page.locator("canvas").first.get_attribute("aria-label").startswith("The ringed row's path: x ≤")


@pytest.mark.parametrize("n_pins", [6, 12])
def test_runs_shows_all_its_rows(page, tmp_path, n_pins):
    lab = Lab("wave", n_stages=3).sweep("max_depth", range(1, n_pins + 1))
    open_page(page, lab, tmp_path / "report.html")
    page.add_style_tag(content="main { flex: 0 0 400px; width: 750px }")
    expect(page.locator(".boostlab-table tbody tr")).to_have_count(n_pins + 1)
    expect(page.locator(".boostlab-table tbody tr").last).to_be_in_viewport(ratio=0.95)


def test_names_stay_text_and_r2_keeps_its_digits(page, tmp_path):
    hostile, rng = "</script><img src=x onerror=alert(1)>", np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 1e4, 80), hostile: rng.normal(size=80)})
    lab = Lab(table.assign(y=table["x"] + table[hostile]), "y", base="x", n_stages=9)
    open_page(page, lab, tmp_path / "page.html", vary={"features": [["x"], ["x", hostile]]})
    page.get_by_role("radio", name=hostile).check()
    expect(held_out(page).nth(3)).to_have_text(number(lab.scores.iloc[3]["r2"]))
    assert not page.locator("img").count()
