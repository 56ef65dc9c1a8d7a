import json

import numpy as np
import pytest
from driver import Panel
from playwright.sync_api import expect

from boostlab import Lab
from boostlab.datasets.examples import LIQUID_DROP
from boostlab.experiment.lessons import LESSONS

pytestmark = pytest.mark.browser
LAB = "from boostlab import Lab\nlab = Lab({})\nlab"


def test_the_benchmark_responds_to_the_loss_and_the_slider(server, page):
    notebook = server.open(page, LAB.format(""))
    panel = notebook.run().at_stage(100)
    panel.choose("Data", "Quantum calibration benchmark")
    expect(panel.scores).to_contain_text("eeig5")
    before = panel.settled().scores.inner_text()
    panel.choose("Loss", "Absolute error (lad)")
    expect(panel.scores).not_to_have_text(before, use_inner_text=True)
    panel.settled().at_stage(100)
    assert panel.table()[1][0] == 2.417
    height, run = panel.root.bounding_box()["height"], notebook.python("id(lab.session.run)")
    panel.drag("Stage", *np.linspace(1, 0.3, 40))
    panel.at_stage(30)
    notebook.until("lab.stage == 30")
    assert panel.table()[1][1] == pytest.approx(notebook.python("float(lab.scores.iloc[3]['mae'])"), rel=1e-3)
    assert (height, run) == (panel.root.bounding_box()["height"], notebook.python("id(lab.session.run)"))


def test_the_charts_follow_the_theme(server, page):
    notebook = server.open(page, LAB.format("n_stages=10"))
    chart = notebook.run().at_stage(10).chart("Fit").element_handle()
    has_white = """canvas => {
        const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.some((alpha, i) => i % 4 === 3 && alpha > 200 && Math.min(...data.subarray(i - 3, i)) > 230);
    }"""
    assert not chart.evaluate(has_white)
    notebook.command("apputils:change-theme", theme="JupyterLab Dark")
    page.wait_for_function(has_white, arg=chart)
    notebook.command("apputils:change-theme", theme="JupyterLab Light")
    page.wait_for_function(f"canvas => !({has_white})(canvas)", arg=chart)


def test_scrubbing_needs_no_kernel(server, page):
    notebook = server.open(page, LAB.format("n_stages=10"))
    panel = notebook.run().at_stage(10)
    server.end_kernels()
    panel.drag("Stage", 0.5, 0.2)
    panel.at_stage(2).press("Play")
    panel.at_stage(10)


def test_looking_changes_no_setting(server, page):
    settings = "learning_rate=0.075, regularization=0.004, subsample=0.666, n_samples=83, n_stages=400"
    notebook = server.open(page, LAB.format(settings) + ".wait()")
    panel = notebook.run().at_stage(400)
    before = notebook.python("id(lab.session.settings)")
    for drawer, label, shown in (
        ("Line search", "Penalty on c", "0.00400"),
        ("Learner options", "Subsample", "0.666"),
        ("Simulation", "Sample size", "83"),
    ):
        panel.press(drawer)
        expect(panel.field(label).locator(".widget-readout")).to_have_text(shown)
    panel.press("Back")
    notebook.until("lab.stage == 399")
    assert notebook.python("id(lab.session.settings)") == before
    panel.press("Lessons")
    for name, lesson in LESSONS.items():
        expected = Lab(lesson=name)
        panel.choose("Lesson", lesson.title)
        expect(panel.root).to_contain_text(lesson.challenge)
        panel.settled().at_stage(expected.stage).press("Back" if expected.stage else "Step")
        notebook.until(f"lab.stage == {abs(expected.stage - 1)}")
        assert notebook.python("lab.to_code()", f"lab.stage = {expected.stage}") == expected.to_code()


def test_a_lecture(server, page):
    """In Notebook 7."""
    notebook = server.open(page, LAB.format("n_stages=30"), front_end="notebook")
    panel = notebook.run().at_stage(30)
    for button, stage in (("Reset", 0), ("Step", 1), ("Step", 2), ("Back", 1)):
        panel.press(button)
        panel.at_stage(stage)
    page.keyboard.press("ArrowRight")
    expect(panel.field("Stage").locator(".widget-readout")).to_have_text("2")
    notebook.python("1", "lab.play()")
    panel.at_stage(30).press("Pin")
    expect(panel.status).to_contain_text("Pinned as Run 1")
    panel.chart("Fit").click(position={"x": 90, "y": 15})
    panel.at_stage(30).settled()
    [(x, y)] = notebook.python("lab.settings['added']")
    assert 0 < x < 3 and y > 4
    panel.choose("Loss", "Absolute error (lad)")
    panel.press("Runs")
    expect(panel.charts).to_contain_text("Absolute error (lad)")
    panel.choose("Go back to", "Run 1")
    expect(panel.field("Loss").locator("option:checked")).to_contain_text("Auto: squared")


