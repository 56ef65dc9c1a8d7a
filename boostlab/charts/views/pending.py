"""What stands in for a chart whose study has no result."""

from boostlab.charts.subject import Subject
from boostlab.drawing.scene import Note


def pending(subject: Subject, study: str, title: str) -> Note | None:
    result = subject.run.studies.get(study)
    if isinstance(result, Exception):
        return Note(title, str(result))
    return Note(title, "Not worked out yet.") if result is None else None
