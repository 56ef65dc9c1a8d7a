"""The quick start as on Binder: one CPU, a real browser, and the memory of the server and its kernel. Linux only.

Run it in an environment made with `pip install -c .ci/binder.txt -e ".[test]"`.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from timing import print_row, print_table

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from driver import COMMAND, Server, chromium, expect  # noqa: E402


def processes(server):
    """The server and all that it has started."""
    [process] = [each for each in psutil.Process().children() if f"--port={server.port}" in each.cmdline()]
    return [each for each in (process, *process.children(recursive=True)) if each.status() != psutil.STATUS_ZOMBIE]


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def processor_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in processes(server))


@contextmanager
def step(server, name):
    clock, processor = time.perf_counter(), processor_seconds(server)
    yield
    clock, processor = time.perf_counter() - clock, processor_seconds(server) - processor
    print_row([name, f"{clock:.1f} s", f"{processor:.1f} s", f"{sum(map(peak_megabytes, processes(server))):.0f} MB"])


def quick_start(server, page):
    notebook = server.visit(page, "boostlab-notebooks/01_quick_start.ipynb")
    with step(server, "The first cell, to 100 stages on screen"):
        panel = notebook.run(1).at_stage(100).settled()
    notebook.python("1")
    with step(server, "Another loss, to new scores"):
        before = panel.scores.inner_text()
        panel.choose("Loss", "Absolute error (lad)")
        expect(panel.scores).not_to_have_text(before, use_inner_text=True)
        panel.settled().at_stage(100)
    with step(server, "The Verdict view"):
        panel.press("Verdict")
        expect(panel.verdict).to_contain_text("Tested on")
        panel.settled()
    with step(server, "Run all"):
        notebook.command("notebook:run-all-cells")
        notebook.until("'pendulum' in globals() and pendulum.wait().error is None")


if __name__ == "__main__":
    one_cpu = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), str(ROOT / "binder/start")]
    as_in_post_build = "from boostlab import Lab, learners; learners.histogram.warm_up(); Lab('quantum').figure()"
    subprocess.run([*one_cpu, sys.executable, "-c", as_in_post_build], check=True)
    with tempfile.TemporaryDirectory() as folder, Server(folder).running([*one_cpu, COMMAND]) as server:
        print_table(["Step", "By the clock", "Processor time", "Sum of the processes' peaks"], [])
        with chromium() as browser:
            quick_start(server, browser.new_page(viewport={"width": 1280, "height": 900}))
