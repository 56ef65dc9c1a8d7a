"""ModifiedPipeline: scikit-physlearn's pipeline API, as a facade over the stage loop."""

import copy
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table
from boostlab.boosting.fitters import CopyFitter, make_fitter
from boostlab.boosting.model import checked_sample, forget_fit
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.boosting.scores import score_table
from boostlab.boosting.stages import Expansion, boost
from boostlab.boosting.target import TargetScale
from boostlab.inputs import as_numbers, as_table, as_targets, as_weights, match_columns, match_rows
from boostlab.loss.line_search import LineSearch
from boostlab.loss.losses import make_loss
from boostlab.names import unknown
from boostlab.options import check_number

_BOOSTING_OPTIONS = ("n_estimators", "n_regressors", "boosting_loss", "line_search_options", "quantile")


class ScoreTable(pd.DataFrame):
    """Scores by target. Model selection reads `item()`, the mean R²."""

    def item(self) -> float:
        return float(self["r2"].mean())

    def __float__(self) -> float:
        return self.item()


def _is_plain(pipeline: "ModifiedPipeline") -> bool:
    return pipeline.base_boosting_options is None


def _plain_only(name: str) -> Any:
    """A method of `Pipeline` that has no meaning while boosting."""

    def method(self: "ModifiedPipeline", *args: Any, **kwargs: Any) -> Any:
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
        steps: list[tuple[str, Any]],
        memory: Any = None,
        verbose: int = 0,
        n_jobs: int | None = None,
        target_index: int | None = None,
        base_boosting_options: dict[str, Any] | None = None,
        target_transformer: Any = None,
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
        init_guess: Any,
        opt_method: str,
        method: str | None = None,
        tol: float | None = None,
        options: dict[str, Any] | None = None,
        niter: int | None = None,
        T: float | None = None,
    ) -> float:
        """The coefficient that minimises `function`, by scipy's "minimize" or "basinhopping"."""
        if opt_method not in ("minimize", "basinhopping"):
            raise unknown("opt_method", opt_method, ("minimize", "basinhopping"))
        search = LineSearch(None, 0.0, opt_method, init_guess, method, tol, options, niter, T)
        search.check()
        return search.minimize(function)

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> Self:
        """Fit the transforms, then the last step. A parameter ``step__name`` goes to that step's `fit`."""
        forget_fit(self)
        regressing = not self._classifies() and hasattr(self.steps[-1][1], "predict") and y is not None
        if not regressing and not (_is_plain(self) and self.target_transformer is None):
            raise ValueError(
                "Boosting and target transforms are for regression: they need y, and a regressor as the last step, "
                f"not a classifier or transformer. The last step is {type(self.steps[-1][1]).__name__}."
            )
        y = self.pick_target(y)
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
            y = match_rows(y, X, "y")
        if not _is_plain(self):
            self._fit_boosted(X, y, fit_params)
        elif self.target_transformer is None:
            self._run(Pipeline.fit, self.steps, X, y, fit_params)
        else:
            moved = self._fit_scales(as_targets(y, _row_labels(X)), _row_labels(X))
            self._run(Pipeline.fit, self.steps, X, moved.reshape(np.shape(y)), fit_params)
        self.y_labels_ = y.columns if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
        self.flat_target_ = np.ndim(y) == 1
        return self

    def _run(self, method: Any, steps: list[Any], X: Any, y: Any, params: dict[str, Any]) -> Any:
        """Run a fitting method of a plain `Pipeline`, and keep the fitted steps, which caching may have replaced."""
        plain = Pipeline(list(steps), memory=self.memory, verbose=bool(self.verbose))
        result = method(plain, X, y, **params)
        self.steps = [*plain.steps[:-1], self.steps[-1]]
        return result

    def _fit_boosted(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        settings = self.stage_settings()
        n_stages, recipe = settings.n_stages, settings._recipe(make_loss(settings.loss, settings.quantile))
        last_name, learner = self.steps[-1]
        for key in fit_params:
            if key.partition("__")[0] not in self.named_steps or "__" not in key:
                raise ValueError(f"The fit parameter {key!r} must start with a step's name, as in {last_name}__{key}.")
        own = {key.split("__", 1)[1]: value for key, value in fit_params.items() if key.startswith(f"{last_name}__")}
        others = {key: value for key, value in fit_params.items() if not key.startswith(f"{last_name}__")}
        given_weight = own.pop("sample_weight", None)
        sample, kept = checked_sample(X, y, given_weight)
        if kept is not None:  # rows of weight zero leave the other parameters too
            own, others = (_rows_of(params, kept, len(given_weight)) for params in (own, others))
        X = sample.X
        self.columns_, self.width_ = X.columns if isinstance(X, pd.DataFrame) else None, X.shape[1]
        moved, start = self._fit_scales(sample.Y, X), self._on_scale(self._base(X), X)
        shape = (len(X),) if np.ndim(y) == 1 else moved.shape
        steps = [*self.steps[:-1], (last_name, "passthrough")]
        features = self._run(Pipeline.fit_transform, steps, X, sample.Y.reshape(shape), others)
        if (
            moved.shape[1] > 1
            and hasattr(learner, "__sklearn_tags__")
            and not get_tags(learner).target_tags.multi_output
        ):
            learner = MultiOutputRegressor(learner)
        simple = len(shape) == 1 and not own and not hasattr(learner, "add_predictions")
        fitter = (make_fitter if simple else CopyFitter)(learner, features, sample.weight, **own)
        expansion = Expansion()
        stages = boost(fitter, moved.reshape(shape), start.reshape(shape), sample.weight, recipe, seed=0)
        for stage in islice(stages, n_stages):
            expansion.append(stage.learner, stage.step, stage.coef)
            if self.verbose:
                print(f"[ModifiedPipeline] stage {len(expansion)} of {n_stages}: coefficient {stage.coef:.6g}")
        self.estimators_, self.coefs_ = expansion.learners, expansion.coefs

    def stage_settings(self) -> BoostedRegressor:
        """`base_boosting_options`, as the settings of a `BoostedRegressor`."""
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
        settings = {"loss": loss, "quantile": level, "line_search": LineSearch(**search)}
        return BoostedRegressor(n_stages=n_stages, learning_rate=1.0, rescale=False, **settings)

    def pick_target(self, y: Any) -> Any:
        """The column of y that `target_index` names, or all of y."""
        if self.target_index is None or np.ndim(y) != 2 or np.shape(y)[1] == 1:
            return y
        check_number("target_index", self.target_index, whole=True, at_least=0, below=np.shape(y)[1])
        return y.iloc[:, self.target_index] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, self.target_index]

    def _base(self, X: Table) -> Array:
        columns: Any = X
        if self.target_index is not None:
            check_number("target_index", self.target_index, whole=True, at_least=0, below=X.shape[1])
            columns = X.iloc[:, self.target_index] if isinstance(X, pd.DataFrame) else X[:, self.target_index]
        elif X.shape[1] != len(self.scales_):
            raise ValueError(
                f"X is the base, but its shape {X.shape} does not match y's {len(self.scales_)} target(s). "
                "Give X a column for each target, or pick the base column with target_index."
            )
        return as_numbers(columns, X, "The base")

    def _fit_scales(self, Y: Array, X: Table) -> Array:
        self.scales_ = [TargetScale(self.target_transformer, y, X, seed=0) for y in Y.T]
        return self._on_scale(Y, X, "y")

    def _on_scale(self, values: Array, X: Table, what: str = "the base") -> Array:
        return np.column_stack([scale.forward(v, X, what) for scale, v in zip(self.scales_, values.T, strict=True)])

    @available_if(lambda self: hasattr(self.steps[-1][1], "predict"))
    def predict(self, X: Any, **predict_params: Any) -> Any:
        """A Series or DataFrame of predictions that keeps X's index and y's names."""
        check_is_fitted(self)
        if not _is_plain(self):
            return next(self._predictions(X, [len(self.coefs_)], predict_params))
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
    def staged_predict(self, X: Any, **predict_params: Any) -> Iterator[pd.Series | pd.DataFrame]:
        """The prediction at stage 0 (the base), 1, 2, ..."""
        check_is_fitted(self)
        return self._predictions(X, list(range(len(self.coefs_) + 1)), predict_params)

    def _predictions(self, X: Any, stages: list[int], params: dict[str, Any]) -> Iterator[Any]:
        X = match_columns(X, self.columns_, self.width_, type(self).__name__)
        base = self._base(X)
        start = self._on_scale(base, X)
        features = X
        for _, step in self.steps[:-1]:
            features = features if step in (None, "passthrough") else step.transform(features)
        expansion = Expansion(self.estimators_, self.coefs_, self.coefs_)

        def term(m: int) -> Array:
            out = np.zeros(base.shape)
            out += self.coefs_[m] * np.reshape(self.estimators_[m].predict(features, **params), out.shape)
            return out

        order = range(len(expansion))
        pool = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        terms = pool(map(delayed(term), order)) if effective_n_jobs(self.n_jobs) > 1 else map(term, order)
        correction, done = np.zeros(base.shape), 0
        for stage in stages:
            correction, done = sum(islice(terms, stage - done), correction), stage
            parts = zip(self.scales_, base.T, start.T, correction.T, strict=True)
            yield self._labelled(np.column_stack([scale.predict(b, s, c, X) for scale, b, s, c in parts]), X)

    def _labelled(self, values: Array, X: Any) -> pd.Series | pd.DataFrame:
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        labels = getattr(self, "y_labels_", None)
        if getattr(self, "flat_target_", values.ndim == 1):
            return pd.Series(values.ravel(), index=index, name=labels)
        return pd.DataFrame(values, index=index, columns=labels)

    def score(self, X: Any, y: Any = None, multioutput: str = "raw_values", **predict_params: Any) -> Any:
        """A table of mae, mse, rmse, r2 and ev: a row per target, or their means for "uniform_average".

        A classifier's score is its accuracy. ``sample_weight`` weights the rows.
        """
        if multioutput not in ("raw_values", "uniform_average"):
            raise unknown("multioutput", multioutput, ("raw_values", "uniform_average"))
        rows = _row_labels(X)
        weight = as_weights(predict_params.pop("sample_weight", None), rows)
        prediction, y = self.predict(X, **predict_params), self.pick_target(y)
        if self._classifies():
            return float(accuracy_score(match_rows(y, rows, "y"), prediction, sample_weight=weight))
        Y = as_targets(y, rows, getattr(prediction, "columns", None))
        values = prediction.to_numpy().reshape(len(Y), -1)
        if values.shape != Y.shape:
            raise ValueError(f"y has {Y.shape[1]} target(s), but the pipeline predicts {values.shape[1]}.")
        table = score_table(Y, values, weight, None if self.target_index is None else [self.target_index])
        return ScoreTable(table) if multioutput == "raw_values" else table.mean()

    def _classifies(self) -> bool:
        last = self.steps[-1][1]
        return hasattr(last, "__sklearn_tags__") and bool(is_classifier(last))

    @property
    def n_features_in_(self) -> int:
        return int(self.width_ if hasattr(self, "coefs_") else super().n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        if not hasattr(self, "coefs_"):
            return np.asarray(super().feature_names_in_)
        if self.columns_ is None or not all(isinstance(name, str) for name in self.columns_):
            raise AttributeError("The pipeline was fitted without column names.")
        return np.asarray(self.columns_, dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the features that the last step sees, or gives if it is a transformer."""
        steps = self.steps if hasattr(self.steps[-1][1], "transform") else self.steps[:-1]
        names = getattr(self, "feature_names_in_", None) if input_features is None else input_features
        return np.asarray(Pipeline([*steps, ("end", "passthrough")]).get_feature_names_out(names), dtype=object)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        return Pipeline(copy.copy(self.steps), memory=self.memory, verbose=bool(self.verbose))[index]

    def __sklearn_is_fitted__(self) -> bool:
        return bool(super().__sklearn_is_fitted__()) if _is_plain(self) else hasattr(self, "coefs_")


def _row_labels(X: Any) -> Table:
    """Stands in for X, which a plain pipeline may take in any form, where only its rows matter."""
    if isinstance(X, pd.Series | pd.DataFrame):
        return as_table(X)
    return np.empty((X.shape[0] if hasattr(X, "shape") else len(X), 0))


def _rows_of(params: dict[str, Any], rows: Array, n_rows: int) -> dict[str, Any]:
    return {key: np.asarray(v)[rows] if np.shape(v)[:1] == (n_rows,) else v for key, v in params.items()}
