"""Sweeping bitmaps in whole vectors of 8 words, one cache line each.

The loops that LLVM vectorises itself spend more on their ends than on the short bitmaps of a deep search.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sparkrules.core.arrays import Words
from sparkrules.core.intrinsics import intrinsic, pointer_at

VECTOR_WORDS = 8
_VECTOR = ir.VectorType(ir.IntType(64), VECTOR_WORDS)


def aligned_words(size: int) -> Words:
    """Unset words that start a cache line. A sweep may read a vector past their end."""
    words = np.empty(size + 2 * VECTOR_WORDS, np.uint64)
    return words[-words.ctypes.data // 8 % VECTOR_WORDS :][:size]


@intrinsic
def and_count(context: Any, one: Any, start: Any, other: Any, other_start: Any, vectors: Any) -> Any:
    """The bits that `one[start:]` and `other[other_start:]` share in that many vectors."""
    return types.int64(one, types.int64, other, types.int64, types.int64), _emit_count


@intrinsic
def and_weigh(
    context: Any, one: Any, start: Any, other: Any, other_start: Any, vectors: Any, powers: Any, powers_start: Any
) -> Any:
    """As `and_count`, but the bits of each word count by the power of two that `powers[powers_start:]` has for it."""
    return types.int64(one, types.int64, other, types.int64, types.int64, powers, types.int64), _emit_count


def _emit_count(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    totals = cgutils.alloca_once_value(builder, _VECTOR(None))
    powers = pointer_at(context, builder, signature, values, _VECTOR, 5) if len(values) > 5 else None

    def add(both: Any, _: Any, step: Any) -> None:
        ones = _call(builder, "ctpop", both, _VECTOR)
        if powers is not None:
            ones = builder.shl(ones, builder.load(builder.gep(powers, [step]), align=8))
        builder.store(builder.add(builder.load(totals), ones), totals)

    _sweep(context, builder, signature, values, add)
    return _call(builder, "vector.reduce.add", builder.load(totals), _VECTOR.element)


@intrinsic
def and_onward(context: Any, stack: Any, start: Any, other: Any, other_start: Any, vectors: Any) -> Any:
    """Writes the AND of that many vectors of `stack[start:]` and `other[other_start:]` right after the former."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _sweep(
            context, builder, signature, values, lambda both, at, _: builder.store(both, builder.gep(at, values[4:]), 8)
        )
        return context.get_dummy_value()

    return types.none(stack, types.int64, other, types.int64, types.int64), emit


def _sweep(context: Any, builder: Any, signature: Any, values: Any, use: Callable[[Any, Any, Any], Any]) -> None:
    """Emits the loop. `use` gets each AND, the address of its first operand, and the number of the step."""
    starts = [pointer_at(context, builder, signature, values, _VECTOR, at) for at in (0, 2)]
    with cgutils.for_range(builder, values[4]) as loop:
        one, other = (builder.gep(start, [loop.index]) for start in starts)
        use(builder.and_(builder.load(one, align=8), builder.load(other, align=8)), one, loop.index)


def _call(builder: Any, name: str, vector: Any, result: Any) -> Any:
    kind = ir.FunctionType(result, [_VECTOR])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{VECTOR_WORDS}i64"), [vector]
    )
