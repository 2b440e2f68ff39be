"""The compiled loop behind `fused`.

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


@numba.njit(nogil=True, cache=True)
def sweep(
    data: Any, indices: Any, pointers: Any, vectors: Any, weights: Any, scores: Any, image: Any
) -> None:
    """For each sparse row a: its score s = w (s + a vectors), and then image += a's."""
    for i in range(len(weights)):
        cells = range(numba.uintp(pointers[i]), numba.uintp(pointers[i + 1]))
        score = _load(scores, i)
        for cell in cells:
            score = _plus_times(score, data[cell], _load(vectors, indices[cell]))
        scores[i] = 0
        score = _plus_times(_load(scores, i), weights[i], score)
        _store(scores, i, score)
        for cell in cells:
            j = indices[cell]
            _store(image, j, _plus_times(_load(image, j), data[cell], score))
