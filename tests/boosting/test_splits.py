import numpy as np
import pandas as pd

from boostlab.boosting.splits import make_splitter


def passengers(rows=900):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "lived": rng.integers(2, size=rows),
            "age": rng.integers(80, size=rows),
            "class": rng.choice(list("abc"), rows),
        }
    )


def test_rows_that_agree_by_chance_are_separate_trials():
    table = passengers()
    assert table.duplicated().any()
    assert make_splitter(table, None).n_units == len(table)
    assert make_splitter(table[["age", "class"]], None, Y=table[["lived"]].to_numpy()).n_units == len(table)


def test_true_copies_stay_together():
    coarse, fine = passengers(), passengers().assign(fare=np.arange(900) / 7)
    for table in (pd.concat([coarse, coarse]), pd.concat([fine, fine[:100]])):
        assert make_splitter(table, None).n_units == len(table.drop_duplicates())
