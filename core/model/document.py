"""A model to and from its JSON document."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

import msgspec
import numpy as np
import orjson

from core.data.spec import MAX_CLASSES, MAX_LEVELS, Label, label_text
from core.errors import InvalidInput
from core.model.model import Decision, Model
from core.model.schema import FORMAT_VERSION, Document, TreeDocument, json_schema
from core.model.thresholds import Thresholds
from core.model.tree_codec import TreeReader, require, require_length, write_tree

__all__ = ["MAX_DOCUMENT_BYTES", "decode", "encode", "json_schema"]

MAX_DOCUMENT_BYTES = 256 * 2**20
# Parsed, a list or a string takes many times its text, so these are counted beforehand.
_MAX_MARKS = {b"[": 1_000_000, b"{": 1_000_000, b'"': 10_000_000, b",": 80_000_000}


class _AnyObject(msgspec.Struct, gc=False):
    pass


class _Outline(msgspec.Struct):
    """What every format version has in common."""

    format_version: int
    trees: list[_AnyObject] = []


def encode(model: Model) -> bytes:
    """The canonical text: a line for the header, then a line per tree."""
    thresholds = Thresholds.used_by((tree.nodes.rules for tree in model.trees), len(model.features))
    header = {
        "format_version": FORMAT_VERSION,
        "method": model.method,
        "target": asdict(model.target),
        "features": [asdict(feature) for feature in model.features],
        **{key: value for key, value in asdict(model.decision).items() if value is not None},
        "thresholds": thresholds.lists(),
    }
    opening = orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY).removesuffix(b"}")
    trees = b",\n".join(write_tree(tree, thresholds) for tree in model.trees)
    data = b"".join([opening, b',"trees":[\n', trees, b"\n]}\n"])
    _check_size(data)  # what could not be loaded again is never stored
    return data


def decode(data: bytes) -> Model:
    """Read a document from anyone. Whatever this returns is safe to give to the kernels."""
    _check_size(data)
    with _reading(""):
        version = msgspec.json.decode(data, type=_Outline).format_version
        require(
            version == FORMAT_VERSION,
            "/format_version",
            f"This release reads format version {FORMAT_VERSION}, not {version}.",
        )
        document = msgspec.json.decode(data, type=Document[msgspec.Raw])
    _check_spec(document)
    require_length(document.trees, 1, "/trees", "CART model")
    reader = TreeReader(document.features, document.target, _thresholds(document))
    trees = []
    for index, text in enumerate(document.trees):
        with _reading(f"/trees/{index}"):
            trees.append(reader.read(msgspec.json.decode(text, type=TreeDocument)))
    decision = _decision(document)
    return Model(document.method, document.features, document.target, tuple(trees), decision)


@contextmanager
def _reading(pointer: str) -> Iterator[None]:
    """Report any fault in this part of the document as invalid input at its place."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(error.detail, pointer + error.pointer) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        detail, _, path = str(error).partition(" - at `$")
        steps = "".join(f"/{step}" for step in re.findall(r"\w+", path))
        raise InvalidInput(f"Not a model document: {detail[:200]}.", pointer + steps) from None


def _check_size(data: bytes) -> None:
    require(
        len(data) <= MAX_DOCUMENT_BYTES
        and all(data.count(mark) <= most for mark, most in _MAX_MARKS.items()),
        "",
        f"The model is too large: a document holds at most {MAX_DOCUMENT_BYTES // 2**20} MiB, "
        "80 million numbers, 5 million strings and a million lists. Train a smaller model.",
    )


def _check_spec(document: Document[msgspec.Raw]) -> None:
    target, names = document.target, {document.target.name}
    if target.task == "classification":
        _check_labels(target.classes, 2, MAX_CLASSES, "/target/classes")
    else:
        require(not target.classes, "/target/classes", "A regression has no classes.")
    for index, feature in enumerate(document.features):
        at = f"/features/{index}"
        require(feature.name not in names, f"{at}/name", "Another column has this name.")
        names.add(feature.name)
        if feature.kind in ("categorical", "ordered"):
            _check_labels(feature.levels, 1, MAX_LEVELS, f"{at}/levels")
        else:
            require(not feature.levels, f"{at}/levels", f"A {feature.kind} feature has no levels.")


def _check_labels(labels: Sequence[Label], fewest: int, most: int, pointer: str) -> None:
    detail = f"Expected from {fewest} to {most:,} labels, and found {len(labels):,}."
    require(fewest <= len(labels) <= most, pointer, detail)
    distinct = min(len(set(labels)), len({label_text(label) for label in labels}))
    require(distinct == len(labels), pointer, "A label is listed twice.")
    require(
        all(-(2**63) <= label < 2**64 for label in labels if isinstance(label, int)),
        pointer,
        "A whole number as a label must fit in 64 bits; write a longer one as text.",
    )


def _thresholds(document: Document[msgspec.Raw]) -> Thresholds:
    require_length(document.thresholds, len(document.features), "/thresholds", "feature")
    table = Thresholds.from_lists(document.thresholds)
    for index, values in enumerate(table.lists()):
        detail = "A feature's thresholds are listed once each, ascending."
        require((values[1:] > values[:-1]).all(), f"/thresholds/{index}", detail)
    return table


def _decision(document: Document[msgspec.Raw]) -> Decision:
    classes = len(document.target.classes)
    class_weights = costs = None
    if document.class_weights:
        require_length(document.class_weights, classes, "/class_weights", "class")
        class_weights = np.array(document.class_weights)
    if document.costs:
        require_length(document.costs, classes, "/costs", "class")
        for index, row in enumerate(document.costs):
            require_length(row, classes, f"/costs/{index}", "class")
        costs = np.array(document.costs)
        require(costs.any(), "/costs", "Some mistake must cost more than zero.")
    return Decision(class_weights, costs)
