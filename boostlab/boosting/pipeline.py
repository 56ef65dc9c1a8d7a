"""ModifiedPipeline: scikit-physlearn's pipeline API, as a face on the one model."""

import copy
from collections.abc import Callable, Iterator, Sized
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from joblib import Memory
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table, TableLike
from boostlab.boosting.bases import BaseSpec, Column
from boostlab.boosting.joint import JointRegressor, Params
from boostlab.boosting.legacy import classifies
from boostlab.boosting.model import forget_fit
from boostlab.boosting.scores import score_table
from boostlab.boosting.target import TargetScale
from boostlab.features.targets import TargetTransform
from boostlab.inputs import as_table, as_targets, as_weights, match_rows
from boostlab.loss.line_search import LineSearch
from boostlab.names import unknown
from boostlab.options import check_number

Steps: TypeAlias = list[tuple[str, BaseEstimator | str | None]]
_BOOSTING_OPTIONS = ("n_estimators", "n_regressors", "boosting_loss", "line_search_options", "quantile")


class ScoreTable(pd.DataFrame):
    """Scores by target. Model selection reads `item()`, the mean R²."""

    def item(self) -> float:
        return float(self["r2"].mean())

    def __float__(self) -> float:
        return self.item()


def _is_plain(pipeline: "ModifiedPipeline") -> bool:
    return pipeline.base_boosting_options is None


def _plain_only(name: str) -> Callable[..., Array]:
    """A method of `Pipeline` that has no meaning while boosting."""

    def method(self: "ModifiedPipeline", *args: TableLike, **kwargs: Any) -> Array:
        return getattr(super(ModifiedPipeline, self), name)(*args, **kwargs)

    method.__name__ = name
    return available_if(lambda self: _is_plain(self) and hasattr(Pipeline(self.steps), name))(method)


