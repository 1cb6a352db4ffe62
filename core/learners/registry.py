"""The learners that a job can name."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from core.data.spec import Feature, Target
from core.data.table import Table
from core.learners.base import Learner
from core.learners.boosting.learner import Boosting
from core.learners.cart.learner import Cart
from core.learners.ctree import Ctree
from core.learners.forest.learner import Forest
from core.learners.linear.elastic_net import ElasticNet
from core.learners.linear.learner import LinearRegression
from core.learners.linear.rulefit import RuleFit
from core.model.document import decode
from core.tasks import Tasks


def _with_method(value: object) -> object:
    return {"method": "cart"} | value if isinstance(value, dict) else value


AnyLearner = Annotated[
    Cart | Ctree | Forest | Boosting | LinearRegression | RuleFit | ElasticNet,
    Field(discriminator="method"),
    BeforeValidator(_with_method),
]


def default_learner() -> Cart:
    return Cart()


def warm_up() -> None:
    """Compile or load the kernels of the default job, by running a tiny one of each task."""
    values = np.linspace(0.5, 39.5, 40, dtype=np.float64)
    for target in Target("y", "classification", (0, 1)), Target("y", "regression"):
        table = Table((Feature("x", "numeric"),), target, values[None], values // 20, np.ones(40))
        learner: Learner = default_learner().resolved(target, len(table))
        with ThreadPoolExecutor(1) as executor:
            decode(learner.fit(table, None, 0, Tasks(executor)).document)
