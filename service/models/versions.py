"""Versions that need no job: an imported document, and a stored tree pruned again."""

from typing import IO

from core.errors import InvalidInput
from core.evaluate.report import Report
from core.explain.describe import report_of
from core.learners.cart.sequence import NO_SPLIT, prune_again
from core.model.document import decode, encode
from core.model.methods import FORMS
from core.training import Trained
from service import blobs
from service.database import Database
from service.models import catalog, store
from service.models.refs import Ref
from service.models.schemas import PruneRequest, VersionView
from service.records import Json


def import_document(
    database: Database, name: str, document: IO[bytes], release: bool
) -> VersionView:
    """Stored in canonical form, so that equal models have equal hashes however they were spelt."""
    model = decode(document.read())
    trained = Trained(model=model, report=report_of(model), document=encode(model), pruning=None)
    return _add(database, name, trained, None, release)


def prune(database: Database, ref: Ref, options: PruneRequest) -> VersionView:
    with database.read() as session:
        parent = catalog.find(session, ref)
    if parent.method != "cart":
        advice = "For smaller trees, train with `learner.min_leaf` or `max_depth`."
        if FORMS[parent.method].links:
            advice = "For fewer terms, train an elastic_net, or rulefit with `learner.max_rules`."
        raise InvalidInput(
            f"{parent.model}@{parent.version} cannot be pruned: its method is {parent.method}, and "
            f"only cart prunes. {advice}",
            "/ref",
        )
    if parent.pruning_blob_id is None or parent.request is None:
        raise InvalidInput(
            f"{parent.model}@{parent.version} cannot be pruned: only a CART tree that was trained "
            "here keeps its unpruned tree. Train it with `learner.prune` set to the cp.",
            "/ref",
        )
    trained = prune_again(blobs.read(database, parent.pruning_blob_id), options.cp)
    grown = Report.model_validate(parent.report)
    trained.report.rows = grown.rows
    trained.report.warnings[:0] = [each for each in grown.warnings if each.code != NO_SPLIT]
    learner = parent.request["learner"] | {"prune": options.cp}
    request = parent.request | {"learner": learner, "release": options.release}
    request |= {"bootstrap": None, "stability": None}  # they would need the rows
    return _add(database, parent.model, trained, request, options.release)


def _add(
    database: Database, name: str, trained: Trained, request: Json | None, release: bool
) -> VersionView:
    staged = store.stage(database, trained, request)
    with database.write() as session:
        published = store.publish(session, name, staged, release=release)
        return catalog.describe(session, Ref(name, str(published.version)))
