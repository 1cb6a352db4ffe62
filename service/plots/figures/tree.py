"""A tree as boxes. Each says what leads to it, what it predicts, and how many rows it holds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from core.data.spec import label_text
from core.explain.dependence import largest
from core.explain.outline import Outline, OutlineNode
from core.explain.views import Condition
from core.model.thresholds import LOWEST
from service.plots.figures.canvas import COLOURS, GREY, MUTED, WIDTH, number, text

_BOX, _PITCH, _GAP, _LINE = 1.5, 1.6, 0.3, 0.16  # inches
_LETTERS = 21  # in a line of a box
_SIGNS = {"<=": "≤", ">=": "≥"}


def draw(figure: Figure, outline: Outline) -> None:
    nodes, colours = outline.nodes, _colours(outline.nodes[0])
    rules = {node.node: _rule(node.condition) for node in nodes}
    heights = {
        node.node: _LINE * (len(rules[node.node].splitlines()) + len(_facts(node)) + 0.8)
        + _LINE * len(_verdict(node, outline.additive))
        + _LINE * bool(colours)
        for node in nodes
    }
    tallest = np.zeros(outline.depth + 1)
    np.maximum.at(tallest, [node.depth for node in nodes], list(heights.values()))
    tops = np.append(0, np.cumsum(tallest + _GAP))
    across = _across(nodes)
    low, high = min(across.values()), max(across.values())
    width = max(WIDTH, high - low + _PITCH + 0.2)
    entries = [(text(key, 22), colour) for key, colour in colours.items()]
    if len(colours) < len(nodes[0].probabilities or ()):
        entries.append(("other classes", GREY))
    columns = int(width // 2.1)
    height = tops[-1] - _GAP + 0.3 + 0.22 * -(-len(entries) // columns)
    figure.set_size_inches(width, height)
    axes = figure.add_subplot()
    axes.set_axis_off()
    middle = (low + high) / 2
    axes.set(xlim=(middle - width / 2 + 0.1, middle + width / 2 - 0.1), ylim=(height - 0.18, -0.02))
    for node in nodes:
        x, top = across[node.node], tops[node.depth]
        if node.parent is not None:
            start, bend = tops[node.depth - 1] + heights[node.parent], top - _GAP / 2
            path = [across[node.parent]] * 2 + [x] * 2, [start, bend, bend, top]
            axes.plot(*path, color=MUTED, linewidth=1, zorder=0)
        is_leaf = not node.hidden_leaves and all(each.parent != node.node for each in nodes)
        box = Rectangle((x - _BOX / 2, top), _BOX, heights[node.node], edgecolor=MUTED, lw=0.8)
        box.set(facecolor="#eef2f6" if is_leaf else "white", ls="--" if node.hidden_leaves else "-")
        axes.add_patch(box)
        _fill(axes, node, x, top, rules[node.node], colours, outline.additive)
    if entries:
        handles = [Patch(color=colour) for _, colour in entries]
        labels = [label for label, _ in entries]
        axes.legend(
            handles, labels, loc="lower center", ncols=columns, borderaxespad=0, borderpad=0
        ).set_in_layout(False)


def _fill(
    axes: Axes,
    node: OutlineNode,
    x: float,
    y: float,
    rule: str,
    colours: dict[str, str],
    additive: bool,
) -> None:
    def write(line: str, colour: str | None = None, weight: str = "normal") -> None:
        nonlocal y
        y += _LINE
        axes.text(x, y, line, ha="center", size=8.5, color=colour, weight=weight, in_layout=False)

    y += 0.02
    for line in rule.splitlines():
        write(line)
    y += 0.03
    for line in _verdict(node, additive):
        write(line, weight="bold")
    if node.probabilities is not None:
        left, span = x - _BOX / 2 + 0.08, _BOX - 0.16
        shares = [(node.probabilities[key], colour) for key, colour in colours.items()]
        for share, colour in [*shares, (1 - sum(share for share, _ in shares), GREY)]:
            if share > 1e-9:
                corner = left, y + 0.05
                axes.add_artist(Rectangle(corner, span * share, 0.11, fc=colour, ec="w", lw=0.4))
            left += span * share
        y += _LINE
    for line in _facts(node):
        write(line, MUTED)


def _verdict(node: OutlineNode, additive: bool) -> list[str]:
    if node.probabilities is None:
        value = float(node.prediction)
        return [("+" if additive and value >= 0 else "") + number(value)]
    chance = _percent(node.probabilities[label_text(node.prediction)])
    label = text(node.prediction, _LETTERS - 2)
    return [f"{label} {chance}"] if len(label) <= _LETTERS - 9 else [label, chance]


def _percent(share: float) -> str:
    """Only none and all are written as 0% and 100%."""
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def _facts(node: OutlineNode) -> list[str]:
    facts = [f"{_percent(node.share)}, n = {node.rows:,}"]
    if node.p_value is not None:
        facts.append("split p < 0.001" if node.p_value < 0.001 else f"split p = {node.p_value:.3f}")
    if node.hidden_leaves:
        facts.append(f"{node.hidden_leaves:,} leaves below")
    return facts


def _rule(condition: Condition | None) -> str:
    if condition is None:
        return "all rows"
    value, sign = condition.value, _SIGNS.get(condition.operator, condition.operator)
    if value in (LOWEST, []) or condition.text.endswith(" missing"):
        test = "is not missing" if condition.operator == ">=" else "is missing"
    elif isinstance(value, list):
        count = len(value) if len(", ".join(map(label_text, value))) <= 2.3 * _LETTERS else 2
        test = "= " + ", ".join(text(level, _LETTERS - 3) for level in value[:count])
        test += f" +{len(value) - count:,}\N{NO-BREAK SPACE}more" if len(value) > count else ""
    else:
        test = f"{sign} {value if isinstance(value, str) else format(value, '.10g')}"
    if "\n" not in (line := text(f"{condition.feature} {test}", _LETTERS, 2)):
        return line
    return f"{text(condition.feature, _LETTERS, 2)}\n{text(test, _LETTERS, 3)}"


def _colours(root: OutlineNode) -> dict[str, str]:
    keys = list(root.probabilities or ())
    commonest = largest(np.array([*(root.probabilities or {}).values()]), len(COLOURS))
    return {keys[label]: colour for label, colour in zip(commonest, COLOURS, strict=False)}


def _across(nodes: list[OutlineNode]) -> dict[int, float]:
    """Each node's middle. Subtrees stand as close as their outlines allow (Reingold, Tilford)."""
    depth = {node.node: node.depth for node in nodes}

    def place(parent: int) -> dict[int, float]:
        children = [place(node.node) for node in nodes if node.parent == parent]
        if not children:
            return {parent: 0.0}
        left, right = children
        overlap = max(left[a] - right[b] for a in left for b in right if depth[a] == depth[b])
        shift = (overlap + _PITCH) / 2
        placed = {node: x - shift for node, x in left.items()}
        return placed | {node: x + shift for node, x in right.items()} | {parent: 0.0}

    return place(0)
