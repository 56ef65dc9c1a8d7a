"""For each setting, how a new value is checked and which fields it sets.

No rule discards what the user chose for another setting: what stops applying is kept, and comes back with its owner.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from boostlab.auto.tuning import BoostedRegressorCV
from boostlab.boosting.bases import OneBase, needs_fit
from boostlab.experiment.roles import default_inputs
from boostlab.experiment.settings import AUTO, SPECS, Bounds, Settings
from boostlab.experiment.source import Column, Keywords, Source, label
from boostlab.features.targets import TargetTransform, target_transform_name
from boostlab.features.transforms import Transforms, transform_name
from boostlab.formula.expression import CONSTANTS
from boostlab.formula.model import Formula
from boostlab.learners.catalogue import Learner, learner_name
from boostlab.learners.entries import CATALOGUE, DEFAULT
from boostlab.names import canonical, unknown
from boostlab.options import check_number
from boostlab.protocols import Regressor

T = TypeVar("T")
Rule = Callable[[Settings, str, Any], Keywords]  # from the settings, a name and its new value to the fields to set
Names = Hashable | list[Hashable]
Scalar = str | float | None


def rule_for(name: str) -> Rule:
    return _RULES.get(name, _plain if name in SPECS else _nested)


def as_tuple(value: T | list[T] | tuple[T, ...] | None) -> tuple[T, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, list | tuple | pd.Index) else (value,)


def _known_columns(settings: Settings, name: str, value: Names) -> tuple[Column, ...]:
    if isinstance(value, tuple) and label(value) in settings.data.frame:  # a name of several levels
        value = label(value)
    given: tuple[Hashable, ...] = as_tuple(value)
    columns = tuple(dict.fromkeys(map(label, given)))
    for column in columns:
        if column not in settings.data.frame:
            raise unknown(f"{name} column", column, settings.data.columns)
    return columns


def _plain(settings: Settings, name: str, value: Scalar) -> Keywords:
    spec = SPECS[name]
    if value is None and name in ("random_state", "method", "niter", "T"):
        value = spec.option.default
    if spec.labels and not (value is None and None in spec.labels):
        value = canonical(name, value, [str(key) for key in spec.labels if key is not None])
    spec.option.check(name, value)
    return {name: value}


def _tolerance(settings: Settings, name: str, value: float | None) -> Keywords:
    if value is not None:
        check_number("Tolerance (tol)", value, at_least=0)
    return {name: value}


def _target(settings: Settings, name: str, value: Names) -> Keywords:
    targets = _known_columns(settings, name, value)
    if not targets:
        raise ValueError("Choose at least one target.")
    example = settings.data.example
    if example is None and len(targets) == len(settings.target) == 1:  # keep the base that the user typed
        if settings.base[0] is not None and settings.features is None and targets != settings.target:
            # The old target had a base, so it is a measured outcome, which would leak if it became an input.
            return {name: targets, "features": tuple(default_inputs(settings))}
        return {name: targets}
    if len(settings.base) != len(settings.target):  # one model for all targets
        return {name: targets}
    bases: dict[Column, OneBase] = (
        dict(zip(as_tuple(example.target), as_tuple(example.base), strict=False)) if example else {}
    )
    bases |= settings.bases_by_target | dict(zip(settings.target, settings.base, strict=True))
    return {name: targets, "base": tuple(bases.get(target) for target in targets), "bases_by_target": bases}


def _base(settings: Settings, name: str, value: OneBase | list[OneBase]) -> Keywords:
    bases, constants, bounds = [], dict(settings.constants or {}), dict(settings.bounds or {})
    if isinstance(value, tuple) and label(value) in settings.data.frame:  # a name of several levels
        value = label(value)
    given: tuple[OneBase, ...] = as_tuple(value) or (None,)
    for base in given:
        if isinstance(base, Formula) and _is_only_text(base):
            constants = {key: start for key, start in constants.items() if key not in CONSTANTS}
            constants |= _starts(base.params)
            bounds = {key: ends for key, ends in bounds.items() if key not in base.starts()} | _ends(base.bounds)
            base = base.expression
        bases.append(_one_base(settings, base))
    if len(bases) == 1 and bases[0] is None:
        bases *= len(settings.target)
    if len(bases) not in (1, len(settings.target)):
        raise ValueError(f"base lists {len(bases)} models for {len(settings.target)} target(s). Give one for each.")
    return {name: tuple(bases), "constants": constants or None, "bounds": bounds or None}


def _is_only_text(formula: Formula) -> bool:
    """Whether the boxes for a formula, its constants and their bounds can hold all of it."""
    return not formula.absolute_weights and (needs_fit(formula) or not formula.params)


def _one_base(settings: Settings, base: OneBase) -> OneBase:
    if isinstance(base, str):
        return base if base.strip() else None
    if isinstance(base, Hashable) and base is not None and label(base) in settings.data.frame:
        return label(base)
    if isinstance(base, Integral):
        inputs = settings.features or [each for each in settings.data.columns if each not in settings.target]
        check_number("The base's position", base, whole=True, at_least=-len(inputs), below=len(inputs))
        return inputs[int(base)]
    return base


def _constants(settings: Settings, name: str, value: Mapping[str, float | None] | list[str] | None) -> Keywords:
    return {name: _starts(value) or None}


def _starts(constants: Mapping[str, float | None] | Iterable[str] | None) -> dict[str, float | None]:
    if not isinstance(constants, dict | list | tuple | None):
        raise ValueError(f"constants must list names, or map them to starting values, not {constants!r}.")
    starts = dict(constants) if isinstance(constants, dict) else dict.fromkeys(constants or ())
    for name, start in starts.items():
        if not isinstance(name, str):
            raise ValueError(f"The name of a constant must be text, not {name!r}.")
        if start is not None:
            check_number(f"The starting value of {name}", start)
    return starts


def _bounds(settings: Settings, name: str, value: Bounds | None) -> Keywords:
    return {name: _ends(value) or None}


def _ends(bounds: Mapping[str, tuple[float | None, float | None]] | None) -> Bounds:
    """With None for an infinite end, which saved work could not hold."""
    try:
        return {name: (_finite(low), _finite(high)) for name, (low, high) in dict(bounds or {}).items()}
    except (TypeError, ValueError):
        raise ValueError(f"Bounds must give each name two ends, as in a = (0, None), not {bounds!r}.") from None


def _finite(end: float | None) -> float | None:
    return None if end is None or np.isinf(end) else end


def _features(settings: Settings, name: str, value: Names) -> Keywords:
    return {name: None if value is None else _known_columns(settings, name, value)}


def _one_column(settings: Settings, name: str, value: Hashable) -> Keywords:
    return {name: None if value is None else _known_columns(settings, name, [value])[0]}


def default_split(source: Source) -> Keywords:
    """The fields of the split that a user's own table gets until they choose one."""
    if source.date is None:
        return {"split": "shuffled", "split_by": (), "split_is_default": True}
    return {"split": "ordered", "split_by": (source.date,), "split_is_default": True}


