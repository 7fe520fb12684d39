"""Processor operations that Numba has no name for. Only compiled code can call them."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Callers do not pass the first parameter, which a type checker cannot know.
intrinsic: Any = extending.intrinsic


@intrinsic
def count_ones(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.uint64), emit


@intrinsic
def lowest_one(context: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), emit


@intrinsic
def prefetch(context: Any, array: Any, position: Any) -> Any:
    """Starts to load `array[position]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, hints = pointer_at(context, builder, signature, values, ir.IntType(8)), (0, 3, 1)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * len(hints)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *map(cgutils.int32_t, hints)])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@intrinsic
def word_at(context: Any, data: Any, position: Any) -> Any:
    """The 8 bytes from `data[position]` on, with the first one lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(pointer_at(context, builder, signature, values, ir.IntType(64)), align=1)

    return types.uint64(data, types.int64), emit


@intrinsic
def equal_bytes(context: Any, data: Any, position: Any, byte: Any) -> Any:
    """A bit for each of the 64 bytes from `data[position]` on that is `byte`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(
            pointer_at(context, builder, signature, values, ir.VectorType(ir.IntType(8), 64)), align=1
        )
        return builder.bitcast(builder.icmp_unsigned("==", vector, spread(builder, values[2], 64)), ir.IntType(64))

    return types.uint64(data, types.int64, types.uint8), emit


def _atomic(operation: str) -> Any:
    @intrinsic
    def update(context: Any, words: Any, position: Any, operand: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            word = pointer_at(context, builder, signature, values, ir.IntType(64))
            return builder.atomic_rmw(operation, word, values[2], "acq_rel")

        return types.int64(words, types.int64, types.uint64), emit

    return update


#: Each updates `words.flat[position]` with an operand, safely while other threads do the same, and gives the old word.
#: A thread that sees the new word also sees what was written before it.
atomic_or, atomic_add, atomic_max = map(_atomic, ("or", "add", "umax"))


@intrinsic
def product_gap(context: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """`a·b − c·d` as a float, rounded only after the subtraction."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        gap = builder.sub(_product(builder, values[:2], 128), _product(builder, values[2:], 128))
        # LLVM would call a library for the 128-bit conversion, so convert the halves.
        low = builder.trunc(gap, ir.IntType(64))
        high = builder.ashr(builder.sub(gap, builder.sext(low, gap.type)), gap.type(64))
        low, high = (builder.sitofp(half, ir.DoubleType()) for half in (low, builder.trunc(high, low.type)))
        return builder.fadd(builder.fmul(high, high.type(2.0**64)), low)

    return types.float64(*[types.int64] * 4), emit


@intrinsic
def product_reaches(context: Any, first: Any, second: Any) -> Any:
    """Whether the product of one tuple of integers is at least that of another, exactly."""
    factors = types.UniTuple(types.int64, len(first))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = (_product(builder, cgutils.unpack_tuple(builder, side), 64 * len(first)) for side in values)
        return builder.icmp_signed(">=", *sides)

    return types.boolean(factors, factors), emit


def pointer_at(context: Any, builder: Any, signature: Any, values: Any, kind: Any, first: int = 0) -> Any:
    """To a `kind` at the element that two arguments name, from the `first` on: a contiguous array and a position."""
    data = context.make_array(signature.args[first])(context, builder, values[first]).data
    return builder.bitcast(builder.gep(data, [values[first + 1]]), kind.as_pointer())


def spread(builder: Any, number: Any, lanes: int) -> Any:
    """A vector with the number in each lane."""
    first = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes)(None))


def _product(builder: Any, factors: Any, bits: int) -> Any:
    product, *others = (builder.sext(factor, ir.IntType(bits)) for factor in factors)
    for factor in others:
        product = builder.mul(product, factor)
    return product
