"""Saved work of earlier versions, brought up to the present one."""

from boostlab.experiment.source import Column, Keywords, Source
from boostlab.features.columns import column_kind


def migrated(document: Keywords, sources: list[Source]) -> Keywords:
    """The document as the present version would have written it. `sources` are its tables."""
    if document["version"] > 1:
        return document
    pins = [_from_version_1(pin, sources) | {"stage": None} for pin in document["pins"]]
    return document | {"run": _from_version_1(document["run"], sources), "pins": pins}


def _from_version_1(entry: Keywords, sources: list[Source]) -> Keywords:
    """Version 1 stored its loss and split, but left the default inputs to a rule that has changed since."""
    settings = dict(entry["settings"])
    if settings["features"] is None:
        settings["features"] = _version_1_inputs(settings, sources[entry["table"]])
    return entry | {"settings": settings, "learners": {}}


def _version_1_inputs(settings: Keywords, source: Source) -> list[Column]:
    taken = [*settings["target"], settings["weights"], settings["error_bars"]]
    others = [name for name in source.columns if name not in taken]
    labels = [name for name in settings["split_by"] if column_kind(source.frame[name]) != "number"]
    return [name for name in others if name not in labels] or others
