"""The rows and columns that a run is fitted and tested on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from boostlab.aliases import Array, Rows
from boostlab.boosting.legacy import columns_read
from boostlab.boosting.splits import make_splitter
from boostlab.datasets import Curve
from boostlab.experiment.roles import default_inputs, labels_of
from boostlab.experiment.settings import SPECS, Settings
from boostlab.experiment.source import Column, Keywords, label
from boostlab.formula.columns import column_positions
from boostlab.formula.expression import CONSTANTS, parse
from boostlab.formula.model import Formula
from boostlab.inputs import as_numbers, as_weights, require_finite
from boostlab.names import unknown

SIDES = ("training", "held-out")
_SHAPING = [name for name, spec in SPECS.items() if spec.group in ("data", "simulation")]


@dataclass(frozen=True, eq=False)
class Problem:
    """The usable rows, training rows first."""

    key: tuple[object, ...]  # compared, to see whether other settings pose the same problem
    frame: pd.DataFrame  # every row and column, in its own order
    positions: Array  # of the usable rows in `frame`
    n_train: int
    X: pd.DataFrame
    Y: Array
    targets: list[Column]
    weight: Array | None
    exposure: Array | None
    groups: pd.DataFrame | None  # the values that define the split
    needed: list[Column]  # a row with a blank in one of these columns is left out
    read_by_base: list[Column]
    unused: dict[Column, str]  # the columns that are no inputs by default, with the reasons
    units: dict[str, str]
    curve: Curve | None

    @property
    def sides(self) -> tuple[slice, slice]:
        return slice(0, self.n_train), slice(self.n_train, None)

    @property
    def has_held_out(self) -> bool:
        return self.n_train < len(self.X)

    @property
    def in_order(self) -> Array:
        """All usable rows, in the table's own order."""
        return np.argsort(self.positions)

    @property
    def n_left_out(self) -> int:
        return len(self.frame) - len(self.X)

    def weight_of(self, rows: Rows) -> Array | None:
        return None if self.weight is None else self.weight[rows]

    def arguments(self, rows: Rows) -> Keywords:
        """X, y, sample_weight and groups for some rows, as `fit` takes them."""
        X = self.X.iloc[rows]
        y = pd.DataFrame(self.Y[rows], index=X.index, columns=self.targets)
        return {
            "X": X,
            "y": y.iloc[:, 0] if len(self.targets) == 1 else y,
            "sample_weight": self.weight_of(rows),
            "groups": None if self.groups is None else self.groups.iloc[rows],
        }

    def titled(self, column: Column, prefix: str | None = None, power: str = "") -> str:
        """An axis label: the column's name, or `prefix`, with the column's unit."""
        unit = self.units.get(str(column))
        return f"{prefix or column}" + (f" ({unit}{power})" if unit else "")


def curve_of(settings: Settings) -> Curve | None:
    if not (settings.data.example and settings.data.simulated):
        return None
    return Curve(settings.data.example.name, settings.n_samples, settings.noise, settings.outliers, settings.base_error)


def split_kind(settings: Settings) -> str:
    """The kind of split to use within a run's own rows."""
    return "shuffled" if settings.split == "published" else settings.split


def make_problem(settings: Settings, previous: Problem | None = None) -> Problem:
    """The problem for `settings`; `previous` itself if nothing that shapes it has changed."""
    _check_columns(settings)
    read = _read_by_base(settings)
    key = (settings.data, read, settings.split_is_default, *(getattr(settings, name) for name in _SHAPING))
    if previous is not None and previous.key == key:
        return previous
    frame, targets = _frame(settings), list(settings.target)
    weighting = list(dict.fromkeys(each for each in (settings.weights, settings.error_bars) if each is not None))
    exposed = [] if settings.exposure is None else [settings.exposure]
    splitting = () if settings.split_is_default else settings.split_by  # by default, a row with no date trains
    needed = list(dict.fromkeys([*targets, *read, *exposed, *weighting, *splitting]))
    usable = np.flatnonzero(frame[needed].notna().all(axis=1))
    if not usable.size:
        raise ValueError(f"Every row has a blank in one of {', '.join(map(repr, needed))}.")
    train, held_out = _holdout(settings, frame, usable)
    positions = np.concatenate([train, held_out])

    def columns(names: list[Column]) -> pd.DataFrame:
        return frame[names].iloc[positions]

    X = columns(_inputs(settings, [*read, *exposed]))
    return Problem(
        key=key,
        frame=frame,
        positions=positions,
        n_train=len(train),
        X=X,
        Y=np.asfortranarray(as_numbers(columns(targets), X, "The target")),
        targets=targets,
        weight=_weights(settings, columns(weighting), X),
        exposure=as_numbers(columns(exposed), X, "The exposure")[:, 0] if exposed else None,
        groups=columns(list(settings.split_by)) if settings.split_by else None,
        needed=needed,
        read_by_base=read,
        unused={name: reason for name, reason in labels_of(settings).items() if name not in X},
        units=settings.data.example.units if settings.data.example else {},
        curve=curve_of(settings),
    )


