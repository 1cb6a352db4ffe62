"""The names and units of a linear model's terms, as its report shows them."""

from core.data.spec import Feature, label_text

INTERCEPT = "(Intercept)"


def term_unit(feature: Feature) -> float:
    """How much of the feature's value is 1 in its term."""
    return 86_400.0 if feature.kind == "date" else 1.0


def level_term(feature: Feature, level: int) -> str:
    return f"{feature.name}={label_text(feature.levels[level])}"


def missing_term(feature: Feature) -> str:
    return f"{feature.name} is missing"
