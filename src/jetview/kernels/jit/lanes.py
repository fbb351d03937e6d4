"""A vector of float32 for numba.

Loops on it say what the processor should do, which spares LLVM the search for that: they compile in a
fraction of the time of those that it has to vectorise.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
BITS = 32 * LANES

_WORDS = ir.VectorType(ir.IntType(64), LANES // 2)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZERO, _TWO = (ir.Constant(_VECTOR, [value] * LANES) for value in (0.0, 2.0))


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
_FIVE = types.UniTuple(_LANES, 5)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function that writes LLVM code callable from numba; a kind of None takes any type."""

    def wrap(write: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                return write(builder, *values)

            return result(*(own or kind for own, kind in zip(kinds, given, strict=True))), generate

        # numba reads the number of arguments from the signature.
        fixed = (
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        )
        return intrinsic(fixed[len(kinds) - 1])

    return wrap


def _declared(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, arguments), name)


def _halved(builder: Any, vector: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    """All lanes combined into one number."""
    count = vector.type.count
    for step in (s for s in (8, 4, 2, 1) if s < count):
        order = ir.Constant(ir.VectorType(ir.IntType(32), count), [i ^ step for i in range(count)])
        vector = combine(builder, vector, builder.shuffle_vector(vector, vector, order))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _everywhere(builder: Any, value: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _load(builder: Any, data: Any, index: Any, offset: int = 0) -> Any:
    return builder.load(_address(builder, data, builder.add(index, index.type(offset))), align=1)


def _add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    fused = _declared(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, [_VECTOR] * 3)
    return builder.call(fused, [a, b, total])


def _put(builder: Any, data: Any, index: Any, offset: int, value: Any) -> None:
    builder.store(value, builder.gep(data, [builder.add(index, index.type(offset))]))


def _each_pair(builder: Any, firsts: Any, seconds: Any, combine: Callable[[Any, Any], Any]) -> Any:
    parts = (cgutils.unpack_tuple(builder, own) for own in (firsts, seconds))
    return cgutils.pack_array(builder, list(map(combine, *parts)))


def _is_used(builder: Any, vector: Any) -> Any:
    return builder.fcmp_unordered("!=", vector, _ZERO)


load = _operation(_LANES, None, types.intp)(_load)
add = _operation(_LANES, _LANES, _LANES)(ir.IRBuilder.fadd)
subtract = _operation(_LANES, _LANES, _LANES)(ir.IRBuilder.fsub)
add_product = _operation(_LANES, _LANES, _LANES, _LANES)(_add_product)
greater = _operation(_LANES, _LANES, _LANES)(_greater)


@_operation(types.boolean, None, types.intp, _LANES)
def store(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    builder.store(vector, _address(builder, data, index), align=4)
    return cgutils.true_bit


@_operation(_LANES, types.float32)
def splat(builder: Any, value: Any) -> Any:
    return _everywhere(builder, value, _VECTOR)


@_operation(_LANES, _LANES, _LANES)
def distance(builder: Any, a: Any, b: Any) -> Any:
    return _greater(builder, builder.fsub(a, b), builder.fsub(b, a))


@_operation(_LANES, _LANES, _LANES, _LANES)
def where_used(builder: Any, test: Any, used: Any, unused: Any) -> Any:
    """`used` in the lanes where `test` is not 0."""
    return builder.select(_is_used(builder, test), used, unused)


@_operation(types.boolean, None, types.intp, types.intp)
def any_near(builder: Any, data: Any, index: Any, reach: Any) -> Any:
    """Whether anything within `reach`, at most half a vector, of the vector at `index` is not 0."""
    sides = (builder.sub(index, reach), builder.add(index, reach))
    used = builder.or_(*(_is_used(builder, _load(builder, data, side)) for side in sides))
    bits = builder.bitcast(used, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@_operation(types.float32, _LANES)
def total(builder: Any, vector: Any) -> Any:
    return _halved(builder, vector, ir.IRBuilder.fadd)


@_operation(types.float32, _LANES)
def greatest(builder: Any, vector: Any) -> Any:
    return _halved(builder, vector, _greater)


# Vectors also carry bits, one for each pixel, and tallies of them.


@_operation(types.boolean, None, types.intp, _LANES)
def put_bits(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    """Which lanes are not 0, from bit `index` on, which is a multiple of LANES."""
    bits = builder.bitcast(_is_used(builder, vector), ir.IntType(LANES))
    address = builder.gep(data, [builder.ashr(index, index.type(3))])
    builder.store(bits, builder.bitcast(address, bits.type.as_pointer()), align=1)
    return cgutils.true_bit


@_operation(_LANES, None, types.intp)
def load_bits(builder: Any, data: Any, index: Any) -> Any:
    """From any bit on."""
    byte, bit = builder.ashr(index, index.type(3)), builder.and_(index, index.type(7))
    low, high = (builder.bitcast(_load(builder, data, byte, i), _WORDS) for i in (0, 1))
    low = builder.lshr(low, _everywhere(builder, bit, _WORDS))
    high = builder.shl(high, _everywhere(builder, builder.sub(bit.type(8), bit), _WORDS))
    return builder.bitcast(builder.or_(low, high), _VECTOR)


@_operation(_FIVE, None, types.intp, types.intp)
def load_five_bytes(builder: Any, data: Any, index: Any, step: Any) -> Any:
    """The vectors from five bytes on, which are `step` apart."""
    places = (builder.add(index, builder.mul(step, step.type(i))) for i in range(5))
    return cgutils.pack_array(builder, [_load(builder, data, place) for place in places])


@_operation(_FIVE, _FIVE, _FIVE, _LANES)
def add_counts(builder: Any, tallies: Any, five: Any, other: Any) -> Any:
    """tallies[i] + the number of bits that are set in five[i] or `other`."""
    ones = _declared(builder, f"llvm.ctpop.v{_WORDS.count}i64", _WORDS, [_WORDS])

    def add(*vectors: Any) -> Any:
        tally, a, b = (builder.bitcast(vector, _WORDS) for vector in vectors)
        return builder.bitcast(builder.add(tally, builder.call(ones, [builder.or_(a, b)])), _VECTOR)

    return _each_pair(builder, tallies, five, lambda tally, own: add(tally, own, other))


@_operation(types.boolean, None, types.intp, _FIVE)
def put_counts(builder: Any, data: Any, index: Any, tallies: Any) -> Any:
    """As `put_totals`."""
    for i, tally in enumerate(cgutils.unpack_tuple(builder, tallies)):
        count = _halved(builder, builder.bitcast(tally, _WORDS), ir.IRBuilder.add)
        _put(builder, data, index, i, builder.sitofp(count, ir.DoubleType()))
    return cgutils.true_bit


@_operation(_FIVE, None, types.intp)
def load_five(builder: Any, data: Any, index: Any) -> Any:
    """The vectors at five indices in a row."""
    return cgutils.pack_array(builder, [_load(builder, data, index, i) for i in range(5)])


@_operation(_FIVE, _FIVE, _FIVE, _LANES)
def add_maxima(builder: Any, sums: Any, five: Any, other: Any) -> Any:
    """sums[i] + 2 max(five[i], other). Many CPUs run fused additions beside the comparisons."""
    return _each_pair(
        builder,
        sums,
        five,
        lambda s, a: _add_product(builder, s, _greater(builder, a, other), _TWO),
    )


@_operation(types.boolean, None, types.intp)
def prefetch(builder: Any, data: Any, index: Any) -> Any:
    address, word = builder.gep(data, [index]), ir.IntType(32)
    ask = _declared(builder, "llvm.prefetch.p0", ir.VoidType(), [address.type, word, word, word])
    builder.call(ask, [address, word(0), word(2), word(1)])  # to read, into L2, as data
    return cgutils.true_bit


@_operation(types.boolean, None, types.intp, _FIVE)
def put_totals(builder: Any, data: Any, index: Any, five: Any) -> Any:
    """Writes each vector's total to a float64 array, from `index` on."""
    for i, vector in enumerate(cgutils.unpack_tuple(builder, five)):
        value = builder.fpext(_halved(builder, vector, ir.IRBuilder.fadd), ir.DoubleType())
        _put(builder, data, index, i, value)
    return cgutils.true_bit
