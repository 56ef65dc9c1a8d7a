"""Turning what a user passes or clicks into consistent settings."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from boostlab.datasets import Curve, Example
from boostlab.experiment.rules import as_tuple, default_split, rule_for
from boostlab.experiment.settings import AUTO, SPECS, Settings
from boostlab.experiment.source import Keywords, Source, open_source
from boostlab.features.transforms import TRANSFORMS
from boostlab.learners.entries import CATALOGUE
from boostlab.loss.line_search import LineSearch
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import LOSSES
from boostlab.names import unknown

_SEARCH_NAMES = {name: "line_search_loss" if name == "loss" else name for name in LineSearch().get_params()}
_OF_THE_TABLE = [name for name, spec in SPECS.items() if spec.group in ("top", "data", "simulation")]
_OF_THE_TABLE = [*(name for name in _OF_THE_TABLE if name != "random_state"), "column_transforms", "monotone"]


def check_names(names: Iterable[str]) -> None:
    """Refuse a keyword that is no setting at all."""
    options = {key for entries in (CATALOGUE, TRANSFORMS) for entry in entries.values() for key in entry.options}
    known = ("data", "read_options", "line_search", *SPECS, *sorted(options))
    for name in names:
        if name in ("view", "against", "second", "zoom", "stage"):
            raise ValueError(f"{name} is not a setting of the fit. Use lab.show(...), or lab.stage for the stage.")
        if name not in known and name.partition("__")[0] not in ("learner", "transformer", "line_search"):
            raise unknown("setting", name, known)


def change(settings: Settings | None, **changes: Any) -> Settings:
    """New settings: `settings` with `changes` applied. Raises a ValueError for a value of the wrong kind."""
    check_names(changes)
    if settings is None or "data" in changes:
        source, changes = take_source(changes)
        settings = for_table(source, settings)
    elif "read_options" in changes:
        settings = with_reading(settings, settings.data.reread(changes.pop("read_options")))
    changes, before = _spread_line_search(changes), settings
    settings = replace(settings)
    # In the order of the fields, so that the targets come before their bases and a learner before its options.
    for name in [*(name for name in SPECS if name in changes), *(name for name in changes if name not in SPECS)]:
        value = changes[name].item() if isinstance(changes[name], np.generic) else changes[name]
        settings = replace(settings, **rule_for(name)(settings, name, value))
    if "base_error" in changes and "base" not in changes and has_simulated_base(before):
        settings = replace(settings, base=_simulated_base(settings))
    return settings


def take_source(changes: Keywords) -> tuple[Source, Keywords]:
    """The table that `changes` name, and the rest of them."""
    rest = dict(changes)
    data, read_options = rest.pop("data", None), rest.pop("read_options", None)
    if isinstance(data, Example) and (curve := data.curve):
        simulation = {"n_samples": curve.n_samples, "outliers": curve.outliers, "base_error": curve.base_error}
        rest = simulation | {"noise": curve.sigma} | rest
    return open_source("wave" if data is None else data, read_options), rest


def for_table(source: Source, old: Settings | None = None) -> Settings:
    """The settings that a table opens with. The model's carry over from `old`; those about its table do not."""
    settings = Settings(source)
    if old is not None:
        carried = [name for name in SPECS if name not in _OF_THE_TABLE]
        settings = replace(settings, **{name: getattr(old, name) for name in carried})
        settings = replace(settings, learner_options=old.learner_options, transformer_options=old.transformer_options)
        if old.loss != AUTO and LOSSES[old.loss].link is not IDENTITY:  # it suits only some targets
            settings = replace(settings, loss=SPECS["loss"].option.default)
    return _for_example(settings, source.example) if source.example else _for_own_table(settings)


def _for_example(settings: Settings, example: Example) -> Settings:
    split = "grouped" if example.groups else "published" if settings.data.has_published_split else "shuffled"
    settings = replace(settings, features=tuple(example.features), split=split, split_by=tuple(example.groups or ()))
    if split == "shuffled":
        settings = replace(settings, **default_split(settings.data))
    settings = replace(settings, target=as_tuple(example.target), base=as_tuple(example.base) or (None,))
    return replace(settings, noise=example.curve.sigma) if example.curve else settings


def _for_own_table(settings: Settings) -> Settings:
    source = settings.data
    numbers = source.columns_of("number")
    if not numbers:
        raise ValueError(f"{source.name} has no column of numbers to predict.")
    test_size = settings.test_size if len(source.frame) >= 4 else 0.0
    return replace(settings, target=(numbers[-1],), base=(None,), test_size=test_size, **default_split(source))


def with_reading(settings: Settings, source: Source) -> Settings:
    """The settings for another reading of their file. They stay, unless none about the table was ever chosen."""
    defaults = for_table(settings.data)
    if all(getattr(settings, name) == getattr(defaults, name) for name in _OF_THE_TABLE):
        return replace(for_table(source, settings), loss=settings.loss)
    return replace(settings, data=source, **default_split(source) if settings.split_is_default else {})


def has_simulated_base(settings: Settings) -> bool:
    """Whether the base is still the simulation's, and not one that the user gave."""
    return settings.data.simulated and settings.base == _simulated_base(settings)


def _simulated_base(settings: Settings) -> tuple[str, ...]:
    example = settings.data.example
    return (Curve(example.name, base_error=settings.base_error).base,) if example else ()


def _spread_line_search(changes: Keywords) -> Keywords:
    """`changes`, with a `LineSearch` and its prefixed parameters as settings of their own."""
    given, rest = {}, {}
    if "line_search" in changes:
        search = changes["line_search"] or LineSearch()
        if not isinstance(search, LineSearch):
            raise ValueError(f"line_search must be a LineSearch or None, not {search!r}.")
        given = search.get_params()
    for name, value in changes.items():
        if name.startswith("line_search__"):
            given[name.partition("__")[2]] = value
        elif name != "line_search":
            rest[name] = value
    spread = {}
    for key, value in given.items():
        if key not in _SEARCH_NAMES:
            raise unknown("line search setting", key, _SEARCH_NAMES)
        name = _SEARCH_NAMES[key]
        value = np.ravel(value)[0] if key == "init_guess" else value
        spread[name] = SPECS[name].option.default if value is None else value
    return spread | rest