def _split(settings: Settings, name: str, value: str | None) -> Keywords:
    """Each kind of split keeps its own columns."""
    if value is None:
        return default_split(settings.data)
    split = _plain(settings, name, value)[name]
    if split == "published" and not settings.data.has_published_split:
        raise ValueError(f"{settings.data.name} has no published split.")
    columns = settings.columns_by_split | {settings.split: settings.split_by}
    # Only groups are usually made of several columns.
    suits = split == "grouped" or (split in ("ordered", "range") and len(settings.split_by) == 1)
    split_by = columns.get(split) or (settings.split_by if suits else ())
    return {name: split, "split_by": split_by, "columns_by_split": columns, "split_is_default": False}


def _split_by(settings: Settings, name: str, value: Names) -> Keywords:
    columns = _known_columns(settings, name, value)
    if columns and (settings.split_is_default or settings.split in ("shuffled", "published")):
        return _split(settings, "split", "grouped") | {name: columns}
    return {name: columns, "split_is_default": False}


def _learner(settings: Settings, name: str, value: str | Regressor | None) -> Keywords:
    if isinstance(value, BoostedRegressorCV):
        raise ValueError("To let the panel tune itself, pass learner='auto'.")
    if isinstance(value, Learner) and value.random_state is None:
        entry = learner_name(value.name)
        if set(value.options) <= set(CATALOGUE[entry].options):
            return {name: entry, "learner_options": settings.learner_options | {entry: dict(value.options)}}
    if value is None or isinstance(value, str):
        return {name: AUTO if str(value).casefold() == AUTO else learner_name(DEFAULT if value is None else value)}
    return {name: value}


