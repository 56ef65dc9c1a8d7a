"""A tree, root at the top. A split's box sits on the line that joins its two branches."""

from matplotlib.axes import Axes

from boostlab.drawing.scene import Node, Tree
from boostlab.drawing.still.style import FONT_SIZE, LETTERS_PER_INCH, PALETTE, SHADES, cut, length


def draw_tree(axes: Axes, tree: Tree, stage: int, picked: int | None, width: float) -> None:
    nodes, path = tree.at(stage), tree.path(stage, picked)
    axes.set_axis_off()
    if not nodes:
        axes.text(0.5, 0.5, tree.blank, ha="center", va="center", fontsize=9)
        return
    axes.set_title(tree.key, loc="right", fontsize=7.5)
    axes.set(xlim=(0, nodes[0].stop), ylim=(max(node.depth for node in nodes) + 0.35, -0.35))
    letters_per_leaf = (width - 0.7) * LETTERS_PER_INCH / nodes[0].stop
    for i, node in enumerate(nodes):
        colour, thickness = (PALETTE["orange"], 2.5) if i in path else (PALETTE["muted"], 0.8)
        if node.parent >= 0:
            _branch(axes, nodes[node.parent], node, colour, thickness)
        _box(axes, node, letters_per_leaf, colour, thickness)


def _middle(node: Node) -> float:
    return (node.start + node.stop) / 2


def _branch(axes: Axes, parent: Node, node: Node, colour: str, thickness: float) -> None:
    x, y = [_middle(parent), _middle(node), _middle(node)], [parent.depth, parent.depth, node.depth]
    axes.plot(x, y, color=colour, linewidth=thickness)
    if not parent.depth:
        answer = " yes" if node.start == parent.start else " no"
        axes.text(_middle(node), 0.4, answer, va="center", fontsize=FONT_SIZE)


def _box(axes: Axes, node: Node, letters_per_leaf: float, colour: str, thickness: float) -> None:
    n_leaves = node.stop - node.start
    text, room = f"{node.name} {node.detail}", n_leaves * letters_per_leaf
    if n_leaves == 1 or length(text) > room - 2:
        text = f"{cut(node.name, room)}\n{cut(node.detail, room)}"
    fill = "white" if node.shade is None else SHADES(0.5 + 0.3 * node.shade)
    frame = {"boxstyle": "square,pad=0.25", "facecolor": fill, "edgecolor": colour, "linewidth": thickness}
    axes.text(_middle(node), node.depth, text, ha="center", va="center", size=FONT_SIZE, bbox=frame, in_layout=False)
