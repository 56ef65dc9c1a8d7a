"""make_pipeline: a ModifiedPipeline from a last step and named transforms."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeGuard

from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import BaseCrossValidator
from sklearn.multioutput import MultiOutputRegressor, RegressorChain

from boostlab.aliases import Seed
from boostlab.boosting.pipeline import ModifiedPipeline, Steps
from boostlab.features.transforms import bare_transform
from boostlab.learners.catalogue import Learner
from boostlab.names import unknown
from boostlab.options import check_number

Transform: TypeAlias = str | BaseEstimator | tuple[str, BaseEstimator]
_SEVERAL = ("continuous-multioutput", "multiclass-multioutput", "multilabel-indicator")
_TARGET_TYPES = ("continuous", "binary", "multiclass", *_SEVERAL)


def make_pipeline(
    estimator: BaseEstimator | str,
    transform: Transform | Sequence[Transform] | None = None,
    *,
    auto_target: bool = True,
    target_type: str | None = None,
    chain_order: Sequence[int] | str | None = None,
    cv: int | BaseCrossValidator | None = None,
    n_quantiles: int | None = None,
    random_state: Seed = None,
    **kwargs: Any,
) -> ModifiedPipeline:
    """Build a `ModifiedPipeline`.

    Parameters
    ----------
    estimator : estimator or catalogue name
    transform : name, transformer, (step name, transformer), a list of these, or None
    auto_target : bool
        With several targets, fit a copy of the estimator to each, or a chain if `chain_order` is given.
    target_type : str or None
        As from ``sklearn.utils.multiclass.type_of_target``.
    chain_order, cv
        For ``RegressorChain``.
    n_quantiles, random_state
        For the quantile transforms. The seed also goes to the chain.
    **kwargs
        Parameters of `ModifiedPipeline`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> [name for name, _ in make_pipeline(Ridge(), "yeojohnson").steps]
    ['tr', 'reg']
    """
    known = [name for name in ModifiedPipeline([("reg", "passthrough")]).get_params(deep=False) if name != "steps"]
    for name in kwargs:
        if name not in known:
            raise unknown("option", name, [*known, *(make_pipeline.__kwdefaults__ or ())])
    if target_type is not None and target_type not in _TARGET_TYPES:
        raise unknown("target_type", target_type, _TARGET_TYPES)
    if isinstance(estimator, str):
        estimator = Learner(estimator)
    if auto_target and kwargs.get("target_index") is None and not is_classifier(estimator):
        if chain_order is not None and target_type in (None, *_SEVERAL):
            estimator = RegressorChain(estimator, order=chain_order, cv=cv, random_state=random_state)
        elif target_type in _SEVERAL:
            estimator = MultiOutputRegressor(estimator, n_jobs=kwargs.get("n_jobs"))
    return ModifiedPipeline([*_steps(transform, n_quantiles, random_state), ("reg", estimator)], **kwargs)


def _steps(transform: Transform | Sequence[Transform] | None, n_quantiles: int | None, random_state: Seed) -> Steps:
    if transform is None:
        return []
    listed = transform if isinstance(transform, list | tuple) and not _is_named(transform) else [transform]
    steps, seen = Steps(), Counter[str]()
    for each in listed:
        name, step = each if _is_named(each) else ("tr", each)
        if isinstance(step, str) and step != "passthrough":
            step = _by_name(step, n_quantiles, random_state)
        elif step != "passthrough" and not hasattr(step, "transform"):
            raise ValueError(f"transform must be a name, a transformer or a list of them, not {step!r}.")
        seen[name] += 1
        steps.append((name if seen[name] == 1 else f"{name}{seen[name]}", step))
    return steps


def _is_named(step: object) -> TypeGuard[tuple[str, BaseEstimator]]:
    """Whether this is a (step name, transformer) pair."""
    return isinstance(step, tuple) and len(step) == 2 and isinstance(step[0], str) and not isinstance(step[1], str)


def _by_name(name: str, n_quantiles: int | None, random_state: Seed) -> BaseEstimator:
    step = bare_transform(name)
    given = {key: random_state for key in step.get_params() if key.endswith("random_state")}
    if n_quantiles is not None and hasattr(step, "n_quantiles"):
        check_number("n_quantiles", n_quantiles, whole=True, at_least=1)
        given["n_quantiles"] = n_quantiles
    return step.set_params(**given)
