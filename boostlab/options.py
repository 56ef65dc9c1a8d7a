"""The description of one setting, from which its check and its control both derive."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Option:
    """A setting: its label, default and help text. If it is a number, its slider runs from `low` to `high`."""

    label: str
    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    log: bool = False

    def check(self, name: str, value: object) -> None:
        """Refuse a value of the wrong kind. Numbers may lie beyond the slider's ends."""
        if isinstance(self.default, bool):
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {value!r}.")
        elif self.low is not None:
            check_number(name, value, whole=isinstance(self.default, int))


def check_number(
    name: str,
    value: object,
    *,
    whole: bool = False,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float = math.inf,
) -> None:
    """Raise a ValueError that names the setting unless `value` is a finite number within the bounds."""
    if isinstance(value, Real) and not isinstance(value, bool) and (isinstance(value, Integral) or not whole):
        number = float(value)
        if at_least <= number <= at_most and above < number < below:
            return
    bounds = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    wanted = " and ".join(f"{word} {bound:,.10g}" for word, bound in bounds.items() if math.isfinite(bound))
    raise ValueError(f"{name} must be a {'whole ' if whole else ''}number {wanted}".rstrip() + f", not {value!r}.")