def _frame(settings: Settings) -> pd.DataFrame:
    """The table, freshly drawn if it is simulated, with numbers in its targets."""
    source = settings.data
    if curve := curve_of(settings):
        frame, added = curve.sample(settings.random_state), pd.DataFrame(settings.added, columns=["x", "y"])
        return pd.concat([frame, added], ignore_index=True) if settings.added else frame
    frame = source.frame
    for target in settings.target:
        if source.kinds[target] == "number":
            continue
        if target not in source.classes:
            raise ValueError(f"The target {target!r} holds text or dates. It needs numbers, or two classes.")
        frame = frame.copy(deep=False)
        frame[target] = source.numbers(target)
    return frame


def _check_columns(settings: Settings) -> None:
    """Settings outlive a change of reading options, which may rename the columns."""
    for name in ("target", "features", "weights", "error_bars", "exposure", "split_by"):
        chosen = getattr(settings, name)
        for column in chosen if isinstance(chosen, tuple) else [chosen]:
            if column is not None and column not in settings.data.frame:
                raise ValueError(f"{SPECS[name].option.label}: {unknown('column', column, settings.data.columns)}")


def constants_of(settings: Settings, formula: str) -> dict[str, float | None]:
    """The constants that one formula uses. The others wait, so that a typo in it deletes none."""
    names = parse(formula).names
    return {name: start for name, start in (settings.constants or {}).items() if name in names}


def new_names(settings: Settings) -> list[str]:
    """The names in the formulas that are neither columns nor constants."""
    known = {*column_positions(settings.data.frame), *CONSTANTS, *(settings.constants or ())}
    try:
        names = [name for formula in settings.formulas for name in parse(formula).names]
    except ValueError:  # the fit says what is wrong with the formula
        return []
    return [name for name in dict.fromkeys(names) if name not in known]


def _refuse_new_names(settings: Settings) -> None:
    for name in settings.bounds or () if settings.formulas else ():
        if settings.constants and name not in settings.constants:
            raise ValueError(f"Bounds: {unknown('constant', name, settings.constants)}")
    if names := new_names(settings):
        columns = [name for name in settings.data.columns if name not in settings.target]
        known = [*map(str, columns), *(settings.constants or ())]
        constants = f"{listed(names)} as {'constants' if len(names) > 1 else 'a constant'}"
        raise ValueError(
            f"{unknown('name', names[0], known)} Or fit {constants}: press “Fit {listed(names)}”, "
            f"or pass constants={[*(settings.constants or ()), *names]!r}."
        )


def listed(names: list[Column] | list[str]) -> str:
    """Names as a sentence lists them.

    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    *first, last = map(str, names)
    return f"{', '.join(first)} and {last}" if first else last


def _read_by_base(settings: Settings) -> list[Column]:
    """The columns that the base is known to read. A function or a model may read others."""
    _refuse_new_names(settings)
    frame, read = settings.data.frame, []
    positions = column_positions(frame)
    for base in settings.base:
        if isinstance(base, str | int) and base in frame.columns:
            read.append(base)
        elif isinstance(base, str | Formula):
            names = parse(base if isinstance(base, str) else base.expression).names
            read += [frame.columns[positions[name]] for name in names if name in positions]
            if isinstance(base, str):  # here, so that the command finds a mistake before any fit
                Formula(base, constants_of(settings, base)).check(frame.head(1))
        else:
            read += map(label, columns_read(base, frame))
    for target in settings.target:
        if target in read:
            raise ValueError(f"The base reads the target {target!r}, so it would be given the answer.")
    return list(dict.fromkeys(read))


def _inputs(settings: Settings, read: list[Column]) -> list[Column]:
    chosen = default_inputs(settings) if settings.features is None else settings.features
    inputs = [each for each in dict.fromkeys([*chosen, *read]) if each not in settings.target]
    if not inputs:
        raise ValueError("There is no input column. Choose at least one besides the target.")
    return inputs


def _holdout(settings: Settings, frame: pd.DataFrame, usable: Array) -> tuple[Array, Array]:
    if settings.split == "published":
        is_test = frame["split"].to_numpy()[usable] == "test"
        return usable[~is_test], usable[is_test]
    if settings.split in ("grouped", "range") and not settings.split_by:
        raise ValueError(f"A {settings.split} split needs a column. Choose one under “By column” (split_by).")
    if not settings.test_size:
        return usable, usable[:0]
    rows, added = np.split(usable, [len(usable) - len(settings.added)])  # a clicked point is there to be fitted
    table = frame if len(rows) == len(frame) else frame.iloc[rows]
    splitter = make_splitter(table, settings.split, list(settings.split_by) or None, seed=settings.random_state)
    train, held_out = splitter.holdout(settings.test_size)
    return np.concatenate([rows[train], added]), rows[held_out]


def _weights(settings: Settings, columns: pd.DataFrame, X: pd.DataFrame) -> Array | None:
    weight = None if settings.weights is None else as_weights(columns[[settings.weights]], X)
    if settings.error_bars is None:
        return weight
    errors = as_numbers(columns[[settings.error_bars]], X, "The error bar")[:, 0]
    require_finite(np.where(errors > 0, 0, np.nan), X, "The error bar is not positive", "Drop or correct those rows.")
    return np.asarray((1 if weight is None else weight) / errors**2)
