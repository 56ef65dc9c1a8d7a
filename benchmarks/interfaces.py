"""One analyst's whole job through each interface, on one core, in multiples of one LightGBM fit to the same table.

The table has claims with an exposure, a date, a text column of 300 values and six numbers.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race

from boostlab import BandedModel, BoostedRegressor, Formula, Lab, cli, compare

TARIFF = "a * exp(b * age)"
SETTINGS = {"loss": "poisson", "exposure": "years", "monotone": {"x0": 1}}
NEW_ROWS = 1000
Job = Callable[[], object]


def policies(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.random((rows, 5)).round(4), columns=[f"x{i}" for i in range(5)])
    region = rng.integers(300, size=rows)
    table["age"], table["years"] = rng.integers(18, 90, rows), rng.uniform(0.1, 2, rows).round(2)
    table["region"] = [f"R{each}" for each in region]
    table["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.sort(rng.integers(1500, size=rows)), "D")
    rate = np.exp(-0.02 * table["age"] + 1.5 * table["x0"] ** 2 + rng.normal(0, 0.3, 300)[region])
    return table.assign(claims=rng.poisson(rate * table["years"]))


def lightgbm(X: pd.DataFrame, y: pd.Series) -> None:
    inputs = X.drop(columns="years").assign(region=X["region"].astype("category"), start=X["start"].astype("int64"))
    peer = LGBMRegressor(objective="poisson", max_depth=3, n_jobs=1, verbose=-1)
    peer.fit(inputs, y, init_score=np.log(X["years"] * y.sum() / X["years"].sum()))


def regressor_jobs(X: pd.DataFrame, y: pd.Series) -> dict[str, Job]:
    def model() -> BoostedRegressor:
        return BoostedRegressor(base=Formula(TARIFF, ["a", "b"]), random_state=0, **SETTINGS)

    fitted, new = model().fit(X, y), X.tail(NEW_ROWS)
    return {
        "Fit": lambda: model().fit(X, y),
        "Verdict": lambda: compare(model(), X, y, progress=False),
        "Explain": lambda: fitted.explain(new, progress=False),
        "Final model and bands": lambda: BandedModel(model()).fit(X, y, progress=False).predict_interval(new),
    }


def panel_jobs(table: pd.DataFrame) -> dict[str, Job]:
    lab, new = Lab(table, "claims", base=TARIFF, constants=["a", "b"], **SETTINGS), table.tail(NEW_ROWS)
    assert lab.widget is not None and lab.error is None
    rates = iter(np.linspace(0.1, 0.11, 1000))

    def changed() -> Lab:  # so that nothing is remembered from the round before
        return lab.update(learning_rate=next(rates))

    return {
        "Fit": changed,
        "Verdict": lambda: changed().verdict(),
        "Explain": lambda: lab.model.explain(new, progress=False),
        "Final model and bands": lambda: changed().predict(new),
    }


def command(path: Path) -> None:
    """All that the command does before it hands over to JupyterLab: reading the file and checking the settings."""
    options = ["--target", "claims", "--base", TARIFF, "--constants", "a, b", "--exposure", "years"]
    with patch.object(cli, "_notebook"), patch.object(cli, "_open_jupyterlab"):
        cli.main([str(path), *options])


def measure(rows: int, folder: Path) -> Iterator[list[str]]:
    table = policies(rows)
    table.to_csv(path := folder / "policies.csv", index=False)
    X, y = table.drop(columns="claims"), table["claims"]
    plain, panel = regressor_jobs(X, y), panel_jobs(table)
    for job in plain:
        entrants = {"peer": lambda: lightgbm(X, y), "regressor": plain[job], "panel": panel[job]}
        times = race(entrants | ({"command": lambda: command(path)} if job == "Fit" else {}), rounds=2)
        cells = {name: f"{milliseconds(each)} ({each / times['peer']:.1f}x)" for name, each in times.items()}
        yield [f"{rows:,}", job, cells["regressor"], cells["panel"], cells.get("command", "")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 200_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        lines = (line for rows in arguments.rows for line in measure(rows, Path(folder)))
        print_table(["Rows", "Job", "Regressor", "Panel, with its refit", "Command, to its launch"], lines)
