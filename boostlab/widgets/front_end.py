"""What the panel needs to know of the notebook around it."""

import sys
from typing import TYPE_CHECKING, Protocol

from boostlab.experiment.source import Keywords

if TYPE_CHECKING:
    from ipykernel.kernelbase import Kernel


class Closable(Protocol):
    def close(self) -> None: ...


_shown: dict[str, tuple[str, list[Closable]]] = {}  # for each cell, its latest execution and the labs that it displayed


def _kernel() -> "Kernel | None":
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return getattr(shell, "kernel", None)


def can_use_threads() -> bool:
    """Scripts want results at once, and Colab is reported not to show updates sent from a thread."""
    return _kernel() is not None and "google.colab" not in sys.modules


def note_display(lab: Closable) -> None:
    """Close the labs of this cell's earlier executions. IPython's `Out` would keep them alive for ever."""
    request: Keywords = getattr(
        _kernel(), "get_parent", dict
    )()  # older kernels do not say which request they are running
    cell = request.get("metadata", {}).get("cellId")
    if cell is None:
        return
    execution = request["header"]["msg_id"]
    earlier_execution, earlier = _shown.get(cell, ("", []))
    _shown[cell] = (execution, [*earlier, lab] if execution == earlier_execution else [lab])
    for each in earlier:
        if not any(each in labs for _, labs in _shown.values()):
            each.close()
