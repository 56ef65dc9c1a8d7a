"""A progress bar for someone who is watching. It leaves nothing in a log, a pipe or a saved notebook."""

import io
from html import escape

from IPython import get_ipython
from IPython.display import DisplayHandle
from tqdm import tqdm


class _CellBar(tqdm):
    """A plain output of the cell, as a widget would be saved with the notebook and reopen as an error."""

    _output: DisplayHandle | None = None

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        """tqdm calls this to draw the bar, and with an empty `msg` to take it away."""
        text = str(self) if msg is None else msg
        html = f'<progress value="{self.n}" max="{self.total}"></progress> {escape(text)}' if text else ""
        bundle = {"text/plain": text, "text/html": html}
        if self._output is None:
            self._output = DisplayHandle()
            self._output.display(bundle, raw=True)
        else:
            self._output.update(bundle, raw=True)


def open_bar(label: str, done: int, total: int) -> tqdm:
    shared = {"desc": label, "total": total, "initial": done, "unit": "fit", "leave": False}
    # Updates between tasks keep its clock moving, and would mislead a smoothed rate.
    shared |= {"miniters": 0, "mininterval": 0.5, "smoothing": 0}
    if getattr(get_ipython(), "kernel", None) is None:
        return tqdm(disable=None, **shared)  # None: unless standard error is a terminal
    layout = "{desc}: {n_fmt} of {total_fmt} fits, {elapsed} so far, {remaining} left"
    return _CellBar(file=io.StringIO(), bar_format=layout, **shared)
