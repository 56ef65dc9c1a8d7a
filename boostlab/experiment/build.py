"""The estimator that settings describe."""

from typing import Any

from boostlab.auto.tuning import BoostedRegressorCV
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.experiment.problem import split_kind
from boostlab.experiment.settings import MAX_PANEL_STAGES, SPECS, Settings
from boostlab.features.transforms import TRANSFORMS, ColumnBases
from boostlab.formula.expression import parse
from boostlab.formula.model import Formula
from boostlab.learners.catalogue import Learner
from boostlab.learners.entries import DEFAULT
from boostlab.loss.line_search import LineSearch
from boostlab.names import unknown
from boostlab.options import Option, check_number


def build_model(settings: Settings) -> Any:
    """An unfitted `BoostedRegressor`, or a `BoostedRegressorCV` for the learner "auto"."""
    kind = BoostedRegressorCV if settings.is_auto else BoostedRegressor
    model = kind(base=_base(settings))
    params = _applying(settings, model, skip=("base", "learner", "transformer", "split", "split_by"))
    if (settings.is_auto or settings.early_stopping) and split_kind(settings) != "shuffled":
        params["split"] = settings.split
    if not settings.is_auto:
        check_number("In the panel, n_stages", settings.n_stages, whole=True, at_least=0, at_most=MAX_PANEL_STAGES)
        params |= {"learner": _learner(settings), "transformer": _transformer(settings)}
        params["line_search"] = _line_search(settings)
    return model.set_params(**params)


def _applying(settings: Settings, estimator: Any, skip: tuple[str, ...]) -> dict[str, Any]:
    names = [name for name in estimator.get_params(deep=False) if name in SPECS and name not in skip]
    return {name: getattr(settings, name) for name in names if SPECS[name].applies(settings)}


def _line_search(settings: Settings) -> LineSearch | None:
    search = LineSearch(settings.line_search_loss if SPECS["line_search_loss"].applies(settings) else None)
    search.set_params(**_applying(settings, search, skip=("loss",)))
    return None if search.get_params() == LineSearch().get_params() else search


def _base(settings: Settings) -> Any:
    constants, bases, used = settings.constants or {}, [], set()
    for base in settings.base:
        if isinstance(base, str) and base not in settings.data.columns:
            own = {name: value for name, value in constants.items() if name in parse(base).names}
            base = Formula(base, own) if own else base
            used |= set(own)
        bases.append(base)
    for name in constants.keys() - used:
        raise unknown("constant in the formula", name, used)
    return bases[0] if len(bases) == 1 or all(base is None for base in bases) else bases


def _not_default(values: dict[str, Any], options: dict[str, Option]) -> dict[str, Any]:
    return {key: values[key] for key, option in options.items() if values.get(key, option.default) != option.default}


def _learner(settings: Settings) -> Any:
    if options := _not_default(settings.learner_options, settings.learner_specs()):
        return Learner(settings.learner, **options)
    return None if isinstance(settings.learner, str) and settings.learner == DEFAULT else settings.learner


def _transformer(settings: Settings) -> Any:
    def named(name: str) -> Any:
        options = _not_default(settings.transformer_options, TRANSFORMS[name].options)
        return (name, options) if options else name

    columns: dict[str, Any] = {}
    for column, name in settings.column_transforms:
        columns.setdefault(name, []).append(column)
    pairs = [(named(name), names) for name, names in columns.items()]
    general = settings.transformer
    if isinstance(general, str):
        return general if not pairs and named(general) == general else ColumnBases([*pairs, (named(general), None)])
    if not pairs:
        return general
    return ColumnBases(pairs) if general is None else [ColumnBases(pairs), general]
