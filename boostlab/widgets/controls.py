"""A control for each setting, made when it is first shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import ipywidgets

from boostlab.datasets import EXAMPLES
from boostlab.experiment.pairs import format_pairs, parse_pairs
from boostlab.experiment.problem import default_inputs
from boostlab.experiment.settings import AUTO, SPECS, Settings
from boostlab.experiment.source import Source
from boostlab.learners.catalogue import available_learners
from boostlab.options import Option
from boostlab.widgets.fields import Choice, Field, Several, Slider, Typed
from boostlab.widgets.kit import Kit, set_class

if TYPE_CHECKING:
    from boostlab.widgets.lab import Lab

_FORMULA: Any = object()
_KEPT_TABLES = 3


@dataclass(frozen=True)
class Control:
    widgets: list[Any]
    show: Callable[[Settings], None]


def names_in(group: str, settings: Settings) -> list[str]:
    """The settings of one group that apply now."""
    names = [name for name, spec in SPECS.items() if spec.group == group and spec.applies(settings)]
    learner, transforms = (
        [name for name in settings.nested() if name.startswith(owner)] for owner in ("learner", "trans")
    )
    if group == "top":
        return ["data", "shown_target", "base", *(["constants"] if _formulas(settings) else [])]
    if group == "main":
        return [names[0], *learner[:1], *names[1:]]
    if settings.data.simulated and group in ("data", "simulation"):  # the seed then also draws the sample
        return [name for name in names if name != "random_state"] + ["random_state"] * (group == "simulation")
    if group == "transforms":
        return [*names[:-1], *transforms, names[-1]]
    return [*learner[1:], *names] if group == "learning" else names


def _formulas(settings: Settings) -> list[str]:
    return [base for base in settings.base if isinstance(base, str) and base not in settings.data.columns]


def _labelled(columns: Any) -> dict[Any, str]:
    return {name: str(name) for name in columns}


class Controls:
    def __init__(self, lab: "Lab", kit: Kit, guarded: Callable[..., Any], after_data: list[Any]) -> None:
        self.lab, self.kit, self.guarded, self.after_data = lab, kit, guarded, after_data
        self.made: dict[tuple[str, Option | None], Control] = {}
        self.own_tables: dict[Source, Settings] = {}  # the user's tables, with their settings, to come back to

    @property
    def settings(self) -> Settings:
        return self.lab.session.settings

    def widgets(self, names: list[str]) -> list[Any]:
        """The controls for `names`, showing the current settings."""
        settings, shown = self.settings, []
        if settings.data.example is None:
            self.own_tables = dict([*(self.own_tables | {settings.data: settings}).items()][-_KEPT_TABLES:])
        for name in names:
            key = (name, settings.nested().get(name))
            if key not in self.made:
                self.made[key] = getattr(self, f"_{name}", partial(self._generic, name))()
            self.made[key].show(settings)
            shown += self.made[key].widgets
        return shown

    def _setter(self, name: str, parse: Callable[[Any], Any] = lambda value: value) -> Any:
        return self.guarded(lambda value: self.lab.update(**{name: parse(value)}))

    def _generic(self, name: str) -> Control:
        option = self.settings.option(name)
        if name in SPECS and SPECS[name].labels:
            return self._choice(name, lambda settings: _offered(name, settings))
        if name in ("weights", "error_bars"):
            return self._choice(name, lambda s: {None: "None"} | _labelled(s.data.columns_of("number")))
        if name in ("constants", "options"):
            hint = "a = 1, b = 0.5" if name == "constants" else "maxiter = 100"
            typed = Typed(self.kit, option, self._setter(name, parse_pairs), placeholder=hint)
            return Control([typed.widget], lambda settings: typed.show(format_pairs(settings.value(name))))
        if not isinstance(option.default, bool):
            return self._slider(name, option)
        field = Field(self.kit, ipywidgets.Checkbox, option, self._setter(name), "switch", indent=False)
        return Control([field.widget], lambda settings: field.show(settings.value(name)))

    def _slider(self, name: str, option: Option) -> Control:
        slider: Slider | None = None

        def show(settings: Settings) -> None:
            nonlocal slider
            if slider is None or slider.value != settings.value(name):
                if slider:
                    self.kit.discard(slider.widget)
                slider = Slider(self.kit, option, self._setter(name), settings.value(name))
                control.widgets[:] = [slider.widget]

        control = Control([], show)
        return control

    def _choice(self, name: str, labels: Callable[[Settings], dict[Any, str]]) -> Control:
        field = Choice(self.kit, SPECS[name].option, self._setter(name))
        return Control([field.widget], lambda settings: field.offer(labels(settings), settings.value(name)))

    def _several(self, name: str, offered: Callable[[Settings], Any]) -> Control:
        field = Several(self.kit, SPECS[name].option, self._setter(name))

        def show(settings: Settings) -> None:
            default = default_inputs(settings)
            field.offer(_labelled(offered(settings)), default if settings.value(name) is None else settings.value(name))

        return Control([field.widget], show)

    def _target(self) -> Control:
        return self._several("target", lambda settings: settings.data.columns_of("number"))

    def _features(self) -> Control:
        return self._several("features", lambda s: [name for name in s.data.columns if name not in s.target])

    def _split_by(self) -> Control:
        return self._several("split_by", lambda s: [name for name in s.data.columns if name not in s.target])

    def _tol(self) -> Control:
        setter = self._setter("tol", lambda text: float(text) if text.strip() else None)
        field = Typed(self.kit, SPECS["tol"].option, setter, placeholder="1e-7")
        return Control([field.widget], lambda settings: field.show("" if settings.tol is None else repr(settings.tol)))

    def _added(self) -> Control:
        button = self.kit.make(
            ipywidgets.Button, "button", description="Remove added points", help=SPECS["added"].option.help
        )
        button.on_click(self._setter("added", lambda _: ()))
        return Control([button], lambda settings: None)

    def _data(self) -> Control:
        def pick(value: Any) -> None:
            if value in self.own_tables:
                self.lab.session.refit(replace(self.own_tables[value]))
            else:
                self.lab.update(data=value)

        def show(settings: Settings) -> None:
            source = settings.data
            field.offer(
                {each: each.name for each in self.own_tables} | EXAMPLES,
                source.example.name if source.example else source,
            )

        field = Choice(
            self.kit, Option("Data", None, "An example, or a table of your own."), self.guarded(pick), "roomy"
        )
        return Control([field.widget, *self.after_data], show)

    def _shown_target(self) -> Control:
        """With one target this picks it. With several it picks the one that the charts show."""

        def pick(value: Any) -> None:
            self.lab.show(target=value) if len(self.settings.target) > 1 else self.lab.update(target=value)

        def show(settings: Settings) -> None:
            is_fixed = len(settings.target) > 1 or settings.data.simulated
            offered = (
                settings.target if is_fixed else dict.fromkeys([*settings.data.columns_of("number"), *settings.target])
            )
            field.offer(_labelled(offered), settings.target[self._shown(settings)])

        help = "The column to predict. To predict several, see “Data and split”; this then picks the one shown."
        field = Choice(self.kit, Option("Target", None, help), self.guarded(pick), "slim")
        return Control([field.widget], show)

    def _shown(self, settings: Settings) -> int:
        shown = self.lab.session.look.shown_target
        return settings.target.index(shown) if shown in settings.target else 0

    def _base(self) -> Control:
        """A column or a formula, for the shown target."""

        def put(value: Any) -> None:
            if value is _FORMULA:
                self.lab.session.set(notice="Type the formula in the box beside it, and press Enter.")
                return
            bases = list(self.settings.base) if len(self.settings.base) > 1 else [None] * len(self.settings.target)
            bases[self._shown(self.settings)] = value
            self.lab.update(base=bases)

        def show(settings: Settings) -> None:
            base = settings.base[min(self._shown(settings), len(settings.base) - 1)]
            is_formula = isinstance(base, str) and base in _formulas(settings)
            columns = [name for name in settings.data.columns_of("number") if name not in settings.target]
            choice.offer(
                {None: "Best constant", _FORMULA: "Formula"} | _labelled(columns), _FORMULA if is_formula else base
            )
            typed.show(base if is_formula else "")
            set_class(typed.widget, "long", len(typed.widget.value) > 28)

        help = "Arithmetic on the columns, such as 2 * x^0.5. Put names with spaces in backticks. Press Enter."
        choice = Choice(self.kit, SPECS["base"].option, self.guarded(put), "slim")
        typed = Typed(
            self.kit,
            Option("Formula", "", help),
            self.guarded(put),
            "formula",
            placeholder="Type a formula, then Enter",
        )
        return Control([choice.widget, typed.widget], show)

    def _column_transforms(self) -> Control:
        """One dropdown picks the column, and the other sets its transform."""
        spec, picked = SPECS["column_transforms"], [None]

        def pick(value: Any) -> None:
            picked[0] = value
            show(self.settings)

        def show(settings: Settings) -> None:
            given, inputs = dict(settings.column_transforms), settings.features or settings.data.columns
            names = [n for n in settings.data.columns_of("number", "date") if n in inputs and n not in settings.target]
            picked[0] = picked[0] if picked[0] in names else next(iter(names), None)
            labels = {name: f"{name}: {given[name]}" if name in given else str(name) for name in names}
            column.offer(labels or {None: "None"}, picked[0])
            transform.offer(spec.labels | {None: "As the others"}, given.get(picked[0]))

        setter = self._setter(
            "column_transforms", lambda name: dict(self.settings.column_transforms) | {picked[0]: name}
        )
        column = Choice(self.kit, spec.option, self.guarded(pick))
        transform = Choice(self.kit, replace(spec.option, label="Its transform"), setter)
        return Control([column.widget, transform.widget], show)


def _offered(name: str, settings: Settings) -> dict[Any, str]:
    labels, example = SPECS[name].labels, settings.data.example
    if name == "learner":
        return {key: labels[key] for key in (AUTO, *available_learners())}
    if name == "split" and not (example and "split" in example.frame):
        return {key: label for key, label in labels.items() if key != "published"}
    return labels
