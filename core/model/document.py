"""A model to and from its JSON document."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace

import msgspec
import orjson

from core.data.spec import spec_fields
from core.errors import InvalidInput
from core.model.checks import require
from core.model.header import read_header
from core.model.linear import linear_fields
from core.model.model import Model
from core.model.schema import FORMAT_VERSION, Document, TreeDocument, json_schema
from core.model.thresholds import Thresholds
from core.model.tree import Tree
from core.model.tree_codec import TreeReader, write_tree

__all__ = ["MAX_DOCUMENT_BYTES", "StoredTrees", "decode", "encode", "json_schema", "load"]

MAX_DOCUMENT_BYTES = 512 * 2**20
# The header and each tree are parsed on their own, into objects many times the size of their text.
_MAX_PART_BYTES = 128 * 2**20
_MAX_MARKS = {b"[": 2_000_000, b"{": 1_000_000, b'"': 10_000_000}
_TOO_LARGE = (
    f"The model is too large: a document holds at most {MAX_DOCUMENT_BYTES // 2**20} MiB and "
    f"5 million strings, with {_MAX_PART_BYTES // 2**20} MiB in one tree or outside the trees."
)
_BEFORE_TREES, _BETWEEN_TREES, _AFTER_TREES = b',"trees":[\n', b",\n", b"\n]}\n"


class _AnyObject(msgspec.Struct, gc=False):
    pass


class _Outline(msgspec.Struct):
    """What every format version has in common."""

    format_version: int
    trees: list[_AnyObject] = []


class _TreeTexts(msgspec.Struct):
    trees: list[msgspec.Raw] = []


class StoredTrees(Sequence[Tree]):
    """Trees in their canonical text, which is a quarter of their size, parsed when asked for."""

    def __init__(self, texts: Sequence[bytes | memoryview], model: Model) -> None:
        """`model` is read for all but its trees."""
        assert model.thresholds is not None
        self.texts = texts
        classes = 0 if model.combine == "sum" else len(model.target.classes)
        self._reader = TreeReader(model.features, classes, model.thresholds, model.is_single_tree)

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, index: int) -> Tree:  # type: ignore[override]
        text = self.texts[index]
        with _reading(f"/trees/{index}"):
            return self._reader.read(msgspec.json.decode(text, type=TreeDocument))


def encode(model: Model) -> bytes:
    """The canonical text: a line for the header, then a line per tree."""
    thresholds = model.thresholds or _used_thresholds(model)
    header = {
        "format_version": FORMAT_VERSION,
        "method": model.method,
        "target": spec_fields(model.target),
        "features": [spec_fields(feature) for feature in model.features],
        "combine": model.combine if model.form.is_ensemble else None,
        "baseline": model.baseline,
        "intervals": model.intervals and asdict(model.intervals),
        "linear": model.linear and linear_fields(model.linear),
        **asdict(model.decision),
        "thresholds": thresholds.lists(),
    }
    given = {key: value for key, value in header.items() if value is not None}
    opening = orjson.dumps(given, option=orjson.OPT_SERIALIZE_NUMPY).removesuffix(b"}")
    if isinstance(model.trees, StoredTrees):
        texts = model.trees.texts
    else:
        texts = [write_tree(tree, thresholds) for tree in model.trees]
    parts = [part for text in texts for part in (_BETWEEN_TREES, text)]
    data = b"".join([opening, _BEFORE_TREES, *parts[1:], _AFTER_TREES])
    # What could not be imported again is never stored.
    _check_marks(opening)
    _check_sizes(len(data), [len(text) for text in texts])
    return data


def _used_thresholds(model: Model) -> Thresholds:
    if not model.trees:
        return Thresholds.from_lists([] for _ in model.features)
    return Thresholds.used_by((tree.nodes.rules for tree in model.trees), len(model.features))


def decode(data: bytes) -> Model:
    """Read a document from anyone, in any layout, and check all of it."""
    require(len(data) <= MAX_DOCUMENT_BYTES, "", _TOO_LARGE)
    _check_marks(data)
    with _reading(""):
        version = msgspec.json.decode(data, type=_Outline).format_version
        require(
            version == FORMAT_VERSION,
            "/format_version",
            f"This release reads format version {FORMAT_VERSION}, not {version}.",
        )
        texts = [memoryview(text) for text in msgspec.json.decode(data, type=_TreeTexts).trees]
    _check_sizes(len(data), [len(text) for text in texts])
    model = _with_trees(data, texts)
    assert model.thresholds is not None
    canonical = [write_tree(tree, model.thresholds) for tree in model.trees]
    return replace(model, trees=StoredTrees(canonical, model))


def load(data: bytes) -> Model:
    """Read what `encode` wrote. Each tree is parsed, and checked, only when it is used."""
    opening = data.index(_BEFORE_TREES)
    texts, start = [], opening + len(_BEFORE_TREES)
    while (end := data.find(b"\n", start)) < len(data) - len(_AFTER_TREES):
        texts.append(memoryview(data)[start : end - 1])
        start = end + 1
    if end > start:
        texts.append(memoryview(data)[start:end])
    return _with_trees(data[:opening] + b',"trees":[{}]}', texts)


def _with_trees(header: bytes, texts: Sequence[memoryview]) -> Model:
    with _reading(""):
        model = read_header(msgspec.json.decode(header, type=Document[msgspec.Raw]), len(texts))
    return replace(model, trees=StoredTrees(texts, model))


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


def _check_marks(text: bytes) -> None:
    require(all(text.count(mark) <= most for mark, most in _MAX_MARKS.items()), "", _TOO_LARGE)


def _check_sizes(total: int, trees: list[int]) -> None:
    largest_part = max([total - sum(trees), *trees])
    require(total <= MAX_DOCUMENT_BYTES and largest_part <= _MAX_PART_BYTES, "", _TOO_LARGE)
