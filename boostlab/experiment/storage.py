"""The saved file: one versioned JSON document. Reading it runs no code and opens no other file."""

import json
import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from boostlab.experiment.changes import change
from boostlab.experiment.pins import MAX_PINS, Pin
from boostlab.experiment.settings import SPECS, Settings
from boostlab.experiment.source import Source, from_example
from boostlab.experiment.stored_table import table_from_json, table_to_json
from boostlab.options import check_number

FORMAT, VERSION = "boostlab", 1
OBJECTS = ("base", "learner", "transformer", "target_transformer")  # the settings that may hold Python objects


@dataclass(frozen=True)
class Saved:
    settings: Settings
    stage: int
    pins: list[Pin]


def reminder(saved: Saved) -> str:
    """What the file will lack, if anything."""
    return _how_to_open(list(_objects(saved))) if _objects(saved) else ""


def _how_to_open(arguments: list[str]) -> str:
    reason = "uses Python objects, which cannot be stored" if arguments else "needs no Python objects"
    return f"This work {reason}. Open it with Lab.load(path{''.join(f', {each}=...' for each in arguments)})."


def _objects(saved: Saved) -> dict[str, tuple[str, Any]]:
    """Each distinct object under its argument's name: base, then base_2 for a pinned run's other base, and so on."""
    found: dict[str, tuple[str, Any]] = {}
    for settings in (saved.settings, *(pin.settings for pin in saved.pins)):
        for name in OBJECTS:
            value = getattr(settings, name)
            if not _is_plain(value) and _argument(found, name, value) is None:
                count = sum(setting == name for setting, _ in found.values())
                found[f"{name}_{count + 1}" if count else name] = (name, value)
    return found


def _argument(found: dict[str, tuple[str, Any]], name: str, value: Any) -> str | None:
    def parts(each: Any) -> list[int]:
        return list(map(id, each if isinstance(each, tuple) else [each]))

    return next(
        (key for key, (setting, seen) in found.items() if setting == name and parts(seen) == parts(value)), None
    )


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, str | int | None)


def dumps(saved: Saved) -> bytes:
    objects = _objects(saved)
    sources = list(dict.fromkeys([saved.settings.data, *(pin.settings.data for pin in saved.pins)]))

    def entry(settings: Settings) -> dict[str, Any]:
        values = {name: getattr(settings, name) for name in SPECS} | {k: settings.value(k) for k in settings.nested()}
        needs = {name: _argument(objects, name, values.pop(name)) for name in OBJECTS if not _is_plain(values[name])}
        return {"table": sources.index(settings.data), "settings": values, "objects": needs}

    document = {"format": FORMAT, "version": VERSION, "run": entry(saved.settings), "stage": saved.stage}
    document["pins"] = [{"name": pin.name, "swept": pin.swept, **entry(pin.settings)} for pin in saved.pins]
    document["tables"] = [_source_to_json(source) for source in sources]
    return json.dumps(document, allow_nan=False, separators=(",", ":"), default=np.generic.item).encode()


def loads(content: bytes, **objects: Any) -> Saved:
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


def _read(document: dict[str, Any], objects: dict[str, Any]) -> Saved:
    check_number("version", document["version"], whole=True, at_least=1)
    check_number("stage", document["stage"], whole=True, at_least=0)
    check_number("The number of pins", len(document["pins"]), at_most=MAX_PINS)
    sources = [_source_from_json(each) for each in document["tables"]]

    def settings(entry: dict[str, Any]) -> Settings:
        values = {
            **entry["settings"],
            **{name: objects[key] for name, key in entry["objects"].items() if name in OBJECTS},
        }
        return change(None, **values | {"data": sources[entry["table"]]})

    pins = [Pin(str(each["name"]), settings(each), swept=bool(each["swept"])) for each in document["pins"]]
    return Saved(settings(document["run"]), document["stage"], pins)


def _source_to_json(source: Source) -> dict[str, Any]:
    if source.example:
        return {"example": source.example.name}
    return {"name": source.name, "path": source.path, "read_options": source.read_options} | table_to_json(source.frame)


def _source_from_json(stored: dict[str, Any]) -> Source:
    if "example" in stored:
        return from_example(stored["example"])
    source = Source(str(stored["name"]), table_from_json(stored), read_options=dict(stored["read_options"]))
    return source if stored["path"] is None else replace(source, path=str(stored["path"]))


def write_atomically(path: Path, content: bytes) -> None:
    """A failure leaves any earlier file whole."""
    path = path.expanduser().resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".boostlab-") as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
