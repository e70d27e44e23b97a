"""A float32 vector type for numba, as wide as the processor's registers, in portable LLVM IR.

Memory is named by raw byte addresses, so that a kernel can mix rows of several matrices in one list.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_features = config.CPU_FEATURES
LANES = 16 if "+avx512f" in (get_host_cpu_features() if _features is None else _features) else 8
VECTOR_BYTES = 4 * LANES
CACHE_LINE = 64

Vector = Any  # exists only inside compiled code

_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_I32, LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_vector = _VectorType()


def _primitive(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *arguments)` into a function that compiled code can call."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            value = emit(builder, *arguments)
            return context.get_dummy_value() if result is types.none else value

        typed = (result(*parameters), generate)
        typers = [  # numba reads the number of arguments from the typer's own signature
            lambda _context: typed,
            lambda _context, a: typed,
            lambda _context, a, b: typed,
            lambda _context, a, b, c: typed,
        ]
        return intrinsic(typers[len(parameters)])

    return define


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _lanes(values: Any) -> Any:
    return ir.Constant(_INTS, list(values))


@_primitive(_vector, types.int64)
def load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, _FLOATS.as_pointer()), align=4, typ=_FLOATS)


@_primitive(types.none, types.int64, _vector)
def store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, _FLOATS.as_pointer()), align=4)


@_primitive(types.uint64, types.int64)
def load_bytes(builder: Any, address: Any) -> Any:
    """Load eight bytes from any address."""
    word = ir.IntType(64)
    return builder.load(builder.inttoptr(address, word.as_pointer()), align=1, typ=word)


def _prefetcher(to_write: bool) -> Any:
    @_primitive(types.none, types.int64)
    def fetch(builder: Any, address: Any) -> None:
        pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _I32(int(to_write)), _I32(3), _I32(1))

    return fetch


# A line that will be written is taken from other cores once and not twice. One that all read stays with them.
prefetch = _prefetcher(to_write=True)
prefetch_shared = _prefetcher(to_write=False)


@_primitive(_vector, types.float32)
def splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _lanes([0] * LANES))


@_primitive(_vector, _vector, _vector, _vector)
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Compute a * b + c."""
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, a, b, c)


@_primitive(_vector, _vector, _vector, _vector)
def clip(builder: Any, value: Any, low: Any, high: Any) -> Any:
    """Clip each lane. NaN passes through, so that a diverged run shows in its loss."""
    value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
    return builder.select(builder.fcmp_ordered(">", value, high), high, value)


def _folder(lanes: list[int], distance: int) -> Any:
    """Make a primitive that adds each of `lanes` to the one `distance` after it.

    They count through a, and then through b.
    """

    @_primitive(_vector, _vector, _vector)
    def fold(builder: Any, a: Any, b: Any) -> Any:
        halves = (builder.shuffle_vector(a, b, _lanes(lane + shift for lane in lanes)) for shift in (0, distance))
        return builder.fadd(*halves)

    return fold


# Each halves the partial sums in two vectors. The first two stay within groups of four lanes, where shuffles are cheap.
_QUADS = range(0, LANES, 4)
fold_singles = _folder([quad + lane for quad in _QUADS for lane in (0, LANES, 1, LANES + 1)], 2)
fold_pairs = _folder([quad + lane for quad in _QUADS for lane in (0, 1, LANES, LANES + 1)], 2)
fold_quads = _folder([2 * quad + lane for quad in _QUADS for lane in range(4)], 4)


@_primitive(types.float32, _vector)
def total(builder: Any, value: Any) -> Any:
    for shift in (LANES >> step for step in range(1, LANES.bit_length())):
        turned = _lanes((lane + shift) % LANES for lane in range(LANES))
        value = builder.fadd(value, builder.shuffle_vector(value, value, turned))
    return builder.extract_element(value, _I32(0))


@_primitive(_vector, _vector)
def floor(builder: Any, value: Any) -> Any:
    return _call(builder, f"llvm.floor.v{LANES}f32", _FLOATS, value)


@_primitive(_vector, _vector)
def power_of_two(builder: Any, whole: Any) -> Any:
    """Compute 2 ** whole, for whole numbers from -126 to 127."""
    biased = builder.add(builder.fptosi(whole, _INTS), _lanes([127] * LANES))
    return builder.bitcast(builder.shl(biased, _lanes([23] * LANES)), _FLOATS)


@_primitive(_vector, _vector)
def exponent(builder: Any, value: Any) -> Any:
    """Compute floor(log2(value)), for positive values."""
    biased = builder.lshr(builder.bitcast(value, _INTS), _lanes([23] * LANES))
    return builder.sitofp(builder.sub(biased, _lanes([127] * LANES)), _FLOATS)


@_primitive(_vector, _vector)
def mantissa(builder: Any, value: Any) -> Any:
    """Compute value / 2 ** exponent(value), for positive values."""
    fraction = builder.and_(builder.bitcast(value, _INTS), _lanes([(1 << 23) - 1] * LANES))
    return builder.bitcast(builder.or_(fraction, _lanes([127 << 23] * LANES)), _FLOATS)


def _stack(element: Any, ir_element: Any, size: int) -> Any:
    @_primitive(types.CPointer(element))
    def allocate(builder: Any) -> Any:
        return cgutils.alloca_once(builder, ir_element, size=size)

    return allocate


# Small local arrays. Under loops of constant length LLVM unrolls them into registers, which is how
# a tile is generated from its size and not typed out.
vector_registers = _stack(_vector, _FLOATS, 16)
address_registers = _stack(types.int64, ir.IntType(64), 16)


def _define_operator(python_operator: Any, instruction: str) -> None:
    apply = _primitive(_vector, _vector, _vector)(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(python_operator, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda a, b: apply(a, b)) if a == _vector and b == _vector else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
