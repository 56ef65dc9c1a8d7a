import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_typed_numbers_are_taken_as_typed_and_can_be_undone(server, page):
    notebook = server.open(page, "from boostlab import Lab\nlab = Lab(n_stages=5)\nlab")
    panel = notebook.run().at_stage(5)
    panel.press("Simulation")
    for label, name, value in (("Learning rate", "learning_rate", 0.3), ("Sample size", "n_samples", 300)):
        panel.type(label, value)
        notebook.until(f"lab.settings[{name!r}] == {value}")
    panel.type("Stages", 1000)
    panel.at_stage(1000).settled()
    for label, shown in (("Learning rate", "0.300"), ("Sample size", "300"), ("Stages", "1000")):
        expect(panel.field(label).locator(".widget-readout")).to_have_text(shown)
    panel.type("Learning rate", "0,2")
    expect(panel.status).to_contain_text("Learning rate: '0,2' is not a number")
    panel.press("Undo")
    expect(panel.status).to_contain_text("Held-out loss")
    panel.press("Undo")
    panel.at_stage(5).press("Redo")
    panel.at_stage(1000).press("Reset settings")
    panel.at_stage(5)
    assert notebook.python("(lab.settings['learning_rate'], lab.settings['n_samples'])") == (0.1, 200)
    panel.type("Formula", "a*x + b")
    expect(panel.status).to_contain_text("a and b as constants")
    panel.press("Fit a and b")
    expect(panel.root).to_contain_text("Fitted on the training rows: a = ")
