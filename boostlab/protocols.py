"""What the stage loop asks of learners and models. A class needs only the methods, not these as its parents."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, Self, runtime_checkable

from boostlab.aliases import Array, Table, TableLike


@runtime_checkable
class Predictor(Protocol):
    """Anything fitted."""

    def predict(self, X: Table, /) -> Array: ...


@runtime_checkable
class Regressor(Predictor, Protocol):
    """A learner: any scikit-learn regressor."""

    def fit(self, X: Table, y: Array, /, **fit_params: Any) -> Self: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def set_params(self, **params: Any) -> Self: ...


class Transformer(Protocol):
    def fit_transform(self, X: Table, y: Array | None = None, /) -> Table: ...

    def transform(self, X: Table, /) -> Table: ...


class Fitter(Protocol):
    """Fits one learner after another to the same X."""

    def fit(self, target: Array, rows: Array | None, seed: int) -> tuple[Predictor, Array]:
        """A learner fitted to `rows` (None is all), and its predictions for every row."""


@runtime_checkable
class NewtonFitter(Fitter, Protocol):
    """A fitter that can allow for the rows' curvatures, which differ widely under a link."""

    def reweight(self, curvature: Array) -> None:
        """Make the next fit point along Newton's step instead of the gradient."""


@runtime_checkable
class PreparingLearner(Protocol):
    """A learner that does some work on X once for all stages, such as binning it or factorising a kernel."""

    def prepare(self, X: Array, sample_weight: Array | None) -> Fitter: ...


class Leaves(Protocol):
    """Weighted statistics of the leaves of the tree that was just grown. Each array has an entry for each node."""

    def leaf_means(self) -> Array:
        """Of the target that the tree was grown on."""

    def leaf_sums(self, values: Array) -> Array: ...

    def leaf_quantiles(self, values: Array, level: float) -> Array: ...

    def leaf_clipped_means(self, values: Array, limit: float) -> Array: ...

    def leaf_log_shifts(self, expected: Array, event: float, limit: float) -> Array:
        """Where the target was observed less `expected`: the shift of the logarithm that makes their sums equal.

        It is at most `limit`. If nothing was observed, one imagined event of size `event` joins both sums.
        """

    def leaf_logit_shifts(self, chances: Array, event: float, limit: float) -> Array:
        """The same for the log odds, where a leaf of only events is like one of none."""

    def leaf_rows(self) -> Iterator[tuple[int, Array]]:
        """Each leaf's node, and its rows."""


@runtime_checkable
class LeafFitter(Fitter, Leaves, Protocol):
    """The fitter of a tree whose leaves the loss sets."""

    changed_values: bool  # whether the last `set_leaves` changed the values, by a penalty or a constraint

    def grow(self, target: Array, rows: Array | None, seed: int, stage: int, purity: float) -> None:
        """Choose the splits. Targets that differ by less than the share `purity` are equal."""

    def set_leaves(self, values: Array, unit: float) -> tuple[Any, float]:
        """The tree with these values over `unit`, and the root mean square of its predictions."""

    def predictions(self, tree: Any, rows: Array | None = None) -> Array: ...

    def add_to(self, out: Array, tree: Any, step: float) -> None: ...


@runtime_checkable
class SummingLearner(Protocol):
    """A fitted learner that can add many stages of its own kind in one pass over X."""

    @staticmethod
    def add_predictions(learners: Sequence[Any], steps: Sequence[float], X: Any, out: Array) -> None: ...


@runtime_checkable
class RowPreparingLearner(Protocol):
    """A fitted learner that can work out once what all its stages need of some rows."""

    def prepare_rows(self, X: Array) -> Any:
        """What to pass to `add_predictions` in place of X."""


@runtime_checkable
class Composite(Protocol):
    """A fitted learner that is a sum of others, so that explanations can treat each by its kind."""

    def parts(self) -> Iterable[tuple[Predictor, float]]:
        """Learners and factors whose sum is this one, up to a constant."""


@runtime_checkable
class Staged(Protocol):
    """A fitted model that predicts stage by stage, from its base on."""

    def predict(self, X: TableLike) -> Array: ...

    def staged_predict(self, X: TableLike) -> Iterator[Array]: ...
