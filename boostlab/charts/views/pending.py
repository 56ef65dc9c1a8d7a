"""What stands in for a chart whose study has no result."""

from boostlab.charts.view_data import ViewData
from boostlab.drawing.scene import Note


def pending(data: ViewData, study: str, title: str) -> Note | None:
    result = data.run.studies.get(study)
    return stand_in(title, result) if isinstance(result, Exception | None) else None


def stand_in(title: str, error: Exception | None) -> Note:
    return Note(title, str(error)) if error else Note(title, "This appears when it has been worked out.", pending=True)
