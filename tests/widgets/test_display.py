"""The panel as an output, with no browser. CI runs this on ipykernel 6, 7.0 and the newest."""

import base64
import sys
import time
from types import ModuleType, SimpleNamespace

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from boostlab import Lab
from boostlab.drawing import still

WIDGET = "application/vnd.jupyter.widget-view+json"
PATIENCE = 180  # seconds; the first fit may have to compile


@pytest.fixture
def kernel(tmp_path):
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))  # no other environment's kernel
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(PATIENCE)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def messages(kernel):
    deadline = time.monotonic() + PATIENCE
    while True:
        message = kernel.get_iopub_msg(timeout=max(0, deadline - time.monotonic()))
        assert message["msg_type"] != "error" and message["content"].get("name") != "stderr", message["content"]
        yield message["msg_type"], message["content"]


def pictures(kernel):
    for kind, content in messages(kernel):
        if kind == "update_display_data" and "image/png" in content["data"]:
            yield content["data"]["image/png"]


def test_a_background_fit_reaches_the_panel_and_then_its_picture(kernel):
    kernel.execute("from boostlab import Lab\nlab = Lab(n_stages=3)\nlab.wait()")
    first = next(pictures(kernel))
    kernel.execute("lab.update(n_stages=7);")
    states = (content["data"].get("state", {}) for kind, content in messages(kernel) if kind == "comm_msg")
    assert any(state.get("max") == 7 for state in states)
    expected = base64.b64encode(Lab(n_stages=7)._repr_mimebundle_()["image/png"]).decode()
    assert expected != first and expected in pictures(kernel)


def test_a_progress_bar_is_no_widget_and_leaves_nothing(kernel):
    outputs = []
    code = "from boostlab import jobs\njobs.QUIET_SECONDS = 0\njobs.run_jobs([int] * 3, label='<Work>');"
    kernel.execute_interactive(code, output_hook=outputs.append, timeout=PATIENCE)
    shown = [each["content"]["data"] for each in outputs if each["msg_type"].endswith("display_data")]
    assert "&lt;Work&gt;: 0 of 3 fits" in shown[0]["text/html"]
    assert shown[-1] == {"text/plain": "", "text/html": ""}
    assert not {"comm_open", "stream", "error"} & {each["msg_type"] for each in outputs}


def test_colab_is_told_to_use_its_manager_of_custom_widgets(monkeypatch):
    output = ModuleType("google.colab.output")
    output.enable_custom_widget_manager = lambda: None
    output._widgets = SimpleNamespace(_installed_url="manager.js")
    monkeypatch.setitem(sys.modules, "google.colab.output", output)
    lab = Lab(n_stages=3)
    data, metadata = lab._repr_mimebundle_()
    assert metadata[WIDGET] == {"colab": {"custom_widget_manager": {"url": "manager.js"}}}
    assert data[WIDGET]["model_id"] == lab.widget.model_id
    assert data["image/png"].startswith(b"\x89PNG")


def test_the_picture_says_what_it_shows(monkeypatch):
    def caption(lab):
        lab._repr_mimebundle_()
        return " ".join(figures.pop().get_supxlabel().split())

    figures = []
    monkeypatch.setattr(still, "to_bytes", lambda figure, *_: figures.append(figure))
    lab = Lab(n_stages=3, loss="huber", subsample=0.5)
    assert all(part in caption(lab) for part in ("Loss: Huber", "Stages: 3", "Subsample: 0.5"))
    failed = caption(lab.update(n_stages=4, base="2 * unknown"))
    assert all(part in failed for part in ("last good run", "unknown", "Stages: 3"))
    assert "unknown" in caption(Lab(base="2 * unknown"))
