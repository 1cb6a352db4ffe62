"""The learners that a job can name."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from core.learners.boosting.learner import Boosting
from core.learners.cart.learner import Cart
from core.learners.ctree import Ctree
from core.learners.forest.learner import Forest
from core.learners.linear.elastic_net import ElasticNet
from core.learners.linear.learner import LinearRegression
from core.learners.linear.rulefit import RuleFit


def _with_method(value: object) -> object:
    return {"method": "cart"} | value if isinstance(value, dict) else value


AnyLearner = Annotated[
    Cart | Ctree | Forest | Boosting | LinearRegression | RuleFit | ElasticNet,
    Field(discriminator="method"),
    BeforeValidator(_with_method),
]


def default_learner() -> Cart:
    return Cart()
