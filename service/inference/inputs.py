"""From a request's bytes to its tensors, and from those to columns."""

import math
import struct
from collections.abc import Sequence
from io import BytesIO
from itertools import chain
from typing import Any

import numpy as np
from pydantic import ValidationError

from core.data.spec import Feature
from core.errors import InvalidInput
from service.inference.schemas import InferenceRequest, InputTensor
from service.tables.cells import shown


def parse_request(text: bytes) -> InferenceRequest:
    try:
        request = InferenceRequest.model_validate_json(text)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = ".".join(map(str, first["loc"])) or "The body"
        raise InvalidInput(f"{field}: {first['msg']}.") from None
    for option in ("absent", "strict"):
        if option in (request.parameters or {}):
            raise InvalidInput(f'"{option}" belongs in the URL: add ?{option}=VALUE.')
    return request


def columns_of(
    tensors: list[InputTensor], binary: bytes, features: Sequence[Feature]
) -> dict[str, list[Any]]:
    """`binary` holds the data of the tensors that have none in JSON, in their order."""
    stream, first, names = BytesIO(binary), tensors[0], [feature.name for feature in features]
    columns: dict[str, list[Any]] = {}
    all_numeric = all(feature.kind == "numeric" for feature in features)
    if all_numeric and len(tensors) == 1 and first.shape[1:] == [len(names)]:
        cells = _cells(first, stream)
        columns = {name: cells[at :: len(names)] for at, name in enumerate(names)}
    else:
        for tensor in tensors:
            if tensor.name in columns:
                raise InvalidInput(f"Two inputs are named {shown(tensor.name)}; send one.")
            if tensor.shape not in ([first.shape[0]], [first.shape[0], 1]):
                raise InvalidInput(
                    f"The input {shown(tensor.name)} has the shape {tensor.shape}, not "
                    f"[{first.shape[0]}]. Send one input for each feature, all of the same length, "
                    f"or, if every feature is numeric, a single one of shape [rows, {len(names)}]."
                )
            columns[tensor.name] = _cells(tensor, stream)
    if stream.read(1):
        raise InvalidInput("Bytes follow the last input; check each binary_data_size.")
    return columns


def _cells(tensor: InputTensor, stream: BytesIO) -> list[Any]:
    cells = _binary_cells(tensor, stream) if tensor.data is None else tensor.data
    if cells and all(type(row) is list and [len(row)] == tensor.shape[1:] for row in cells):
        cells = list(chain.from_iterable(cells))
    if len(cells) != math.prod(tensor.shape):
        raise InvalidInput(
            f"The data of the input {shown(tensor.name)} do not fill its shape {tensor.shape}; "
            f"send {math.prod(tensor.shape):,} values, flat or in rows of equal length."
        )
    return cells


def _binary_cells(tensor: InputTensor, stream: BytesIO) -> list[Any]:
    """Triton's binary tensor extension, which its clients use by default."""
    size = (tensor.parameters or {}).get("binary_data_size")
    if type(size) is not int or not 0 <= size < 2**31 or len(data := stream.read(size)) < size:
        raise InvalidInput(
            f'The input {shown(tensor.name)} needs "data", or a binary_data_size and as many '
            "bytes after the JSON."
        )
    try:
        if tensor.datatype == "BYTES":
            return _texts(data, math.prod(tensor.shape))
        dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
        if size != dtype.itemsize * math.prod(tensor.shape):
            raise ValueError("their size does not fit the shape")
        return list(np.frombuffer(data, dtype).tolist())
    except (ValueError, struct.error) as error:
        raise InvalidInput(
            f"The bytes of the input {shown(tensor.name)} are not {tensor.datatype} of shape "
            f"{tensor.shape}: {error}."
        ) from None


def _texts(data: bytes, count: int) -> list[str]:
    """Each is its length in four bytes, and then UTF-8."""
    texts, end = [], 0
    for _ in range(count):
        start = end + 4
        end = start + struct.unpack_from("<I", data, end)[0]
        texts.append(data[start:end].decode())
    if end != len(data):
        raise ValueError("the texts' lengths do not add up to their size")
    return texts
