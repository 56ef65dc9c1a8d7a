"""Where the panel's data came from."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from boostlab.boosting.splits import date_column
from boostlab.datasets import Example, load_example
from boostlab.datasets.examples import example_name
from boostlab.features.columns import column_kind, column_numbers
from boostlab.inputs import as_table
from boostlab.tables import read_like, read_table

Column: TypeAlias = str | int  # a column's name, as settings hold it
File: TypeAlias = str | os.PathLike[str]
Keywords: TypeAlias = dict[str, Any]  # keyword arguments, which whatever takes them checks


@dataclass(frozen=True, eq=False)
class Source:
    """A table: an example, a file with the arguments that read it, or a DataFrame."""

    name: str
    frame: pd.DataFrame = field(repr=False)
    example: Example | None = None
    path: str | None = None  # as exported code names the file
    read_options: Keywords = field(default_factory=dict)
    file: File | None = None  # where it can be read again. Saved work has none, so it can name no file to open
    renamed: bool = False  # whether the DataFrame had names other than text and whole numbers

    @property
    def simulated(self) -> bool:
        return bool(self.example and self.example.simulated)

    @property
    def has_published_split(self) -> bool:
        return self.example is not None and "split" in self.frame

    @property
    def columns(self) -> list[Column]:
        return list(self.frame.columns)

    @cached_property
    def kinds(self) -> dict[Column, str]:
        return {name: column_kind(column) for name, column in self.frame.items()}

    def columns_of(self, *kinds: str) -> list[Column]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    @cached_property
    def classes(self) -> dict[Column, list[object]]:
        """The text columns that hold two values, such as no and yes. As a target, the second counts as 1."""
        # The first rows rule out most columns at little cost.
        names = [name for name in self.columns_of("text") if self.frame[name].iloc[:1000].nunique() <= 2]
        values = {name: sorted(self.frame[name].dropna().unique().tolist(), key=str) for name in names}
        return {name: pair for name, pair in values.items() if len(pair) == 2}

    @property
    def possible_targets(self) -> list[Column]:
        return [name for name, kind in self.kinds.items() if kind == "number" or name in self.classes]

    def numbers(self, name: Column) -> np.ndarray:
        """One of the `possible_targets` as floats."""
        column = self.frame[name]
        if name in self.classes:
            return np.where(column.isna(), np.nan, column.isin(self.classes[name][1:]))
        return column_numbers(column, "number")

    @cached_property
    def date(self) -> Column | None:
        """The column whose latest rows are held out, unless the user chooses otherwise."""
        name = date_column(self.frame)
        return None if name is None else label(name)

    def is_same_table(self, other: "Source") -> bool:
        """Whether the two are one table to the user, perhaps read at different times."""
        if self.example or other.example:
            return bool(self.example and other.example and self.example.name == other.example.name)
        if self.path or other.path:
            return self.path == other.path and self.columns == other.columns
        return self is other or bool(self.frame.equals(other.frame))

    def new_rows(self, data: "Data", read_options: Keywords, name: str | None = None) -> pd.DataFrame:
        """Another table. A file is read as this one was, less the options tied to its lines."""
        path = file_path(data)
        if path is None:
            return open_source(data).frame
        return read_like(path, self.frame, self.read_options, name or Path(path).name, **read_options)

    def reread(self, read_options: Keywords | None) -> "Source":
        if self.file is None or self.path is None:
            raise ValueError(f"{self.name} was not read from a file here, so it takes no reading options.")
        return from_file(self.file, self.path, read_options or {})


Data: TypeAlias = pd.DataFrame | dict[Hashable, list[float]] | np.ndarray | File | Example | Source


def from_example(name: str) -> Source:
    example = load_example(name)
    return Source(example.title, example.frame, example)


def from_file(file: File, name: str, read_options: Keywords) -> Source:
    """`name` is what the user calls the file, which for an upload is not its path."""
    try:
        frame = read_table(file, name=Path(name).name, **read_options)
    except TypeError as error:  # an option that the reader does not have
        raise ValueError(f"Cannot read {name}: {error}") from error
    return Source(Path(name).name, frame, path=name, read_options=read_options, file=file)


def file_path(data: Data | None) -> str | None:
    """The full path, if `data` names a file."""
    if not isinstance(data, str | os.PathLike):
        return None
    is_example = isinstance(data, str) and not Path(data).suffix and not Path(data).is_file()
    return None if is_example else str(Path(data).expanduser().resolve())


def open_source(data: Data, read_options: Keywords | None = None) -> Source:
    """The source for a DataFrame, a path, or an example or its name."""
    if isinstance(data, Source):
        return data
    if isinstance(data, Example):
        return from_example(data.name)
    if path := file_path(data):
        return from_file(path, path, read_options or {})
    if isinstance(data, str):
        return from_example(example_name(data))
    table = as_table(pd.DataFrame(data) if isinstance(data, dict | np.ndarray) else data)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"data must be a DataFrame, a path or an example's name, not a {type(data).__name__}.")
    # Later edits by the caller must not change a finished run. From pandas 3 on, that takes no second copy.
    frame = table.copy(deep=pd.__version__.startswith("2."))
    frame.columns = pd.Index([label(name) for name in table.columns])
    renamed = not all(isinstance(name, str | Integral) for name in table.columns)
    return Source("Your table", as_table(frame), renamed=renamed)


def label(name: Hashable) -> Column:
    """A column's name as settings hold it: text or a whole number."""
    if isinstance(name, tuple):  # numpy's numbers are spelt differently inside one
        name = tuple(part.item() if isinstance(part, np.number) else part for part in name)
    return int(name) if isinstance(name, Integral) else str(name)
