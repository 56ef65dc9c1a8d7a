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
from boostlab.widgets.kit import Kit

_FORMULA = ("formula",)  # among the bases on offer; no column has such a name
_BRIEF_LABEL = 8  # characters. Such a label stands beside its control, and a longer one above it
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
        target = [] if settings.data.simulated else ["shown_target"]
        return ["data", *target, "base", *(["constants"] if settings.formulas else [])]
    if group == "main":
        pace = [name for name in names if name in ("n_stages", "learning_rate")]
        return [*(name for name in names if name not in pace), *learner[:1], *pace]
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
        self.wants_formula: Settings | None = None  # those under which Formula was picked as the base, but not typed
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
            typed = Typed(self.kit, option, self.guarded(partial(self.type, name, parse)), "typed", placeholder=example)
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
        option = SPECS[name].option
        field = Choice(self.kit, option, self._setter(name), *["brief"] * (len(option.label) <= _BRIEF_LABEL))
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
            self.kit, Option("Data", None, "An example, or a table of your own."), self._setter("data"), "source"
        )
        return Control([field.widget, *self.after_data], show)

    def _shown_target(self) -> Control:
        """With one target this picks it. With several it picks the one that the charts show."""

        def pick(value: Column) -> None:
            choose = self.commands.show if len(self.settings.target) > 1 else self.commands.update
            choose(target=value)

        def show(settings: Settings) -> None:
            is_fixed = len(settings.target) > 1
            offered = (
                settings.target if is_fixed else dict.fromkeys([*settings.data.possible_targets, *settings.target])
            )
            field.offer(_labelled(offered), settings.target[self._shown(settings)])

        help = "The column to predict. To predict several, see “Data and split”; this then picks the one shown."
        field = Choice(self.kit, Option("Target", None, help), self.guarded(pick), "brief")
        return Control([field.widget], show)

    def _shown(self, settings: Settings) -> int:
        shown = self.session.look.shown_target
        return settings.target.index(shown) if shown in settings.target else 0

    def _shown_base(self) -> OneBase | None:
        settings = self.settings
        return settings.base[min(self._shown(settings), len(settings.base) - 1)]

    def _is_formula(self, base: OneBase | None) -> bool:
        return isinstance(base, str) and base in self.settings.formulas

    def takes_formula(self) -> bool:
        """Whether the Formula box applies. With no base it stands as an invitation."""
        base = self._shown_base()
        return base is None or self._is_formula(base) or self.wants_formula is self.settings

    def _put_base(self, value: OneBase | None) -> None:
        bases = list(self.settings.base if len(self.settings.base) > 1 else (None,) * len(self.settings.target))
        bases[self._shown(self.settings)] = value
        self.commands.update(base=bases)

    def _base(self) -> Control:
        """A column or a formula, for the shown target."""

        def put(value: OneBase | tuple[str] | None) -> None:
            if isinstance(value, tuple):
                self.wants_formula = self.settings
                self.session.say("Type the formula in the box above, and press Enter.")
            else:
                self._put_base(value)

        def show(settings: Settings) -> None:
            base = self._shown_base()
            columns = [name for name in settings.data.columns_of("number") if name not in settings.target]
            chosen = _FORMULA if self._is_formula(base) or self.wants_formula is settings else base
            choice.offer({None: "Best constant", _FORMULA: "Formula"} | _labelled(columns), chosen)

        choice = Choice(self.kit, SPECS["base"].option, self.guarded(put), "brief")
        return Control([choice.widget], show)

    def _formula(self) -> Control:
        def show(settings: Settings) -> None:
            base = self._shown_base()
            typed.show(base if self._is_formula(base) else "")

        help = "Arithmetic on the columns, such as 2 * x^0.5. Put names with spaces in backticks. Press Enter."
        invitation = "Type the model that you trust, such as a * x + b, then Enter"
        put = self.guarded(self._put_base)
        typed = Typed(self.kit, Option("Formula", "", help), put, "typed", "formula", placeholder=invitation)
        return Control([typed.widget], show)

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
