"""The exact line search beside Nelder-Mead, with scipy's default tolerance, on the same penalised objective."""

import functools
from collections.abc import Iterator

import numpy as np
from timing import print_table, race

from boostlab import LineSearch
from boostlab.learners.histogram import warm_up
from boostlab.loss.losses import make_loss

LOSSES = ("ls", "lad", "huber", "quantile")  # those that take any residual as y


def speed_up(name: str, rows: int) -> str:
    rng = np.random.default_rng(0)
    h = rng.normal(size=rows)
    d = 0.6 * h + rng.standard_t(3, rows)
    loss = make_loss(name).fixed_at(d, 0.0, None)
    searches = {method: LineSearch(regularization=0.01, opt_method=method) for method in ("exact", "minimize")}
    times = race({method: functools.partial(each.coefficient, loss, d, 0.0, h) for method, each in searches.items()})
    return f"{times['minimize'] / times['exact']:.0f}x"


def measure() -> Iterator[list[object]]:
    for rows in (200, 500, 2_000, 4_000, 20_000, 200_000, 1_000_000):
        yield [f"{rows:,}", *(speed_up(name, rows) for name in LOSSES)]


if __name__ == "__main__":
    warm_up()
    print_table(["Rows", *LOSSES], measure())
