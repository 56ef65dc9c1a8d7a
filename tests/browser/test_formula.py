"""From a typed formula to the term that it lacks, by clicks."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
DRAG = """
import numpy as np, pandas as pd
from boostlab import Lab
rng = np.random.default_rng(7)
table = pd.DataFrame({"v": rng.uniform(0, 20, 300), "humidity": rng.uniform(30, 70, 300)})
table["force"] = 0.8 * table["v"] + 0.05 * table["v"] ** 2 + rng.normal(0, 0.2, 300)
lab = Lab(table, "force", base="v + 0", n_stages=10)
lab
"""


def test_clicks_fit_a_formula_and_add_the_term_that_it_lacks(server, page):
    notebook = server.open(page, DRAG)
    panel = notebook.run().at_stage(10)
    panel.type("Formula", "k*v")
    panel.press("Fit k")
    notebook.until("lab.error is None")
    notebook.python("0", setup="lab.show('formula')")
    expect(panel.charts).to_contain_text("Suggestion: k*v + c1*v^2")
    panel.charts.get_by_role("button", name="Make it the base").first.click()
    expect(panel.charts).to_contain_text("No term to add")
    assert notebook.python("float(lab.constants['value'].iloc[0])") == pytest.approx(0.8, abs=0.02)
    notebook.python("0", setup="lab.undo()")
    expect(panel.charts).to_contain_text("Suggestion: k*v + c1*v^2")
