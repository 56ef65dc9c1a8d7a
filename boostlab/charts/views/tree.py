"""Each stage's tree, in the user's column names and units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.tree import BaseDecisionTree

from boostlab.charts.view_data import ViewData
from boostlab.drawing.scene import Array, Node, Staged, Tree
from boostlab.features.columns import as_frame
from boostlab.learners.histogram import HistogramTree
from boostlab.loss.links import LOG, LOGIT

_LEVELS = 3  # what lies below them is drawn as one box


@dataclass(frozen=True)
class _Splits:
    """A fitted tree of either kind, with an entry for each node. A leaf has no children, which is written -1."""

    left: list[int]
    right: list[int]
    feature: list[int]
    threshold: list[float]
    blanks_left: list[bool]
    value: list[float]
    rows: list[int]

    def leaf_values(self, node: int) -> list[float]:
        waiting, values = [node], []
        while waiting:
            node = waiting.pop()
            if self.left[node] < 0:
                values.append(self.value[node])
            else:
                waiting += [self.left[node], self.right[node]]
        return values


def _splits(tree: HistogramTree | BaseDecisionTree, step: float) -> _Splits:
    if isinstance(tree, HistogramTree):
        nodes = tree.nodes_
        left = np.where(nodes["left"] == np.arange(len(nodes)), -1, nodes["left"].astype(int))
        parts = [left, left + 1, nodes["feature"], nodes["threshold"], nodes["blanks_right"] == 0]
        parts += [step * nodes["value"], nodes["rows"]]
    else:
        fit = tree.tree_
        parts = [fit.children_left, fit.children_right, fit.feature, fit.threshold, fit.missing_go_to_left == 1]
        parts += [step * fit.value[:, 0, 0], fit.n_node_samples]
    return _Splits(*(part.tolist() for part in parts))


def _depth(tree: HistogramTree | BaseDecisionTree) -> int:
    return tree.depth_ if isinstance(tree, HistogramTree) else int(tree.get_depth())


def tree_tile(data: ViewData, n_stages: int, is_wide: bool) -> Tree | None:
    """None unless the learner is a single tree."""
    expansion = data.run.model.expansions_[data.j].head(n_stages)
    if not isinstance(expansion.learners[0], HistogramTree | BaseDecisionTree):
        return None
    # Sixteen leaves leave no room for a range of values, so a fourth level is drawn only where it is the last.
    depth = _LEVELS + (is_wide and max(map(_depth, expansion.learners)) == _LEVELS + 1)
    key, write = _leaf_meaning(data)
    layout = _Layout(data, isinstance(expansion.learners[0], BaseDecisionTree), depth, write)
    nodes: list[list[Node]] = [[] for _ in range(data.last + 1)]
    leaves = np.zeros((data.last + 1, len(data.run.rows)), dtype=np.uint8)
    for stage, (tree, step) in enumerate(zip(expansion.learners, expansion.steps, strict=True), 1):
        nodes[stage] = layout.arrange(_splits(tree, step), leaves[stage])
    blank = "The base has no tree. Press Step to see the first." if n_stages == data.last else "No tree at this stage."
    return Tree("This stage's tree", nodes, Staged(leaves), key, blank, width=2)


def _leaf_meaning(data: ViewData) -> tuple[str, Callable[[float], str]]:
    """What a leaf does to its rows, and how to write that."""
    if data.loss.link is LOG:
        return "A leaf multiplies the prediction", _factor
    scale = "the log-odds" if data.loss.link is LOGIT else data.titled()
    if data.run.settings.target_transformer is not None:
        scale = f"the transformed {data.target}"
    return f"A leaf adds to {scale}", _signed


def _signed(value: float) -> str:
    text = f"{value:+,.0f}" if 100 <= abs(value) < 1e6 else f"{value:+.3g}"
    return text.replace("-", "−") if value else "0"


def _factor(value: float) -> str:
    return f"×{np.exp(value):.{3 if abs(value) >= 0.005 else 4}f}"


class _Layout:
    """Turns trees into boxes, and sends the plotted rows down them."""

    def __init__(self, data: ViewData, is_float32: bool, depth: int, write: Callable[[float], str]) -> None:
        model, problem = data.run.model, data.run.problem
        inputs = as_frame(model.learner_inputs(problem.X.iloc[data.run.rows])[data.j])
        # scikit-learn's trees round their inputs before they compare them.
        self.inputs = np.asarray(inputs.to_numpy(dtype=np.float32 if is_float32 else float), dtype=float, order="F")
        self.blanks = problem.X.iloc[data.run.rows].isna().to_numpy()
        self.features = model.learner_features(data.j)
        self.units, self.depth, self.write = problem.units, depth, write

    def arrange(self, tree: _Splits, leaves: Array) -> list[Node]:
        """The boxes, parents first. `leaves` is filled with the box in which each plotted row ends."""
        nodes: list[Node] = []
        largest = max(abs(value) for value, left in zip(tree.value, tree.left, strict=True) if left < 0) or 1.0

        def add(node: int, parent: int, depth: int, start: int, rows: Array) -> int:
            box = Node(parent, depth, start, start + 1, "", "")
            position = len(nodes)
            nodes.append(box)
            if tree.left[node] < 0 or depth == self.depth:
                nodes[position], leaves[rows] = self._leaf(tree, node, box, largest), position
                return box.stop
            goes_left = self._goes_left(tree, node, rows)
            middle = add(tree.left[node], position, depth + 1, start, rows[goes_left])
            stop = add(tree.right[node], position, depth + 1, middle, rows[~goes_left])
            nodes[position] = Node(parent, depth, start, stop, *self._condition(tree, node))
            return stop

        add(0, -1, 0, 0, np.arange(len(leaves)))
        return nodes

    def _goes_left(self, tree: _Splits, node: int, rows: Array) -> Array:
        values, threshold = self.inputs[rows, tree.feature[node]], tree.threshold[node]
        return ~(values > threshold) if tree.blanks_left[node] else values <= threshold

    def _blanks_go_left(self, tree: _Splits, node: int) -> bool:
        """Some learners have their blanks filled in, so a blank row is sent through to see."""
        feature = self.features[tree.feature[node]]
        if feature.kind == "indicator" or len(feature.sources) != 1:
            return False
        return bool(self._goes_left(tree, node, np.flatnonzero(self.blanks[:, feature.sources[0]])[:1]).any())

    def _leaf(self, tree: _Splits, node: int, box: Node, largest: float) -> Node:
        if tree.left[node] >= 0:
            values = tree.leaf_values(node)
            span = f"{self.write(min(values))}…{self.write(max(values))}"
            return box._replace(name=span, detail=f"{len(values):,} leaves")
        size = f"{tree.rows[node]:,} {'row' if tree.rows[node] == 1 else 'rows'}"
        return box._replace(name=self.write(tree.value[node]), detail=size, shade=round(tree.value[node] / largest, 2))

    def _condition(self, tree: _Splits, node: int) -> tuple[str, str]:
        """What is true of the rows that go left, as a name and the rest."""
        feature = self.features[tree.feature[node]]
        words = feature.sides(tree.threshold[node])[0]
        name, relation, value = words.rpartition(" ≤ ") if " ≤ " in words else words.partition(" is ")
        unit = f" {self.units[name]}" if self.units.get(name) and "≤" in relation else ""
        blanks = " or blank" if self._blanks_go_left(tree, node) and "blank" not in value else ""
        return name, f"{relation.lstrip()}{value}{unit}{blanks}"
