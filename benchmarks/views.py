"""How long a view takes after its fit: its studies, its scene and the bytes for the browser, in processor time.

It calls only `Lab`, so it also runs on an earlier version.
"""

import time

import numpy as np
import pandas as pd
from timing import milliseconds, print_table

from boostlab import Lab


def wide(n_rows: int = 400, n_columns: int = 2000) -> pd.DataFrame:
    """A base that misses two of many columns."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")
    return table.assign(y=3 * table["x0"] + np.sin(2 * table["x1"]) + table["x2"] ** 2 + rng.normal(0, 0.3, n_rows))


def seconds(lab: Lab, view: str) -> float:
    lab.widget  # noqa: B018
    start = time.process_time()
    lab.show(view).wait()
    assert lab.error is None, lab.error
    return time.process_time() - start


def main() -> None:
    seconds(Lab("concrete", n_stages=2), "misses")  # loads the compiled kernels
    cases = [
        ("400 rows of 2,000 columns", "misses", lambda: Lab(wide(), "y", base="3 * x0")),
        ("nuclear", "misses", lambda: Lab("nuclear")),
        ("nuclear", "inside", lambda: Lab("nuclear")),
        ("nuclear", "overview", lambda: Lab("nuclear", view="data")),
    ]
    print_table(
        ["Table", "View", "ms"], ((name, view, milliseconds(seconds(make(), view))) for name, view, make in cases)
    )


if __name__ == "__main__":
    main()
