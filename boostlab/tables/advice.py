"""The error for a file that a reading option would settle, worded for the place where the user types it."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from boostlab.tables.options import OptionValue

Place = Literal["argument", "read_options", "box", "command"]

MOST_LISTED = 50  # lines or values in one choice
_LISTS = ("skip_lines", "na_values", "text_columns")


class Choice(NamedTuple):
    options: Mapping[str, OptionValue]  # to set on top of those already given
    effect: str


def leaving_out(lines: Sequence[int]) -> Choice:
    effect = "to leave it out" if len(lines) == 1 else "to leave out it and others like it"
    return Choice({"skip_lines": list(lines[:MOST_LISTED])}, effect)


class OptionNeeded(ValueError):
    """A cause, and the choices that settle it.

    >>> error = OptionNeeded("Line 3 is short.", Choice({"pad": True}, "to fill it"))
    >>> print(error.worded("command"))
    Line 3 is short. Run it with --read "pad=True" to fill it.
    """

    def __init__(self, cause: str, *choices: Choice) -> None:
        super().__init__(cause, *choices)
        self.cause, self.choices = cause, list(choices)
        self.given: Mapping[str, OptionValue] = {}

    def __str__(self) -> str:
        return self.worded("argument")

    def after(self, label: str, given: Mapping[str, OptionValue]) -> "OptionNeeded":
        """This error for a named file. Its lists take in what was given, so following it undoes no earlier advice."""
        choices = [Choice(_extended(options, given), effect) for options, effect in self.choices]
        error = OptionNeeded(label + self.cause, *choices)
        error.given = given
        return error

    def worded(self, place: Place, box: str = "Reading options") -> str:
        """The message, for someone who has an argument, `read_options=`, the panel's box or `--read` at hand."""
        opening = {
            "argument": "Pass the argument",
            "read_options": "Pass",
            "box": f"In the {box} box, set",
            "command": "Run it with",
        }
        advice = ", or ".join(f"{self._typed(options, place)} {effect}" for options, effect in self.choices)
        return f"{self.cause} {opening[place]} {advice}."

    def _typed(self, options: Mapping[str, OptionValue], place: Place) -> str:
        if place in ("argument", "box"):
            return _pairs(options)
        pairs = _pairs({**self.given, **options})  # these two replace all that was given
        if place == "read_options":
            return f"read_options=dict({pairs})"
        return f"--read {shlex.quote(pairs)}" if re.search(r'["$`\\!]', pairs) else f'--read "{pairs}"'


def _pairs(options: Mapping[str, OptionValue]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _extended(options: Mapping[str, OptionValue], given: Mapping[str, OptionValue]) -> dict[str, OptionValue]:
    extended = dict(options)
    for name in _LISTS:
        old, new = given.get(name), options.get(name)
        if isinstance(old, list | tuple) and isinstance(new, list):
            extended[name] = [*old, *new]
    return extended
