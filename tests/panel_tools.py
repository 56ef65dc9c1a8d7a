"""Working the panel's widgets from Python, as the browser would."""

import io
import threading

import ipywidgets
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from boostlab.widgets.transfer import Transfer


class Gated(LinearRegression):
    """Each fit waits for a permit, so that a test decides how far a run gets."""

    permits = threading.Semaphore(0)
    entered = threading.Semaphore(0)

    def fit(self, X, y):
        Gated.entered.release()
        assert Gated.permits.acquire(timeout=60)
        return super().fit(X, y)

    @classmethod
    def reach(cls, stage):
        for i in range(stage):
            assert cls.entered.acquire(timeout=60)
            if i < stage - 1:
                cls.permits.release()


def drag(n=300):
    """The force is 0.8 v + 0.05 v², and the formula `k * v` lacks the second term."""
    rng = np.random.default_rng(7)
    table = pd.DataFrame({"v": rng.uniform(0, 20, n), "humidity": rng.uniform(30, 70, n)})
    return table.assign(y=0.8 * table["v"] + 0.05 * table["v"] ** 2 + rng.normal(0, 0.2, n))


def panel(lab):
    return lab.widget and lab._panel


def status(lab):
    return panel(lab).status.text.value


def verdict_line(lab):
    return panel(lab).verdict.text.value


def walk(widget):
    """The widgets that can be seen."""
    if "boostlab-hidden" in widget._dom_classes:
        return
    yield widget
    for child in getattr(widget, "children", ()):
        yield from walk(child)


def labels(lab):
    return [each.description for each in walk(lab.widget) if "boostlab-field" in each._dom_classes]


def _find(lab, matches):
    """The first widget that matches, opening each drawer in turn."""
    form = panel(lab).form
    for drawer in [form.open, *form.handles]:
        if drawer != form.open:
            form.toggle(drawer)
        if found := next(filter(matches, walk(lab.widget)), None):
            return found
    raise LookupError("The panel shows no such control.")


def _is_tab(widget):
    return "boostlab-tab" in widget._dom_classes


def control(lab, label):
    return _find(lab, lambda each: getattr(each, "description", None) == label and not _is_tab(each))


def press(lab, label):
    button = _find(lab, lambda each: isinstance(each, ipywidgets.Button) and each.description == label)
    assert not button.disabled
    button.click()


def choose(lab, label, option):
    control(lab, label).label = option


def transfer(lab, label, content=None, name="file.csv"):
    """Press an upload or download button. The result maps names to downloads, and grows if more arrive."""
    if label.startswith("Predict"):
        lab.show("predict")
    widget = _find(lab, lambda each: isinstance(each, Transfer) and any(b[0] == label for b in each.buttons))
    downloads = {}

    def receive(message, buffers=None):
        if buffers:
            downloads[message["name"]] = bytes(buffers[0])

    widget.send = receive
    message = {"id": str(id(downloads)), "button": [each[0] for each in widget.buttons].index(label)}
    if content is not None:
        content = content.encode() if isinstance(content, str) else content
        message |= {"name": name, "size": len(content), "start": 0}
    widget._receive(widget, message, [content])
    lab.wait()
    return downloads


def table_of(downloads):
    [content] = downloads.values()
    return pd.read_csv(io.BytesIO(content))
