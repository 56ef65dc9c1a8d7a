"""Where the panel's data came from."""

import os
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from boostlab.datasets import Example, load_example
from boostlab.datasets.examples import example_name
from boostlab.features.encoding import column_kind
from boostlab.inputs import as_table
from boostlab.tables import read_table


@dataclass(frozen=True, eq=False)
class Source:
    """A table: an example, a file with the arguments that read it, or a DataFrame."""

    name: str
    frame: pd.DataFrame = field(repr=False)
    example: Example | None = None
    path: str | None = None  # for exported code only; never opened again
    read_options: dict[str, Any] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        return bool(self.example and self.example.simulated)

    @property
    def columns(self) -> list[Any]:
        return list(self.frame.columns)

    def columns_of(self, *kinds: str) -> list[Any]:
        return [name for name, column in self.frame.items() if column_kind(column) in kinds]


def from_example(name: str) -> Source:
    example = load_example(name)
    return Source(example.title, example.frame, example)


def from_file(path: Any, name: str, read_options: dict[str, Any]) -> Source:
    """`name` is what the user calls the file, which for an upload is not its path."""
    try:
        frame = read_table(path, name=Path(name).name, **read_options)
    except TypeError as error:  # an option that the reader does not have
        raise ValueError(f"Cannot read {name}: {error}") from error
    return Source(Path(name).name, frame, path=name, read_options=read_options)


def open_source(data: Any, read_options: dict[str, Any] | None = None) -> Source:
    """The source for a DataFrame, a path, or an example or its name."""
    if isinstance(data, Source):
        return data
    if isinstance(data, Example):
        return from_example(data.name)
    if isinstance(data, str) and not Path(data).suffix and not Path(data).is_file():
        return from_example(example_name(data))
    if isinstance(data, str | os.PathLike):
        return from_file(data, str(Path(data).expanduser().resolve()), read_options or {})
    table = as_table(pd.DataFrame(data) if isinstance(data, dict | np.ndarray) else data)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"data must be a DataFrame, a path or an example's name, not a {type(data).__name__}.")
    # Later edits by the caller must not change a finished run. From pandas 3 on, that takes no second copy.
    frame = table.copy(deep=pd.__version__.startswith("2."))
    frame.columns = pd.Index([label(name) for name in frame.columns])
    return Source("Your table", as_table(frame))


def label(name: Any) -> Any:
    """A column's name as settings hold it: text or a whole number."""
    return int(name) if isinstance(name, Integral) else str(name)
