"""A single tree in Graphviz's DOT language."""

import textwrap
from collections.abc import Iterable

from core.data.spec import label_text
from core.explain.rules import tree_view
from core.explain.views import NodeView
from core.model.model import Model

_WIDTH, _MOST_LINES, _MOST_CLASSES = 48, 8, 6
# In a label, Graphviz reads backslash codes such as \N, and entities such as &lt;.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(model: Model) -> str:
    lines = ["digraph tree {", "  ordering=out;", "  node [shape=box];"]
    for node in tree_view(model).nodes:
        style = "" if node.split else ", style=rounded"
        lines.append(f"  {node.node} [label={_label(_facts(model, node))}{style}];")
        if node.split:
            for child, condition in ((node.left, node.split.left), (node.right, node.split.right)):
                lines.append(f"  {node.node} -> {child} [label={_label([condition.text])}];")
    return "\n".join([*lines, "}\n"])


def _facts(model: Model, node: NodeView) -> list[str]:
    outcome = label_text(node.prediction) if node.probabilities else f"{node.prediction:.10g}"
    facts = [f"{model.target.name} = {outcome}", f"rows: {node.rows:,}"]
    likeliest = sorted((node.probabilities or {}).items(), key=lambda each: -each[1])
    facts += [f"{name}: {share:.1%}" for name, share in likeliest[:_MOST_CLASSES] if share]
    if node.split:
        if node.split.p_value is not None:
            facts.append(f"p = {node.split.p_value:.3g}")
        surrogates = "".join(f"by {each.left.feature}, else " for each in node.surrogates)
        facts.append(f"if missing: {surrogates}{node.missing}")
    return facts


def _label(facts: Iterable[str]) -> str:
    lines = (
        line
        for fact in facts
        for line in textwrap.wrap(_visible(fact), _WIDTH, max_lines=_MOST_LINES, placeholder=" …")
    )
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in lines) + '"'


def _visible(text: str) -> str:
    """As much as can be shown, with control characters spelt out."""
    shown = text[: 2 * _WIDTH * _MOST_LINES]
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in shown)
