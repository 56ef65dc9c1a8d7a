"""Runs kept for comparison."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from boostlab.experiment.changes import change
from boostlab.experiment.run import Run
from boostlab.experiment.settings import AUTO, SPECS, Settings
from boostlab.experiment.source import Source
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import LOSSES

MAX_PINS = 12
_SWEEP_POINTS = 5


@dataclass(frozen=True, eq=False)
class Pin:
    """The history holds pins without a `run` or an `error`. The session adds those once the pin has been fitted."""

    name: str
    settings: Settings
    run: Run | None = None
    swept: bool = False
    error: str | None = None
    stage: int | None = None  # None is its last


def sweep(settings: Settings, name: str, values: Iterable[object] | None = None) -> list[Pin]:
    """A pin for each value of one setting; by default, for values across its control's range."""
    name = next((each for each in (f"learner__{name}", f"transformer__{name}") if each in settings.nested()), name)
    if values is None:
        if name not in sweepable(settings):
            raise ValueError(
                f"Give the values of {name!r} to sweep. These need none: {', '.join(sweepable(settings))}."
            )
        values = _spread(settings, name)
    label = settings.option(name).label if name in SPECS or name in settings.nested() else name
    return [Pin(f"{label} {describe(name, value)}", change(settings, **{name: value}), swept=True) for value in values]


def sweepable(settings: Settings) -> list[str]:
    names = [name for name in settings.flat() if name != "data" and not name.endswith("n_jobs")]
    return [name for name in names if settings.option(name).low is not None or name == "loss"]


def _spread(settings: Settings, name: str) -> list[object]:
    option = settings.option(name)
    if option.low is None or option.high is None:
        link = IDENTITY if settings.loss == AUTO else LOSSES[settings.loss].link
        return [each for each, loss in LOSSES.items() if loss.link is link]
    is_whole = isinstance(option.default, int)
    space = np.geomspace if option.log or (is_whole and option.low > 0) else np.linspace
    values = space(option.low, option.high, _SWEEP_POINTS)
    return list(dict.fromkeys(round(value) if is_whole else float(f"{value:.2g}") for value in values.tolist()))


def describe(name: str, value: object) -> str:
    """A setting's value in a few words."""
    if isinstance(value, Source):
        return value.name
    if isinstance(value, str | None) and name in SPECS and value in SPECS[name].labels:
        return SPECS[name].labels[value]
    if name == "added" and isinstance(value, tuple):
        return str(len(value))
    if isinstance(value, dict):
        return ", ".join(f"{key} {describe(name, each)}".removesuffix(" none") for key, each in value.items())
    if isinstance(value, tuple | list):
        return ", ".join(describe(name, each) for each in value) or "none"
    if isinstance(value, float):
        return f"{value:.3g}"
    return "none" if value is None else getattr(value, "__name__", None) or " ".join(str(value).split())


def differences(pins: list[Pin]) -> pd.DataFrame:
    """The settings in which the runs differ, with a row for each run."""
    rows = []
    for pin in pins:
        flat = pin.settings.flat()
        rows.append({"Data" if k == "data" else pin.settings.option(k).label: describe(k, v) for k, v in flat.items()})
    table = pd.DataFrame(rows, index=pd.Index([pin.name for pin in pins], name="Run"))
    return table.loc[:, table.nunique() > 1].fillna("")
