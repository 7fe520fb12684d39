"""A short ascending list of ids in one vector register. Only compiled code can use it."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from sparkrules.core.intrinsics import intrinsic, pointer_at, spread

LANES = 16
_VECTOR = ir.VectorType(cgutils.int32_t, LANES)
#: Stands in the lanes after the list's end.
_LARGEST = 2**31 - 1


class _Lanes(types.Type):
    pass


_LANES = _Lanes("Lanes")
extending.register_model(_Lanes)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR))


@intrinsic
def load_lanes(context: Any, ids: Any, position: Any, length: Any) -> Any:
    """`length` ids from `ids[position]` on. It reads `LANES` of them."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        loaded = builder.load(pointer_at(context, builder, signature, values, _VECTOR), align=4)
        inside = builder.icmp_signed("<", _VECTOR(list(range(LANES))), spread(builder, values[2], LANES))
        return builder.select(inside, loaded, _VECTOR([_LARGEST] * LANES))

    return _LANES(ids, types.int64, types.int32), emit


@intrinsic
def store_lanes(context: Any, ids: Any, position: Any, lanes: Any) -> Any:
    """Writes all `LANES` ids from `ids[position]` on, however short the list is."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], pointer_at(context, builder, signature, values, _VECTOR), align=4)
        return context.get_dummy_value()

    return types.none(ids, types.int64, _LANES), emit


@intrinsic
def with_id(context: Any, lanes: Any, new: Any) -> Any:
    """The list with one more id. Each lane takes the middle one of itself, the lane before it and the new id."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own, new = values[0], spread(builder, values[1], LANES)
        before = builder.shuffle_vector(own, _VECTOR(None), _VECTOR([LANES, *range(LANES - 1)]))
        larger = builder.select(builder.icmp_signed(">", before, new), before, new)
        return builder.select(builder.icmp_signed("<", own, larger), own, larger)

    return _LANES(_LANES, types.int32), emit
