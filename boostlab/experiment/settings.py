"""The one description of a run. Controls, exported code and saved files all derive from it."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from boostlab.experiment.source import Source
from boostlab.features import TARGET_TRANSFORMS, TRANSFORMS
from boostlab.learners.entries import CATALOGUE, DEFAULT
from boostlab.loss.line_search import DEFAULT_SOLVER, SOLVERS
from boostlab.loss.losses import LOSSES
from boostlab.options import Option

AUTO = "auto"
MAX_PANEL_STAGES = 2000
SPLITS = {
    "shuffled": "Shuffled rows",
    "grouped": "Whole groups",
    "ordered": "Latest rows",
    "range": "Beyond a column's range",
    "published": "The published split",
}
SEARCHES = {
    "exact": "Exact",
    "minimize": "scipy minimize",
    "basinhopping": "scipy basinhopping",
    "none": "None (c = 1)",
}

Rule = Callable[["Settings"], Any]


@dataclass(frozen=True)
class Spec:
    """What the panel knows of a setting."""

    option: Option
    group: str
    applies: Rule
    labels: dict[Any, str]  # the named choices, if it has any


def _setting(
    default: Any,
    label: str,
    help: str,
    group: str,
    when: Rule = lambda s: True,
    labels: dict[Any, str] | None = None,
    **span: Any,
) -> Any:
    return field(
        default=default, metadata={"spec": Spec(Option(label, default, help, **span), group, when, labels or {})}
    )


def _manual(s: "Settings") -> bool:
    return not s.is_auto


def _simulated(s: "Settings") -> bool:
    return s.data.simulated


def _real(s: "Settings") -> bool:
    return not s.data.simulated


def _searching(s: "Settings") -> bool:
    return _manual(s) and s.opt_method != "none"


def _scipy(s: "Settings") -> bool:
    return _manual(s) and s.opt_method in ("minimize", "basinhopping")


def _hopping(s: "Settings") -> bool:
    return _manual(s) and s.opt_method == "basinhopping"


def _stopping(s: "Settings") -> bool:
    return _manual(s) and s.early_stopping


def _has_level(s: "Settings") -> bool:
    return s.loss == "quantile" or (_searching(s) and s.line_search_loss == "quantile")


_NONE: dict[Any, str] = {None: "None"}
_LOSSES = {name: f"{loss.label[0].upper()}{loss.label[1:]} ({name})" for name, loss in LOSSES.items()}
_LEARNERS = {AUTO: "Auto (tunes itself)"} | {name: entry.label for name, entry in CATALOGUE.items()}
_TRANSFORMS = _NONE | {name: entry.label for name, entry in TRANSFORMS.items()}
_TARGET_TRANSFORMS = _NONE | {name: label for name, (label, _) in TARGET_TRANSFORMS.items()}


@dataclass(frozen=True, eq=False)
class Settings:
    """Change these with `changes.change`, which checks them and keeps them consistent."""

    # fmt: off
    data: Source
    target: tuple[Any, ...] = _setting((), "Targets", "The columns to predict.", "data", _real)
    features: tuple[Any, ...] | None = _setting(None, "Inputs",
        "The columns that the learner may use, besides those that the base reads.", "data", _real)
    base: tuple[Any, ...] = _setting((), "Base", "The model that boosting starts from.", "top")
    constants: dict[str, float] | None = _setting(None, "Fit constants",
        "Names in the formula to fit on the training rows, with starting values: a = 1, b = 0.5.", "top")
    weights: Any = _setting(None, "Weights", "A column that says how much each row counts.", "data", _real)
    error_bars: Any = _setting(None, "Error bars",
        "A column of standard errors. Each row counts as one over its square.", "data", _real)
    split: str = _setting("shuffled", "Hold out",
        "Which rows are kept from the fit, to test it. The verdict splits the same way.", "data", labels=SPLITS)
    split_by: tuple[Any, ...] = _setting((), "By column", "The group, time or range column.", "data",
        lambda s: s.split in ("grouped", "ordered", "range"))
    test_size: float = _setting(0.25, "Held-out share", "The share of rows kept from the fit.", "data",
        lambda s: s.split != "published", low=0, high=0.6)
    random_state: int = _setting(0, "Seed", "Seeds the split, the simulation and the learners.", "data", low=0, high=99)

    n_samples: int = _setting(200, "Sample size", "How many rows to simulate.", "simulation", _simulated,
        low=10, high=5000, log=True)
    noise: float = _setting(0.25, "Noise", "The standard deviation of the measurement noise.", "simulation", _simulated,
        low=0, high=2)
    outliers: float = _setting(0.0, "Outliers",
        "The share of rows thrown far off. Click the Fit chart to add one by hand.", "simulation", _simulated,
        low=0, high=0.3)
    base_error: float = _setting(1.0, "How wrong the base is", "0 makes the base the truth; 1 drops one term of it.",
        "simulation", _simulated, low=0, high=3)
    added: tuple[tuple[float, float], ...] = _setting((), "Added points", "The points that you clicked into the data.",
        "simulation", lambda s: s.added)

    learner: Any = _setting(DEFAULT, "Learner", "What each stage fits to the remaining error.", "main",
        labels=_LEARNERS)
    learner_options: dict[str, Any] = field(default_factory=dict)
    loss: str = _setting("ls", "Loss", "How errors are counted. Absolute error and Huber resist outliers.", "main",
        labels=_LOSSES)
    quantile: float = _setting(0.9, "Quantile level", "The share of rows that should lie below the prediction.", "main",
        _has_level, low=0.01, high=0.99)
    n_stages: int = _setting(100, "Stages", "How many corrections are added to the base.", "main", _manual,
        low=1, high=300)
    learning_rate: float = _setting(0.1, "Learning rate", "The share of each correction that is kept.", "main", _manual,
        low=0.01, high=1, log=True)

    subsample: float = _setting(1.0, "Subsample", "The share of training rows that each stage sees.", "learning",
        _manual, low=0.1, high=1)
    rescale: bool = _setting(True, "Rescale residuals",
        "Show the learner residuals of unit size, so that units never matter.", "learning", _manual)
    early_stopping: bool = _setting(False, "Early stopping",
        "Set aside some training rows, and stop when they no longer improve.", "learning", _manual)
    validation_fraction: float = _setting(0.2, "Share set aside", "The share of training rows that says when to stop.",
        "learning", _stopping, low=0.05, high=0.5)
    n_iter_no_change: int = _setting(10, "Patience", "How many stages without gain end the fit.", "learning", _stopping,
        low=1, high=50)

    transformer: Any = _setting(None, "Feature transform", "Applied to the inputs, for the learner only.", "transforms",
        _manual, labels=_TRANSFORMS)
    column_transforms: tuple[tuple[Any, str], ...] = _setting((), "For one column",
        "Give one input a transform of its own.", "transforms", _manual, labels=_TRANSFORMS)
    transformer_options: dict[str, Any] = field(default_factory=dict)
    target_transformer: Any = _setting(None, "Target transform",
        "Applied to the target and the base together. Charts and scores stay in the target's units.", "transforms",
        labels=_TARGET_TRANSFORMS)

    opt_method: str = _setting("exact", "Line search", "How each stage's coefficient c is found.", "search", _manual,
        labels=SEARCHES)
    line_search_loss: str | None = _setting(None, "Its loss", "The loss that the line search minimises.", "search",
        _searching, labels={None: "The boosting loss", **_LOSSES})
    regularization: float = _setting(0.0, "Penalty on c",
        "An L1 penalty, which sets the coefficient of a weak stage to zero.", "search", _searching, low=0, high=1)
    method: str = _setting(DEFAULT_SOLVER, "Solver", "scipy's local solver.", "search", _scipy,
        labels={name: name for name in SOLVERS})
    init_guess: float = _setting(1.0, "First guess", "Where the solver starts.", "search", _scipy, low=-2, high=5)
    tol: float | None = _setting(None, "Tolerance", "When the solver stops. Blank is scipy's default.", "search",
        _scipy)
    options: dict[str, Any] | None = _setting(None, "Solver options", "Such as maxiter = 100.", "search", _scipy)
    niter: int = _setting(10, "Hops", "How many random jumps basin-hopping makes.", "search", _hopping, low=1, high=100)
    T: float = _setting(1.0, "Temperature", "Higher values accept worse jumps more often.", "search", _hopping,
        low=0.01, high=10, log=True)
    # fmt: on

    @property
    def is_auto(self) -> bool:
        return isinstance(self.learner, str) and self.learner == AUTO

    def learner_specs(self) -> dict[str, Option]:
        """The options of the chosen catalogue learner."""
        return {} if self.is_auto or not isinstance(self.learner, str) else CATALOGUE[self.learner].options

    def transformer_specs(self) -> dict[str, Option]:
        """The options of the named transforms in use."""
        names = [name for name in (self.transformer, *dict(self.column_transforms).values()) if isinstance(name, str)]
        return {key: option for name in names for key, option in TRANSFORMS[name].options.items()}

    def flat(self) -> dict[str, Any]:
        """Every setting that applies, under the name that `Lab.update` takes."""
        values = {"data": self.data} | {name: getattr(self, name) for name, spec in SPECS.items() if spec.applies(self)}
        return values | {name: self.value(name) for name in self.nested()}

    def nested(self) -> dict[str, Option]:
        """The learner's and the transforms' options, by prefixed name."""
        owners = {} if self.is_auto else {"learner": self.learner_specs(), "transformer": self.transformer_specs()}
        return {f"{owner}__{key}": option for owner, specs in owners.items() for key, option in specs.items()}

    def option(self, name: str) -> Option:
        return SPECS[name].option if name in SPECS else self.nested()[name]

    def value(self, name: str) -> Any:
        owner, _, key = name.partition("__")
        return getattr(self, f"{owner}_options").get(key, self.option(name).default) if key else getattr(self, name)


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Settings) if each.metadata}
