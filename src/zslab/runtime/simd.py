"""Vectors of 32 integers for compiled code, which the processor holds in its SIMD registers.

Numba vectorises simple loops by itself, but not those that carry a value from step to step, as an
aligner's do. These are LLVM's own vectors, so they compile for any processor.

Vectors take +, −, &, |, >> and comparisons, with another vector or an integer on the right. A
comparison gives a mask, for `where`. Loads and stores check no bounds: arrays must be padded.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 32

# Its functions are called without their first argument, which type checkers cannot follow.
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic
_INDEX = ir.IntType(32)
_COMPARISONS = {operator.eq: "==", operator.ne: "!=", operator.lt: "<", operator.gt: ">"}
_ARITHMETIC = {
    operator.add: "add",
    operator.sub: "sub",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.rshift: "ashr",
}


class Vector(types.Type):
    """The Numba type of WIDTH signed integers of this many bits. A mask has one bit each."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        super().__init__(f"Vector({bits})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _llvm(vector.bits))


@_intrinsic
def load(_: Any, array: Any, start: Any, dtype: Any) -> Any:
    """The WIDTH items of a C-contiguous array from a flat index on, converted to `dtype`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = builder.load(_address(context, builder, array, *values[:2]), align=1)
        return _resized(builder, items, signature.return_type.bits, array.dtype.signed)

    return Vector(dtype.dtype.bitwidth)(array, types.intp, dtype), build


@_intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write over the WIDTH items of a C-contiguous array from a flat index on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        items = _resized(builder, values[2], array.dtype.bitwidth)
        builder.store(items, _address(context, builder, array, *values[:2]), align=1)

    return types.void(array, types.intp, vector), build


@_intrinsic
def full(_: Any, value: Any, dtype: Any) -> Any:
    """A vector with one integer in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(builder, values[0], signature.return_type.bits)

    return Vector(dtype.dtype.bitwidth)(types.int64, dtype), build


@_intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _resized(builder, values[0], signature.return_type.bits)

    return Vector(dtype.dtype.bitwidth)(vector, dtype), build


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As NumPy's. One of the two may be an integer."""
    result = chosen if isinstance(chosen, Vector) else other

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *(_spread(builder, x, result.bits) for x in values[1:]))

    return result(mask, _operand(chosen), _operand(other)), build


@_intrinsic
def maximum(_: Any, vector: Any, other: Any) -> Any:
    return vector(vector, _operand(other)), _lanewise("smax")


@_intrinsic
def saturating_add(_: Any, vector: Any, other: Any) -> Any:
    """A sum that stops at the type's limits."""
    return vector(vector, _operand(other)), _lanewise("sadd.sat")


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, which must fit 32 bits."""
    return types.int32(vector), _reduction("add")


@_intrinsic
def highest(_: Any, vector: Any) -> Any:
    return types.int32(vector), _reduction("smax")


@_intrinsic
def running_max(_: Any, vector: Any) -> Any:
    """Each lane's maximum with all those before it."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [lanes] = values
        for power in range(WIDTH.bit_length() - 1):
            earlier = _shuffled(builder, lanes, lanes, [max(i - 2**power, 0) for i in range(WIDTH)])
            lanes = _call(builder, "smax", lanes.type, lanes, earlier)
        return lanes

    return vector(vector), build


@_intrinsic
def shifted(_: Any, vector: Any, before: Any) -> Any:
    """Each lane takes the value of the one before it, and the first takes the last of `before`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[1], values[0], [*range(WIDTH - 1, 2 * WIDTH - 1)])

    return vector(vector, vector), build


@_intrinsic
def last(_: Any, vector: Any) -> Any:
    """The last lane's value, in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffled(builder, values[0], values[0], [WIDTH - 1] * WIDTH)

    return vector(vector), build


def _llvm(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), WIDTH)


def _operand(kind: Any) -> Any:
    return kind if isinstance(kind, Vector) else types.int64


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    if kind.layout != "C":
        raise TypeError("SIMD needs a C-contiguous array.")
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, _llvm(kind.dtype.bitwidth).as_pointer())


def _resized(builder: Any, lanes: Any, bits: int, is_signed: bool = True) -> Any:
    if bits <= lanes.type.element.width:
        return builder.trunc(lanes, _llvm(bits))
    return (builder.sext if is_signed else builder.zext)(lanes, _llvm(bits))


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_llvm(32), order))


def _spread(builder: Any, value: Any, bits: int) -> Any:
    """A vector as it is, and an integer in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.trunc(value, ir.IntType(bits))
    lanes = builder.insert_element(ir.Constant(_llvm(bits), None), first, _INDEX(0))
    return _shuffled(builder, lanes, lanes, [0] * WIDTH)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{WIDTH}i{arguments[0].type.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lanewise(name: str) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        other = _spread(builder, values[1], signature.return_type.bits)
        return _call(builder, name, other.type, values[0], other)

    return build


def _reduction(name: str) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"vector.reduce.{name}", _INDEX, _resized(builder, values[0], 32))

    return build


def _define(function: Callable[..., Any]) -> None:
    """Teach Numba one of Python's operators for vectors."""

    def result(left: Any, right: Any) -> Vector | None:
        if not isinstance(left, Vector) or not (right == left or isinstance(right, types.Integer)):
            return None
        return Vector(1) if function in _COMPARISONS else left

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        own, other = signature.args
        right = _spread(builder, context.cast(builder, values[1], other, _operand(other)), own.bits)
        if function in _COMPARISONS:
            return builder.icmp_signed(_COMPARISONS[function], values[0], right)
        return getattr(builder, _ARITHMETIC[function])(values[0], right)

    type_callable(function)(lambda _: result)
    for right in (Vector, types.Integer):
        lower_builtin(function, Vector, right)(build)


for _function in (*_ARITHMETIC, *_COMPARISONS):
    _define(_function)
