import os
import re

import driver
import pytest
from driver import CHROMIUM, TIMEOUT, Server, chromium

# With or without a panel, Notebook 7 trips over its settings as it starts, and ipywidgets 7 over Voila's MathJax.
NOT_OURS = [("reading 'schema'", "notebook_core"), ("reading 'Queue'",)]


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        reason = "Chromium is not on PATH; install it, or name it in the variable CHROMIUM"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that must end with no error, having asked nothing of any other host."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    page, faults = context.new_page(), []
    page.set_default_timeout(TIMEOUT)
    page.on("pageerror", lambda error: faults.append(error.stack or error.message))
    page.on("dialog", lambda dialog: (dialog.type == "alert" and faults.append("alert"), dialog.accept()))
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: (faults.append(route.request.url), route.abort())
    )
    yield page
    seen = [fault for fault in faults if not any(all(part in fault for part in known) for known in NOT_OURS)]
    context.close()
    assert not seen


@pytest.fixture(scope="session")
def jupyter(browser, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("jupyter")).running() as server:
        yield server


@pytest.fixture
def server(jupyter):
    yield jupyter
    jupyter.end_kernels()


@pytest.fixture
def app(browser, tmp_path):
    """The address of `boostlab --app`, started beside a file that it must not serve."""
    (tmp_path / "secret.png").write_text("secret")
    with driver.app(tmp_path) as address:
        yield address
