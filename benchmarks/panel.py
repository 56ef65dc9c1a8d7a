"""The panel in JupyterLab and headless Chromium: scrubbing, refitting, switching views, first use and memory.

python benchmarks/panel.py [scrub refit views first large]
"""

import asyncio
import statistics
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from driver import Server, chromium, expect, free_port

REPEATS = 9
TABS = ("Inside a stage", "What the base misses", "Bias and variance", "Verdict", "Runs", "Data", "Overview")
DATA = """
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
data = pd.DataFrame(rng.normal(size=({rows}, {columns})), columns=[f"c{{i}}" for i in range({columns})])
data["y"] = 3 * data.c0 + np.sin(2 * data.c1) + data.c2 * data.c3 + rng.normal(0, 0.3, len(data))
"""
LAB = "from boostlab import Lab\nlab = Lab(data, 'y', base='3 * c0')\nlab"
INTERACT = """
%matplotlib inline
import ipywidgets, matplotlib.pyplot as plt
from boostlab import BoostedRegressor
X, y = data.drop(columns="y"), data["y"].to_numpy()
stages = np.array(list(BoostedRegressor(base="3 * c0").fit(X, y).staged_predict(X)))
losses = ((y - stages) ** 2).mean(axis=1)

@ipywidgets.interact(stage=(0, 100))
def draw(stage=100):
    _, ((a, b), (c, d)) = plt.subplots(2, 2, figsize=(8.4, 3.7))
    a.scatter(y, stages[stage], s=4); b.scatter(X.c1, y - stages[stage], s=4)
    c.hist(y - stages[stage], 25); d.plot(losses); d.axvline(stage)
    plt.show()
"""
# Does something, waits until `state()` has changed and `ready()` holds, and then for the frame that shows it.
TIMED = """async () => {{
    const [state, ready] = [() => {state}, () => {ready}], before = state(), start = performance.now();
    {act};
    do {{
        await new Promise(requestAnimationFrame);
        if (performance.now() > start + 20000) throw new Error("Nothing changed on the page.");
    }} while (state() === before || !ready());
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - start;
}}"""
ONE = "document.querySelector"
IDLE = f"!{ONE}('.boostlab-status progress')"


def nudge(slider, key):
    return f"{slider}.querySelector('.noUi-handle').dispatchEvent(new KeyboardEvent('keydown', {{key: '{key}'}}))"


def timed(page, act, state, ready="true"):
    return page.evaluate(TIMED.format(act=act, state=state, ready=ready))


@contextmanager
def delayed(port, seconds):
    """A loopback relay to `port` that holds every byte for `seconds` in each direction."""
    loop, relay_port = asyncio.new_event_loop(), free_port()

    async def carry(reader, writer):
        queue = asyncio.Queue()

        async def deliver():
            while (item := await queue.get())[1]:
                await asyncio.sleep(item[0] - loop.time())
                writer.write(item[1])
            writer.close()

        async def collect():
            with suppress(ConnectionError):  # a page that closes resets its connections
                while data := await reader.read(2**20):
                    queue.put_nowait((loop.time() + seconds, data))
            queue.put_nowait((0, b""))

        await asyncio.gather(collect(), deliver(), return_exceptions=True)

    async def join(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    threading.Thread(target=loop.run_forever, daemon=True).start()
    relay = asyncio.run_coroutine_threadsafe(asyncio.start_server(join, "127.0.0.1", relay_port), loop).result()
    yield relay_port
    loop.call_soon_threadsafe(relay.close)


def opened(server, page, rows, cell=LAB, columns=10, port=None):
    notebook = server.open(page, cell, port=port)
    notebook.python("1", DATA.format(rows=rows, columns=columns))
    return notebook


def scrub(server, page):
    with delayed(server.port, 0.05) as port:
        opened(server, page, 2000, port=port).run().at_stage(100).settled()
        act, state = nudge(f"{ONE}('.boostlab-stage')", "ArrowLeft"), f"{ONE}('.boostlab-charts').dataset.stage"
        ours = statistics.median(timed(page, act, state) for _ in range(REPEATS))
        opened(server, page, 2000, INTERACT, port=port).run()
        expect(page.locator(".widget-interact img")).to_be_visible()
        image = f"{ONE}('.widget-interact img')"
        act = nudge(f"{ONE}('.widget-interact')", "ArrowLeft")
        theirs = statistics.median(timed(page, act, f"{image}?.src", f"{image}?.complete") for _ in range(REPEATS))
    print(f"Slider to paint, 100 ms round trip: {ours:.0f} ms; interact {theirs:.0f} ms; {theirs / ours:.1f}x")


def refit(server, page):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
    rate = "[...document.querySelectorAll('.boostlab-field')].find((each) => each.innerText.includes('Learning rate'))"
    for rows in (2000, 20_000):
        notebook, times, sizes = opened(server, page, rows), [], []
        notebook.run().at_stage(100).settled()
        for _ in range(REPEATS):
            received.clear()
            ready = f"{IDLE} && {ONE}('.boostlab-charts').dataset.stage === '100'"
            times.append(timed(page, nudge(rate, "ArrowRight"), f"{ONE}('.boostlab-scores').innerText", ready))
            notebook.python("1")
            sizes.append(sum(received))
        print(f"Learning rate to charts, {rows:,} rows: {statistics.median(times):.0f} ms, {max(sizes) / 1e6:.2f} MB")


def views(server, page):
    frames = """async () => {
        const charts = document.querySelector('.boostlab-charts'), start = performance.now();
        for (let i = 0; i < 60; i++) {
            const key = i < 30 ? 'ArrowLeft' : 'ArrowRight';
            charts.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
            await new Promise(requestAnimationFrame);
        }
        return 60000 / (performance.now() - start);
    }"""
    for rows in (2000, 200_000):
        notebook, results = opened(server, page, rows), {}
        notebook.run().at_stage(100).settled()
        for name in TABS:
            act = f"[...document.querySelectorAll('.boostlab-tab')].find((each) => each.innerText === '{name}').click()"
            switch = timed(page, act, f"{ONE}('.boostlab-charts').innerText")
            notebook.python("1", "lab.wait()")
            results[name] = switch, page.evaluate(frames)
        for name, (ms, fps) in results.items():
            print(f"{rows:,} rows, {name}: shown in {ms:.0f} ms, scrubs at {fps:.0f} frames a second")


def first(server, page):
    times = []
    for _ in range(3):
        notebook, start = server.open(page, "from boostlab import Lab\nLab()"), time.perf_counter()
        notebook.run().at_stage(100)
        times.append(time.perf_counter() - start)
    print(f"Running the cell to the first picture, new kernel: {statistics.median(times):.1f} s")


def large(server, page):
    notebook = opened(server, page, 1_000_000, columns=20)
    notebook.python("1", "import boostlab, resource")
    start = time.perf_counter()
    panel = notebook.run()
    expect(panel.status.locator("progress")).to_be_visible()
    shown = time.perf_counter() - start
    panel.at_stage(100).settled()
    whole, peak = time.perf_counter() - start, notebook.python("resource.getrusage(resource.RUSAGE_SELF).ru_maxrss")
    print(f"1,000,000 x 20: progress after {shown:.1f} s, done after {whole:.1f} s, kernel peak {peak / 1024:.0f} MB")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (scrub, refit, views, first, large)}
    with tempfile.TemporaryDirectory() as folder, Server(folder).running() as server, chromium() as browser:
        for name in sys.argv[1:] or parts:
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            parts[name](server, page)
            page.close()
            server.end_kernels()
