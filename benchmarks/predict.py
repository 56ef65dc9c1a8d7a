"""Prediction time on one core beside the peers, and how `staged_predict` grows with the number of stages."""

import functools
from collections import deque
from collections.abc import Iterator

import pandas as pd
from peers import PEERS, make_models, make_ours, make_table
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race


def against_peers() -> Iterator[list[object]]:
    for features, depth in ((10, 3), (10, 6), (50, 3), (50, 6)):
        X, y = make_table("uniform", 100_000, features)
        frame = pd.DataFrame(X).add_prefix("x")
        for kind, table in (("array", X), ("DataFrame", frame)):
            models = {name: model.fit(table[:5000], y[:5000]) for name, model in make_models(depth=depth).items()}
            for rows in (100_000, 1) if (features, depth) in ((10, 3), (50, 6)) else (100_000,):
                times = race({name: functools.partial(model.predict, table[:rows]) for name, model in models.items()})
                ratio = min(times[name] for name in PEERS) / times["boostlab"]
                yield [f"{rows:,}", features, depth, kind, *map(milliseconds, times.values()), f"**{ratio:.1f}x**"]


def by_stages() -> Iterator[list[object]]:
    X, y = make_table("uniform", 20_000, 10)
    model = make_ours().set_params(n_stages=1000).fit(X, y)
    heads = {stages: model.truncated(stages) for stages in (10, 100, 1000)}
    times = race({n: lambda head=head: deque(head.staged_predict(X), maxlen=0) for n, head in heads.items()})
    for stages, seconds in times.items():
        yield [f"{stages:,}", milliseconds(seconds), milliseconds(seconds / stages)]


if __name__ == "__main__":
    make_models()  # loads the peers' thread pools, so that the limit reaches them
    with threadpool_limits(1):
        print_table(["Rows", "Features", "Depth", "X", "boostlab", *PEERS, "Speed-up"], against_peers())
        print()
        print_table(["Stages on 20,000 rows", "`staged_predict`", "Per stage"], by_stages())
