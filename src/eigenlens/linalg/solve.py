"""From the first pass to the finished eigenpairs of the variables, by any plan."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Source
from eigenlens.data.storage import Floats, Precision, on_device
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest, Projection
from eigenlens.linalg.krylov import orthonormalise
from eigenlens.linalg.lanczos import FLOAT32_SPAN
from eigenlens.linalg.moments import Moments, power_of_two
from eigenlens.linalg.operator import DenseOperator, SymmetricOperator
from eigenlens.linalg.plan import MAX_MATRIX, Plan
from eigenlens.linalg.precision import TOLERANCE, accurate_eigenpairs
from eigenlens.linalg.rounding import EPSILON
from eigenlens.linalg.scaling import Scaling, matrix_of
from eigenlens.linalg.signs import signs
from eigenlens.linalg.table_operators import CovarianceOperator, GramOperator
from eigenlens.linalg.tail import settle_tail
from eigenlens.options import Options

_MEASURED_PAIRS = 32  # the weakest, which have the largest relative residuals


class ScoredRows(NamedTuple):
    """The rows of a source, projected on the axes as these were found."""

    source: Source
    projection: Projection


@dataclass(slots=True)
class Solution:
    pairs: Eigenpairs
    plan: Plan  # as it was carried out
    matrix: Floats | None = None
    r_factor: Floats | None = None  # R'R is the matrix, where R is the cheaper to keep
    scored: ScoredRows | None = None  # where they cost no pass

    def scaled_by(self, factor: float) -> "Solution":
        """The solution for the matrix times a factor."""
        if factor == 1:
            return self
        pairs = replace(self.pairs, values=self.pairs.values * factor)
        pairs.spectrum = None if pairs.spectrum is None else pairs.spectrum * factor
        matrix = None if self.matrix is None else self.matrix * factor
        r_factor = None if self.r_factor is None else self.r_factor * np.sqrt(factor)
        scored = self.scored
        if scored is not None:
            scores, squares = scored.projection
            scored = ScoredRows(scored.source, Projection(scores * factor**0.5, squares * factor))
        return Solution(pairs, self.plan, matrix, r_factor, scored)


def _gain(request: EigenRequest) -> float:
    """A power of two that brings the trace near 1, where squares of eigenvalues would overflow."""
    return 1.0 if 1e-8 < request.total < 1e8 else float(power_of_two(request.total**-0.5))


def solve_matrix(
    matrix: Floats, plan: Plan, request: EigenRequest, r_factor: Floats | None = None
) -> Solution:
    """The eigenpairs of a matrix whose rows are not at hand."""
    gain, rounding = _gain(request), request.input_rounding
    operator = DenseOperator(matrix * gain**2, None if r_factor is None else r_factor * gain)
    request = request._replace(
        total=request.total * gain**2,
        input_rounding=None if rounding is None else rounding * gain**2,
    )
    pairs, plan = accurate_eigenpairs(operator, plan, request)
    if operator.size > MAX_MATRIX:  # or else it can wait, as the matrix is kept
        _measure_residual(pairs, operator, plan)
    _finish(pairs, matrix.diagonal())
    return Solution(pairs, plan, operator.matrix).scaled_by(gain**-2)


def solve_r_factor(
    moments: Moments,
    scaling: Scaling,
    precision: Precision,
    options: Options,
    plan: Plan,
    request: EigenRequest,
) -> Solution:
    """The eigenpairs of rows of which only the moments and their R factor are left."""
    factors = scaling.multipliers / np.sqrt(moments.divisor(options.ddof))
    assert moments.r_factor is not None
    r_factor = moments.r_factor * (factors if moments.unit is None else factors * moments.unit)
    request = request._replace(precision=precision, input_rounding=scaling.rounding(precision))
    return solve_matrix(matrix_of(moments, scaling, options), plan, request, r_factor)


def solve_rows(
    source: Source,
    moments: Moments,
    scaling: Scaling,
    options: Options,
    plan: Plan,
    request: EigenRequest,
) -> Solution:
    """The eigenpairs of a table that can be read again."""
    if (gain := _gain(request)) != 1:
        scaling = scaling._replace(multipliers=scaling.multipliers * gain)
    request = request._replace(
        total=request.total * gain**2,
        precision=source.precision,
        input_rounding=scaling.rounding(source.precision),
    )
    divisor = moments.divisor(options.ddof)
    covariance = CovarianceOperator(source, scaling, divisor, options, plan.compiled)
    if moments.cross is not None:
        covariance.adopt(matrix_of(moments, scaling, options), plan.dtype, moments.cancellation)
    elif plan.forming_dtype is np.float32 and not scaling.suits_float32():
        plan = plan.in_float64()
    if plan.wide:
        gram = GramOperator(
            _without_weightless(source), scaling, divisor, options.center, plan.compiled
        )
        solution = _solve_gram(gram, plan, request)
    else:
        solution = _solve_covariance(covariance, plan, request)
    # Lanczos has no matrix, so its trace is only as exact as the first pass.
    tail_dtype = plan.dtype if solution.plan.method == "lanczos" else solution.plan.dtype
    settle_tail(solution.pairs, covariance, tail_dtype, request)
    return solution.scaled_by(gain**-2)


def _solve_covariance(operator: CovarianceOperator, plan: Plan, request: EigenRequest) -> Solution:
    pairs, plan = accurate_eigenpairs(operator, plan, request)
    kept = plan.keep_matrix and operator.size <= MAX_MATRIX
    if not kept:
        _measure_residual(pairs, operator, plan)
    if plan.method == "lanczos":
        _drop_input_rounding(pairs, request)
    _finish(pairs, operator.scaling.multipliers)
    return Solution(pairs, plan, operator.to_dense(plan.dtype).matrix if kept else None)


def _without_weightless(source: Source) -> Source:
    """Rows of no weight may hold anything, and ZZ' is weighted only after it is formed."""
    weights = source.block.weights
    if weights is None or weights.all():
        return source
    return MemorySource(source.block.only(np.flatnonzero(weights)))


