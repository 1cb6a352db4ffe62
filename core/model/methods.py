"""The methods that a document can name, and what a model of each is made of.

Checking, scoring, explaining and exporting go by a method's form, so none of them lists methods.
"""

from typing import Literal, NamedTuple

from core.model.linear import Link

Combine = Literal["average", "majority", "sum"]


class Form(NamedTuple):
    trees: Literal["none", "one", "one or more", "any number"]
    combine: tuple[Combine, ...] = ("average",)
    links: tuple[Link, ...] = ()  # of its linear part, for two classes; empty if it has none
    has_costs: bool = False  # and class weights
    has_intervals: bool = False  # in a regression
    cuts_at_values: bool = False  # a threshold is the float64 after the last value that goes left

    @property
    def is_ensemble(self) -> bool:
        return self.trees not in ("none", "one")


FORMS = {
    "cart": Form("one", has_costs=True),
    "ctree": Form("one", cuts_at_values=True),
    "forest": Form("one or more", ("average", "majority"), has_intervals=True),
    "boosting": Form("one or more", ("sum",)),
    "linear": Form("none", links=("logit", "probit", "identity")),
    "elastic_net": Form("none", links=("logit",)),
    "rulefit": Form("any number", ("sum",), links=("logit",)),
}

SINGLE_TREES = tuple(method for method, form in FORMS.items() if form.trees == "one")
