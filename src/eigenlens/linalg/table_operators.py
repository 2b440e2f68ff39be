"""The standardised table Z, with C = Z'Z, as the solvers see it. No copy of Z is ever made."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from operator import add

import numpy as np

from eigenlens.data.source import Block, Source, T
from eigenlens.data.storage import Array, Floats, Precision, is_sparse, like, to_host
from eigenlens.data.threads import Results, reduced
from eigenlens.linalg import fused
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.moments import ratio, totals_of
from eigenlens.linalg.operator import DenseMatrix, SymmetricOperator
from eigenlens.linalg.scaling import Scaling, matrix_of
from eigenlens.linalg.tiles import (
    accumulate,
    column_squares,
    column_sums,
    dense_tiles,
    matmat,
    mirror,
    rescaled,
    rmatmat,
    tiles,
    upper_cross_product,
)
from eigenlens.options import Options

MAX_OFFSET = 8.0
"""The largest mean, in standard deviations, that may be taken off after a narrow product."""
_MAX_OFFSET_OF_SCORES = 100.0  # where only their variance is wanted, in which rounding averages out

Sums = tuple[Floats, ...]


def _add(a: Sums, b: Sums) -> Sums:
    return tuple(x + y for x, y in zip(a, b, strict=True))


def _work(vectors: Floats) -> float:
    """For each cell of a product. Past this cap a source would leave the threading to BLAS."""
    return min(4 * vectors.shape[1], 1000)


class _TableOperator(SymmetricOperator):
    def __init__(self, source: Source, scaling: Scaling, divisor: float, compiled: bool) -> None:
        self.source, self.scaling, self.divisor, self.compiled = source, scaling, divisor, compiled
        self._formed: dict[Precision, DenseMatrix] = {}

    @cached_property
    def factors(self) -> Floats:
        return self.scaling.multipliers / np.sqrt(self.divisor)

    def to_dense(self, dtype: Precision) -> DenseMatrix:
        if np.float64 in self._formed:
            return self._formed[np.float64]
        if dtype not in self._formed:
            self._formed.clear()
            self._formed[dtype] = self._form(dtype)
        return self._formed[dtype]

    def matmat(self, vectors: Floats, dtype: Precision) -> Floats:
        return self._product(vectors, dtype, projected=False)[0]

    def rayleigh_ritz(self, vectors: Floats, dtype: Precision) -> tuple[Floats, Floats]:
        image, projected = self._product(vectors, self._in_range(dtype), projected=True)
        return image, projected

    def _in_range(self, dtype: Precision) -> Precision:
        return dtype if self.scaling.suits_float32() else np.float64

    def _is_compiled(self, vectors: Floats, projected: bool) -> bool:
        return self.compiled and not projected and vectors.shape[1] == fused.WIDTH

    def _max_offset(self, dtype: Precision, projected: bool) -> float:
        """Refinement needs every digit of the input, and a spot check in float32 nearly all."""
        if not projected or (dtype is np.float64 and self.source.precision is np.float32):
            return MAX_OFFSET
        return 2.0 if dtype is np.float32 else 0.0

    def _centring(self, dtype: Precision, max_offset: float) -> tuple[Floats | None, Floats]:
        single = dtype is np.float32 and self.source.precision is np.float32
        return self.scaling.centring(max_offset, self.source.density is not None, single)

    @abstractmethod
    def _form(self, dtype: Precision) -> DenseMatrix: ...

    @abstractmethod
    def _product(self, vectors: Floats, dtype: Precision, projected: bool) -> Sums: ...


@dataclass(frozen=True)
class _RowProduct:
    """For A = x - shift and B = A vectors - centre: A'wB and Σ wB.

    If `projected`, also B'wB and Σw.
    """

    shift: Floats | None
    vectors: Floats
    centre: Floats
    dtype: Precision
    projected: bool
    compiled: bool

    def __call__(self, block: Block) -> Sums:
        image = sums = projected = vectors = centre = None
        for rows, tile in tiles(block.values, self.shift, self.dtype, self.vectors.shape[1]):
            if vectors is None:
                vectors, centre = like(tile, self.vectors), like(tile, self.centre)
            weights = None if block.weights is None else block.weights[rows]
            if self.compiled and fused.suits(tile):
                term, own_sums = fused.product(tile, vectors, centre, weights)
            else:
                scores = matmat(tile, vectors) - centre
                weighted = rescaled(scores, rows=weights)
                term, own_sums = rmatmat(tile, weighted), column_sums(weighted)
            image, sums = accumulate(image, term), accumulate(sums, own_sums)
            if self.projected:
                projected = accumulate(projected, scores.T @ weighted)
        if not self.projected:
            return to_host(image), to_host(sums)
        weight = np.asarray(totals_of(block).weight)
        return tuple(map(to_host, (image, sums, projected, weight)))


class CovarianceOperator(_TableOperator):
    """Z'Z, the covariances of the variables, from blocks of rows."""

    def __init__(
        self, source: Source, scaling: Scaling, divisor: float, options: Options, compiled: bool
    ) -> None:
        super().__init__(source, scaling, divisor, compiled)
        self.size, self.options = source.n_columns, options

    def adopt(self, matrix: Floats, dtype: Precision, cancellation: Floats | float) -> DenseMatrix:
        """Take the matrix from a pass that has been made, with its moments' `cancellation`."""
        cancelled = matrix.diagonal() * cancellation
        offset = np.copysign(np.sqrt(np.abs(cancelled)), self.scaling.means)
        self._formed[dtype] = DenseMatrix(matrix, dtype, matrix.diagonal() + cancelled, offset)
        return self._formed[dtype]

    def _form(self, dtype: Precision) -> DenseMatrix:
        moments = moments_of(self.source, dtype, cross=True)
        moments = moments if self.options.center else moments.about_zero()
        matrix = matrix_of(moments, self.scaling, self.options)
        return self.adopt(matrix, dtype, moments.cancellation)

    def _product(self, vectors: Floats, dtype: Precision, projected: bool) -> Sums:
        shift, offset = self._centring(dtype, self._max_offset(dtype, projected))
        vectors = np.multiply(vectors, self.factors[:, None], order="C")
        compiled = self._is_compiled(vectors, projected)
        kernel = _RowProduct(shift, vectors, offset @ vectors, dtype, projected, compiled)
        totals = self.source.fold(kernel, _add, _work(vectors))
        image, sums = totals[:2]
        image = (image - offset[:, None] * sums) * self.factors[:, None]
        if not projected:
            return (image,)
        products, weight = totals[2:]
        if self.options.center:
            # The means have the rounding of the first pass, which could pass for a faint variance.
            # It is left in CV, where it matters only squared.
            products = products - np.outer(sums, sums / weight)
        return image, products

    def variances(self, vectors: Floats) -> Floats:
        """From the scores alone, for half the arithmetic of `rayleigh_ritz`."""
        shift, offset = self._centring(np.float64, _MAX_OFFSET_OF_SCORES)
        vectors = np.multiply(vectors, self.factors[:, None], order="C")
        kernel = partial(_score_squares, shift, vectors, offset @ vectors)
        return self.source.fold(kernel, add, _work(vectors) / 2)

    def variance_outside(self, axes: Floats, dtype: Precision) -> float:
        """From each row's own residual from orthonormal axes, in which nothing cancels."""
        factors, dtype = self.factors[:, None], self._in_range(dtype)
        kernel = partial(
            _residual_squares, self.scaling.means, axes * factors, ratio(axes, factors).T, dtype
        )
        return float(self.source.fold(kernel, add, _work(axes)) @ self.factors**2)


