"""Formula and scipy's curve_fit on NIST's Statistical Reference Datasets for nonlinear regression.

    python benchmarks/nist.py FOLDER

FOLDER holds NIST's .dat files. From NIST's two starts, a fit passes if every constant is within 1e-4 of the certified
one and every standard error within 1e-3. With no starts (curve_fit then starts from ones), it passes if its sum of
squares is within 1e-6 of the certified one, give or take rounding in y. The same is asked in other units of x and y.
A formula that holds a number with a unit, such as a period of 12 months, keeps its x as it is.
"""

import argparse
import re
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit
from timing import print_row, print_table

from boostlab import Formula
from boostlab.formula.expression import parse

UNITS = [(1e3, 1e-6), (1e-4, 1e5), (37.0, 1e12)]  # of x and of y


@dataclass(frozen=True)
class Dataset:
    name: str
    formula: str
    table: pd.DataFrame  # a row for each constant: two starts, the certified value and its error
    X: pd.DataFrame
    y: np.ndarray
    rss: float

    def in_units(self, x_unit: float, y_unit: float) -> "Dataset":
        """Other units, where other constants can make up for them. If none can, the unit goes into the formula."""
        for x_factor, y_factor in ((x_unit, y_unit), (1.0, y_unit), (x_unit, 1.0)):
            if self._absorbs(x_factor, y_factor):
                return replace(self, X=self.X * x_factor, y=self.y * y_factor, rss=self.rss * y_factor**2)
        return replace(self, formula=f"{y_unit} * ({self.formula})", y=self.y * y_unit, rss=self.rss * y_unit**2)

    def _absorbs(self, x_factor: float, y_factor: float) -> bool:
        """Whether a small step towards those units can be made up for, from the certified constants."""
        nudged = replace(self, X=self.X * x_factor**1e-3, y=self.predict(self.table["value"]) * y_factor**1e-3)
        values = by_curve_fit(nudged, self.table["value"].to_dict())[0]
        return np.allclose(nudged.predict(values), nudged.y, rtol=0, atol=1e-7 * np.abs(nudged.y).max())

    def predict(self, values: np.ndarray) -> np.ndarray:
        columns = {name: column.to_numpy() for name, column in self.X.items()}
        return parse(self.formula).evaluate(columns | {"pi": np.pi} | dict(zip(self.table.index, values, strict=True)))


def read(path: Path) -> Dataset:
    text = path.read_text()
    left, right = re.search(r"^\s*(y|log\[y\])\s+=(.*?)\+\s+e\s*$", text, re.DOTALL | re.MULTILINE).groups()
    formula = " ".join(right.translate(str.maketrans("[]", "()")).split())
    rows = {name: map(float, rest.split()) for name, rest in re.findall(r"^\s*(b\d+) =(.*)$", text, re.MULTILINE)}
    table = pd.DataFrame(map(list, rows.values()), list(rows), ["first", "second", "value", "error"])
    header, *lines = text.rpartition("Data:")[2].strip().splitlines()
    data = pd.DataFrame(np.loadtxt(lines), columns=header.split())
    y = data.pop("y").to_numpy()
    rss = float(re.search(r"Residual Sum of Squares:\s+(\S+)", text)[1])
    return Dataset(path.stem, formula, table, data, y if left == "y" else np.log(y), rss)


def by_formula(dataset: Dataset, starts: dict[str, float] | None) -> tuple[np.ndarray, np.ndarray]:
    fit = Formula(dataset.formula, starts or list(dataset.table.index)).fit(dataset.X, dataset.y)
    return np.array(list(fit.params_.values())), np.array(list(fit.stderr_.values()))


def by_curve_fit(dataset: Dataset, starts: dict[str, float] | None) -> tuple[np.ndarray, np.ndarray]:
    first = list(starts.values()) if starts else np.ones(len(dataset.table))
    with warnings.catch_warnings(action="ignore"):
        values, covariance = curve_fit(lambda _, *each: dataset.predict(each), None, dataset.y, first, maxfev=20_000)
        return values, np.sqrt(np.diag(covariance))


def passes(method: Callable, dataset: Dataset, starts: dict[str, float] | None) -> bool:
    try:
        values, errors = method(dataset, starts)
    except (RuntimeError, ValueError):
        return False
    if starts:
        return np.allclose(values, dataset.table["value"], 1e-4, 0) and np.allclose(
            errors, dataset.table["error"], 1e-3, 0
        )
    rss = np.sum((dataset.predict(values) - dataset.y) ** 2)
    return bool(rss <= dataset.rss * (1 + 1e-6) + np.sum((1e-13 * dataset.y) ** 2))


def trials(dataset: Dataset) -> dict[str, list[tuple[Dataset, dict[str, float] | None]]]:
    return {
        "NIST's starts": [(dataset, dataset.table[which].to_dict()) for which in ("first", "second")],
        "no starts": [(dataset, None)],
        "no starts, other units": [(dataset.in_units(*units), None) for units in UNITS],
    }


def main(folder: Path) -> None:
    methods = {"Formula": by_formula, "curve_fit": by_curve_fit}
    totals = defaultdict(list)
    print_table(["Set", "Method", "NIST's starts", "No starts", "No starts, other units", "Slowest fit, s"], [])
    for dataset in map(read, sorted(folder.glob("*.dat"))):
        for name, method in methods.items():
            cells, slowest = [], 0.0
            for kind, cases in trials(dataset).items():
                for case in cases:
                    start = time.process_time()
                    totals[name, kind].append(passes(method, *case))
                    slowest = max(slowest, time.process_time() - start)
                cells.append(f"{sum(totals[name, kind][-len(cases) :])} of {len(cases)}")
            print_row([dataset.name, name, *cells, f"{slowest:.3f}"])
    for (name, kind), passed in totals.items():
        print(f"{name}, {kind}: {sum(passed)} of {len(passed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
