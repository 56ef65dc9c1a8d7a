"""What is left of the work after a save, a reload, and the end of the kernel."""

import base64

import nbformat
import pytest
from driver import COMMAND, Panel, Server
from playwright.sync_api import expect

from boostlab import Lab

pytestmark = pytest.mark.browser

SLOW_JOB = """
import os, time
from boostlab import jobs
jobs.QUIET_SECONDS = 0

def wait():
    while not os.path.exists("released"):
        time.sleep(0.05)

jobs.run_jobs([wait], label="Waiting");
"""


def picture_of(lab):
    return base64.b64encode(lab._repr_mimebundle_()["image/png"]).decode()


def assert_only_a_picture(notebook, index, stored):
    expect(notebook.pictures(index)).to_have_attribute("src", f"data:image/png;base64,{stored}")
    notebook.widgets_have_loaded()
    expect(notebook.page.get_by_text("Error displaying widget")).to_have_count(0)
    expect(Panel(notebook.page).root).to_have_count(0)


def test_the_commands_quick_start_keeps_the_work(page, tmp_path):
    name = "boostlab-notebooks/01_quick_start.ipynb"
    with Server(tmp_path).running([COMMAND]) as server:
        notebook = server.visit(page, name)
        panel = notebook.run(1).at_stage(100)
        panel.type("Stages", 20)
        panel.at_stage(20).settled()
        expect(notebook.pictures(1)).to_have_count(0)
        notebook.save()
        twin = Lab("quantum", n_stages=20)
        notebook.until_it_stores(picture_of(twin), 1)

        notebook.reload()
        panel.at_stage(20).press("Back")
        notebook.until("lab.stage == 19")
        expect(notebook.pictures(1)).to_have_count(0)
        notebook.save()
        twin.stage = 19
        notebook.until_it_stores(picture_of(twin), 1)

        page.goto("about:blank")
        server.end_kernels()
        assert_only_a_picture(server.visit(page, name), 1, notebook.stored_picture(1))


def test_a_handed_in_notebook_shows_a_picture_and_no_error(server, page):
    notebook = server.open(page, "from boostlab import Lab\nlab = Lab(n_stages=5)\nlab", SLOW_JOB)
    notebook.run(0).at_stage(5)
    notebook.run(1)
    expect(notebook.cell(1).locator("progress")).to_be_visible()
    (server.folder / "released").touch()
    notebook.python("1", "lab.update(n_stages=8).wait()")
    expect(notebook.cell(1).locator("progress")).to_have_count(0)
    notebook.save()
    notebook.until_it_stores(picture_of(Lab(n_stages=8)))
    page.goto("about:blank")
    server.end_kernels()

    untrusted = nbformat.read(notebook.path, 4)
    untrusted.metadata.author = "someone else"  # which breaks the signature
    nbformat.write(untrusted, server.folder / "untrusted.ipynb")
    for name in (notebook.path.name, "untrusted.ipynb"):
        reopened = server.visit(page, name)
        assert_only_a_picture(reopened, 0, notebook.stored_picture())
        expect(reopened.cell(1).locator(".jp-OutputArea")).not_to_contain_text("Waiting")
