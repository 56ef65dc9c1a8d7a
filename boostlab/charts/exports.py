"""Everything that can be taken away from a run, as bytes."""

from typing import TYPE_CHECKING

from boostlab.charts.pages import report
from boostlab.charts.view_data import ViewData
from boostlab.charts.views import exported_scene, work_out
from boostlab.experiment import results
from boostlab.experiment.code import to_code
from boostlab.jobs import Progress
from boostlab.names import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("png", "svg", "pdf", "gif", "csv", "html", "py")
_DPI = 150


def render(kind: str, data: ViewData, stage: int, progress: Progress = False) -> bytes:
    """What the view still lacks is worked out first."""
    if kind not in KINDS:
        raise unknown("file type", kind, KINDS)
    if kind == "csv":
        return results.to_csv(results.with_inputs(data.run, stage))
    if kind == "py":
        return to_code(data.run, stage).encode()
    if kind == "html":
        return report(data, stage, progress)
    from boostlab.drawing import still  # matplotlib is slow to load

    work_out(data, progress)
    if kind == "gif":
        return still.animation(exported_scene(data), data.run.settings.data.name, progress or None, data.options.row)
    return still.to_bytes(figure(data, stage), kind, _DPI)


def figure(data: ViewData, stage: int) -> "Figure":
    """The view as it stands, without the charts that are still on their way."""
    from boostlab.drawing import still

    title = f"{data.run.settings.data.name}, stage {stage}"
    return still.figure(exported_scene(data), stage, title, data.options.row)
