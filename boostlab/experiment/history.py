"""The work in a panel as one immutable value, and the steps that led to it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from boostlab.experiment.changes import change, for_table, take_source, with_reading
from boostlab.experiment.lessons import LESSONS
from boostlab.experiment.pins import MAX_PINS, Pin
from boostlab.experiment.settings import Settings
from boostlab.experiment.source import Source, file_path

MAX_STEPS = 100
MAX_OWN_TABLES = 3
MAX_PAST_BYTES = 250_000_000  # of the tables that only Undo could bring back


@dataclass(frozen=True, eq=False)
class Work:
    """Everything that Undo restores."""

    settings: Settings
    opened: Settings  # as this table or lesson began, for Reset
    stage: int | None = None  # None follows the last
    pins: tuple[Pin, ...] = ()
    lesson: str | None = None
    is_preset: bool = False  # settings that began as a lesson's follow to no other table
    shelf: tuple["Work", ...] = ()  # the other tables as they were left, the latest last

    @property
    def tables(self) -> list[Source]:
        """The tables that have settings of their own."""
        return [work.settings.data for work in self._shelved()]

    @property
    def home_stage(self) -> int | None:
        """The stage to show after a change: the last, or the one at which a lesson's goals are read."""
        return LESSONS[self.lesson].stage if self.lesson else None

    def changed(self, **changes: Any) -> "Work":
        """With some settings changed. A table that was open before comes back as it was left."""
        work = replace(self, stage=self.home_stage)
        if "data" in changes:
            path = file_path(changes["data"])
            known = {table.path: table.read_options for table in self.tables if table.file}
            source, changes = take_source({"read_options": known.get(path)} | changes)
            work = self._turned_to(source)
        elif "read_options" in changes:
            work = self._reading(self.settings.data.reread(changes.pop("read_options")))
        settings = change(work.settings, **changes)
        is_new = work.opened is work.settings and work.settings.data is not self.settings.data
        return replace(work, settings=settings, opened=settings if is_new else work.opened)

    def with_settings(self, settings: Settings, stage: int | None) -> "Work":
        """With whole other settings, such as a pin's, whose table may be another."""
        if settings.data is self.settings.data:
            return replace(self, settings=settings, stage=stage)
        return self._leaving_for(Work(settings, settings, stage))

    def with_pins(self, pins: list[Pin]) -> "Work":
        if len(pins) > MAX_PINS:
            raise ValueError(f"At most {MAX_PINS} runs can be pinned. Clear the pins in the Runs view first.")
        return replace(self, pins=tuple(pins))

    def in_lesson(self, name: str, settings: Settings, stage: int | None) -> "Work":
        return Work(settings, settings, stage, self.pins, name, is_preset=True, shelf=self._shelved())

    def after_lesson(self) -> "Work":
        """Back at the work that the lesson interrupted, if there was any."""
        return self._leaving_for(self.shelf[-1]) if self.lesson and self.shelf else replace(self, lesson=None)

    def _shelved(self) -> tuple["Work", ...]:
        """The shelf, with this work on it unless it is a lesson."""
        return self.shelf if self.lesson else (*self.shelf, replace(self, pins=(), shelf=()))

    def _turned_to(self, source: Source) -> "Work":
        shelf = self._shelved()
        for work in shelf:
            if source.is_same_table(work.settings.data):
                is_read_anew = source.file is not None and source is not work.settings.data
                return self._leaving_for(work._reading(source) if is_read_anew else work)
        latest = next((work.settings for work in reversed(shelf) if not work.is_preset), None)
        settings = for_table(source, latest)
        return self._leaving_for(Work(settings, settings))

    def _leaving_for(self, work: "Work") -> "Work":
        others = [each for each in self._shelved() if not each.settings.data.is_same_table(work.settings.data)]
        own = [each for each in [*others, work] if each.settings.data.example is None]
        dropped = own[:-MAX_OWN_TABLES]
        return replace(work, pins=self.pins, shelf=tuple(each for each in others if each not in dropped))

    def _reading(self, source: Source) -> "Work":
        """With the same file, read again."""
        settings = with_reading(self.settings, source)
        opened = settings if self.opened is self.settings else with_reading(self.opened, source)
        return replace(self, settings=settings, opened=opened, stage=None)

    def sources(self) -> set[Source]:
        """Every table that this keeps in memory."""
        return {work.settings.data for work in (self, *self.shelf)} | {pin.settings.data for pin in self.pins}


@dataclass(frozen=True, eq=False)
class History:
    present: Work
    past: tuple[Work, ...] = ()
    future: tuple[Work, ...] = ()  # the nearest first

    def then(self, work: Work) -> "History":
        """With one more step."""
        return History(work, _affordable((*self.past, self.present)[-MAX_STEPS:], work))

    def amended(self, work: Work) -> Self:
        """With the present step altered, as when a slider is still moving."""
        return replace(self, present=work)

    def undone(self) -> "History":
        return History(self.past[-1], self.past[:-1], (self.present, *self.future)) if self.past else self

    def redone(self) -> "History":
        return History(self.future[0], (*self.past, self.present), self.future[1:]) if self.future else self

    def sources(self) -> set[Source]:
        return {source for work in (*self.past, self.present, *self.future) for source in work.sources()}


def _affordable(past: tuple[Work, ...], present: Work) -> tuple[Work, ...]:
    """The latest steps whose tables fit in `MAX_PAST_BYTES`, and always the last."""
    held, spent = present.sources(), 0
    for count, work in enumerate(reversed(past)):
        extra = work.sources() - held
        held |= extra
        spent += sum(source.frame.memory_usage().sum() for source in extra)
        if count and spent > MAX_PAST_BYTES:
            return past[-count:]
    return past