def test_an_analysis(server, page):
    notebook = server.open(page, LAB.format("'nuclear', base=None"))
    panel = notebook.run().at_stage(100)
    panel.type("Formula", "15.75 * AA")
    expect(panel.status).to_contain_text("Did you mean 'A'?")
    expect(panel.charts).to_have_css("filter", "grayscale(0.9)")
    panel.type("Formula", LIQUID_DROP)
    expect(panel.scores).to_contain_text("2.514")
    panel.settled().press("Reset")
    peaks = panel.at_stage(0).heights("Residuals", [50, 66, 82, 104, 126], span=(8, 160))
    assert peaks[0] > peaks[1] < peaks[2] > peaks[3] < peaks[4]
    page.keyboard.press("End")
    assert (panel.at_stage(100).heights("Residuals", [50, 82, 126], span=(8, 160)) < 0.5 * peaks[::2]).all()
    panel.press("Data and split")
    panel.choose("Hold out", "Whole groups")
    expect(panel.status).to_contain_text("needs a column")
    panel.choose("By column", "element")
    panel.press("Verdict")
    expect(panel.verdict).to_contain_text("Boosting cut the error by")
    assert notebook.python("lab.verdict().split") == "grouped"


def test_an_impatient_student(app, page):
    """In Voila."""
    page.goto(app)
    panel = Panel(page).at_stage(100)
    for label in ("Tree depth", "Learning rate", "Stages", "Stage"):
        panel.drag(label, 0.9, 0.1, 0.6, 0.3, 1.0)
    panel.choose("Data", "Nuclear binding energies")
    panel.choose("Learner", "Random forest")
    panel.press("Learner options")
    panel.type("Trees per stage", 150)
    expect(panel.status).to_contain_text("Fitting stage")
    panel.press("Stop")
    expect(panel.status).to_contain_text("Stopped after stage")
    stage = int(panel.status.inner_text().split()[3].rstrip("."))
    assert stage < 300
    panel.at_stage(stage).choose("Learner", "Ridge")
    panel.at_stage(300)


def test_hovering_and_picking_show_hostile_text_as_text(server, page):
    frame = "pd.DataFrame({'<img src=x onerror=alert(1)>': [0, 5, 5, 5, 10], '$x_1$': [0, 5, 5, 5, 10.5]})"
    notebook = server.open(page, "import pandas as pd\n" + LAB.format(f"{frame}, test_size=0"))
    panel = notebook.run().at_stage(100)
    x, y = panel.darkest_point("Fit")
    panel.chart("Fit").click(position={"x": x, "y": y})
    expect(panel.root.locator(".boostlab-tip")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(panel.root.locator(".boostlab-caption")).to_contain_text("from stage 0 to 100")
    notebook.until(f"lab.row == {panel.root.locator('.boostlab-tip b').inner_text().split()[1].rstrip(',')}")
    panel.press("Data")
    expect(panel.charts).to_contain_text("$x_1$")
    expect(panel.root.locator("img, .MathJax, mjx-container")).to_have_count(0)


def test_panels_are_independent_and_survive_a_reload(server, page):
    notebook = server.open(page, LAB.format("n_stages=10"), "other = Lab('engel', n_stages=20)\nother")
    first, second = notebook.run(0).at_stage(10), notebook.run(1).at_stage(20)
    second.press("Back")
    second.at_stage(19)
    notebook.until("(lab.stage, other.stage) == (10, 19)")
    notebook.save()
    assert "image/png" in json.loads(notebook.path.read_text())["cells"][0]["outputs"][0]["data"]
    page.reload()
    first.at_stage(10).type("Stages", 5)
    first.at_stage(5)


def test_rerunning_a_cell_leaks_nothing(server, page):
    notebook = server.open(page, "n = globals().get('n', 0) + 1\n" + LAB.format("n_stages=n"))
    live = "sum(isinstance(each, ipywidgets.Widget) and each.comm is not None for each in gc.get_objects())"
    counts = []
    for n in range(1, 7):
        notebook.run().at_stage(n).settled()
        counts.append(notebook.python(f"({live}, threading.active_count())", "import gc, ipywidgets, threading"))
    assert counts[-1][0] == counts[1][0] and counts[-1][1] <= counts[1][1] + 1
