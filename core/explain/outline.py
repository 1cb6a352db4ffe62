"""The top of a tree: as much of it as a picture can hold."""

from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from core.data.spec import Label
from core.errors import InvalidInput
from core.explain.rules import tree_view
from core.explain.views import Condition
from core.explain.wording import tree_at
from core.model.model import Model
from core.model.subtrees import prune
from core.model.tree import parents, sum_over_leaves

_LEGIBLE_ENDS, _MOST_ENDS = 10, 64  # nodes that are shown without children


class OutlineNode(BaseModel):
    node: int = Field(description="Its number in the whole tree.")
    parent: int | None
    depth: int
    condition: Condition | None = Field(description="What sends a row here from the parent.")
    rows: int
    share: float = Field(description="Of the tree's training rows.")
    prediction: Label
    probabilities: dict[str, float] | None
    p_value: float | None = Field(description="In a ctree, of this node's split.")
    hidden_leaves: int = Field(description="Below it, if the depth limit hides its children.")


class Outline(BaseModel):
    tree: int
    depth: int = Field(description="The depth shown.")
    leaves: int = Field(description="In the whole tree.")
    additive: bool = Field(description="Whether a node's prediction is added to a score.")
    nodes: list[OutlineNode] = Field(description="In preorder.")


def outline(model: Model, index: int, depth: int | None) -> Outline:
    tree = tree_at(model, index)
    right = tree.nodes.right
    is_split, level, reached = np.zeros(len(right), np.bool_), np.zeros(1, np.int64), 0
    while len(splits := level[right[level] > 0]) and reached != depth:
        ends = is_split.sum() + len(splits) + 1
        if depth is None and ends > _LEGIBLE_ENDS:
            break
        if ends > _MOST_ENDS:
            raise InvalidInput(
                f"At depth {depth} this tree is more than {_MOST_ENDS} nodes wide. Ask for a depth "
                f"of at most {reached}, or read its rules.",
                "/depth",
            )
        is_split[splits] = True
        level, reached = np.append(splits + 1, right[splits]), reached + 1

    top = prune(tree, is_split)
    if tree.p_value is not None:
        top = replace(top, p_value=tree.p_value[is_split[right > 0]])
    views = tree_view(replace(model, trees=(top,))).nodes
    parent = parents(right)
    numbers = [0, *(1 + np.flatnonzero(is_split[parent[1:]])).tolist()]
    below = sum_over_leaves(right, np.ones((tree.leaf_count, 1)))[:, 0]
    conditions: dict[int | None, Condition] = {}
    for view in views:
        if view.split:
            conditions |= {view.left: view.split.left, view.right: view.split.right}
    nodes = [
        OutlineNode(
            node=node,
            parent=parent[node] if node else None,
            depth=view.depth,
            condition=conditions.get(view.node),
            rows=view.rows,
            share=view.rows / max(views[0].rows, 1),
            prediction=view.prediction,
            probabilities=view.probabilities,
            p_value=view.split.p_value if view.split else None,
            hidden_leaves=below[node] if right[node] and not is_split[node] else 0,
        )
        for node, view in zip(numbers, views, strict=True)
    ]
    additive = model.combine == "sum"
    return Outline(
        tree=index, depth=reached, leaves=tree.leaf_count, additive=additive, nodes=nodes
    )
