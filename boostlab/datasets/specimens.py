"""A simulated table with a leak: each specimen is tested several times."""

import numpy as np
import pandas as pd

HANDBOOK = "80 - 0.1 * temperature"
_TESTS = 5


def specimens(n_specimens: int = 120, seed: int = 0) -> pd.DataFrame:
    """Each specimen differs from `HANDBOOK` by an amount of its own, which no column predicts.

    Its density and grain size are the same in all of its rows, so a learner can recognise it by them.
    """
    rng = np.random.default_rng(seed)
    which = np.repeat(np.arange(n_specimens), _TESTS)
    temperature = rng.uniform(20, 200, len(which)).round()
    strength = 80 - 0.1 * temperature + rng.normal(0, 4, n_specimens)[which] + rng.normal(0, 0.5, len(which))
    return pd.DataFrame(
        {
            "specimen": [f"S{i + 1:03}" for i in which],
            "operator": rng.choice(list("ABCDEFGH"), len(which)),
            "temperature": temperature,
            "density": rng.normal(2700, 40, n_specimens).round(1)[which],
            "grain_size": rng.uniform(10, 60, n_specimens).round(1)[which],
            "strength": strength.round(2),
        }
    )
