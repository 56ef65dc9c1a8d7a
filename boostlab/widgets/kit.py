"""Making widgets so that all of them can be closed."""

from collections.abc import Callable
from importlib.resources import files
from typing import TypeVar

import ipywidgets
from ipywidgets import Widget

W = TypeVar("W", bound=Widget)


def static(name: str) -> str:
    return (files("boostlab.widgets") / "static" / name).read_text(encoding="utf-8")


class Kit:
    """Its widgets share one layout and one style per kind, which would otherwise triple their number."""

    def __init__(self) -> None:
        self.layout = ipywidgets.Layout()
        self.styles: dict[type[Widget], Widget] = {}
        self.made: list[Widget] = [self.layout]

    def make(self, kind: type[W], *classes: str, help: str = "", **traits: object) -> W:
        known = kind.class_trait_names()
        if help:  # ipywidgets 7 has `tooltip` on buttons only
            traits["tooltip" if "tooltip" in known else "description_tooltip"] = help
        if kind in self.styles:
            traits["style"] = self.styles[kind]
        widget = kind(layout=self.layout, **traits)
        with widget.hold_sync():
            for name in classes:
                set_class(widget, name, True)
        if "style" in known:
            self.styles[kind] = widget.style
        return self.own(widget)

    def box(self, name: str, *children: Widget) -> ipywidgets.Box:
        return self.make(ipywidgets.Box, name, children=children)

    def button(self, label: str, help: str, act: Callable[[], object], *classes: str) -> ipywidgets.Button:
        button = self.make(ipywidgets.Button, *(classes or ["button"]), description=label, help=help)
        button.on_click(lambda _: act())
        return button

    def own(self, widget: W) -> W:
        self.made.append(widget)
        return widget

    def discard(self, widget: Widget) -> None:
        self.made.remove(widget)
        widget.unobserve_all()
        widget.close()

    def close(self) -> None:
        self.made += self.styles.values()
        for widget in self.made[::-1]:
            self.discard(widget)


def set_class(widget: ipywidgets.DOMWidget, name: str, on: bool) -> None:
    (widget.add_class if on else widget.remove_class)(f"boostlab-{name}")
