"""Peak memory that a fit adds, on 1,000,000 rows of 20 features. Linux only; each fit has a process of its own."""

import multiprocessing
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from peers import PEERS, make_models, make_table
from timing import print_table


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())[0])


def extra_share(library: str, loss: str, kind: str) -> float:
    """The rise in peak resident memory, over the size of X. A small fit first loads the library's code."""
    X, y = make_table("uniform", 1_000_000, 20)
    table = pd.DataFrame(X) if kind == "DataFrame" else X
    model = make_models(loss, depth=6)[library].fit(table[:5000], y[:5000])
    model.set_params(**{name: 10 for name in ("n_stages", "n_estimators", "max_iter") if name in model.get_params()})
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    model.fit(table, y)
    return (resident("VmHWM") - before) / X.nbytes


def measure() -> Iterator[list[object]]:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for loss, kind in (("ls", "array"), ("lad", "DataFrame")):
            yield [loss, kind, *(f"{pool.apply(extra_share, (name, loss, kind)):.2f}" for name in ("boostlab", *PEERS))]


if __name__ == "__main__":
    print_table(["Loss", "X", "boostlab", *PEERS], measure())