class ModifiedPipeline(Pipeline):
    """A `Pipeline` that can boost its last step, starting from X itself.

    Parameters
    ----------
    steps, memory, verbose
        As for `Pipeline`.
    n_jobs : int or None
        Threads over which the stages predict.
    target_index : int or None
        Fit this one target. Its base is the same column of X. None fits all, and X needs a column for each.
    base_boosting_options : dict or None
        ``n_estimators`` (or ``n_regressors``), ``boosting_loss``, ``quantile``, and ``line_search_options``,
        a dict of `LineSearch` parameters. The targets share each stage's coefficient, and the learning rate is 1.
    target_transformer : name, transformer, (function, inverse) or None
        Applied to y and the base together, and undone in every prediction.

    Attributes
    ----------
    estimators_, coefs_ : list
        Each stage's fitted last step and coefficient.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.preprocessing import StandardScaler
    >>> from boostlab.datasets import load_benchmark
    >>> X_train, X_test, y_train, y_test = load_benchmark(return_split=True)
    >>> options = {"n_estimators": 1, "boosting_loss": "lad", "line_search_options": {"regularization": 0.1}}
    >>> pipe = ModifiedPipeline([("scaler", StandardScaler()), ("reg", Ridge())], base_boosting_options=options)
    >>> pipe.fit(X_train, y_train).score(X_test, y_test)["mae"].round(2).tolist()
    [2.17, 1.17, 0.78, 0.83, 0.99]
    """

    transform_input = None
    fit_transform, fit_predict = _plain_only("fit_transform"), _plain_only("fit_predict")

    def __init__(
        self,
        steps: Steps,
        memory: Memory | str | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
        target_index: int | None = None,
        base_boosting_options: Params | None = None,
        target_transformer: TargetTransform | None = None,
    ) -> None:
        self.steps = steps
        self.memory = memory
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.target_index = target_index
        self.base_boosting_options = base_boosting_options
        self.target_transformer = target_transformer

    @staticmethod
    def line_search(
        function: Callable[[Array], float],
        init_guess: ArrayLike,
        opt_method: str,
        method: str | None = None,
        tol: float | None = None,
        options: dict[str, float] | None = None,
        niter: int | None = None,
        T: float | None = None,
    ) -> float:
        """The coefficient that minimises `function`, by scipy's "minimize" or "basinhopping"."""
        if opt_method not in ("minimize", "basinhopping"):
            raise unknown("opt_method", opt_method, ("minimize", "basinhopping"))
        search = LineSearch(None, 0.0, opt_method, init_guess, method, tol, options, niter, T)
        search.check()
        return search.minimize(function)

    def fit(self, X: TableLike, y: TableLike | None = None, **fit_params: Any) -> Self:
        """Fit the transforms, then the last step. A parameter ``step__name`` goes to that step's `fit`."""
        forget_fit(self)
        regressing = not classifies(self.steps[-1][1]) and hasattr(self.steps[-1][1], "predict") and y is not None
        if not regressing and not (_is_plain(self) and self.target_transformer is None):
            raise ValueError(
                "Boosting and target transforms are for regression: they need y, and a regressor as the last step, "
                f"not a classifier or transformer. The last step is {type(self.steps[-1][1]).__name__}."
            )
        y = self.pick_target(y)
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
            y = match_rows(y, X, "y")
        (self._fit_plain if _is_plain(self) else self._fit_boosted)(X, y, fit_params)
        self.y_labels_ = y.columns if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
        self.flat_target_ = np.ndim(y) == 1
        return self

    def _fit_plain(self, X: TableLike, y: TableLike, fit_params: Params) -> None:
        if self.target_transformer is not None:
            rows = _row_labels(X)
            Y = as_targets(y, rows)
            self.scales_ = [TargetScale(self.target_transformer, column, rows, seed=0) for column in Y.T]
            moved = [scale.forward(column, rows, "y") for scale, column in zip(self.scales_, Y.T, strict=True)]
            y = np.column_stack(moved).reshape(np.shape(y))
        self._keep_steps(self._plain(self.steps).fit(X, y, **fit_params))

    def _plain(self, steps: Steps) -> Pipeline:
        return Pipeline(list(steps), memory=self.memory, verbose=bool(self.verbose))

    def _keep_steps(self, fitted: Pipeline) -> None:
        """Caching may have replaced the transforms with copies."""
        self.steps = [*fitted.steps[:-1], self.steps[-1]]

    def _fit_boosted(self, X: TableLike, y: TableLike, fit_params: Params) -> None:
        model, y = self.as_regression(X, y)
        prefix = f"{self.steps[-1][0]}__"
        for key in fit_params:
            if key.partition("__")[0] not in self.named_steps or "__" not in key:
                raise ValueError(f"The fit parameter {key!r} must start with a step's name, as in {prefix}{key}.")
        params = dict(fit_params)
        weight = as_weights(params.pop(f"{prefix}sample_weight", None), _row_labels(X))
        if weight is not None and not weight.all():  # rows of weight zero leave the other parameters too
            params = {key: _rows_of(value, weight > 0) for key, value in params.items()}
        model.learner_params = {key.removeprefix(prefix): params[key] for key in params if key.startswith(prefix)}
        model.transformer_params = {key: params[key] for key in params if not key.startswith(prefix)}
        self.model_ = model.fit(X, y, weight, monitor=_announce if self.verbose else None)
        model.learner_params = model.transformer_params = None
        self._keep_steps(model.transformer)
        self.estimators_, self.coefs_ = model.estimators_, model.coefs_

    def as_regression(self, X: TableLike, y: TableLike) -> tuple[JointRegressor, TableLike]:
        """The unfitted model behind this pipeline, and the targets that it fits."""
        if _is_plain(self):
            raise ValueError("This pipeline does not boost. Give it base_boosting_options.")
        *steps, (last_name, learner) = self.steps
        y = self.pick_target(y)
        model = JointRegressor(
            learner,
            base=self._base(as_table(X), 1 if np.ndim(y) < 2 else np.shape(y)[1]),
            transformer=self._plain([*steps, (last_name, "passthrough")]),
            target_transformer=self.target_transformer,
            learning_rate=1.0,
            rescale=False,
            random_state=0,
        )
        return self._with_options(model), y

    def _with_options(self, model: JointRegressor) -> JointRegressor:
        options = self.base_boosting_options
        if not isinstance(options, dict) or not isinstance(options.get("line_search_options"), dict | None):
            raise ValueError("base_boosting_options and its line_search_options must be dicts.")
        search = dict(options.get("line_search_options") or {})
        for given, known in ((options, _BOOSTING_OPTIONS), (search, LineSearch().get_params())):
            for key in given:
                if key not in known:
                    raise unknown("option", key, known)
        counts = {options[key] for key in _BOOSTING_OPTIONS[:2] if options.get(key) is not None}
        if len(counts) != 1:
            raise ValueError("base_boosting_options needs one number of stages, as n_estimators or n_regressors.")
        check_number("n_estimators", n_stages := counts.pop(), whole=True, at_least=0)
        search = {key: value for key, value in search.items() if value is not None}
        search.setdefault("opt_method", "minimize" if "method" in search else "exact")
        loss, level = options.get("boosting_loss", "ls"), options.get("quantile", 0.9)
        model.n_stages, model.loss, model.quantile, model.line_search = n_stages, loss, level, LineSearch(**search)
        return model

    def pick_target(self, y: TableLike) -> TableLike:
        """The column of y that `target_index` names, or all of y."""
        if self.target_index is None or np.ndim(y) != 2 or np.shape(y)[1] == 1:
            return y
        check_number("target_index", self.target_index, whole=True, at_least=0, below=np.shape(y)[1])
        return y.iloc[:, self.target_index] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, self.target_index]

    def _base(self, X: Table, n_targets: int) -> BaseSpec:
        if self.target_index is not None:
            check_number("target_index", self.target_index, whole=True, at_least=0, below=X.shape[1])
            return [Column(self.target_index)]
        if X.shape[1] != n_targets:
            raise ValueError(
                f"X is the base, but its shape {X.shape} does not match y's {n_targets} target(s). "
                "Give X a column for each target, or pick the base column with target_index."
            )
        return [Column(j) for j in range(n_targets)]

    @available_if(lambda self: hasattr(self.steps[-1][1], "predict"))
    def predict(self, X: TableLike, **predict_params: Any) -> pd.Series | pd.DataFrame | tuple[TableLike, ...]:
        """A Series or DataFrame of predictions that keeps X's index and y's names."""
        check_is_fitted(self)
        if not _is_plain(self):
            return self._labelled(self._predictor(predict_params).predict(X), X)
        values = super().predict(X, **predict_params)
        if isinstance(values, tuple):  # as from return_std=True
            if hasattr(self, "scales_"):
                raise ValueError("A spread on the transformed scale cannot be put back in y's units.")
            return self._labelled(np.asarray(values[0]), X), *values[1:]
        values = np.asarray(values)
        if hasattr(self, "scales_"):
            columns = zip(self.scales_, values.reshape(len(values), -1).T, strict=True)
            values = np.column_stack([scale.restore(z, _row_labels(X)) for scale, z in columns])
        return self._labelled(values, X)

    @available_if(lambda self: not _is_plain(self))
    def staged_predict(self, X: TableLike, **predict_params: Any) -> Iterator[pd.Series | pd.DataFrame]:
        """The prediction at stage 0 (the base), 1, 2, ..."""
        check_is_fitted(self)
        return (self._labelled(each, X) for each in self._predictor(predict_params).staged_predict(X))

    def _predictor(self, params: Params) -> JointRegressor:
        model = copy.copy(self.model_)
        model.predict_params, model.n_jobs = params, self.n_jobs
        return model

    def _labelled(self, values: Array, X: TableLike) -> pd.Series | pd.DataFrame:
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        labels = getattr(self, "y_labels_", None)
        if getattr(self, "flat_target_", values.ndim == 1):
            return pd.Series(values.ravel(), index=index, name=labels)
        return pd.DataFrame(values, index=index, columns=labels)

    def score(
        self, X: TableLike, y: TableLike | None = None, multioutput: str = "raw_values", **predict_params: Any
    ) -> ScoreTable | pd.Series | float:
        """A table of mae, mse, rmse, r2 and ev: a row per target, or their means for "uniform_average".

        A classifier's score is its accuracy. ``sample_weight`` weights the rows.
        """
        if multioutput not in ("raw_values", "uniform_average"):
            raise unknown("multioutput", multioutput, ("raw_values", "uniform_average"))
        rows = _row_labels(X)
        weight = as_weights(predict_params.pop("sample_weight", None), rows)
        prediction, y = self.predict(X, **predict_params), self.pick_target(y)
        if classifies(self.steps[-1][1]):
            return float(accuracy_score(match_rows(y, rows, "y"), prediction, sample_weight=weight))
        Y = as_targets(y, rows, getattr(prediction, "columns", None))
        values = prediction.to_numpy().reshape(len(Y), -1)
        if values.shape != Y.shape:
            raise ValueError(f"y has {Y.shape[1]} target(s), but the pipeline predicts {values.shape[1]}.")
        table = score_table(Y, values, weight, None if self.target_index is None else [self.target_index])
        return ScoreTable(table) if multioutput == "raw_values" else table.mean()

    @property
    def n_features_in_(self) -> int:
        return int(super().n_features_in_ if _is_plain(self) else self.model_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(super().feature_names_in_ if _is_plain(self) else self.model_.feature_names_in_)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The names of the features that the last step sees, or gives if it is a transformer."""
        steps = self.steps if hasattr(self.steps[-1][1], "transform") else self.steps[:-1]
        names = getattr(self, "feature_names_in_", None) if input_features is None else input_features
        return np.asarray(Pipeline([*steps, ("end", "passthrough")]).get_feature_names_out(names), dtype=object)

    def __getitem__(self, index: int | str | slice) -> BaseEstimator:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        return self._plain(self.steps)[index]

    def __sklearn_is_fitted__(self) -> bool:
        return bool(super().__sklearn_is_fitted__()) if _is_plain(self) else hasattr(self, "coefs_")


def _row_labels(X: Table | Sized) -> Table:
    """Stands in for X, which a plain pipeline may take in any form, where only its rows matter."""
    if isinstance(X, pd.Series | pd.DataFrame):
        return as_table(X)
    return np.empty((X.shape[0] if hasattr(X, "shape") else len(X), 0))


def _rows_of(value: ArrayLike, is_kept: Array) -> ArrayLike:
    """The kept rows of a fit parameter that has a value for each row."""
    return np.asarray(value)[is_kept] if np.shape(value)[:1] == is_kept.shape else value


def _announce(stage: int, model: JointRegressor) -> None:
    print(f"[ModifiedPipeline] stage {stage} of {model.n_stages}: coefficient {model.coefs_[-1]:.6g}")
