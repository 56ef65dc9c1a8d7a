"""Turning what a user passes or clicks into consistent settings."""

from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from boostlab.auto.tuning import BoostedRegressorCV
from boostlab.datasets import Curve, Example
from boostlab.experiment.problem import default_inputs
from boostlab.experiment.settings import AUTO, SPECS, Settings
from boostlab.experiment.source import Source, label, open_source
from boostlab.features.targets import target_transform_name
from boostlab.features.transforms import TRANSFORMS, transform_name
from boostlab.formula.expression import parse
from boostlab.formula.model import Formula
from boostlab.learners.catalogue import Learner, learner_name
from boostlab.learners.entries import CATALOGUE, DEFAULT
from boostlab.loss.line_search import LineSearch
from boostlab.names import canonical, unknown
from boostlab.options import check_number

_OPTION_NAMES = {key for entry in CATALOGUE.values() for key in entry.options}
_OPTION_NAMES |= {key for entry in TRANSFORMS.values() for key in entry.options}
_SEARCH_NAMES = {name: "line_search_loss" if name == "loss" else name for name in LineSearch().get_params()}
_NEAR_MISSES = ("data", "read_options", "line_search", *SPECS, *sorted(_OPTION_NAMES))
_DATA_SETTINGS = [name for name, spec in SPECS.items() if spec.group in ("top", "data", "simulation")]


def check_names(changes: dict[str, Any]) -> None:
    """Refuse a keyword that is no setting at all."""
    for name in changes:
        if name in ("view", "against", "second", "zoom", "stage"):
            raise ValueError(f"{name} is not a setting of the fit. Use lab.show(...), or lab.stage for the stage.")
        if name not in _NEAR_MISSES and name.partition("__")[0] not in ("learner", "transformer", "line_search"):
            raise unknown("setting", name, _NEAR_MISSES)


def change(settings: Settings | None, **changes: Any) -> Settings:
    """`settings` with `changes` applied. Raises a ValueError for a value of the wrong kind."""
    check_names(changes)
    read_options = changes.pop("read_options", None)
    if settings is None or "data" in changes:
        data = changes.pop("data", None)
        settings = _with_data(settings, open_source("wave" if data is None else data, read_options))
        if isinstance(data, Example) and data.curve:
            changes = (
                {"noise": data.curve.sigma}
                | {k: getattr(data.curve, k) for k in ("n_samples", "outliers", "base_error")}
                | changes
            )
    changes = _spread_line_search(changes)
    # In the order of the fields, so that the targets come before their bases and a learner before its options.
    for name in [*(name for name in SPECS if name in changes), *(name for name in changes if name not in SPECS)]:
        value = changes[name].item() if isinstance(changes[name], np.generic) else changes[name]
        settings = replace(settings, **_RULES.get(name, _plain if name in SPECS else _nested)(settings, name, value))
    if "base_error" in changes and "base" not in changes and settings.data.example and settings.data.simulated:
        settings = replace(settings, base=(Curve(settings.data.example.name, base_error=settings.base_error).base,))
    return settings


def _with_data(old: Settings | None, source: Source) -> Settings:
    """The model's settings carry over to new data; those that describe the old data do not."""
    cleared = {name: SPECS[name].option.default for name in _DATA_SETTINGS if name != "random_state"}
    settings = Settings(source) if old is None else replace(old, data=source, column_transforms=(), **cleared)
    example = source.example
    if example is None:
        numbers = source.columns_of("number")
        if not numbers:
            raise ValueError(f"{source.name} has no column of numbers to predict.")
        return replace(settings, target=(numbers[-1],), base=(None,), test_size=0.25 * (len(source.frame) >= 4))
    split = "grouped" if example.groups else "published" if "split" in example.frame else "shuffled"
    settings = replace(settings, features=tuple(example.features), split=split, split_by=tuple(example.groups or ()))
    settings = replace(settings, target=_as_tuple(example.target), base=_as_tuple(example.base) or (None,))
    return replace(settings, noise=example.curve.sigma) if example.curve else settings


def _spread_line_search(changes: dict[str, Any]) -> dict[str, Any]:
    search = changes.pop("line_search") or LineSearch() if "line_search" in changes else None
    if not isinstance(search, LineSearch | None):
        raise ValueError(f"line_search must be a LineSearch or None, not {search!r}.")
    given = {} if search is None else search.get_params()
    given |= {name.partition("__")[2]: changes.pop(name) for name in list(changes) if name.startswith("line_search__")}
    spread = {}
    for key, value in given.items():
        if key not in _SEARCH_NAMES:
            raise unknown("line search setting", key, _SEARCH_NAMES)
        value = np.ravel(value)[0] if key == "init_guess" else value
        spread[_SEARCH_NAMES[key]] = SPECS[_SEARCH_NAMES[key]].option.default if value is None else value
    return spread | changes


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return () if value is None else tuple(value) if isinstance(value, list | tuple | pd.Index) else (value,)


def _known_columns(settings: Settings, name: str, value: Any) -> tuple[Any, ...]:
    columns = tuple(dict.fromkeys(map(label, _as_tuple(value))))
    for column in columns:
        if column not in settings.data.columns:
            raise unknown(f"{name} column", column, settings.data.columns)
    return columns


