"""A comparison at submission: its grids spelt out, and each candidate checked and named."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import product

from pydantic import TypeAdapter, ValidationError
from sqlalchemy.orm import Session

from core.errors import InvalidInput, pointer_to
from core.evaluate.bootstrap import METRICS
from core.learners.registry import AnyLearner
from service.comparisons.request import MAX_CANDIDATES, CandidateRequest, ComparisonRequest
from service.tables.cells import listed, shown
from service.tables.matching import nearest_hint
from service.training.plan import Planned, resolve_table
from service.training.request import ByFolds

_LEARNER: TypeAdapter[AnyLearner] = TypeAdapter(AnyLearner)
_NAME_LENGTH = 280


def resolve(session: Session, request: ComparisonRequest) -> ComparisonRequest:
    """The result can be submitted again, and gives the same ranking."""
    if isinstance(request.validation, str):
        raise InvalidInput(
            'Candidates must share their unseen rows. Use a form such as {"folds": 10}.',
            "/validation",
        )
    if request.release and not request.model:
        raise InvalidInput('Only a stored winner is released; name its "model".', "/release")
    _check_count(sum(math.prod(map(len, each.grid.values())) for each in request.candidates))
    planned = resolve_table(session, request, request.validation or ByFolds(folds=10))
    plan, metrics = planned.request, METRICS[planned.target.task]
    if request.metric not in (None, *metrics):
        detail = f"A {planned.target.task} is ranked by one of {listed(metrics)}."
        raise InvalidInput(detail, "/metric")
    candidates = [
        each
        for at, asked in enumerate(request.candidates)
        for each in _spelt_out(asked, planned, pointer_to("candidates", at))
    ]
    candidates = _numbered([*_with_twins(candidates)])
    _check_count(len(candidates))
    if len(candidates) < 2:
        raise InvalidInput(
            'A comparison needs two candidates. Add another, a "grid" or a "without".',
            "/candidates",
        )
    return plan.model_copy(update={"candidates": candidates, "metric": plan.metric or metrics[0]})


def _check_count(count: int) -> None:
    if count > MAX_CANDIDATES:
        detail = f"A comparison takes at most {MAX_CANDIDATES} candidates; use a smaller grid."
        raise InvalidInput(detail, "/candidates")


def _spelt_out(
    asked: CandidateRequest, planned: Planned[ComparisonRequest], at: str
) -> Iterator[CandidateRequest]:
    features = planned.request.features or []
    for name in asked.without:
        if name not in features:
            detail = f"{shown(name)} is not one of the features. {nearest_hint(name, features)}"
            raise InvalidInput(detail, f"{at}/without")
    if len(asked.without) == len(features):
        raise InvalidInput("Leave the candidate at least one feature.", f"{at}/without")
    given = asked.learner.model_dump(mode="json", exclude_unset=True)
    for values in product(*asked.grid.values()):
        point = dict(zip(asked.grid, values, strict=True))
        fields = {"method": asked.learner.method} | given | point
        try:
            learner = planned.resolved(_LEARNER.validate_python(fields), asked.without)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            key = next((str(step) for step in first["loc"] if step in point), "method")
            detail = f"In the grid, {shown(key)} cannot be {shown(point.get(key))}: {first['msg']}."
            raise InvalidInput(detail, f"{at}/grid{pointer_to(key)}") from None
        except InvalidInput as error:
            raise InvalidInput(error.detail, at + error.pointer) from None
        told = point if asked.name else fields
        words = [f"{key}={json.dumps(told[key])}" for key in told if key != "method"]
        name = " ".join([asked.name or learner.method, *words]).replace('"', "")
        if asked.without and not asked.name:
            name += f" without {', '.join(asked.without)}"
        name = " ".join(name.split())[:_NAME_LENGTH]
        yield CandidateRequest.model_construct(name=name, learner=learner, without=asked.without)


def _with_twins(candidates: list[CandidateRequest]) -> Iterator[CandidateRequest]:
    whole = [each.learner for each in candidates if not each.without]
    for each in candidates:
        if each.learner not in whole:
            whole.append(each.learner)
            name, marked, _ = (each.name or "").rpartition(" without ")
            name = name if marked else f"{each.name} with all features"
            yield each.model_copy(update={"name": name, "without": []})
        yield each


def _numbered(candidates: list[CandidateRequest]) -> list[CandidateRequest]:
    """Names must differ, since the results refer to them."""
    counts = Counter(each.name for each in candidates)
    if len(counts) < len(candidates):
        for number, each in enumerate(candidates, 1):
            each.name = f"{number}: {each.name}"
    return candidates
