"""What passes between the charts and Python."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
BATCHES = """
import numpy as np, pandas as pd
from boostlab import Lab
rng, which = np.random.default_rng(5), np.repeat(np.arange(50), 6)
table = pd.DataFrame({"batch": [f"B{i}" for i in which], "prior": rng.uniform(5, 9, len(which))})
table["y"] = table["prior"] + rng.normal(0, 1, 50)[which] + rng.normal(0, 0.2, len(which))
lab = Lab(table, "y", base="prior", n_stages=30)
lab
"""


def test_a_click_explains_a_row_and_another_applies_a_remedy(server, page):
    notebook = server.open(page, BATCHES)
    panel = notebook.run().at_stage(30)
    x, y = panel.darkest_point("Residuals")
    panel.chart("Residuals").click(position={"x": x, "y": y})
    notebook.until("lab.row is not None")
    expect(panel.chart(f"Why row {notebook.python('int(lab.row)')} moved")).to_be_visible()
    panel.press("Verdict")
    panel.charts.get_by_role("button", name="batch").click()
    notebook.until("lab.settings['split'] == 'grouped'")
    expect(panel.charts).to_contain_text("Learning curve")
    expect(panel.charts).not_to_contain_text("Before you trust this")


SLOW = """
import time
from sklearn.linear_model import Ridge
from boostlab import Lab

class Slow(Ridge):
    def fit(self, X, y):
        time.sleep(0.2)
        return super().fit(X, y)

Lab(learner=Slow(), n_stages=2000)
"""


def test_the_charts_grow_with_a_long_first_fit(server, page):
    panel = server.open(page, SLOW).run()
    expect(panel.charts).to_have_attribute("data-stage", re.compile(r"^[2-9]\d$"))
    panel.press("Stop")
    expect(panel.status).to_contain_text("Stopped after stage")
