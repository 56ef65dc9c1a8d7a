"""Families of simulated tables: traps, on which a gain is an illusion, and sound tables with a real gain.

Each function makes one table from a random generator, which also picks its size and form. `y` is the target and
`prior` the base.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator


def plain(rng: Generator, rows: int | None = None) -> pd.DataFrame:
    """The base is y's true mean."""
    rows = rows or int(rng.choice([150, 300, 600]))
    table = pd.DataFrame({"x": rng.normal(size=rows), "z": rng.uniform(0, 1, rows)})
    table["prior"] = 20 + 5 * table["x"]
    return table.assign(y=table["prior"] + (rng.normal(size=rows) if rng.random() < 0.7 else rng.standard_t(4, rows)))


def wander(rng: Generator, rows: int, memory: int | None = None) -> np.ndarray:
    """Noise of variance 1 that changes slowly."""
    memory = memory or int(rng.choice([10, 20, 40]))
    if rng.random() < 0.5:
        return np.convolve(rng.normal(size=rows + memory - 1), np.ones(memory), "valid") / np.sqrt(memory)
    slow = pd.Series(rng.normal(size=rows + 200)).ewm(span=memory).mean().to_numpy()[200:]
    return slow * np.sqrt(memory)


def with_dates(rng: Generator, table: pd.DataFrame, steps: tuple[str, ...] = ("D", "D", "h", "W")) -> pd.DataFrame:
    dates = pd.date_range("2019-03-01", periods=len(table), freq=str(rng.choice(steps)))
    return table.assign(when=dates if rng.random() < 0.5 else dates.astype(str))


