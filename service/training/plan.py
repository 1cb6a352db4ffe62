"""A job's request at submission: checked against the profiles, with every default filled in."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from core.data.folds import check_fold_count
from core.data.spec import Feature, Target
from core.errors import InvalidInput, pointer_to
from core.learners.registry import AnyLearner
from core.model.methods import SINGLE_TREES
from service.datasets import store
from service.records import DatasetRecord
from service.tables.cells import listed, shown
from service.tables.labelled import require_columns
from service.tables.matching import nearest_hint
from service.tables.profile import ColumnProfile
from service.training.column_checks import (
    LEVEL_KINDS,
    as_in,
    check_readable,
    notation_for,
    settled,
    settled_target,
    settled_weight,
)
from service.training.request import (
    ByDataset,
    ByFoldColumn,
    ByFolds,
    ByHoldout,
    ColumnOptions,
    TableRequest,
    TrainingRequest,
    ValidationRequest,
)

Columns = dict[str, ColumnProfile]
Request = TypeVar("Request", bound=TableRequest)


@dataclass(frozen=True)
class Planned(Generic[Request]):
    request: Request
    target: Target  # without classes, if the profile does not hold them
    rows: int
    terms: dict[str, int]  # the fewest that each feature makes in a linear model

    def resolved(self, learner: AnyLearner, without: Collection[str] = ()) -> AnyLearner:
        if self.target.classes or self.target.task == "regression":
            learner = learner.resolved(self.target, self.rows)
        terms = {name: count for name, count in self.terms.items() if name not in without}
        learner.check_features(terms, self.rows)
        return learner


def resolve(session: Session, request: TrainingRequest) -> TrainingRequest:
    """The result names datasets by id, and can be submitted again to give the same model."""
    if request.bootstrap and request.validation == "none":
        detail = 'The bootstrap resamples the validation rows, and with "none" there are none.'
        raise InvalidInput(detail, "/bootstrap")
    if request.stability and request.learner.method not in SINGLE_TREES:
        raise InvalidInput(f"Stability is for single trees: {listed(SINGLE_TREES)}.", "/stability")
    planned = resolve_table(session, request, _validation(request))
    return planned.request.model_copy(update={"learner": planned.resolved(request.learner)})


def resolve_table(
    session: Session, request: Request, validation: ValidationRequest
) -> Planned[Request]:
    dataset = store.find_for_job(session, request.dataset, "/dataset")
    columns = columns_of(dataset)
    _check_names(request, columns)
    given = {name: request.columns.get(name, ColumnOptions()) for name in columns}

    options = {}
    options[request.target], target = settled_target(
        columns[request.target], given[request.target], request.task
    )
    if request.weight:
        options[request.weight] = settled_weight(columns[request.weight], given[request.weight])
    features, left_out = _features(request, columns)
    options |= {name: settled(columns[name], given[name], columns[name].kind) for name in features}

    plan = request.model_copy(
        update={
            "dataset": dataset.id,
            "task": target.task,
            "features": features,
            "exclude": [],
            "left_out": left_out,
            "columns": options,
            "validation": validation,
        }
    )
    rows = _training_rows(plan, columns, dataset.rows)
    if isinstance(plan.validation, ByDataset):
        test = store.find_for_job(session, plan.validation.dataset, "/validation/dataset")
        _check_test_dataset(plan, target, columns, columns_of(test))
        plan.validation = ByDataset(dataset=test.id)
    unused = dataset.rows if plan.weight else dataset.rows - rows  # a weight may be zero
    terms = {name: _fewest_terms(columns[name], options[name], unused) for name in features}
    return Planned(plan, target, rows, terms)


def _fewest_terms(column: ColumnProfile, options: ColumnOptions, unused_rows: int) -> int:
    has_all_levels = options.kind in LEVEL_KINDS and not options.levels
    return max(column.distinct - 1 - unused_rows, 1) if has_all_levels else 1


def columns_of(dataset: DatasetRecord) -> Columns:
    return {column.name: column for column in store.profile_of(dataset).columns}


def _validation(request: TrainingRequest) -> ValidationRequest:
    asked, own = request.validation, request.learner.default_validation
    if asked is None:
        return ByFolds(folds=10) if own == "folds" else own
    if asked in ("out_of_bag", "held_out") and asked != own:
        raise InvalidInput(
            f'The method "{request.learner.method}" has no "{asked}" rows. Leave "validation" out '
            f'to validate by "{own}", or give a form such as {{"holdout": 0.3}}.',
            "/validation",
        )
    return asked


def _check_names(request: TableRequest, columns: Columns) -> None:
    roles = {
        "/target": request.target,
        "/weight": request.weight,
        "/validation/fold_column": request.fold_column,
    } | {pointer_to("features", at): name for at, name in enumerate(request.features or ())}
    others = {pointer_to("exclude", at): name for at, name in enumerate(request.exclude)}
    others |= {pointer_to("columns", name): name for name in request.columns}
    taken: dict[str, str] = {}
    for pointer, name in (roles | others).items():
        if name is None:
            continue
        if name not in columns:
            detail = f"The dataset has no column {shown(name)}. {nearest_hint(name, columns)}"
            raise InvalidInput(detail, pointer)
        if pointer in roles and taken.setdefault(name, pointer) != pointer:
            role = taken[name].rpartition("/")[2].replace("_", " ")
            detail = f"{shown(name)} is already the {role}, and a column has one role only."
            raise InvalidInput(detail, pointer)


def _features(request: TableRequest, columns: Columns) -> tuple[list[str], list[str]]:
    """The features, and the columns that are left out because of their flag."""
    not_features = {request.target, request.weight, request.fold_column, *request.exclude}
    named = set(request.features or ())

    def is_useless(name: str) -> bool:
        column, levels = columns[name], request.columns.get(name, ColumnOptions()).levels
        if column.flag == "id_like":
            return name not in named
        return column.flag is not None and column.markers.keys().isdisjoint(levels or ())

    candidates = request.features or [name for name in columns if name not in not_features]
    features = [name for name in candidates if not is_useless(name)]
    considered = {*candidates, *request.left_out} - not_features
    left_out = [name for name in columns if name in considered and is_useless(name)]
    if not features:
        cause = f" Empty, constant or id-like: {listed(left_out)}." if left_out else ""
        raise InvalidInput(
            f"No column is left to be a feature.{cause} Use a column whose values vary; an "
            'id-like one must be named in "features".',
            "/features",
        )
    return features, left_out


def _training_rows(plan: TableRequest, columns: Columns, rows: int) -> int:
    """At most how many rows are fitted, if that is enough for the validation."""
    target = columns[plan.target]
    unlabelled = target.missing - sum(
        target.markers.get(str(level), 0) for level in plan.columns[plan.target].levels or ()
    )
    if target.invalid and plan.columns[plan.target].invalid == "missing":
        unlabelled += target.invalid.count
    unused = unlabelled + (columns[plan.weight].missing if plan.weight else 0)
    rows -= max(unlabelled, unused - unlabelled)
    match plan.validation:
        case ByFolds(folds=folds):
            check_fold_count(folds if isinstance(folds, int) else rows, rows, "/validation/folds")
        case ByFoldColumn(fold_column=name):
            column = columns[name]
            if column.missing > unused and not (plan.weight and columns[plan.weight].min == 0):
                raise missing_folds(name, column.missing)
            if not column.invalid:
                check_fold_count(column.distinct, rows, "/validation/fold_column")
        case ByHoldout(holdout=share):
            held = round(share * rows)
            if not 0 < held < rows:
                detail = f"A share of {share} leaves one side of {rows} rows empty; try 0.3."
                raise InvalidInput(detail, "/validation/holdout")
            return rows - held
    return rows


def missing_folds(name: str, count: int) -> InvalidInput:
    return InvalidInput(
        f"The fold column {shown(name)} is missing in {count:,} rows; give every row a fold.",
        "/validation/fold_column",
    )


def _check_test_dataset(
    plan: TableRequest, target: Target, columns: Columns, test: Columns
) -> None:
    names = [plan.target, *(plan.features or ())]
    needs = [
        Feature(name, kind, (), notation_for(columns[name], plan.columns[name]))
        for name in names[1:]
        if (kind := plan.columns[name].kind or columns[name].kind) not in LEVEL_KINDS
    ]
    if target.task == "regression" or target.classes:
        needs.append(target.column)
    try:
        fields = dict(zip(names, require_columns(names, test), strict=True))
        if test[fields[plan.target]].flag == "empty":
            raise InvalidInput(f"The target {shown(plan.target)} has no values.")
        for feature in needs:
            column = test[fields[feature.name]]
            if feature.notation.invalid == "error":
                check_readable(column, as_in(column, feature), "")
    except InvalidInput as error:
        raise in_test_dataset(error) from None


def in_test_dataset(error: InvalidInput) -> InvalidInput:
    return InvalidInput(f"The test dataset does not fit. {error.detail}", "/validation/dataset")
