"""What a column's profile says about its use as a feature, a target or a weight."""

from collections.abc import Sequence
from dataclasses import replace

from core.data.spec import (
    MAX_CLASSES,
    MAX_LEVELS,
    MAX_MAGNITUDE,
    Feature,
    Kind,
    Label,
    Notation,
    Target,
    Task,
)
from core.errors import InvalidInput, pointer_to
from service.tables.cells import BadCell, DoubtfulCell, listed, shown
from service.tables.profile import ColumnProfile
from service.tables.readers import reader_for
from service.training.request import ColumnOptions

LEVEL_KINDS = ("categorical", "ordered")
_MOST_AMBIGUOUS_VALUES = 20


def settled(column: ColumnProfile, options: ColumnOptions, default: Kind) -> ColumnOptions:
    """The options with their kind filled in, if the column can be read that way."""
    at = pointer_to("columns", column.name)
    kind = options.kind or (
        "categorical" if options.levels and default not in LEVEL_KINDS else default
    )
    if options.levels and kind not in LEVEL_KINDS:
        detail = f'A {kind} column has no levels. Remove them, or use the kind "ordered".'
        raise InvalidInput(detail, f"{at}/levels")
    if options.date_order and kind != "date":
        detail = f"{shown(column.name)} is {kind}, and only dates have a date_order; remove it."
        raise InvalidInput(detail, f"{at}/date_order")
    if kind == "date" and column.swappable and not options.date_order:
        raise InvalidInput(
            f"{shown(column.name)} has dates such as {shown(column.swappable.value)}, in row "
            f"{column.swappable.row}, whose day and month could be swapped. Set "
            f'"columns": {{{shown(column.name)}: {{"date_order": "dmy"}}}}, or "mdy" or "ymd".',
            f"{at}/date_order",
        )
    if kind in LEVEL_KINDS and not options.levels:
        check_level_count(column.name, column.distinct)
    elif options.invalid == "error":
        levels = tuple(options.levels or ())
        check_readable(
            column, Feature(column.name, kind, levels, notation_for(column, options)), at
        )
    return options.model_copy(update={"kind": kind})


def notation_for(column: ColumnProfile, options: ColumnOptions) -> Notation:
    order = options.date_order or column.notation.date_order
    return replace(column.notation, date_order=order, invalid=options.invalid)


def as_in(column: ColumnProfile, feature: Feature) -> Feature:
    """A model's feature, for checking the cells of another dataset that its profile shows."""
    own, trained = column.notation, feature.notation
    order = own.date_order or trained.date_order
    return replace(feature, notation=replace(trained, date_order=order))


def check_level_count(name: str, count: int) -> None:
    if count > MAX_LEVELS:
        raise InvalidInput(
            f"{shown(name)} has {count:,} levels, and a column may have {MAX_LEVELS:,}. "
            "Exclude it, or group its values.",
            pointer_to("columns", name),
        )


def check_readable(column: ColumnProfile, feature: Feature, pointer: str) -> None:
    """Refuse the cells that the profile knows to fit neither the feature's kind nor its levels."""
    name = shown(column.name)
    or_else = f'set "columns": {{{name}: {{"invalid": "missing"}}}} to read such cells as missing'
    if column.invalid and feature.kind == column.kind:
        raise InvalidInput(
            f"{name} cannot be used as it is: {column.invalid}. Correct the file, exclude the "
            f'column, or {or_else}. If its values are labels, give it "kind": "categorical".',
            pointer,
        )
    examples = [cell.value for cell in column.invalid.examples] if column.invalid else []
    read = reader_for(feature).read
    for cell in [*(column.levels or ()), *examples]:
        try:
            read(cell)
        except DoubtfulCell:  # the whole column may settle it
            continue
        except BadCell as error:
            levels = f" ({listed(feature.levels, 10)})" if feature.levels else ""
            detail = f"{name} holds {shown(cell)}, which is {error}{levels}."
            raise InvalidInput(f"{detail} Correct that, or {or_else}.", pointer) from None
    fits = feature.kind in (column.kind, *LEVEL_KINDS) or (column.codes and feature.kind != "date")
    if feature.kind == "date" and column.whole:  # such as 20240131
        fits = 10**7 <= (column.min or 0) <= (column.max or 0) < 10**8
    if column.levels is None and not fits:
        detail = f"{name} is {column.kind} and cannot be read as {feature.kind}; keep its kind."
        raise InvalidInput(detail, pointer)


