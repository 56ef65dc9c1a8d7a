"""What a fresh process waits for, in seconds of processor time: with an empty kernel cache, then with it filled."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from timing import print_table

PROGRAM = """
import time
from boostlab import BoostedRegressor
from boostlab.learners.histogram import warm_up
print(time.process_time())
start = time.process_time()
X = [[i, i % 7] for i in range(2000)]
BoostedRegressor().fit(X, range(2000)).predict(X)
warm_up()
print(time.process_time() - start)
"""


def measure() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("Empty", "Filled"):
            printed = subprocess.check_output(
                [sys.executable, "-c", PROGRAM], env=os.environ | {"NUMBA_CACHE_DIR": folder}
            )
            yield [cache, *(f"{float(seconds):.1f} s" for seconds in printed.split())]


if __name__ == "__main__":
    print_table(["Cache", "Importing boostlab", "numba, every kernel and a first fit"], measure())
