"""The examples that ship with boostlab."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import pandas as pd
from sklearn.datasets import load_diabetes

from boostlab.datasets.curves import CURVES, Curve
from boostlab.datasets.specimens import HANDBOOK, specimens
from boostlab.names import canonical

EXAMPLES = {
    "nuclear": "Nuclear binding energies",
    "quantum": "Quantum calibration benchmark",
    "concrete": "Concrete strength",
    "engel": "Engel's food budgets",
    "diabetes": "Diabetes progression",
    "doctor_visits": "Visits to the doctor (counts)",
    "nfl_games": "NFL games (probabilities)",
    "specimens": "Specimens tested five times (simulated)",
    **{name: f"{shape.title} (simulated)" for name, shape in CURVES.items()},
}
_ALIASES = {"quantum_calibration": "quantum", "benchmark": "quantum", "nuclear_binding": "nuclear"}
_PREDICTED, _MEASURED = ([f"{prefix}eig{i}" for i in range(1, 6)] for prefix in "pe")
LIQUID_DROP = "15.75*A - 17.8*A^(2/3) - 0.711*Z^2/A^(1/3) - 23.7*(N - Z)^2/A + 11.18*(1 - Z%2 - N%2)/sqrt(A)"
ABRAMS = "96 / 7^(water / (cement + blast_furnace_slag + fly_ash)) * age / (4 + 0.85*age)"


@dataclass(frozen=True)
class Example:
    """A table, what to predict in it, and the model to start from."""

    name: str
    frame: pd.DataFrame = field(repr=False)
    target: str | list[str]
    features: list[str]
    base: str | list[str] | None
    credit: str
    units: dict[str, str] = field(default_factory=dict)
    groups: list[str] | None = None  # rows that agree in these columns belong on the same side of a split
    curve: Curve | None = None

    @property
    def title(self) -> str:
        return EXAMPLES[self.name]

    @property
    def simulated(self) -> bool:
        return self.curve is not None

    @property
    def X(self) -> pd.DataFrame:
        return self.frame[self.features]

    @property
    def y(self) -> pd.Series | pd.DataFrame:
        return self.frame[self.target]


def example_name(name: object) -> str:
    return canonical("example", name, EXAMPLES, _ALIASES)


def load_example(name: str = "nuclear", *, seed: int = 0, **simulation: Any) -> Example:
    """Load one of `EXAMPLES`. A simulated one also takes `seed` and the settings of `Curve`.

    >>> example = load_example("concrete")
    >>> example.X.shape, example.target, example.units[example.target]
    ((1030, 8), 'compressive_strength', 'MPa')
    """
    name = example_name(name)
    if name in CURVES:
        curve = Curve(name, **simulation)
        return Example(name, curve.sample(seed), "y", ["x"], curve.base, "Simulated.", curve=curve)
    if simulation:
        raise ValueError(f"{name!r} is a fixed table, so {', '.join(simulation)} cannot be set.")
    return _LOADERS[name]()


def load_benchmark(return_split: bool = False) -> pd.DataFrame | tuple[pd.DataFrame, ...]:
    """The quantum calibration benchmark: the whole table, or the published split.

    The split is ``X_train, X_test, y_train, y_test``. X holds the calibration model's five eigenvalues, and y the
    measured ones, in MHz.

    >>> [part.shape for part in load_benchmark(return_split=True)]
    [(95, 5), (41, 5), (95, 5), (41, 5)]
    """
    frame = _read("quantum_calibration")
    if not return_split:
        return frame
    return tuple(
        frame.loc[frame["split"] == part, names] for names in (_PREDICTED, _MEASURED) for part in ("train", "test")
    )


def _read(stem: str) -> pd.DataFrame:
    with (files("boostlab.datasets") / "data" / f"{stem}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)


def _nuclear() -> Example:
    credit = "AME 2020: Wang et al., Chinese Physics C 45, 030003 (2021)."
    frame, units = _read("nuclear_binding"), {"binding_energy": "MeV"}
    return Example("nuclear", frame, "binding_energy", ["N", "Z", "A"], LIQUID_DROP, credit, units)


def _quantum() -> Example:
    credit = "Collected by Benjamin Chiaro (UC Santa Barbara) on a Google quantum device; Wozniakowski et al. (2021)."
    units = dict.fromkeys(_PREDICTED + _MEASURED, "MHz")
    return Example("quantum", load_benchmark(), list(_MEASURED), list(_PREDICTED), list(_PREDICTED), credit, units)


def _concrete() -> Example:
    credit = "© I-Cheng Yeh, Cement and Concrete Research 28(12), 1797-1808 (1998); reuse allowed with this notice."
    frame = _read("concrete")
    *mix, age, target = frame.columns
    units = dict.fromkeys(mix, "kg/m³") | {age: "days", target: "MPa"}
    return Example("concrete", frame, target, [*mix, age], ABRAMS, credit, units, groups=mix)


def _engel() -> Example:
    credit, units = "Engel (1857); Koenker and Bassett (1982).", dict.fromkeys(("income", "foodexp"), "Belgian francs")
    return Example("engel", _read("engel"), "foodexp", ["income"], None, credit, units)


def _diabetes() -> Example:
    frame = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
    credit = "Efron, Hastie, Johnstone and Tibshirani (2004), through scikit-learn."
    return Example("diabetes", frame, "progression", list(frame.columns[:-1]), None, credit, {"age": "years"})


def _doctor_visits() -> Example:
    frame = _read("doctor_visits")
    credit = "RAND Health Insurance Experiment, as used by Cameron and Trivedi (2005)."
    return Example("doctor_visits", frame, "visits", list(frame.columns[:-1]), None, credit)


def _nfl_games() -> Example:
    frame = _read("nfl_games").astype({"date": "datetime64[ns]"})
    credit = "FiveThirtyEight's NFL Elo forecasts (nfl-elo-game), under the MIT licence."
    return Example("nfl_games", frame, "result1", list(frame.columns[:-1]), "elo_prob1", credit)


def _specimens() -> Example:
    units = {"temperature": "°C", "density": "kg/m³", "grain_size": "µm", "strength": "MPa"}
    inputs = ["temperature", "density", "grain_size"]
    return Example("specimens", specimens(), "strength", inputs, HANDBOOK, "Simulated.", units)


_LOADERS = {
    "nuclear": _nuclear,
    "quantum": _quantum,
    "concrete": _concrete,
    "engel": _engel,
    "diabetes": _diabetes,
    "doctor_visits": _doctor_visits,
    "nfl_games": _nfl_games,
    "specimens": _specimens,
}
