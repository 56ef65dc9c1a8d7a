"""Real Jupyter servers and a real Chromium, for the browser tests and the panel's benchmark."""

import ast
import base64
import io
import itertools
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy.ndimage import gaussian_filter

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TIMEOUT = int(os.environ.get("BROWSER_TIMEOUT", 90_000))
COMMAND = shutil.which("boostlab", path=Path(sys.executable).parent)
OFFLINE_AND_SCRIPTABLE = {
    "LabApp": {
        "expose_app_in_browser": True,
        "news_url": None,
        "extension_manager": "readonly",
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    },
    "JupyterNotebookApp": {"expose_app_in_browser": True},
}
expect.set_options(timeout=TIMEOUT)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, describe=str):
    """Ask again and again until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + TIMEOUT / 1000
    while not (answer := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.05)
    return answer


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, folder, port, **env):
    """A server process, with its own Jupyter folders, once it answers on `port`. It gives the path of its log."""
    home = Path(folder) / ".jupyter-home"
    env |= {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    env |= {
        "IPYTHONDIR": str(home / "ipython"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    log = Path(folder) / ".server.log"
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | env, stdout=file, stderr=file)
    try:
        eventually(lambda: process.poll() is not None or is_listening(port), log.read_text)
        assert process.poll() is None, log.read_text()
        yield log
    finally:
        process.terminate()
        process.wait(TIMEOUT / 1000)


@contextmanager
def app(folder, *arguments, **env):
    """The address that `boostlab --app` prints."""
    port = free_port()
    with running([COMMAND, *arguments, "--app", "--no-browser", f"--port={port}"], folder, port, **env) as log:
        yield eventually(lambda: re.search(r"running at (http\S+)\s", log.read_text()), log.read_text)[1]


class Server:
    """JupyterLab, which also serves Notebook 7."""

    def __init__(self, folder):
        self.folder, self.port, self.token = Path(folder), free_port(), secrets.token_hex(16)
        self.numbers = itertools.count()

    @contextmanager
    def running(self, command=(sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", "--allow-root"), **env):
        config = self.folder / ".jupyter-home/CONFIG"
        settings = config / "lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        (config / "jupyter_server_config.json").write_text(json.dumps(OFFLINE_AND_SCRIPTABLE))
        command = [*command, f"--port={self.port}", "--no-browser"]
        with running(command, self.folder, self.port, JUPYTER_TOKEN=self.token, **env):
            yield self

    def open(self, page, *cells, front_end="lab", port=None):
        """A new notebook with these cells."""
        name = f"n{next(self.numbers)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)
        return self.visit(page, name, front_end, port)

    def visit(self, page, name, front_end="lab", port=None):
        """A notebook that is in the folder already, alone in a new workspace."""
        route = f"lab/workspaces/w{next(self.numbers)}/tree" if front_end == "lab" else "notebooks"
        page.goto(f"http://127.0.0.1:{port or self.port}/{route}/{name}?token={self.token}")
        return Notebook(page, self.folder / name)

    def end_kernels(self):
        url, headers = f"http://127.0.0.1:{self.port}/api/sessions", {"Authorization": f"token {self.token}"}
        local = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for session in json.load(local.open(urllib.request.Request(url, headers=headers))):
            local.open(urllib.request.Request(f"{url}/{session['id']}", headers=headers, method="DELETE"))


class Notebook:
    def __init__(self, page, path):
        self.page, self.path = page, path
        self._ready()

    def reload(self):
        self.page.reload()
        self._ready()

    def _ready(self):
        page = self.page
        page.wait_for_function(f"() => {{ const k = {self.KERNEL}; return k?.connectionStatus === 'connected'; }}")
        page.evaluate(f"() => {self.KERNEL}.info.then(() => null)")
        expect(page.locator(".jp-Cell").first).to_be_visible()
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)

    WIDGET = "window.jupyterapp?.shell.currentWidget"
    KERNEL = f"{WIDGET}?.sessionContext?.session?.kernel"

    def command(self, name, **arguments):
        self.page.evaluate("([name, args]) => { window.jupyterapp.commands.execute(name, args); }", [name, arguments])

    def run(self, index=0):
        self.page.evaluate(f"index => {{ ({self.WIDGET}).content.activeCellIndex = index; }}", index)
        self.command("notebook:run-cell")
        return Panel(self.page, self.cell(index))

    def cell(self, index):
        return self.page.locator(".jp-Cell").nth(index)

    def pictures(self, index=0):
        """The pictures that can be seen under a cell."""
        return self.cell(index).locator(".jp-OutputArea img:visible")

    def stored_picture(self, index=0):
        """The PNG under a cell in the saved file, in base 64."""
        with suppress(nbformat.reader.NotJSONError):  # it is being written
            outputs = nbformat.read(self.path, 4).cells[index].outputs
            return next((each.data["image/png"] for each in outputs if "image/png" in each.get("data", {})), None)

    def until_it_stores(self, picture, index=0):
        eventually(lambda: self.stored_picture(index) == picture, lambda: "The picture was not saved.")

    def widgets_have_loaded(self):
        """Wait until JupyterLab has shown each widget, or given up on it."""
        expect(self.page.get_by_text("Loading widget")).to_have_count(0)

    def python(self, expression, setup=""):
        """The value of an expression in the kernel, which must have a literal repr."""
        script = f"""async ([code, value]) => {{
            const reply = await {self.KERNEL}.requestExecute({{code, silent: true, user_expressions: {{value}}}}).done;
            return reply.content.user_expressions?.value ?? reply.content;
        }}"""
        reply = self.page.evaluate(script, [setup, f"repr({expression})"])
        assert reply["status"] == "ok", reply
        return ast.literal_eval(ast.literal_eval(reply["data"]["text/plain"]))

    def until(self, condition):
        """Ask the kernel again and again until a condition holds."""
        eventually(lambda: self.python(f"bool({condition})"), lambda: condition)

    def save(self):
        self.page.evaluate(f"() => {self.WIDGET}.context.save()")


class Panel:
    def __init__(self, page, within=None):
        self.page, self.root = page, (within or page).locator(".boostlab-panel")
        self.charts, self.status, self.scores, self.verdict, self.goal = (
            self.root.locator(f".boostlab-{n}") for n in ("charts", "status", "scores", "verdict", "goal")
        )

    def at_stage(self, stage):
        expect(self.charts).to_have_attribute("data-stage", str(stage))
        return self

    def settled(self):
        expect(self.status.locator("[role]")).to_be_visible()
        expect(self.status.locator("progress")).to_have_count(0)
        return self

    def field(self, label):
        return self.root.locator(".boostlab-field").filter(has=self.page.locator(f"label:text-is('{label}')"))

    def choose(self, label, option):
        self.field(label).locator("select").select_option(label=option.replace(" ", "\xa0"))

    def type(self, label, text):
        box = self.field(label).locator("input, .widget-readout")
        box.fill(str(text))
        box.press("Enter")

    def press(self, name):
        pattern = r"\s".join(map(re.escape, name.split()))  # ipywidgets writes no-break spaces
        self.root.locator("button:visible").filter(has_text=re.compile(rf"^\s*{pattern}\s*$")).click()

    def drag(self, label, *shares):
        """Take a slider's handle through these shares of its track."""
        track, handle = (
            self.field(label).locator(part) for part in (".slider-container", ".noUi-handle, .ui-slider-handle")
        )
        handle.hover()
        box = track.bounding_box()
        self.page.mouse.down()
        for share in shares:
            self.page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        self.page.mouse.up()

    def chart(self, title):
        return self.charts.locator("figure").filter(has=self.page.locator(f"b:text-is('{title}')")).locator("canvas")

    def upload(self, name, path):
        with self.page.expect_file_chooser() as chooser:
            self.press(name)
        chooser.value.set_files(path)

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.path()

    def _dots(self, title):
        """The opacity of each pixel that has the colour of the training rows."""
        url = self.chart(title).evaluate("canvas => canvas.toDataURL()")
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), dtype=int)
        return (pixels[..., 2] - pixels[..., 0] > 100) * pixels[..., 3]

    def darkest_point(self, title):
        """The middle of a training row's dot."""
        dots = gaussian_filter(self._dots(title).astype(float), 2)
        y, x = np.unravel_index(dots.argmax(), dots.shape)
        return int(x), int(y)

    def heights(self, title, places, span):
        """How many pixels the highest dot near each place stands above most dots. The dots run across `span`."""
        ys, xs = np.nonzero(self._dots(title))
        along = np.interp(xs, (xs.min(), xs.max()), span)
        return np.array([np.median(ys) - ys[np.abs(along - place) < 2].min() for place in places])

    def table(self):
        """The score table's numbers, row by row."""
        rows = [row.locator("td").all_inner_texts() for row in self.scores.locator("tbody tr").all()]
        return [[float(cell.replace("−", "-").replace(",", "")) for cell in row] for row in rows]
