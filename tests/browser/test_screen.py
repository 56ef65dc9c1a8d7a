"""The panel on a projector: what a class must see together is on screen together."""

import numpy as np
import pandas as pd
import pytest
from driver import Panel
from playwright.sync_api import expect

from boostlab.charts.views import VIEWS
from boostlab.experiment.lessons import LESSONS

pytestmark = pytest.mark.browser
PROJECTOR = {"width": 1280, "height": 720}
MAIN = ("Data", "Target", "Base", "Learner", "Loss", "Tree depth", "Stages", "Learning rate", "Stage")


def assert_in_sight(panel, *parts):
    """Wholly, and with no scrolling: a part that a scrolled box hides fails too."""
    for part in (panel.root.locator(".boostlab-steps"), panel.verdict, panel.charts, *parts):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(panel.scores.locator("tbody tr").nth(1)).to_be_in_viewport(ratio=0.95)
    assert panel.charts.bounding_box()["height"] > 220


def test_every_view_and_lesson_fits_jupyterlab(server, page):
    page.set_viewport_size(PROJECTOR)
    notebook = server.open(page, "from boostlab import Lab\n\nlab = Lab('quantum', n_stages=20)\nlab")
    panel = notebook.run().at_stage(20)
    expect(page.locator(".jp-FileBrowser")).to_be_visible()
    expect(panel.verdict).to_contain_text("Tested on shuffled rows")
    for name, view in VIEWS.items():
        panel.press(view.label)
        notebook.until(f"lab.session.look.view == {name!r} and lab.wait()")
        assert_in_sight(panel.settled(), *map(panel.field, MAIN))
    panel.press("Lessons")
    for lesson in LESSONS.values():
        panel.choose("Lesson", lesson.title)
        expect(panel.goal).to_contain_text(lesson.goals[0].label)
        assert_in_sight(panel.settled(), panel.goal, *panel.root.locator(".boostlab-field:visible").all())
    panel.type("Formula", "a*x + b*sin(c*x)")
    panel.press("Fit b and c")
    expect(panel.goal).to_contain_text("Goal met")
    panel.press("Full screen")
    page.wait_for_function("() => document.querySelector('.boostlab-charts').clientWidth > 900")
    assert_in_sight(panel, panel.goal)


@pytest.mark.parametrize("width", [1280, 800])
def test_from_a_file_to_a_prediction_on_one_screen(app, page, tmp_path, width):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 80, 2000), "years": rng.uniform(0.2, 3, 2000)})
    table.head(3).to_csv(tmp_path / "new.csv", index=False)
    table.assign(claims=rng.poisson(table["years"] * table["age"] / 40)).to_csv(tmp_path / "claims.csv", index=False)
    page.set_viewport_size(PROJECTOR | {"width": width})
    page.goto(app)
    panel = Panel(page).at_stage(100)
    panel.upload("Upload…", tmp_path / "claims.csv")
    panel.choose("Exposure", "years")
    expect(panel.charts).to_contain_text("exposure")
    expect(panel.verdict).to_contain_text("Boosting cut the Poisson deviance")
    assert_in_sight(panel, *map(panel.field, (*MAIN, "Exposure")))
    panel.press("Predict")
    with page.expect_download() as download:
        panel.upload("Predict on a file…", tmp_path / "new.csv")
    first = pd.read_csv(download.value.path()).iloc[0]
    expect(panel.charts.locator("tbody td").first).to_have_text(f"{first['prediction']:#.4g}")
    assert_in_sight(panel, panel.chart("Predictions"))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
