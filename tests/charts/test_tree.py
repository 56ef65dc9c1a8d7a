import operator
import re

import numpy as np
import pandas as pd
import pytest

from boostlab import Lab
from boostlab.charts.views import build_scene


def table(n=300):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"load": rng.uniform(1e3, 5e3, n), "age": rng.normal(40, 9, n)})
    frame["kind"] = rng.choice(["oak", "ash", "elm"], n)
    frame["y"] = np.sin(frame["load"] / 700) + (frame["kind"] == "oak") + frame["age"] / 20 + rng.normal(0, 0.1, n)
    frame.loc[frame["age"] < 30, "age"] = np.nan
    return frame.assign(count=rng.poisson(np.exp(frame["y"] - 2)))


def holds(node, row):
    """Whether the words in a box are true of a row of the user's table."""
    value = row[node.name]
    if pd.isna(value):
        return node.detail.endswith(" or blank")
    if node.detail == "is not blank":
        return True
    pattern = re.fullmatch(r"(≤|is not|is) (\S+)( or blank)?", node.detail)
    test = {"≤": lambda a, b: a <= float(b), "is": operator.eq, "is not": operator.ne}[pattern[1]]
    return test(value, pattern[2])


def tree_of(lab):
    return build_scene(lab.session.view_data("inside")).tiles[0]


@pytest.mark.parametrize(
    "settings", [{}, {"loss": "lad"}, {"learner": "tree"}, {"target": "count", "loss": "poisson"}], ids=str
)
def test_following_the_words_leads_to_what_the_stage_adds(settings):
    frame = table()
    lab = Lab(frame, **{"target": "y", "features": ["load", "age", "kind"], "n_stages": 6} | settings)
    tree, rows = tree_of(lab), lab.session.run.problem.X
    predictions = np.array(list(lab.model.staged_predict(rows)))
    assert not tree.at(0)
    for stage in (1, 6):
        nodes = tree.at(stage)
        for i, (_, row) in enumerate(rows.iterrows()):
            path = [0]
            while children := [k for k, node in enumerate(nodes) if node.parent == path[-1]]:
                path.append(children[0 if holds(nodes[path[-1]], row) else 1])
            assert tree.path(stage, i) == path[::-1]
            leaf, (before, after) = nodes[path[-1]].name, predictions[stage - 1 : stage + 1, i]
            if leaf.startswith("×"):
                assert float(leaf[1:]) == pytest.approx(after / before, abs=6e-4)
            else:
                assert float(leaf.replace("−", "-")) == pytest.approx(after - before, rel=6e-3)


def test_splits_have_units_and_a_deep_tree_counts_what_it_hides():
    lab = Lab("concrete", max_depth=7, n_stages=1)
    nodes, fitted = tree_of(lab).at(1), lab.model.estimators_[0].nodes_
    assert nodes[0].detail.endswith(("kg/m³", "days")) and max(node.depth for node in nodes) == 3
    ends = [node for node in nodes if node.stop - node.start == 1]
    n_leaves = sum(int(node.detail.split()[0]) if node.detail.endswith("leaves") else 1 for node in ends)
    assert n_leaves == (len(fitted) + 1) // 2 > len(ends)


def test_other_learners_show_their_line_search():
    assert "Line search" in set(Lab("wave", learner="ridge", n_stages=2).frame("inside")["chart"])