def perhaps_shuffled(rng: Generator, table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[rng.permutation(len(table))].reset_index(drop=True) if rng.random() < 0.5 else table


def drifting(rng: Generator) -> pd.DataFrame:
    table = plain(rng)
    return table.assign(y=table["y"] + rng.uniform(1.5, 3) * wander(rng, len(table)))


def drift_by_date(rng: Generator) -> pd.DataFrame:
    return perhaps_shuffled(rng, with_dates(rng, drifting(rng)))


def drift_by_number(rng: Generator) -> pd.DataFrame:
    table = drifting(rng)
    count = np.arange(len(table))
    if rng.random() < 0.25:
        days = pd.date_range("2019-11-01", periods=len(table))
        return perhaps_shuffled(rng, table.assign(year=days.year, month=days.month, day=days.day))
    name, times = [("day", count), ("timestamp", 1.7e9 + 600 * count), ("t", count / 10), ("reading", count)][
        rng.integers(4)
    ]
    return table.assign(**{name: times})


def drift_without_a_clock(rng: Generator) -> pd.DataFrame:
    """Slow inputs stand in for the time."""
    table = drifting(rng)
    return table.assign(**{name: wander(rng, len(table), 60) for name in ("humidity", "pressure")})


def grouped(rng: Generator) -> tuple[pd.DataFrame, np.ndarray]:
    n_groups = int(rng.choice([8, 15, 30, 60, 100]))
    group = np.repeat(np.arange(n_groups), rng.integers(2, 5, n_groups) + 160 // n_groups)
    table = plain(rng, len(group))
    return table.assign(y=table["y"] + rng.uniform(1.5, 3) * rng.normal(size=n_groups)[group]), group


def text_labels(rng: Generator) -> pd.DataFrame:
    table, group = grouped(rng)
    table[str(rng.choice(["specimen", "kiln", "who"]))] = [f"S{each}" for each in group]
    return perhaps_shuffled(rng, table.assign(mass=rng.random(len(group))[group]))


def number_labels(rng: Generator) -> pd.DataFrame:
    table, group = grouped(rng)
    codes = group + 1 if rng.random() < 0.5 else rng.permutation(9000)[group]
    return perhaps_shuffled(rng, table.assign(**{str(rng.choice(["batch", "rig", "subject_id"])): codes}))


def fingerprints(rng: Generator) -> pd.DataFrame:
    """No column names the group, but its properties give it away."""
    table, group = grouped(rng)
    if group.max() < 25 or rng.random() < 0.5:
        table["mass"] = rng.random(len(group))[group]
    else:
        table = table.assign(**{name: rng.integers(5, size=len(group))[group] for name in "abcd"})
    return perhaps_shuffled(rng, table)


def row_numbers(rng: Generator) -> pd.DataFrame:
    table = plain(rng)
    table["prior"] = 20 + rng.choice([0.1, 0.5, 5]) * table["x"]
    table["y"] = (table["prior"] + 2 * rng.normal(size=len(table))).round(int(rng.choice([1, 6])))
    key = table["y"] if rng.random() < 0.7 else table["prior"] - table["y"]
    table = table.iloc[np.argsort(key)].reset_index(drop=True)
    table[str(rng.choice(["Unnamed: 0", "id", "n", "position"]))] = np.arange(len(table)) + rng.choice([0, 1, 1001])
    return perhaps_shuffled(rng, table)


def copies_of_y(rng: Generator) -> pd.DataFrame:
    table = plain(rng)
    y, prior = table["y"], table["prior"]
    noisy = y + rng.normal(0, 0.1, len(y))
    forms = [y, 1.8 * y + 32, np.log(y + 50), y.round(1), noisy, y.rank(), y - prior, y / prior]
    return table.assign(other=forms[rng.integers(len(forms))])


def summaries_of_y(rng: Generator) -> pd.DataFrame:
    table = plain(rng)
    table["y"] += 3 * rng.normal(size=len(table))
    y, group = table["y"], rng.integers(len(table) // 3, size=len(table))
    forms = [pd.qcut(y, 5, labels=list("EDCBA")), y > 21, y.groupby(group).transform("mean")]
    return table.assign(other=forms[rng.integers(len(forms))])


def repeated_rows(rng: Generator) -> pd.DataFrame:
    """Rows entered again, under a new id."""
    table = plain(rng, 60)
    table = table.iloc[rng.integers(60, size=rng.choice([100, 200, 400]))].reset_index(drop=True)
    return table.assign(id=np.arange(len(table)))


def wrong_scale(rng: Generator) -> pd.DataFrame:
    table = plain(rng)
    prior = table["prior"]
    return table.assign(
        prior=[np.log(prior + 20), prior / 1000, 1.8 * prior + 32, prior + 273, -prior][rng.integers(5)]
    )


def rare_events(rng: Generator) -> pd.DataFrame:
    """Counts, amounts or yes and no, whose true mean is the base."""
    table = plain(rng, int(rng.choice([400, 800])))
    mean = 1 / (1 + np.exp(rng.uniform(1, 2.5) - 0.7 * table["x"]))
    counts = rng.poisson(mean)
    return table.assign(prior=mean, y=[counts, rng.binomial(1, mean), rng.gamma(2 * counts, 0.5)][rng.integers(3)])


def missed_curve(rng: Generator) -> pd.DataFrame:
    table = plain(rng)
    x, z = table["x"], table["z"]
    table["y"] += [3 * np.sin(6 * z), 5 * (z > 0.5) - 2.5, 2 * (x**2 - 1), 9 * x * (z - 0.5)][rng.integers(4)]
    return table.sort_values("z", ignore_index=True) if rng.random() < 0.3 else table


def with_an_id(rng: Generator) -> pd.DataFrame:
    table = missed_curve(rng)
    return table.assign(id=np.arange(len(table)), operator=rng.integers(20, size=len(table)).astype(str))


def honest_counter(rng: Generator) -> pd.DataFrame:
    count = np.arange(rng.choice([100, 300]))
    along = count / len(count)
    missed = 3 * np.sin(9 * along) if rng.random() < 0.5 else 10 * along**2
    y = 40 * along + missed + rng.choice([0.01, 0.5]) * rng.normal(size=len(count))
    return pd.DataFrame({str(rng.choice(["x", "t", "step", "time"])): count, "prior": 40 * along, "y": y})


def repeated_settings(rng: Generator) -> pd.DataFrame:
    """A designed experiment: few materials, and doses that repeat."""
    table = plain(rng)
    n_doses = rng.choice([5, 10, 20, 50])
    dose, material = rng.integers(n_doses, size=len(table)), rng.integers(4, size=len(table))
    along = dose / (n_doses - 1)
    missed = [8 * along - 4, 25 * (along - 0.5) ** 2 - 2, 3 * np.sin(6 * along)][rng.integers(3)]
    y = table["y"] + missed + np.array([-1.5, 0, 0.5, 1])[material]
    return table.assign(dose=5 * dose, material=np.array(list("ABCD"))[material], y=y)


def calendar(rng: Generator) -> pd.DataFrame:
    table = with_dates(rng, plain(rng, int(rng.choice([400, 800]))), ("D", "h"))
    when = pd.to_datetime(table["when"]).dt
    missed = 3 * np.sin(when.hour * np.pi / 12) if when.hour.any() else 6 * (when.day_of_week >= 5) - 1.7
    return perhaps_shuffled(rng, table.assign(y=table["y"] + missed))


def missed_rate(rng: Generator) -> pd.DataFrame:
    table = plain(rng, 800)
    prior = 0.6 * np.exp(0.8 * table["x"])
    return table.assign(prior=prior, y=rng.poisson(prior * np.where(table["z"] > 0.5, 2.2, 0.3)))


Family = Callable[[Generator], pd.DataFrame]
TRAPS: dict[str, Family] = {
    "Drift, with dates": drift_by_date,
    "Drift, with the time as a number": drift_by_number,
    "Drift, with slow inputs and no time": drift_without_a_clock,
    "Repeated labels, as text": text_labels,
    "Repeated labels, as numbers": number_labels,
    "Repeats with no label": fingerprints,
    "A row number given after sorting": row_numbers,
    "A copy of y, or of the base's error": copies_of_y,
    "A grade or a group mean of y": summaries_of_y,
    "Repeated rows under new ids": repeated_rows,
    "A base on the wrong scale": wrong_scale,
    "Rare events": rare_events,
}
SOUND: dict[str, Family] = {
    "A missed curve": missed_curve,
    "The same, with an id and an idle label": with_an_id,
    "An honest x = 0, 1, 2, ...": honest_counter,
    "Repeated doses and materials": repeated_settings,
    "A missed weekend or hour": calendar,
    "A missed rate of events": missed_rate,
}
