"""Clicks in the charts that reach Python."""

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
