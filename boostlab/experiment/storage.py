"""The saved file: one versioned JSON document. Reading it runs no code and opens no other file."""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from boostlab.experiment.changes import change
from boostlab.experiment.migration import migrated
from boostlab.experiment.pins import MAX_PINS, Pin
from boostlab.experiment.settings import SPECS, Settings
from boostlab.experiment.source import Keywords, Source, from_example
from boostlab.experiment.stored_table import table_from_json, table_to_json
from boostlab.learners.entries import CATALOGUE
from boostlab.options import check_number

FORMAT, VERSION = "boostlab", 2
OBJECTS = ("base", "learner", "transformer", "target_transformer")  # the settings that may hold Python objects
Objects: TypeAlias = dict[str, tuple[str, object]]  # by the argument of `load`: the setting, and its value


@dataclass(frozen=True)
class Saved:
    settings: Settings
    stage: int | None  # None is the last
    pins: list[Pin]


def reminder(saved: Saved) -> str:
    """What the file will lack, if anything."""
    return _how_to_open(list(_objects(saved))) if _objects(saved) else ""


def _how_to_open(arguments: list[str]) -> str:
    reason = "uses Python objects, which cannot be stored" if arguments else "needs no Python objects"
    return f"This work {reason}. Open it with Lab.load(path{''.join(f', {each}=...' for each in arguments)})."


def _objects(saved: Saved) -> Objects:
    """Each distinct object under its argument's name: base, then base_2 for a pinned run's other base, and so on."""
    found: Objects = {}
    for settings in (saved.settings, *(pin.settings for pin in saved.pins)):
        for name in OBJECTS:
            value = getattr(settings, name)
            if not _is_plain(value) and _argument(found, name, value) is None:
                count = sum(setting == name for setting, _ in found.values())
                found[f"{name}_{count + 1}" if count else name] = (name, value)
    return found


def _argument(found: Objects, name: str, value: object) -> str | None:
    def parts(each: object) -> list[int]:
        return list(map(id, each if isinstance(each, tuple) else [each]))

    return next(
        (key for key, (setting, seen) in found.items() if setting == name and parts(seen) == parts(value)), None
    )


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, str | int | None)


def dumps(saved: Saved) -> bytes:
    """The file's content, which has been read back: a file that will not open must never replace one that does."""
    objects = _objects(saved)
    try:
        content = json.dumps(_document(saved, objects), allow_nan=False, separators=(",", ":"), default=_plain).encode()
        loads(content, **{argument: value for argument, (_, value) in objects.items()})
    except (ValueError, TypeError) as error:
        raise ValueError(f"This work was not saved, as it would not open again: {error.__cause__ or error}") from error
    return content


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored.")


def _document(saved: Saved, objects: Objects) -> Keywords:
    sources = list(dict.fromkeys([saved.settings.data, *(pin.settings.data for pin in saved.pins)]))

    def entry(settings: Settings) -> Keywords:
        values = {name: getattr(settings, name) for name in SPECS} | {k: settings.value(k) for k in settings.nested()}
        needs = {name: _argument(objects, name, values.pop(name)) for name in OBJECTS if not _is_plain(values[name])}
        values["monotone"] = list((settings.monotone or {}).items())  # as keys, whole numbers would turn into text
        if settings.split_is_default and settings.split_by:
            values["split_is_default"] = True
        table = sources.index(settings.data)
        return {"table": table, "settings": values, "objects": needs, "learners": settings.learner_options}

    document = {"format": FORMAT, "version": VERSION, "run": entry(saved.settings), "stage": saved.stage}
    document["pins"] = [
        {"name": pin.name, "swept": pin.swept, "stage": pin.stage, **entry(pin.settings)} for pin in saved.pins
    ]
    document["tables"] = [_source_to_json(source) for source in sources]
    return document


def loads(content: bytes, **objects: object) -> Saved:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError):
        raise ValueError("This is not a boostlab file, or it is damaged: it is not complete JSON.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("This is not a boostlab file.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(f"This file has format version {version}, from a newer boostlab. Upgrade to open it.")
    try:
        entries = [document["run"], *document["pins"]]
        needed = {argument for each in entries for argument in each["objects"].values()}
        saved = _read(document, objects) if needed == set(objects) else None
    except (ValueError, KeyError, IndexError, TypeError, AttributeError, OverflowError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"This boostlab file is damaged: {detail}") from error
    if saved is None:
        raise ValueError(_how_to_open(sorted(needed)))
    return saved


def _read(document: Keywords, objects: Keywords) -> Saved:
    check_number("version", document["version"], whole=True, at_least=1)
    check_number("stage", document["stage"] or 0, whole=True, at_least=0)
    check_number("The number of pins", len(document["pins"]), at_most=MAX_PINS)
    sources = [_source_from_json(each) for each in document["tables"]]
    document = migrated(document, sources)

    def settings(entry: Keywords) -> Settings:
        values = {
            **entry["settings"],
            **{name: objects[key] for name, key in entry["objects"].items() if name in OBJECTS},
        }
        start = change(None, data=sources[entry["table"]])
        for learner, options in entry["learners"].items():
            if learner in CATALOGUE:  # another user's own learner is no loss while it is not the one in use
                start = change(start, learner=learner, **{f"learner__{key}": each for key, each in options.items()})
        is_default = bool(values.pop("split_is_default", False))
        changes = {name: value for name, value in values.items() if name not in ("data", "read_options")}
        return replace(change(start, **changes), split_is_default=is_default)

    def pin(entry: Keywords) -> Pin:
        check_number("A pin's stage", entry["stage"] or 0, whole=True, at_least=0)
        return Pin(str(entry["name"]), settings(entry), swept=bool(entry["swept"]), stage=entry["stage"])

    return Saved(settings(document["run"]), document["stage"], list(map(pin, document["pins"])))


def _source_to_json(source: Source) -> Keywords:
    if source.example:
        return {"example": source.example.name}
    stored = {"name": source.name, "path": source.path, "read_options": source.read_options, "renamed": source.renamed}
    return stored | {"conventions": source.frame.attrs.get("conventions", {})} | table_to_json(source.frame)


def _source_from_json(stored: Keywords) -> Source:
    if "example" in stored:
        return from_example(stored["example"])
    frame = table_from_json(stored)
    frame.attrs["conventions"] = dict(stored.get("conventions", {}))
    path = None if stored["path"] is None else str(stored["path"])
    return Source(
        str(stored["name"]), frame, None, path, dict(stored["read_options"]), renamed=bool(stored.get("renamed"))
    )


def write_atomically(path: Path, content: bytes) -> None:
    """A failure leaves any earlier file whole, and a success keeps its permissions."""
    path = path.expanduser().resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".boostlab-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
