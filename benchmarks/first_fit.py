"""What a fresh process waits for, in seconds of processor time: with an empty kernel cache, then with it filled."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import print_table

HERE = Path(__file__).parents[1]
PROGRAM = """
import time
from boostlab import Lab
from boostlab.learners.histogram import warm_up
print(time.process_time())
lab = Lab("quantum")
print(time.process_time())
lab.figure()
print(time.process_time())
warm_up()
print(time.process_time())
"""


def run_twice(checkout: Path) -> list[list[float]]:
    """The program's four moments, for each state of the cache."""
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout.resolve())}
        runs = [subprocess.check_output([sys.executable, "-c", PROGRAM], env=variables, cwd=cache) for _ in range(2)]
    return [list(map(float, printed.split())) for printed in runs]


def measure(checkouts: dict[str, Path], rounds: int) -> Iterator[list[object]]:
    best = np.min([[run_twice(checkout) for checkout in checkouts.values()] for _ in range(rounds)], axis=0)
    for state, cache in enumerate(("Empty", "Filled")):
        for name, (imported, fitted, drawn, warmed) in zip(checkouts, best[:, state], strict=True):
            times = imported, fitted - imported, drawn, warmed - drawn
            yield [cache, name, *(f"{seconds:.1f} s" for seconds in times), f"**{drawn / best[-1, state, 2]:.2f}**"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="another checkout of boostlab, to time in turns with this one")
    parser.add_argument("--rounds", type=int, default=2, help="the best counts")
    options = parser.parse_args()
    checkouts = {"This": HERE} | ({"Other": options.against} if options.against else {})
    header = ["Cache", "Checkout", "Import", "First fit", "Start to picture", "Other kernels", "Picture, as a share"]
    print_table(header, measure(checkouts, options.rounds))
