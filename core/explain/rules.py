"""A tree as readable nodes, and its leaves as rules."""

from core.arrays import Flags
from core.explain.views import NodeView, RulesView, TreeView
from core.explain.wording import Region, Wording
from core.model.model import Model
from core.model.tree import parents


def tree_view(model: Model, index: int = 0) -> TreeView:
    wording = Wording(model, index)
    nodes, views = wording.tree.nodes, list[NodeView]()
    p_values = iter(() if wording.tree.p_value is None else wording.tree.p_value.tolist())
    for node, parent in enumerate(parents(nodes.right)):
        depth = views[parent].depth + 1 if node else 0
        view = NodeView(**vars(wording.summary(node)), depth=depth)
        if nodes.right[node]:
            split, *surrogates = range(nodes.rule_start[node], nodes.rule_start[node + 1])
            view.left, view.right = node + 1, int(nodes.right[node])
            view.missing = "left" if nodes.missing_left[node] else "right"
            view.split = wording.own_split(split, next(p_values, None))
            view.surrogates = [wording.surrogate(rule) for rule in surrogates]
        views.append(view)
    return TreeView(nodes=views)


def rules_view(model: Model, index: int = 0) -> RulesView:
    wording = Wording(model, index)
    nodes, rules = wording.tree.nodes, []
    pending: list[tuple[int, dict[int, Region]]] = [(0, {})]
    while pending:
        node, regions = pending.pop()
        if nodes.right[node] == 0:
            rules.append(wording.rule(node, regions))
            continue
        rule = nodes.rule_start[node]
        feature = int(nodes.rules.feature[rule])
        for child, left in ((int(nodes.right[node]), False), (node + 1, True)):
            narrowed = wording.narrow(regions.get(feature, Region()), rule, left)
            pending.append((child, regions | {feature: narrowed}))
    return RulesView(rules=rules)


def rules_text(model: Model, index: int = 0) -> str:
    return "".join(f"{rule.text}\n" for rule in rules_view(model, index).rules)


def premises(model: Model, index: int, node: int, has_gaps: Flags) -> dict[int, str]:
    """What each feature must be for a row to reach a node, missing too if it `has_gaps`."""
    wording = Wording(model, index)
    nodes, regions, barred, here = wording.tree.nodes, dict[int, Region](), set(), 0
    while here != node:
        rule, left = nodes.rule_start[here], bool(node < nodes.right[here])
        feature = int(nodes.rules.feature[rule])
        regions[feature] = wording.narrow(regions.get(feature, Region()), rule, left)
        if left != nodes.missing_left[here] or not has_gaps[feature]:
            barred.add(feature)
        here = here + 1 if left else nodes.right[here]
    return {f: wording.premise(f, region, f not in barred) for f, region in regions.items()}
