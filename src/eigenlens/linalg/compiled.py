"""The compiled loops behind `fused`.

The compiler will not vectorise a loop over WIDTH numbers by itself, and the plain loop is slower
than SciPy. So a row of WIDTH numbers is declared as one machine vector, with three operations.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, register_model

from eigenlens.linalg.fused import WIDTH


class Row(numba.types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Row({dtype})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        number = manager.lookup(row.dtype).get_value_type()
        super().__init__(manager, row, ir.VectorType(number, WIDTH))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the row that the first two arguments name: a C-ordered array and an index."""
    array_type, index_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], index_type, numba.intp)
    row = context.get_value_type(Row(array_type.dtype))
    return builder.bitcast(
        builder.gep(data, [builder.mul(index, index.type(WIDTH))]), row.as_pointer()
    )


@intrinsic
def _load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return Row(array.dtype)(array, index), emit


@intrinsic
def _store(typing: Any, array: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return numba.void(array, index, row), emit


@intrinsic
def _plus_times(typing: Any, total: Any, number: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, number, row = arguments
        first = builder.insert_element(row, number, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        return builder.fadd(
            total, builder.fmul(spread, row, flags=["contract"]), flags=["contract"]
        )

    return row(total, row.dtype, row), emit


@numba.njit(inline="always")
def _scatter(image: Any, column: Any, value: Any, score: Any) -> None:
    _store(image, column, _plus_times(_load(image, column), value, score))


@numba.njit(nogil=True, cache=True)
def sweep(
    data: Any, indices: Any, pointers: Any, vectors: Any, weights: Any, sums: Any, image: Any
) -> None:
    """For each sparse row a: its score s = w (s₀ + a vectors), and then image += a's.

    `sums` has two rows: s₀, from which each score's sum starts, and zeros, which become Σs.

    Each term of a score waits for the one before. The processor fills that wait with the previous
    row's update of the image, so one loop does both as far as both rows go.
    """
    first, zero = _load(sums, 0), _load(sums, 1)
    total = previous = zero
    behind = start = numba.uintp(pointers[0])  # where the previous row and this one start
    for i in range(len(weights)):
        stop = numba.uintp(pointers[i + 1])
        score, shared = first, min(stop - start, start - behind)
        for at in range(shared):
            score = _plus_times(score, data[start + at], _load(vectors, indices[start + at]))
            _scatter(image, indices[behind + at], data[behind + at], previous)
        for cell in range(start + shared, stop):
            score = _plus_times(score, data[cell], _load(vectors, indices[cell]))
        for cell in range(behind + shared, start):
            _scatter(image, indices[cell], data[cell], previous)
        previous = _plus_times(zero, weights[i], score)
        total = _plus_times(total, weights[i], score)
        behind, start = start, stop
    for cell in range(behind, start):
        _scatter(image, indices[cell], data[cell], previous)
    _store(sums, 1, total)


@numba.njit(nogil=True, cache=True)
def project(data: Any, indices: Any, pointers: Any, vectors: Any, scores: Any) -> None:
    """scores += the sparse rows times vectors. A row of each is loaded as four of WIDTH."""
    for i in range(len(scores)):
        a, b = _load(scores, 4 * i), _load(scores, 4 * i + 1)
        c, d = _load(scores, 4 * i + 2), _load(scores, 4 * i + 3)
        for cell in range(numba.uintp(pointers[i]), numba.uintp(pointers[i + 1])):
            value, j = data[cell], 4 * indices[cell]
            a = _plus_times(a, value, _load(vectors, j))
            b = _plus_times(b, value, _load(vectors, j + 1))
            c = _plus_times(c, value, _load(vectors, j + 2))
            d = _plus_times(d, value, _load(vectors, j + 3))
        _store(scores, 4 * i, a)
        _store(scores, 4 * i + 1, b)
        _store(scores, 4 * i + 2, c)
        _store(scores, 4 * i + 3, d)
