"""Vectors that Numba keeps in registers: of LANES float32 values, and of SHORTS int16 values.

Numba vectorises simple loops by itself, but stores every partial result to memory, and spends
most of a 100-element loop on its remainder. LLVM maps these types to any processor's registers.
"""

from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_features = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Six vectors and an operand must fit: AVX-512 has 32 registers of 16 floats, AVX2 16 of 8, NEON 32 of 4.
LANES = 64 if "+avx512f" in _features else 16
SHORTS = 64  # a cache line of bytes, widened

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTES = ir.VectorType(ir.IntType(8), SHORTS)
_SHORTS = ir.VectorType(ir.IntType(16), SHORTS)


class _Vector(types.Type):
    pass


vector, shorts = _Vector("float32_vector"), _Vector("int16_vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS if numba_type == vector else _SHORTS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any = _FLOATS) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _fill(builder: Any, value: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """LANES values from a flat index of a contiguous array. Bounds are the caller's care."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1]), align=4)

    return vector(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=2)

    return types.void(array, types.intp, value), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching a cache line that will soon be read."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, int32 = _address(context, builder, array, args[0], args[1]), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(2), int32(1)])  # to read, into level 2, as data

    return types.void(array, types.intp), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return vector(types.float32), lambda context, builder, signature, args: _fill(builder, args[0])


@intrinsic
def splat_bits(_: Any, value: Any) -> Any:
    """An int32's bits in every lane, to be selected and stored, never added."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(_fill(builder, args[0]), _FLOATS)

    return vector(types.int32), generate


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return vector(vector, vector), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where there is one."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, args)

    return vector(vector, vector, vector), generate


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return vector(vector, vector, vector, vector), generate


@intrinsic
def load_bytes(_: Any, array: Any, index: Any) -> Any:
    """SHORTS int8 values from a flat index, as int16."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], _BYTES)
        return builder.sext(builder.load(address, align=1), _SHORTS)

    return shorts(array, types.intp), generate


@intrinsic
def splat_short(_: Any, value: Any) -> Any:
    return shorts(types.int16), lambda context, builder, signature, args: _fill(builder, args[0], SHORTS)


@intrinsic
def add_shorts(_: Any, a: Any, b: Any) -> Any:
    return shorts(shorts, shorts), lambda context, builder, signature, args: builder.add(*args)


@intrinsic
def max_shorts(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *args), *args)

    return shorts(shorts, shorts), generate


@intrinsic
def load_word(_: Any, array: Any, index: Any) -> Any:
    """Eight bytes from any index, as an int64. Every processor that Numba supports puts the first lowest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], ir.IntType(64)), align=1)

    return types.int64(array, types.intp), generate
