"""Kinds of control. Each shows a value with `show`, and reports the user's edits to `on_edit`."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets

from boostlab.options import Option
from boostlab.widgets.kit import Kit

OnEdit = Callable[[Any], None]


class Field:
    def __init__(self, kit: Kit, kind: Any, option: Option, on_edit: OnEdit, *classes: str, **traits: Any) -> None:
        self.widget = kit.make(kind, "field", *classes, description=option.label, help=option.help, **traits)
        self.on_edit, self.is_showing = on_edit, False
        self.widget.observe(self._changed, "value")

    def _changed(self, change: Any) -> None:
        if not self.is_showing:
            self.on_edit(self.read(change["new"]))

    def read(self, value: Any) -> Any:
        return value

    def show(self, value: Any) -> None:
        self.write(value=value)

    def write(self, **traits: Any) -> None:
        """Set the widget without reporting it as an edit."""
        self.is_showing = True
        try:
            with self.widget.hold_sync():
                for name, value in traits.items():
                    setattr(self.widget, name, value)
        finally:
            self.is_showing = False


class Slider(Field):
    def __init__(self, kit: Kit, option: Option, on_edit: OnEdit) -> None:
        assert option.low is not None and option.high is not None
        self.option, self.is_whole = option, isinstance(option.default, int)
        self.ends = (math.log10(option.low), math.log10(option.high)) if option.log else (option.low, option.high)
        kind, step, pattern = ipywidgets.FloatSlider, 0.01, ".2f"
        if option.log:
            kind, step, pattern = ipywidgets.FloatLogSlider, 0.02, ".0f" if self.is_whole else ".2g"
        elif self.is_whole:
            kind, step, pattern = ipywidgets.IntSlider, 1, "d"
        span = {"min": self.ends[0], "max": self.ends[1], "step": step, "readout_format": pattern}
        super().__init__(kit, kind, option, on_edit, value=option.default, **span)

    def read(self, value: Any) -> Any:
        return round(value) if self.is_whole else float(f"{value:.2g}" if self.option.log else f"{value:.6g}")

    def show(self, value: Any) -> None:
        if value is None or (self.option.log and value <= 0) or self.read(self.widget.value) == value:
            return
        place = math.log10(value) if self.option.log else value  # a value from Python may lie beyond the usual ends
        self.write(min=min(self.ends[0], place), max=max(self.ends[1], place), value=value)


class Choice(Field):
    """A dropdown or a row of buttons. A value that is not on offer is listed as coming from Python."""

    def __init__(
        self, kit: Kit, option: Option, on_edit: OnEdit, *classes: str, kind: Any = None, **traits: Any
    ) -> None:
        super().__init__(kit, kind or ipywidgets.Dropdown, option, on_edit, *classes, **traits)
        self.values: list[Any] = []
        self.foreign: list[Any] = []

    def read(self, value: Any) -> Any:
        return self.values[value]

    def offer(self, labels: dict[Any, str], value: Any) -> None:
        if _position(list(labels), value) is None:
            self.foreign = [value]  # it stays on offer after another is picked
        self.values = [*labels, *self.foreign]
        names = [
            *labels.values(),
            *(f"{getattr(each, '__name__', type(each).__name__)} (from Python)" for each in self.foreign),
        ]
        self._offer(names, _position(self.values, value))

    def _offer(self, names: list[str], value: Any) -> None:
        options = tuple((name, i) for i, name in enumerate(names))
        self.write(**({} if options == self.widget.options else {"options": options}), value=value)


class Several(Choice):
    def __init__(self, kit: Kit, option: Option, on_edit: OnEdit) -> None:
        option = Option(option.label, None, f"{option.help} Hold Ctrl or ⌘ to pick several.")
        super().__init__(kit, option, on_edit, kind=ipywidgets.SelectMultiple, rows=4)

    def read(self, value: Any) -> Any:
        return [self.values[i] for i in value]

    def offer(self, labels: dict[Any, str], value: Any) -> None:
        self.values = list(labels)
        self._offer(list(labels.values()), tuple(i for i, each in enumerate(labels) if each in value))


class Typed(Field):
    """Text, reported on Enter. Edits reach `on_edit` unparsed, so that a mistake in them can be shown."""

    def __init__(self, kit: Kit, option: Option, on_edit: OnEdit, *classes: str, placeholder: str = "") -> None:
        super().__init__(
            kit, ipywidgets.Text, option, on_edit, *classes, placeholder=placeholder, continuous_update=False
        )


def _position(values: list[Any], value: Any) -> int | None:
    is_plain = isinstance(value, str | int)
    return next(
        (
            i
            for i, each in enumerate(values)
            if each is value or (is_plain and type(each) is type(value) and each == value)
        ),
        None,
    )
