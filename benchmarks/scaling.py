"""How fit time on one core grows with the number of rows."""

import functools
from collections.abc import Iterator
from itertools import pairwise

from peers import make_ours, make_table
from timing import milliseconds, print_table, race

ROWS = (10_000, 100_000, 1_000_000)


def measure() -> Iterator[list[object]]:
    for features, depth, loss in ((10, 3, "ls"), (10, 3, "lad"), (20, 3, "ls"), (20, 6, "ls"), (50, 3, "ls")):
        fit = make_ours(loss, depth).fit
        times = race({rows: functools.partial(fit, *make_table("uniform", rows, features)) for rows in ROWS}).values()
        growth = ", ".join(f"{large / small:.1f}x" for small, large in pairwise(times))
        yield [features, depth, loss, *map(milliseconds, times), f"**{growth}**"]


if __name__ == "__main__":
    print_table(["Features", "Depth", "Loss", *(f"{rows:,} rows" for rows in ROWS), "Each tenfold"], measure())