def settled_target(
    column: ColumnProfile, options: ColumnOptions, task: Task | None
) -> tuple[ColumnOptions, Target]:
    """The target's classes are empty if the profile does not hold them."""
    name = shown(column.name)
    if task == "regression" and column.kind in LEVEL_KINDS and not (options.kind or column.codes):
        raise InvalidInput(
            f"The target {name} holds labels ({listed([top.level for top in column.commonest])}), "
            'and regression needs numbers. Use "task": "classification", or another target.',
            "/task",
        )
    options = settled(column, options, "numeric" if task == "regression" else column.kind)
    if options.kind == "date" or (task == "regression" and options.kind != "numeric"):
        raise InvalidInput(
            f"The target {name} has the kind {options.kind}. Regression needs a numeric column, "
            'and classification one of labels, which "kind": "categorical" declares.',
            "/target",
        )
    strays_are_classes = column.invalid and options.invalid == "error"
    declared_markers = len(set(options.levels or ()) & set(column.markers))
    if column.distinct + declared_markers < 2 and not strays_are_classes:
        holds = (
            f"only one class or value, {listed(column.levels)}" if column.levels else "no values"
        )
        raise InvalidInput(f"The target {name} has {holds}; it needs at least two.", "/target")
    if (task or _inferred_task(column, options)) == "regression":
        if max(-(column.min or 0), column.max or 0) > MAX_MAGNITUDE:
            detail = f"Rescale the target {name} to lie within {MAX_MAGNITUDE:g} of zero."
            raise InvalidInput(detail, "/target")
        return options, Target(column.name, "regression", (), notation_for(column, options))
    classes: Sequence[Label] = options.levels or (not strays_are_classes and column.levels) or ()
    check_class_count(column.name, len(classes) or max(column.distinct, 2))
    return options, Target(
        column.name, "classification", tuple(classes), notation_for(column, options)
    )


def check_class_count(name: str, count: int) -> None:
    if not 2 <= count <= MAX_CLASSES:
        remedy = 'Group them, or use "task": "regression" for amounts.' if count > 1 else ""
        raise InvalidInput(
            f"The target {shown(name)} has {'one class' if count == 1 else f'{count:,} classes'} "
            f"to train on, and classification takes from 2 to {MAX_CLASSES:,}. {remedy}".strip(),
            "/target",
        )


def _inferred_task(column: ColumnProfile, options: ColumnOptions) -> Task:
    if options.kind in LEVEL_KINDS or column.distinct == 2:
        return "classification"
    if column.distinct > _MOST_AMBIGUOUS_VALUES or not (column.whole or column.quoted):
        return "regression"
    if column.whole and column.quoted:
        return "classification"
    raise InvalidInput(
        f"The target {shown(column.name)} has {column.distinct} values "
        f"({listed(column.levels or ())}), which could be classes or amounts. "
        'Set "task" to "classification" or "regression".',
        "/task",
    )


def settled_weight(column: ColumnProfile, options: ColumnOptions) -> ColumnOptions:
    name, least, most = shown(column.name), column.min or 0, column.max
    if (options.kind or column.kind) != "numeric" or options.levels:
        raise InvalidInput(f"The weight {name} must be a numeric column.", "/weight")
    if least < 0:
        detail = f"The weight {name} has negative values, down to {least:g}; make them 0 or more."
        raise InvalidInput(detail, "/weight")
    if column.kind == "numeric" and not 1 / MAX_MAGNITUDE <= (most or 0) <= MAX_MAGNITUDE:
        raise InvalidInput(
            f"The weight {name} needs positive values, from {1 / MAX_MAGNITUDE:g} to "
            f"{MAX_MAGNITUDE:g}; its largest is {most or 0:g}.",
            "/weight",
        )
    return settled(column, options, "numeric")
