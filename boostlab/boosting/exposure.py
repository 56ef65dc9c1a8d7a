"""Exposure: the years, kilometres or people over which each row's events were counted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boostlab.aliases import Array, ColumnName, Table
from boostlab.inputs import as_numbers, column_at, column_position, refuse_rows
from boostlab.loss.base import Loss
from boostlab.loss.links import LOG


@dataclass(frozen=True)
class Exposure:
    """The column of X to which predictions are proportional."""

    name: ColumnName
    position: int

    @classmethod
    def checked(cls, name: ColumnName, X: Table, loss: Loss) -> Self:
        """For these training rows."""
        if loss.link is not LOG:
            raise ValueError(
                f"exposure has no meaning with loss={loss.name!r}. Use it with 'poisson', 'tweedie' or 'gamma', "
                "on a y that is never negative."
            )
        exposure = cls(name, column_position(X, name, "exposure"))
        advice = "Such rows say nothing of the rate: drop them."
        refuse_rows(exposure.values(X) == 0, X, f"The exposure {name!r} is 0", advice)
        return exposure

    def values(self, X: Table) -> Array:
        values = as_numbers(column_at(X, self.position), X, f"The exposure {self.name!r}")[:, 0]
        refuse_rows(values < 0, X, f"The exposure {self.name!r} is negative", "Correct or drop those rows.")
        return values

    def refuse_if_read(self, positions: list[int]) -> None:
        """Raise a ValueError if it is among the columns that a base reads."""
        if self.position in positions:
            raise ValueError(
                f"The base reads the exposure {self.name!r}, which would then count twice. "
                "Give the base as a rate for one unit of it."
            )

    def offset(self, X: Table) -> Array:
        """What it adds to the raw prediction."""
        with np.errstate(divide="ignore"):
            return np.log(self.values(X))

    def others(self, X: Table) -> Array:
        """The positions of the other columns."""
        return np.delete(np.arange(X.shape[1]), self.position)