def _plain(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    spec = SPECS[name]
    if value is None and name in ("random_state", "split", "method", "niter", "T"):
        value = spec.option.default
    if spec.labels and not (value is None and None in spec.labels):
        value = canonical(name, value, [key for key in spec.labels if key is not None])
    spec.option.check(name, value)
    return {name: value}


def _target(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    targets = _known_columns(settings, name, value)
    if not targets:
        raise ValueError("Choose at least one target.")
    example = settings.data.example
    bases = dict(zip(_as_tuple(example.target), _as_tuple(example.base), strict=False)) if example else {}
    bases |= zip(settings.target, settings.base, strict=False)
    is_swap = example is None and len(targets) == len(settings.target) == 1  # keep what the user typed
    if is_swap and settings.base[0] is not None and settings.features is None and targets != settings.target:
        # The old target had a base, so it is a measured outcome, which would leak if it became an input.
        return {name: targets, "features": tuple(default_inputs(settings))}
    if is_swap or len(settings.base) != len(settings.target):  # or there is one model for all targets
        return {name: targets}
    return {name: targets, "base": tuple(bases.get(target) for target in targets)}


def _base(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    bases, constants = [], dict(settings.constants or {})
    for base in _as_tuple(value) or (None,):
        if isinstance(base, Formula) and not getattr(base, "params_", None):
            constants |= base.params or {}
            base = base.expression
        elif isinstance(base, Integral) and base not in settings.data.columns:
            inputs = settings.features or [each for each in settings.data.columns if each not in settings.target]
            check_number("The base's position", base, whole=True, at_least=-len(inputs), below=len(inputs))
            base = inputs[int(base)]
        bases.append(None if isinstance(base, str) and not base.strip() else base)
    if len(bases) == 1 and bases[0] is None:
        bases *= len(settings.target)
    if len(bases) not in (1, len(settings.target)):
        raise ValueError(f"base lists {len(bases)} models for {len(settings.target)} target(s). Give one for each.")
    formulas = [base for base in bases if isinstance(base, str) and base not in settings.data.columns]
    with suppress(ValueError):  # the fit reports a bad formula; its constants wait for the corrected one
        constants = {k: v for k, v in constants.items() if any(k in parse(text).names for text in formulas)}
    return {name: tuple(bases), "constants": constants or None}


def _columns(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    columns = _known_columns(settings, name, value)
    if name == "features":
        return {name: None if value is None else columns}
    return {name: columns} | ({"split": "grouped"} if columns and settings.split in ("shuffled", "published") else {})


def _split(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    split, example = _plain(settings, name, value)[name], settings.data.example
    if split == "published" and not (example and "split" in example.frame):
        raise ValueError(f"{settings.data.name} has no published split.")
    # Only groups can be made of several columns.
    keep = split == "grouped" or (split in ("ordered", "range") and len(settings.split_by) == 1)
    return {name: split, "split_by": settings.split_by if keep else ()}


def _weighting(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    if value is None:
        return {name: None}
    return {"weights": None, "error_bars": None, name: _known_columns(settings, name, [value])[0]}


def _learner(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if isinstance(value, BoostedRegressorCV):
        raise ValueError("To let the panel tune itself, pass learner='auto'.")
    is_named = isinstance(value, Learner) and value.random_state is None
    if is_named and set(value.options) <= set(CATALOGUE[learner_name(value.name)].options):
        value, options = value.name, dict(value.options)
    if value is None or isinstance(value, str):
        value = AUTO if str(value).casefold() == AUTO else learner_name(DEFAULT if value is None else value)
        options = options or (settings.learner_options if value == settings.learner else {})
    return {name: value, "learner_options": options}


def _transformer(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict) and all(isinstance(each, str) for each in value.values()):
        pairs = [(column, each) for key, each in value.items() for column in _as_tuple(key)]
        return {name: None} | _column_transforms(settings, "column_transforms", pairs)
    return {name: transform_name(value) if isinstance(value, str) else value}


def _column_transforms(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    pairs = {column: transform_name(each) for column, each in dict(value or ()).items() if each is not None}
    return {name: tuple(zip(_known_columns(settings, "transformed", list(pairs)), pairs.values(), strict=True))}


def _target_transformer(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    return {name: target_transform_name(value) if isinstance(value, str) else value}


def _numbers_by_name(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{name} must map names to numbers, not {value!r}.")
    return {name: dict(value) if value else None}


def _added(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    points = np.asarray(value, dtype=float).reshape(-1, 2)
    if points.size and not (settings.data.simulated and np.isfinite(points).all()):
        raise ValueError("Points can be added to simulated data only, as pairs of finite numbers.")
    return {name: tuple((x, y) for x, y in points.tolist())}


def _nested(settings: Settings, name: str, value: Any) -> dict[str, Any]:
    """An option of the learner or the transform, with or without its prefix."""
    known = settings.nested()
    full = next((each for each in (name, f"learner__{name}", f"transformer__{name}") if each in known), None)
    if full is None:
        key = name.removeprefix("learner__")
        if hasattr(settings.learner, "get_params") and key in settings.learner.get_params():
            return {"learner": clone(settings.learner).set_params(**{key: value})}
        raise unknown("option for this learner and transform", name, known)
    owner, _, key = full.partition("__")
    if value is not None or full != "learner__max_depth":
        known[full].check(key, value)
    return {f"{owner}_options": getattr(settings, f"{owner}_options") | {key: value}}


_RULES = {
    "target": _target,
    "base": _base,
    "split": _split,
    "learner": _learner,
    "transformer": _transformer,
    "column_transforms": _column_transforms,
    "target_transformer": _target_transformer,
    "added": _added,
    **dict.fromkeys(("features", "split_by"), _columns),
    **dict.fromkeys(("weights", "error_bars"), _weighting),
    **dict.fromkeys(("constants", "options"), _numbers_by_name),
}