def _transformer(settings: Settings, name: str, value: Transforms) -> Keywords:
    if isinstance(value, dict) and all(isinstance(each, str) for each in value.values()):
        pairs = {column: each for key, each in value.items() for column in as_tuple(key)}
        return {name: None} | _column_transforms(settings, "column_transforms", pairs)
    return {name: transform_name(value) if isinstance(value, str) else value}


def _column_transforms(settings: Settings, name: str, value: Mapping[Hashable, str | None] | None) -> Keywords:
    pairs = {column: transform_name(each) for column, each in dict(value or ()).items() if each is not None}
    return {name: tuple(zip(_known_columns(settings, "transformed", list(pairs)), pairs.values(), strict=True))}


def _target_transformer(settings: Settings, name: str, value: TargetTransform) -> Keywords:
    return {name: target_transform_name(value) if isinstance(value, str) else value}


def _monotone(settings: Settings, name: str, value: Mapping[Hashable, int | None] | None) -> Keywords:
    if not isinstance(value, dict | list | None):
        raise ValueError(f"monotone must map columns to 1 (rising) or -1 (falling), not {value!r}.")
    signs = {column: sign for column, sign in dict(value or ()).items() if sign}
    for column, sign in signs.items():
        if sign not in (1, -1):
            raise ValueError(f"monotone gives {column!r} the direction {sign!r}. Use 1 for rising or -1 for falling.")
    return {name: dict(zip(_known_columns(settings, name, list(signs)), signs.values(), strict=True)) or None}


def _solver_options(settings: Settings, name: str, value: Keywords | None) -> Keywords:
    if not isinstance(value, dict | None):
        raise ValueError(f"Solver options ({name}) must map names to values, not {value!r}.")
    return {name: dict(value) if value else None}


def _added(settings: Settings, name: str, value: ArrayLike) -> Keywords:
    points = np.asarray(value, dtype=float).reshape(-1, 2)
    if points.size and not (settings.data.simulated and np.isfinite(points).all()):
        raise ValueError("Points can be added to simulated data only, as pairs of finite numbers.")
    return {name: tuple((x, y) for x, y in points.tolist())}


def _nested(settings: Settings, name: str, value: Scalar) -> Keywords:
    """An option of the learner or the transform, with or without its prefix."""
    known, learner = settings.nested(), settings.learner
    full = next((each for each in (name, f"learner__{name}", f"transformer__{name}") if each in known), None)
    if full is None:
        key = name.removeprefix("learner__")
        if isinstance(learner, Regressor) and key in learner.get_params():
            return {"learner": clone(learner).set_params(**{key: value})}
        raise unknown("option for this learner and transform", name, known)
    owner, _, key = full.partition("__")
    if value is not None or full != "learner__max_depth":
        known[full].check(key, value)
    if owner == "transformer":
        return {"transformer_options": settings.transformer_options | {key: value}}
    return {"learner_options": settings.learner_options | {learner: settings.own_learner_options | {key: value}}}


_RULES: dict[str, Rule] = {
    "target": _target,
    "features": _features,
    "base": _base,
    "constants": _constants,
    "bounds": _bounds,
    "split": _split,
    "split_by": _split_by,
    "learner": _learner,
    "monotone": _monotone,
    "transformer": _transformer,
    "column_transforms": _column_transforms,
    "target_transformer": _target_transformer,
    "added": _added,
    "tol": _tolerance,
    "options": _solver_options,
    **dict.fromkeys(("weights", "error_bars", "exposure"), _one_column),
}
