"""The estimator that settings describe."""

from typing import TypeAlias

from sklearn.base import BaseEstimator

from boostlab.aliases import ColumnName
from boostlab.auto.tuning import BoostedRegressorCV
from boostlab.boosting.bases import OneBase
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.experiment.problem import constants_of, split_kind
from boostlab.experiment.settings import MAX_PANEL_STAGES, SPECS, Settings
from boostlab.experiment.source import Keywords
from boostlab.features.transforms import TRANSFORMS, ColumnBases, Transform, Transforms
from boostlab.formula.model import Formula
from boostlab.learners.catalogue import Learner
from boostlab.learners.entries import DEFAULT
from boostlab.loss.line_search import LineSearch
from boostlab.options import Option, check_number
from boostlab.protocols import Regressor

Model: TypeAlias = BoostedRegressor | BoostedRegressorCV


def build_model(settings: Settings) -> Model:
    """An unfitted `BoostedRegressor`, or a `BoostedRegressorCV` for the learner "auto"."""
    kind = BoostedRegressorCV if settings.is_auto else BoostedRegressor
    model = kind(base=_base(settings))
    params = _applying(settings, model, skip=("base", "learner", "transformer", "split", "split_by"))
    if split_kind(settings) != "shuffled" or settings.data.columns_of("date"):  # dates would choose their own
        params["split"] = split_kind(settings)
    if not settings.is_auto:
        check_number("In the panel, n_stages", settings.n_stages, whole=True, at_least=0, at_most=MAX_PANEL_STAGES)
        params |= {"learner": _learner(settings), "transformer": _transformer(settings)}
        params["line_search"] = _line_search(settings)
    return model.set_params(**params)


def _applying(settings: Settings, estimator: BaseEstimator, skip: tuple[str, ...]) -> Keywords:
    names = [name for name in estimator.get_params(deep=False) if name in SPECS and name not in skip]
    return {name: getattr(settings, name) for name in names if SPECS[name].applies(settings)}


def _line_search(settings: Settings) -> LineSearch | None:
    search = LineSearch(settings.line_search_loss if SPECS["line_search_loss"].applies(settings) else None)
    search.set_params(**_applying(settings, search, skip=("loss",)))
    return None if search.get_params() == LineSearch().get_params() else search


def _base(settings: Settings) -> OneBase | list[OneBase]:
    bases = [with_constants(settings, base) for base in settings.base]
    return bases[0] if len(bases) == 1 or all(base is None for base in bases) else bases


def with_constants(settings: Settings, base: OneBase) -> OneBase:
    """One of the settings' bases, as a `Formula` if it has constants to fit."""
    constants = constants_of(settings, base) if isinstance(base, str) and base in settings.formulas else {}
    if not constants:
        return base
    params = list(constants) if set(constants.values()) == {None} else constants
    bounds = {name: ends for name, ends in (settings.bounds or {}).items() if name in constants}
    return Formula(str(base), params, bounds or None, absolute_weights=settings.error_bars is not None)


def _not_default(values: Keywords, options: dict[str, Option]) -> Keywords:
    return {key: values[key] for key, option in options.items() if values.get(key, option.default) != option.default}


def _learner(settings: Settings) -> str | Regressor | None:
    if options := _not_default(settings.own_learner_options, settings.learner_specs()):
        return Learner(str(settings.learner), **options)
    return None if isinstance(settings.learner, str) and settings.learner == DEFAULT else settings.learner


def _transformer(settings: Settings) -> Transforms:
    def named(name: str) -> str | tuple[str, Keywords]:
        options = _not_default(settings.transformer_options, TRANSFORMS[name].options)
        return (name, options) if options else name

    columns: dict[str, list[ColumnName]] = {}
    for column, name in settings.column_transforms:
        columns.setdefault(name, []).append(column)
    pairs: list[tuple[Transform, list[ColumnName] | None]] = [(named(name), names) for name, names in columns.items()]
    general = settings.transformer
    if isinstance(general, str):
        return general if not pairs and named(general) == general else ColumnBases([*pairs, (named(general), None)])
    if not pairs:
        return general
    return ColumnBases(pairs) if general is None else [ColumnBases(pairs), general]
