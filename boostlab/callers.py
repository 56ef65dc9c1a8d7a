"""Two of scikit-learn's tools drop what we need to know before they call us. This finds it in their stack frames."""

import inspect
import traceback
from collections.abc import Iterator
from types import FrameType


def is_permuting() -> bool:
    """Whether `permutation_test_score` is calling. It shuffles y with its labels, and means rows to go by position."""
    return any(frame.f_code.co_name.endswith("permutation_test_score") for frame in _model_selection_frames())


def searched_values(parameter: str) -> Iterator[object]:
    """The values of `parameter` in the candidate that a search is fitting, as they were before it cloned them."""
    for frame in _model_selection_frames():
        for value in list(frame.f_locals.values()):
            candidate = getattr(value, "best_params_", value)
            if isinstance(candidate, dict):
                yield from (each for name, each in candidate.items() if str(name).rpartition("__")[2] == parameter)
        return


def _model_selection_frames() -> Iterator[FrameType]:
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__", "").startswith("sklearn.model_selection"):
            yield frame
