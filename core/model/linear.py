"""The linear part of a model: an intercept, and what each feature adds to it."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta

Link = Literal["identity", "logit", "probit"]

# Bounds every number here and every contribution, so that a row's sum is always finite.
MAX_EFFECT = 1e250

Bounded = Annotated[float, Meta(ge=-MAX_EFFECT, le=MAX_EFFECT)]


@dataclass(frozen=True)
class Effect:
    """What one feature adds to a row's score.

    A number or a date, held between `low` and `high`, adds `slope` times its distance from
    `centre`. A level adds its entry in `levels`, and a missing value adds `missing`. `mean` is
    what the feature added in training, on average.
    """

    slope: Bounded = 0.0
    centre: Bounded = 0.0
    low: Bounded = -MAX_EFFECT
    high: Bounded = MAX_EFFECT
    levels: tuple[Bounded, ...] = ()
    missing: Bounded = 0.0
    mean: Bounded = 0.0


@dataclass(frozen=True)
class Linear:
    """A row's score is the intercept plus each feature's effect. `link` names its scale."""

    link: Link
    intercept: Bounded
    effects: tuple[Effect, ...]  # per feature


def linear_fields(linear: Linear) -> dict[str, Any]:
    """As JSON holds it: without the defaults."""
    unset = asdict(Effect())
    effects = [
        {key: value for key, value in vars(effect).items() if value != unset[key]}
        for effect in linear.effects
    ]
    return {"link": linear.link, "intercept": linear.intercept, "effects": effects}
