"""Processor instructions that numba has no name for, spelt in portable LLVM."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from core.arrays import Floats, Longs


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the entry that the second argument indexes in the first, a flat array."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.uint64(types.uint64), emit


def _count_bits(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


def _add_together(_: Any, array: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = cgutils.unpack_tuple(builder, arguments[2])
        vector = ir.Constant(ir.VectorType(lanes[0].type, len(lanes)), ir.Undefined)
        for lane, value in enumerate(lanes):
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, vector.type.as_pointer())
        add = builder.fadd if array.dtype == types.float64 else builder.add
        builder.store(add(builder.load(address, align=8), vector), address, align=8)

    return types.void(array, types.int64, types.UniTuple(array.dtype, len(values))), emit


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, every_cache, data = map(cgutils.int32_t, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, every_cache, data])

    return types.void(array, types.int64), emit


def _load_shared(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(array, types.int64), emit


def _advance_shared(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, new = _address(context, builder, signature, arguments), arguments[2]
        outcome = builder.cmpxchg(address, builder.sub(new, new.type(1)), new, "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.int64, types.int64), emit


def _yield_processor(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return types.void(), emit


# The place of a word's lowest set bit, and how many are set.
lowest_bit = cast(Callable[[np.uint64], np.uint64], intrinsic(_lowest_bit))
count_bits = cast(Callable[[np.uint64], np.uint64], intrinsic(_count_bits))
# array[index : index + len(values)] += values, as one vector addition.
add_together = cast(
    Callable[[Floats | Longs, Any, tuple[Any, ...]], None], intrinsic(_add_together)
)
# Start to fetch the entry at this place of a contiguous array, counted as if it were flat.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
# Atomic: read a counter, or raise it to a value if it stands one below, and tell whether it did.
load_shared = cast(Callable[[Longs, int], int], intrinsic(_load_shared))
advance_shared = cast(Callable[[Longs, int, int], bool], intrinsic(_advance_shared))
yield_processor = cast(Callable[[], None], intrinsic(_yield_processor))
