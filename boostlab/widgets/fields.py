"""Kinds of control. Each shows a value with `show`, and reports the user's edits to `on_edit`."""

import math
from collections.abc import Callable, Collection, Hashable
from typing import Any

import anywidget
import ipywidgets
from traitlets import Bunch

from boostlab.experiment.settings import Labels
from boostlab.options import Option
from boostlab.widgets.kit import Kit, static

_MOST_ROWS = 5  # of a list from which several are picked
OnEdit = Callable[[Any], object]  # it takes the kind of value that its control holds


class Field:
    def __init__(
        self,
        kit: Kit,
        kind: type[ipywidgets.ValueWidget],
        option: Option,
        on_edit: OnEdit,
        *classes: str,
        **traits: object,
    ) -> None:
        self.widget = kit.make(kind, "field", *classes, description=option.label, help=option.help, **traits)
        self.on_edit, self.is_showing = on_edit, False
        self.widget.observe(self._changed, "value")

    def _changed(self, change: Bunch) -> None:
        if not self.is_showing:
            self.on_edit(self.read())

    def read(self) -> object:
        return self.widget.value

    def show(self, value: object) -> None:
        self.write(value=value)

    def write(self, **traits: object) -> None:
        """Set the widget without reporting it as an edit."""
        self.is_showing = True
        try:
            with self.widget.hold_sync():
                for name, value in traits.items():
                    setattr(self.widget, name, value)
        finally:
            self.is_showing = False


class Slider(Field):
    """A slider made for one value; to show another, make a new one.

    The browser snaps a value to the steps and reports that as an edit, also while new steps are on their way.
    """

    def __init__(self, kit: Kit, option: Option, on_edit: OnEdit, value: float | None, *classes: str) -> None:
        assert option.low is not None and option.high is not None
        self.value, self.is_whole = value, isinstance(option.default, int)
        self.start = option.default if value is None or (option.log and value <= 0) else value
        digits = next((n for n in range(3, 9) if float(f"{self.start:.{n}g}") == self.start), 3)  # all those typed
        kind, step, pattern = ipywidgets.FloatSlider, 0.01, f".{digits}g"
        if option.log:
            kind, step, pattern = ipywidgets.FloatLogSlider, 0.05, ".0f" if self.is_whole else pattern
        elif self.is_whole:
            kind, step, pattern = ipywidgets.IntSlider, 1, "d"
        low, high, place = (math.log10(each) if option.log else each for each in (option.low, option.high, self.start))
        low, high = min(low, place), max(high, place)  # a value from Python may lie beyond the usual ends
        if step != 1 and place > low:
            step = (place - low) / max(1, round((place - low) / step))
        super().__init__(
            kit, kind, option, on_edit, *classes, min=low, max=high, step=step, value=self.start, readout_format=pattern
        )

    def _changed(self, change: Bunch) -> None:
        if not math.isclose(change["new"], self.start, rel_tol=1e-4):
            self.start = self.value = round(change["new"]) if self.is_whole else float(f"{change['new']:.3g}")
            self.on_edit(self.value)


class Readouts(anywidget.AnyWidget):
    """Sends what is typed beside a setting's slider as it was typed. The slider would round it and clip it."""

    _esm = static("readouts.js")


class Choice(Field):
    """A dropdown or a row of buttons. A value that is not on offer is listed as coming from Python."""

    def __init__(
        self,
        kit: Kit,
        option: Option,
        on_edit: OnEdit,
        *classes: str,
        kind: type[ipywidgets.ValueWidget] = ipywidgets.Dropdown,
        **traits: object,
    ) -> None:
        super().__init__(kit, kind, option, on_edit, *classes, **traits)
        self.values: list[object] = []
        self.foreign: list[object] = []

    def read(self) -> object:
        return self.values[self.widget.value]

    def offer(self, labels: Labels, value: object) -> None:
        if _position(list(labels), value) is None:
            self.foreign = [value]  # it stays on offer after another is picked
        self.values = [*labels, *self.foreign]
        names = [
            *labels.values(),
            *(f"{getattr(each, '__name__', type(each).__name__)} (from Python)" for each in self.foreign),
        ]
        self._offer(names, _position(self.values, value))

    def _offer(self, names: list[str], value: int | tuple[int, ...] | None) -> None:
        options = tuple((name, i) for i, name in enumerate(names))
        self.write(**({} if options == self.widget.options else {"options": options}), value=value)


class Several(Choice):
    def __init__(self, kit: Kit, option: Option, on_edit: OnEdit) -> None:
        option = Option(option.label, None, f"{option.help} Hold Ctrl or ⌘ to pick several.")
        super().__init__(kit, option, on_edit, kind=ipywidgets.SelectMultiple)

    def read(self) -> object:
        return [self.values[i] for i in self.widget.value]

    def offer_several(self, labels: Labels, value: Collection[Hashable]) -> None:
        self.values, self.widget.rows = list(labels), min(max(len(labels), 2), _MOST_ROWS)
        self._offer(list(labels.values()), tuple(i for i, each in enumerate(labels) if each in value))


class Typed(Field):
    """Text, reported on Enter. Edits reach `on_edit` unparsed, so that a mistake in them can be shown."""

    def __init__(self, kit: Kit, option: Option, on_edit: OnEdit, *classes: str, placeholder: str = "") -> None:
        super().__init__(
            kit, ipywidgets.Text, option, on_edit, *classes, placeholder=placeholder, continuous_update=False
        )


def _position(values: list[object], value: object) -> int | None:
    is_plain = isinstance(value, str | int)
    return next(
        (
            i
            for i, each in enumerate(values)
            if each is value or (is_plain and type(each) is type(value) and each == value)
        ),
        None,
    )
