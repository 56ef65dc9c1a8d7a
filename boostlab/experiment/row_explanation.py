"""Why one row moved from its base, stage by stage."""

import numpy as np

from boostlab.aliases import Array
from boostlab.experiment.run import Run
from boostlab.jobs import Progress


def explain_row(run: Run, row: int, progress: Progress = False) -> Array:
    """For a plotted row, by stage, part and target. The parts are base, shift, each input, and prediction."""
    tables = run.model.staged_explain(run.problem.X.iloc[run.rows[[row]]], progress)
    return np.array([table.to_numpy().reshape(-1, len(run.problem.targets)) for table in tables])
