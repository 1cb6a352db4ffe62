"""A forest or a boosted model as an ONNX graph, in double precision throughout."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from onnx import AttributeProto, GraphProto, TensorProto, helper, numpy_helper

from core.data.spec import Label, label_text
from core.export.columns import missing_numbers, of_one_type
from core.export.onnx_trees import tree_attributes
from core.model.decision import TIE_MARGIN
from core.model.model import Model
from core.model.tree import MISSING_LEVEL

_IR_VERSION, _OPSETS = 10, {"": 21, "ai.onnx.ml": 5}
_TENSOR_ATTRIBUTES = ("nodes_modes", "nodes_splits", "leaf_weights", "membership_values")
_INTS_AT_ONCE = 100_000  # other threads get a turn between such parts
_ENCODING = (
    "The input `features` is a float64 matrix [row, feature], with its columns in the order of the "
    "metadata `features`. A numeric feature is its number; a date, its seconds since 1970 in UTC; "
    "a categorical or ordered feature, the index of its level in `levels`, from 0. NaN is missing, "
    "and so is an unknown level: give NaN or -1. `probabilities` follows the metadata `classes`."
)


def to_onnx(model: Model) -> bytes:
    proto = helper.make_model(
        helper.make_graph([], model.method, [], []),
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
        producer_name="treeserve",
        doc_string=_ENCODING,
    )
    helper.set_model_props(proto, _metadata(model))
    graph = _Graph(proto.graph)
    sums = _add_trees(graph, model, _add_input(graph, model))
    if model.baseline is None:
        scores = graph.apply("Div", sums, np.array(float(len(model.trees))))
    else:
        scores = graph.apply("Add", sums, model.baseline)
    if model.target.classes:
        _add_classes(graph, model, scores)
    else:
        graph.output("prediction", graph.apply("Squeeze", scores, np.array([1])))
    serialized: bytes = proto.SerializeToString()
    return serialized


def _metadata(model: Model) -> dict[str, str]:
    features = [{"name": f.name, "kind": f.kind, "levels": f.levels} for f in model.features]
    return {
        "encoding": _ENCODING,
        "features": orjson.dumps(features).decode(),
        "target": model.target.name,
        "classes": orjson.dumps(model.target.classes).decode(),
    }


class _Graph:
    """Builds in place, since the helpers of `onnx` would copy the trees at each level."""

    def __init__(self, proto: GraphProto) -> None:
        self.proto = proto

    def apply(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node, whose inputs are earlier results or constants, and name its result."""
        result = f"{operator}_{len(self.proto.node)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.proto.node.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def output(self, name: str, result: str, *width: int, of: int = TensorProto.DOUBLE) -> None:
        self.proto.node.append(helper.make_node("Identity", [result], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, of, ["rows", *width]))

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant_{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(values, name))
        return name


def _add_input(graph: _Graph, model: Model) -> str:
    """Markers, and indexes of no level, become missing: NaN, or -1, which a set can hold."""
    features, shape = model.features, ("rows", len(model.features))
    graph.proto.input.append(helper.make_tensor_value_info("features", TensorProto.DOUBLE, shape))
    low = np.array([0 if each.levels else -np.inf for each in features], np.float64)
    high = np.array([len(each.levels) or np.inf for each in features], np.float64)
    missing = np.where([each.kind == "categorical" for each in features], MISSING_LEVEL, np.nan)
    bounds = graph.apply("GreaterOrEqual", "features", low), graph.apply("Less", "features", high)
    values = graph.apply("Where", graph.apply("And", *bounds), "features", missing)
    for markers in zip_longest(*map(missing_numbers, features), fillvalue=np.nan):
        is_marker = graph.apply("Equal", values, np.array(markers))
        values = graph.apply("Where", is_marker, missing, values)
    return values


def _add_trees(graph: _Graph, model: Model, values: str) -> str:
    attributes = tree_attributes(model)
    scores = model.target.score_count
    sums = graph.apply("TreeEnsemble", values, domain="ai.onnx.ml", n_targets=scores)
    for name in list(attributes):
        entries, attribute = attributes.pop(name), graph.proto.node[-1].attribute.add(name=name)
        if name in _TENSOR_ATTRIBUTES:
            attribute.type = AttributeProto.TENSOR
            attribute.t.CopyFrom(numpy_helper.from_array(entries))
        else:
            attribute.type = AttributeProto.INTS
            for low in range(0, len(entries), _INTS_AT_ONCE):
                attribute.ints.extend(entries[low : low + _INTS_AT_ONCE].astype(np.int64).tolist())
    return sums


def _add_classes(graph: _Graph, model: Model, scores: str) -> None:
    """Two classes have one score, which is the second's."""
    classes, shares = model.target.classes, scores
    if model.combine == "sum":
        if len(classes) == 2:
            scores = graph.apply("Mul", scores, np.array([0.0, 1.0]))
        shares = graph.apply("Softmax", scores, axis=1)
    elif len(classes) == 2:
        shares = graph.apply("Concat", graph.apply("Sub", np.ones(1), scores), scores, axis=1)
    least = graph.apply(
        "Sub", graph.apply("ReduceMax", shares, np.array([1])), np.array(TIE_MARGIN)
    )
    best = graph.apply("Cast", graph.apply("GreaterOrEqual", shares, least), to=TensorProto.INT32)
    labels = _label_array(classes)
    chosen = graph.apply("Gather", labels, graph.apply("ArgMax", best, axis=1, keepdims=0))
    graph.output("prediction", chosen, of=helper.np_dtype_to_tensor_dtype(labels.dtype))
    graph.output("probabilities", shares, len(classes))


def _label_array(classes: Sequence[Label]) -> NDArray[Any]:
    """Text, unless one type of number holds them all exactly."""
    labels = list(of_one_type(classes))
    if not isinstance(labels[0], str) and (typed := np.array(labels)).tolist() == labels:
        return typed
    return np.array([label_text(label) for label in classes], object)
