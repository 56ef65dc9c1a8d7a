"""Fit time on one core beside another checkout of boostlab, to tell whether a change has slowed it."""

import argparse
import functools
import multiprocessing
import sys
from collections.abc import Iterator
from pathlib import Path

from timing import milliseconds, print_table, race

HERE = Path(__file__).parents[1]
CASES = (
    *((rows, 10, 3, loss) for rows in (200, 20_000) for loss in ("ls", "lad", "huber", "quantile")),
    *((rows, 50, 6, "ls") for rows in (200, 2_000, 20_000)),
    *((200_000, 10, 3, loss) for loss in ("ls", "lad")),
)


def prefer(checkout: Path) -> None:
    sys.path.insert(0, str(checkout.resolve()))


def fit_time(rows: int, features: int, depth: int, loss: str) -> float:
    from peers import make_ours, make_table  # only now is the checkout on the path

    fit = functools.partial(make_ours(loss, depth).fit, *make_table("uniform", rows, features))
    return race({"fit": fit}, rounds=1, seconds=0.05)["fit"]


def measure(other: Path, rounds: int) -> Iterator[list[object]]:
    context = multiprocessing.get_context("spawn")
    with context.Pool(1, prefer, (HERE,)) as ours, context.Pool(1, prefer, (other,)) as theirs:
        for case in CASES:
            times = [[pool.apply(fit_time, case) for pool in (ours, theirs)] for _ in range(rounds)]
            now, before = map(min, zip(*times, strict=True))
            yield [f"{case[0]:,}", *case[1:], milliseconds(now), milliseconds(before), f"**{before / now:.2f}x**"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rounds", type=int, default=6, help="the best counts")
    options = parser.parse_args()
    header = ["Rows", "Features", "Depth", "Loss", "This checkout", "The other", "Speed-up"]
    print_table(header, measure(options.checkout, options.rounds))
