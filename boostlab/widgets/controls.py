"""A control for each setting, made when it is first shown."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import ipywidgets
from ipywidgets import Widget

from boostlab.boosting.bases import OneBase
from boostlab.datasets import EXAMPLES
from boostlab.experiment.pairs import format_constants, format_pairs, parse_constants, parse_number, parse_pairs
from boostlab.experiment.roles import default_inputs
from boostlab.experiment.settings import AUTO, SPECS, Labels, Settings
from boostlab.experiment.source import Column
from boostlab.learners.catalogue import available_learners
from boostlab.loss.losses import LOSSES
from boostlab.options import Option
from boostlab.widgets.commands import Commands
from boostlab.widgets.fields import Choice, Field, OnEdit, Readouts, Several, Slider, Typed
from boostlab.widgets.kit import Kit, set_class

_FORMULA = ("formula",)  # among the bases on offer; no column has such a name
_TYPED = {  # how to read and write each, and an example
    "constants": (parse_constants, format_constants, "a, b = 0.5"),
    "bounds": (parse_pairs, format_pairs, "tau = (0, None)"),
    "options": (parse_pairs, format_pairs, "maxiter = 100"),
    "tol": (lambda text: parse_number(text) if text.strip() else None, lambda tol: str(tol or ""), "1e-7"),
}


@dataclass(frozen=True)
class Control:
    widgets: list[Widget]
    show: Callable[[Settings], None]


def names_in(group: str, settings: Settings) -> list[str]:
    """The settings of one group that apply now."""
    names = [name for name, spec in SPECS.items() if spec.group == group and spec.applies(settings)]
    learner, transforms = (
        [name for name in settings.nested() if name.startswith(owner)] for owner in ("learner", "trans")
    )
    if group == "top":
        return ["data", "shown_target", "base", *(["constants"] if settings.formulas else [])]
    if group == "main":
        return [names[0], *learner[:1], *names[1:]]
    if settings.data.simulated and group in ("data", "simulation"):  # the seed then also draws the sample
        return [name for name in names if name != "random_state"] + ["random_state"] * (group == "simulation")
    if group == "transforms":
        return [*names[:-1], *transforms, names[-1]]
    return [*learner[1:], *names] if group == "learning" else names


def _labelled(columns: Iterable[Column]) -> dict[Hashable, str]:
    return {name: str(name) for name in columns}


class Controls:
    def __init__(self, commands: Commands, kit: Kit, after_data: list[Widget]) -> None:
        self.commands, self.session, self.kit, self.after_data = commands, commands.session, kit, after_data
        self.guarded = self.session.guarded
        self.made: dict[tuple[str, Option | None], Control] = {}
        self.readouts = kit.make(Readouts, "readouts")
        self.readouts.on_msg(self.guarded(lambda _, typed, __: self.type(typed["name"], parse_number, typed["text"])))

    @property
    def settings(self) -> Settings:
        return self.session.settings

    def widgets(self, names: list[str]) -> list[Widget]:
        """The controls for `names`, showing the current settings."""
        settings, shown = self.settings, []
        for name in names:
            key = (name, settings.nested().get(name))
            if key not in self.made:
                self.made[key] = getattr(self, f"_{name}", partial(self._generic, name))()
            self.made[key].show(settings)
            shown += self.made[key].widgets
        return shown

    def type(self, name: str, parse: Callable[[str], object], text: str) -> None:
        """Change a setting to what was typed for it."""
        label = self.settings.option(name).label
        try:
            value = parse(text)
        except ValueError as error:
            self.session.refuse(ValueError(f"{label}: {error}"))
        else:
            self.commands.update(**{name: value})

    def _setter(self, name: str) -> OnEdit:
        return self.guarded(lambda value: self.commands.update(**{name: value}))

    def _generic(self, name: str) -> Control:
        option = self.settings.option(name)
        if name in SPECS and SPECS[name].labels:
            return self._choice(name, partial(_offered, name))
        if name in ("weights", "error_bars", "exposure"):
            return self._choice(name, lambda s: {None: "None", **_labelled(s.data.columns_of("number"))})
        if name in _TYPED:
            parse, write, example = _TYPED[name]
            typed = Typed(self.kit, option, self.guarded(partial(self.type, name, parse)), placeholder=example)
            return Control([typed.widget], lambda settings: typed.show(write(settings.value(name))))
        if not isinstance(option.default, bool):
            return self._slider(name, option)
        field = Field(self.kit, ipywidgets.Checkbox, option, self._setter(name), "switch", indent=False)
        return Control([field.widget], lambda settings: field.show(settings.value(name)))

    def _slider(self, name: str, option: Option) -> Control:
        slider: Slider | None = None
        slide = self.guarded(partial(self.commands.slide, name))

        def show(settings: Settings) -> None:
            nonlocal slider
            if slider is None or slider.value != settings.value(name):
                if slider:
                    self.kit.discard(slider.widget)
                slider = Slider(self.kit, option, slide, settings.value(name), f"setting-{name}")
                control.widgets[:] = [slider.widget]

        control = Control([], show)
        return control

    def _choice(self, name: str, labels: Callable[[Settings], Labels]) -> Control:
        field = Choice(self.kit, SPECS[name].option, self._setter(name))
        return Control([field.widget], lambda settings: field.offer(labels(settings), settings.value(name)))

    def _several(self, name: str, offered: Callable[[Settings], list[Column]], put: OnEdit | None = None) -> Control:
        field = Several(self.kit, SPECS[name].option, put or self._setter(name))

        def show(settings: Settings) -> None:
            chosen = settings.value(name)
            field.offer_several(_labelled(offered(settings)), default_inputs(settings) if chosen is None else chosen)

        return Control([field.widget], show)

    def _loss(self) -> Control:
        def labels(settings: Settings) -> Labels:
            run, offered = self.session.run, SPECS["loss"].labels
            is_chosen = run is not None and run.settings.loss == AUTO and settings.loss == AUTO
            return {**offered, AUTO: f"Auto: {LOSSES[run.loss].label}"} if run and is_chosen else offered

        return self._choice("loss", labels)

    def _target(self) -> Control:
        return self._several("target", lambda settings: settings.data.possible_targets)

    def _features(self) -> Control:
        return self._several("features", lambda s: [name for name in s.data.columns if name not in s.target])

    def _split_by(self) -> Control:
        # With the split, as columns alone would mean groups.
        put = self.guarded(lambda columns: self.commands.update(split=self.settings.split, split_by=columns))
        return self._several("split_by", lambda s: [name for name in s.data.columns if name not in s.target], put)

    def _added(self) -> Control:
        remove = partial(self._setter("added"), ())
        return Control([self.kit.button("Remove added points", SPECS["added"].option.help, remove)], lambda _: None)

    def _data(self) -> Control:
        def show(settings: Settings) -> None:
            source = settings.data
            own = [(each, each.name) for each in (*self.session.work.tables, source) if each.example is None]
            field.offer(
                dict[Hashable, str]([*own, *EXAMPLES.items()]), source.example.name if source.example else source
            )

        field = Choice(
            self.kit, Option("Data", None, "An example, or a table of your own."), self._setter("data"), "roomy"
        )
        return Control([field.widget, *self.after_data], show)

    def _shown_target(self) -> Control:
        """With one target this picks it. With several it picks the one that the charts show."""

        def pick(value: Column) -> None:
            choose = self.commands.show if len(self.settings.target) > 1 else self.commands.update
            choose(target=value)

        def show(settings: Settings) -> None:
            is_fixed = len(settings.target) > 1 or settings.data.simulated
            offered = (
                settings.target if is_fixed else dict.fromkeys([*settings.data.possible_targets, *settings.target])
            )
            field.offer(_labelled(offered), settings.target[self._shown(settings)])

        help = "The column to predict. To predict several, see “Data and split”; this then picks the one shown."
        field = Choice(self.kit, Option("Target", None, help), self.guarded(pick), "slim")
        return Control([field.widget], show)

    def _shown(self, settings: Settings) -> int:
        shown = self.session.look.shown_target
        return settings.target.index(shown) if shown in settings.target else 0

    def _base(self) -> Control:
        """A column or a formula, for the shown target."""

        def put(value: OneBase | tuple[str]) -> None:
            if isinstance(value, tuple):
                self.session.say("Type the formula in the box beside it, and press Enter.")
                return
            bases = list(self.settings.base if len(self.settings.base) > 1 else (None,) * len(self.settings.target))
            bases[self._shown(self.settings)] = value
            self.commands.update(base=bases)

        def show(settings: Settings) -> None:
            base = settings.base[min(self._shown(settings), len(settings.base) - 1)]
            is_formula = isinstance(base, str) and base in settings.formulas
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
        labels = {**SPECS["column_transforms"].labels, None: "As the others"}
        return self._by_column("column_transforms", "Its transform", labels, ("number", "date"))

    def _monotone(self) -> Control:
        return self._by_column("monotone", "Its direction", {None: "Free", 1: "Rising", -1: "Falling"}, ("number",))

    def _by_column(self, name: str, title: str, labels: Labels, kinds: tuple[str, ...]) -> Control:
        """One dropdown picks an input, and the other sets its value."""
        option = SPECS[name].option
        picked: Column | None = None

        def pick(value: Column) -> None:
            nonlocal picked
            picked = value
            show(self.settings)

        def put(value: Hashable) -> None:
            self.commands.update(**{name: {**dict(self.settings.value(name) or ()), picked: value}})

        def show(settings: Settings) -> None:
            nonlocal picked
            given, inputs = dict(settings.value(name) or ()), set(settings.features or settings.data.columns)
            offered = [
                each for each in settings.data.columns_of(*kinds) if each in inputs and each not in settings.target
            ]
            names = {each: str(each) for each in offered} | {each: f"{each}: {labels[given[each]]}" for each in given}
            picked = picked if picked in names else next(iter(names), None)
            column.offer(names or {None: "None"}, picked)
            choice.offer(labels, given.get(picked))

        column = Choice(self.kit, option, self.guarded(pick))
        choice = Choice(self.kit, replace(option, label=title), self.guarded(put))
        return Control([column.widget, choice.widget], show)


def _offered(name: str, settings: Settings) -> Labels:
    labels = SPECS[name].labels
    if name == "learner":
        return {key: labels[key] for key in (AUTO, *available_learners())}
    if name == "split" and not settings.data.has_published_split:
        return {key: label for key, label in labels.items() if key != "published"}
    return labels
