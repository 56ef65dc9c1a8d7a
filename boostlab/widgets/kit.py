"""Making widgets so that all of them can be closed."""

from importlib.resources import files
from typing import Any

import ipywidgets


def static(name: str) -> str:
    return (files("boostlab.widgets") / "static" / name).read_text(encoding="utf-8")


class Kit:
    """Its widgets share one layout and one style per kind, which would otherwise triple their number."""

    def __init__(self) -> None:
        self.layout = ipywidgets.Layout()
        self.styles: dict[type, Any] = {}
        self.made: list[Any] = [self.layout]

    def make(self, kind: Any, *classes: str, help: str = "", **traits: Any) -> Any:
        known = kind.class_trait_names()
        if help:  # ipywidgets 7 has `tooltip` on buttons only
            traits["tooltip" if "tooltip" in known else "description_tooltip"] = help
        if kind in self.styles:
            traits["style"] = self.styles[kind]
        widget = kind(layout=self.layout, _dom_classes=[f"boostlab-{name}" for name in classes], **traits)
        if "style" in known:
            self.styles[kind] = widget.style
        return self.own(widget)

    def box(self, name: str, *children: Any) -> Any:
        return self.make(ipywidgets.Box, name, children=children)

    def own(self, widget: Any) -> Any:
        self.made.append(widget)
        return widget

    def discard(self, widget: Any) -> None:
        self.made.remove(widget)
        widget.unobserve_all()
        widget.close()

    def close(self) -> None:
        self.made += self.styles.values()
        for widget in self.made[::-1]:
            self.discard(widget)


def set_class(widget: Any, name: str, on: bool) -> None:
    (widget.add_class if on else widget.remove_class)(f"boostlab-{name}")
