"""The one description of a run. Controls, exported code and saved files all derive from it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeVar

from boostlab.boosting.bases import OneBase
from boostlab.experiment.source import Column, Keywords, Source
from boostlab.features import TARGET_TRANSFORMS, TRANSFORMS
from boostlab.features.targets import TargetTransform
from boostlab.features.transforms import Transforms
from boostlab.learners.entries import CATALOGUE, DEFAULT
from boostlab.loss.base import Loss
from boostlab.loss.line_search import DEFAULT_SOLVER, SOLVERS
from boostlab.loss.links import LOG
from boostlab.loss.losses import LOSSES
from boostlab.options import Option
from boostlab.protocols import Regressor

Labels: TypeAlias = Mapping[Hashable, str]
AUTO = "auto"
MAX_PANEL_STAGES = 2000
SPLITS: Labels = {
    "shuffled": "Shuffled rows",
    "grouped": "Whole groups",
    "ordered": "Latest rows",
    "range": "Beyond a column's range",
    "published": "The published split",
}
SEARCHES: Labels = {
    "exact": "Exact",
    "minimize": "scipy minimize",
    "basinhopping": "scipy basinhopping",
    "none": "None (c = 1)",
}

T = TypeVar("T")
Bounds: TypeAlias = dict[str, tuple[float | None, float | None]]
Condition = Callable[["Settings"], bool]


@dataclass(frozen=True)
class Spec:
    """What the panel knows of a setting."""

    option: Option
    group: str
    applies: Condition
    choices: Callable[[], Labels]  # asked each time, as a user may register a loss or a learner at any moment

    @property
    def labels(self) -> Labels:
        """The named choices, if it has any."""
        return self.choices()


def _setting(
    default: T,
    label: str,
    help: str,
    group: str,
    when: Condition = lambda s: True,
    labels: Callable[[], Labels] = dict,
    low: float | None = None,
    high: float | None = None,
    log: bool = False,
) -> T:
    spec = Spec(Option(label, default, help, low, high, log), group, when, labels)
    return field(default=default, metadata={"spec": spec})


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


def _loss_takes(parameter: str) -> Condition:
    def applies(s: "Settings") -> bool:
        names = [s.loss, s.line_search_loss if _searching(s) else None]
        return any(parameter in LOSSES[name].parameters for name in names if name in LOSSES)

    return applies


def _takes_power(s: "Settings") -> bool:
    return _loss_takes("power")(s) or (s.loss == AUTO and s.power != SPECS["power"].option.default)


def _takes_exposure(s: "Settings") -> bool:
    return _real(s) and (s.exposure is not None or s.loss == AUTO or LOSSES[s.loss].link is LOG)


def title(loss: type[Loss]) -> str:
    return f"{loss.label[0].upper()}{loss.label[1:]}"


def _losses() -> Labels:
    return {name: f"{title(loss)} ({name})" for name, loss in LOSSES.items()}


def _learners() -> Labels:
    return {AUTO: "Auto (tunes itself)", **{name: entry.label for name, entry in CATALOGUE.items()}}


def _transforms() -> Labels:
    return {None: "None", **{name: entry.label for name, entry in TRANSFORMS.items()}}


def _target_transforms() -> Labels:
    return {None: "None", **{name: label for name, (label, _) in TARGET_TRANSFORMS.items()}}


@dataclass(frozen=True, eq=False)
class Settings:
    """Change these with `changes.change`, which checks them and keeps them consistent."""

    # fmt: off
    data: Source
    target: tuple[Column, ...] = _setting((), "Targets", "The columns to predict.", "data", _real)
    features: tuple[Column, ...] | None = _setting(None, "Inputs",
        "The columns that the learner may use, besides those that the base reads.", "data", _real)
    base: tuple[OneBase, ...] = _setting((), "Base", "The model that boosting starts from.", "top")
    constants: dict[str, float | None] | None = _setting(None, "Fit constants",
        "Names in the formula to fit on the training rows. Starting values are optional: a, b = 0.5.", "top")
    bounds: Bounds | None = _setting(None, "Bounds", "Limits for constants, with None for no limit: tau = (0, None).",
        "data", lambda s: bool(s.constants and s.formulas))
    weights: Column | None = _setting(None, "Weights", "A column that says how much each row counts.", "data", _real)
    error_bars: Column | None = _setting(None, "Error bars",
        "A column of standard errors. Each row counts as one over its square, and they set the constants' errors.",
        "data", _real)
    exposure: Column | None = _setting(None, "Exposure",
        "A column such as years at risk. Predictions are proportional to it, and the base is a rate for one unit.",
        "data", _takes_exposure)
    split: str = _setting("shuffled", "Hold out",
        "Which rows are kept from the fit, to test it. The verdict splits the same way.", "data",
        labels=lambda: SPLITS)
    split_by: tuple[Column, ...] = _setting((), "By column", "The group, time or range column.", "data",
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
        "simulation", lambda s: bool(s.added))

    learner: str | Regressor = _setting(DEFAULT, "Learner", "What each stage fits to the remaining error.", "main",
        labels=_learners)
    loss: str = _setting(AUTO, "Loss",
        "How errors are counted. Automatic sees counts and probabilities; absolute error and Huber resist outliers.",
        "main", labels=lambda: {AUTO: "Automatic", **_losses()})
    power: float = _setting(1.5, "Tweedie power", "Near 1 is like Poisson, and near 2 like gamma.", "main",
        _takes_power, low=1.01, high=1.99)
    quantile: float = _setting(0.9, "Quantile level", "The share of rows that should lie below the prediction.", "main",
        _loss_takes("quantile"), low=0.01, high=0.99)
    n_stages: int = _setting(100, "Stages", "How many corrections are added to the base.", "main", _manual,
        low=1, high=300)
    learning_rate: float = _setting(0.1, "Learning rate", "The share of each correction that is kept.", "main", _manual,
        low=0.01, high=1, log=True)

    monotone: dict[Column, int] | None = _setting(None, "Monotone in",
        "Keep the correction rising (1) or falling (-1) with an input.", "learning")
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

    transformer: Transforms = _setting(None, "Feature transform", "Applied to the inputs, for the learner only.",
        "transforms", _manual, labels=_transforms)
    column_transforms: tuple[tuple[Column, str], ...] = _setting((), "For one column",
        "Give one input a transform of its own.", "transforms", _manual, labels=_transforms)
    target_transformer: TargetTransform | None = _setting(None, "Target transform",
        "Applied to the target and the base together. Charts and scores stay in the target's units.", "transforms",
        labels=_target_transforms)

    opt_method: str = _setting("exact", "Line search", "How each stage's coefficient c is found.", "search", _manual,
        labels=lambda: SEARCHES)
    line_search_loss: str | None = _setting(None, "Its loss", "The loss that the line search minimises.", "search",
        _searching, labels=lambda: {None: "The boosting loss", **_losses()})
    regularization: float = _setting(0.0, "Penalty on c",
        "An L1 penalty, which sets the coefficient of a weak stage to zero.", "search", _searching, low=0, high=1)
    method: str = _setting(DEFAULT_SOLVER, "Solver", "scipy's local solver.", "search", _scipy,
        labels=lambda: {name: name for name in SOLVERS})
    init_guess: float = _setting(1.0, "First guess", "Where the solver starts.", "search", _scipy, low=-2, high=5)
    tol: float | None = _setting(None, "Tolerance", "When the solver stops. Blank is scipy's default.", "search",
        _scipy)
    options: Keywords | None = _setting(None, "Solver options", "Such as maxiter = 100.", "search", _scipy)
    niter: int = _setting(10, "Hops", "How many random jumps basin-hopping makes.", "search", _hopping, low=1, high=100)
    T: float = _setting(1.0, "Temperature", "Higher values accept worse jumps more often.", "search", _hopping,
        low=0.01, high=10, log=True)
    # fmt: on

    learner_options: dict[str, Keywords] = field(default_factory=dict)  # by learner
    transformer_options: Keywords = field(default_factory=dict)
    split_is_default: bool = False  # whether the table chose the split, by having dates or not
    # What was chosen for other targets and kinds of split, to come back with them.
    bases_by_target: dict[Column, OneBase] = field(default_factory=dict)
    columns_by_split: dict[str, tuple[Column, ...]] = field(default_factory=dict)

    @property
    def is_auto(self) -> bool:
        return isinstance(self.learner, str) and self.learner == AUTO

    @property
    def formulas(self) -> list[str]:
        """The bases that are typed formulas."""
        return [base for base in self.base if isinstance(base, str) and base not in self.data.frame]

    @property
    def own_learner_options(self) -> Keywords:
        return self.learner_options.get(self.learner, {}) if isinstance(self.learner, str) else {}

    def learner_specs(self) -> dict[str, Option]:
        """The options of the chosen catalogue learner."""
        return {} if self.is_auto or not isinstance(self.learner, str) else CATALOGUE[self.learner].options

    def transformer_specs(self) -> dict[str, Option]:
        """The options of the named transforms in use."""
        names = [name for name in (self.transformer, *dict(self.column_transforms).values()) if isinstance(name, str)]
        return {key: option for name in names for key, option in TRANSFORMS[name].options.items()}

    def flat(self) -> Keywords:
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
        if not key:
            return getattr(self, name)
        options = self.own_learner_options if owner == "learner" else self.transformer_options
        return options.get(key, self.option(name).default)


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Settings) if each.metadata}
