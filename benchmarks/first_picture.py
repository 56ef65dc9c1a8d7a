"""Seconds by the clock from running `Lab()` in JupyterLab, with an empty kernel cache, to charts in the browser."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import print_table

HERE = Path(__file__).parents[1]
sys.path.insert(0, str(HERE / "tests"))
from driver import Server, chromium, expect  # noqa: E402

PATIENCE = 120_000  # milliseconds


def wait_for_charts(checkout: Path) -> tuple[float, float]:
    """When the first charts of the data and their scores show, and when all 100 stages do."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder).running(NUMBA_CACHE_DIR=f"{folder}/.cache", PYTHONPATH=str(checkout.resolve())) as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        notebook, start = server.open(page, "from boostlab import Lab\nLab()"), time.perf_counter()
        panel = notebook.run()
        expect(panel.scores).to_contain_text("RMSE", timeout=PATIENCE)
        first = time.perf_counter() - start
        expect(panel.charts).to_have_attribute("data-stage", "100", timeout=PATIENCE)
        return first, time.perf_counter() - start


def measure(checkouts: dict[str, Path], rounds: int) -> Iterator[list[object]]:
    runs = [[wait_for_charts(checkout) for checkout in checkouts.values()] for _ in range(rounds)]
    medians = [list(map(statistics.median, zip(*each, strict=True))) for each in zip(*runs, strict=True)]
    for name, times in zip(checkouts, medians, strict=True):
        yield [name, *(f"{ours:.1f} s (**{ours / last:.2f}**)" for ours, last in zip(times, medians[-1], strict=True))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout of boostlab, to time in turns with this one")
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    options = parser.parse_args()
    checkouts = {"This": HERE} | ({"Other": options.against} if options.against else {})
    print_table(["Checkout", "First charts", "All stages"], measure(checkouts, options.rounds))