def _solve_gram(operator: GramOperator, plan: Plan, request: EigenRequest) -> Solution:
    """The eigenvectors U of ZZ' give the variables' axes, Z'U / σ, and the rows' scores, Uσ."""
    assert request.input_rounding is not None
    # A direction gathers the rounding of all the columns, and they outnumber the rows.
    rounding = request.input_rounding * (len(request.input_rounding) / request.max_rank)
    smallest = np.min(rounding, where=rounding > 0, initial=rounding.max())
    of_rows = request._replace(input_rounding=np.full(operator.size, smallest))
    pairs, plan = accurate_eigenpairs(operator, plan, of_rows)
    _measure_residual(pairs, operator, plan)

    spans = pairs.values[0] / pairs.values
    single = request.precision is np.float32 and spans[-1] < FLOAT32_SPAN
    dtype = plan.dtype if single else np.float64
    axes = operator.rmatmat(pairs.vectors, dtype, exact=spans[-1] > 1e4)
    quotients = np.einsum("ij,ij->j", axes, axes)
    axes /= np.sqrt(quotients)
    if dtype is not plan.dtype:
        # A Rayleigh quotient has the square of its vector's error, so these are right to float64.
        order = np.argsort(-quotients)
        pairs.values, axes = quotients[order], axes[:, order]
    # An error of ελ₁ in ZZ' tilts a weak axis toward the strong ones, for a residual of ε span^1.5.
    tilted = EPSILON[plan.dtype] * spans**1.5 > request.tol / 30
    if plan.method == "lanczos" or tilted.any():
        orthonormalise(axes, start=0 if plan.method == "lanczos" else int(np.argmax(tilted)))
    row_vectors, pairs.vectors = pairs.vectors, axes
    _drop_input_rounding(pairs, request._replace(input_rounding=rounding))
    axis_signs = _finish(pairs, operator.scaling.multipliers)

    r_factor = scored = None
    if _gives_scores(operator, plan) and len(axis_signs) == row_vectors.shape[1]:
        singular_values = np.sqrt(pairs.values * operator.divisor)
        scores = np.multiply(row_vectors, axis_signs * singular_values, order="C")
        squares = operator.to_dense(np.float64).matrix.diagonal().clip(0) * operator.divisor
        scored = ScoredRows(operator.source, Projection(scores, squares))
    if plan.keep_matrix and len(axes) <= MAX_MATRIX and len(pairs.values) < request.max_rank:
        r_factor = operator.rmatmat(np.eye(operator.size), np.float64, exact=True).T
    return Solution(pairs, plan, None, r_factor, scored)


def _gives_scores(operator: GramOperator, plan: Plan) -> bool:
    """Whether Uσ is as exact as a product with the rows, and worth taking in its place."""
    block = operator.source.block
    formed = plan.method != "lanczos" and plan.dtype is np.float64
    return formed and not plan.small and block.weights is None and not on_device(block.values)


def residual_of(matrix: Floats, dtype: Precision, values: Floats, vectors: Floats) -> float:
    """The largest |Cv - λv| / λ of the weakest pairs that a matrix formed in `dtype` can judge.

    For a fainter pair it would measure the matrix's own rounding.
    """
    count = np.count_nonzero(values * TOLERANCE[dtype] > EPSILON[dtype] * values[0])
    weakest = slice(max(count - _MEASURED_PAIRS, 0), count)
    values, vectors = values[weakest], vectors[:, weakest]
    return float(np.linalg.norm(matrix @ vectors / values - vectors, axis=0).max())


def _measure_residual(pairs: Eigenpairs, operator: SymmetricOperator, plan: Plan) -> None:
    if pairs.residual is None and plan.keep_matrix:
        dense = operator.to_dense(plan.dtype)
        pairs.residual = residual_of(dense.matrix, dense.dtype, pairs.values, pairs.vectors)


def _drop_input_rounding(pairs: Eigenpairs, request: EigenRequest) -> None:
    """Leave out the components that hold no more variance than rounding the input explains."""
    rounding = request.input_rounding
    if rounding is None or pairs.values[-1] > rounding.max():
        return
    real = pairs.values > np.einsum("i,ij,ij->j", rounding, pairs.vectors, pairs.vectors)
    real[0] = True  # of columns that are not constant
    if not real.all():
        pairs.values, pairs.vectors = pairs.values[real], pairs.vectors[:, real]
        if pairs.spectrum is not None:
            pairs.spectrum = np.pad(pairs.values, (0, len(pairs.spectrum) - len(pairs.values)))


def _finish(pairs: Eigenpairs, varying: Floats) -> Floats:
    """Sign the axes, with exactly no weight where `varying` is zero. Returns the signs."""
    pairs.values = np.array(pairs.values)  # a product's bits depend on the layout
    if pairs.spectrum is not None:
        pairs.spectrum[: len(pairs.values)] = pairs.values
    pairs.vectors = np.ascontiguousarray(pairs.vectors)
    axis_signs = signs(pairs.vectors)
    pairs.vectors *= axis_signs
    if np.count_nonzero(varying) < len(varying):
        pairs.vectors[varying == 0] = 0
    return axis_signs