def _score_squares(shift: Floats | None, vectors: Floats, centre: Floats, block: Block) -> Floats:
    total = np.zeros(len(centre))
    for rows, tile in tiles(block.values, shift, np.float64, len(centre)):
        scores = matmat(tile, like(tile, vectors)) - like(tile, centre)
        roots = None if block.weights is None else np.sqrt(block.weights[rows])
        total += column_squares(rescaled(scores, rows=roots))
    return total


def _residual_squares(
    means: Floats, to_scores: Floats, to_rows: Floats, dtype: Precision, block: Block
) -> Floats:
    """Each column's weighted sum of squared residuals, in its own units."""
    total, values, k = np.zeros(len(means)), block.values, len(to_rows)
    pieces = dense_tiles(values, means, k) if is_sparse(values) else tiles(values, means, dtype, k)
    for rows, tile in pieces:
        residuals = matmat(matmat(tile, like(tile, to_scores)), like(tile, to_rows))
        residuals -= tile
        roots = None if block.weights is None else np.sqrt(block.weights[rows])
        total += column_squares(rescaled(residuals, rows=roots))
    return total


_Slabs = Iterable[tuple[Array, Floats]]
"""Ranges of columns, each as a tile with its factors. The rows are yet to be centred."""


class GramOperator(_TableOperator):
    """ZZ', the Gram matrix of the rows, from ranges of columns. It has the same eigenvalues.

    Centring projects the rows, so it is done to the short factor of a product, and not the long.
    """

    def __init__(
        self, source: Source, scaling: Scaling, divisor: float, center: bool, compiled: bool
    ) -> None:
        super().__init__(source, scaling, divisor, compiled)
        self.size = len(source.block)
        weights = np.ones(self.size) if source.block.weights is None else source.block.weights
        self.roots = np.sqrt(weights)[:, None]
        self.shares = weights / weights.sum() if center else np.zeros(self.size)

    def _fold(
        self, kernel: Callable[[_Slabs], T], dtype: Precision, max_offset: float, work: float
    ) -> Results[T]:
        shift = self._centring(dtype, max_offset)[0]

        def part(values: Array, columns: slice) -> T:
            own, factors = None if shift is None else shift[columns], self.factors[columns]
            spans = tiles(values, own, dtype, min(int(work), self.size), axis=1)
            return kernel((tile, factors[at]) for at, tile in spans)

        return self.source.each_by_columns(part, work)

    def _centred(self, rows: Floats) -> Floats:
        """Less their mean, and weighted: in place."""
        rows -= self.shares @ rows
        rows *= self.roots
        return rows

    def _contrasts(self, vectors: Floats) -> Floats:
        """The transpose of `_centred`."""
        weighted = np.multiply(vectors, self.roots, order="C")
        return weighted - self.shares[:, None] * weighted.sum(axis=0)

    def _form(self, dtype: Precision) -> DenseMatrix:
        def kernel(slabs: _Slabs) -> Floats:
            products = None
            for tile, factors in slabs:
                tile = tile if uniform else rescaled(tile, columns=factors)
                products = accumulate(products, upper_cross_product(tile.T))
            return to_host(products)

        uniform = self.factors.min() == self.factors.max() and 1e-8 < self.factors[0] < 1e8
        max_offset = MAX_OFFSET if dtype is np.float64 else 1
        gram = mirror(reduced(add, self._fold(kernel, dtype, max_offset, self.size)))
        if uniform:
            gram *= self.factors[0] ** 2
        # Centring mixes every row's rounding errors into all the others.
        diagonal = (gram.diagonal() + self.shares @ gram.diagonal()) * self.roots[:, 0] ** 2
        self._centred(self._centred(gram).T)
        return DenseMatrix(gram, dtype, diagonal, np.zeros(self.size))

    def rmatmat(self, vectors: Floats, dtype: Precision, exact: bool) -> Floats:
        """Z' times (n, b) vectors."""
        contrasts = self._contrasts(vectors)

        def kernel(slabs: _Slabs) -> list[Floats]:
            return [to_host(_loadings(*slab, contrasts)) for slab in slabs]

        parts = self._fold(kernel, dtype, 0 if exact else MAX_OFFSET, 2 * vectors.shape[1])
        return np.concatenate(list(chain.from_iterable(parts)), dtype=np.float64)

    def _product(self, vectors: Floats, dtype: Precision, projected: bool) -> Sums:
        contrasts, compiled = self._contrasts(vectors), self._is_compiled(vectors, projected)

        def kernel(slabs: _Slabs) -> Sums:
            image = squares = None
            for tile, factors in slabs:
                if compiled and fused.suits(columns := tile.T):
                    own = like(tile, contrasts)
                    term, _ = fused.product(columns, own, np.zeros_like(own[0]), factors**2)
                    image = accumulate(image, term)
                    continue
                loadings = _loadings(tile, factors, contrasts)
                if projected:
                    squares = accumulate(squares, loadings.T @ loadings)
                loadings *= like(loadings, factors[:, None])
                image = accumulate(image, matmat(tile, loadings))
            return tuple(to_host(total) for total in (image, squares) if total is not None)

        max_offset = self._max_offset(dtype, projected)
        image, *rest = reduced(_add, self._fold(kernel, dtype, max_offset, vectors.shape[1]))
        return self._centred(image), *rest


def _loadings(tile: Array, factors: Floats, contrasts: Floats) -> Array:
    loadings = rmatmat(tile, like(tile, contrasts))
    loadings *= like(loadings, factors[:, None])
    return loadings
