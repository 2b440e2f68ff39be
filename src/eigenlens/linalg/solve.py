"""From the first pass to the finished eigenpairs of the variables, by any plan."""

from dataclasses import dataclass, replace

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Source
from eigenlens.data.storage import Floats, Precision
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest, SpectrumTail
from eigenlens.linalg.finish import above_rounding, finished
from eigenlens.linalg.krylov import Krylov, orthonormalised
from eigenlens.linalg.lanczos import rest_of
from eigenlens.linalg.moments import Moments, power_of_two
from eigenlens.linalg.operator import DenseOperator, SymmetricOperator
from eigenlens.linalg.plan import MAX_MATRIX, Plan
from eigenlens.linalg.precision import climb, owes_spectrum
from eigenlens.linalg.scaling import EPSILON, Scaling, matrix_of
from eigenlens.linalg.table_operators import CovarianceOperator, GramOperator
from eigenlens.options import Options


@dataclass(slots=True)
class Solution:
    pairs: Eigenpairs
    plan: Plan  # as it was carried out
    matrix: Floats | None = None
    r_factor: Floats | None = None  # R'R is the matrix, where R is the cheaper to keep

    def scaled_by(self, factor: float) -> "Solution":
        """Of the matrix times a factor."""
        if factor == 1:
            return self
        pairs = replace(self.pairs, values=self.pairs.values * factor)
        pairs.spectrum = None if pairs.spectrum is None else pairs.spectrum * factor
        matrix = None if self.matrix is None else self.matrix * factor
        root = None if self.r_factor is None else self.r_factor * np.sqrt(factor)
        return Solution(pairs, self.plan, matrix, root)


def _gain(request: EigenRequest) -> float:
    """A power of two to bring the columns to. Far from 1, squares of eigenvalues overflow."""
    return 1.0 if 1e-8 < request.total < 1e8 else float(power_of_two(request.total**-0.5))


def solve_matrix(
    matrix: Floats,
    plan: Plan,
    request: EigenRequest,
    root: Floats | None = None,
    rounding: Floats | None = None,
) -> Solution:
    """The eigenpairs of a matrix whose rows are not at hand."""
    gain = _gain(request)
    operator = DenseOperator(matrix * gain**2, None if root is None else root * gain)
    request = request._replace(total=request.total * gain**2)
    pairs, plan = climb(operator, plan, request, None if rounding is None else rounding * gain**2)
    return Solution(
        _settled(pairs, operator, plan, matrix.diagonal()), plan, operator.matrix
    ).scaled_by(gain**-2)


def solve_r_factor(
    moments: Moments,
    scaling: Scaling,
    precision: Precision,
    options: Options,
    plan: Plan,
    request: EigenRequest,
) -> Solution:
    """The eigenpairs of rows of which only the moments and their root are left."""
    factors = scaling.multipliers / np.sqrt(moments.divisor(options.ddof))
    assert moments.r_factor is not None
    root = moments.r_factor * (factors if moments.unit is None else factors * moments.unit)
    matrix = matrix_of(moments, scaling, options)
    return solve_matrix(matrix, plan, request, root, scaling.rounding(precision))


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
        request = request._replace(total=request.total * gain**2)
    first_dtype = plan.dtype
    if plan.dtype is np.float32 and not scaling.suits_float32():
        plan = plan._replace(dtype=np.float64)
    rounding, divisor = scaling.rounding(source.precision), moments.divisor(options.ddof)
    rows = CovarianceOperator(source, scaling, divisor, options, plan.compiled)
    if moments.cross is not None:
        rows.know(first_dtype, matrix_of(moments, scaling, options), moments.cancellation)
    operator: SymmetricOperator = rows
    if plan.wide:
        assert isinstance(source, MemorySource)
        operator = columns = GramOperator(_weighty(source), scaling, divisor, options.center)
        solution = _by_columns(columns, plan, request, rounding)
    else:
        pairs, plan = climb(rows, plan, request, rounding)
        pairs = _settled(pairs, rows, plan, scaling.multipliers, rounding)
        kept = plan.keep_matrix and rows.size <= MAX_MATRIX
        solution = Solution(pairs, plan, rows.to_dense(plan.dtype).matrix if kept else None)
    if solution.plan.method != "svd" and not owes_spectrum(operator, plan):
        _measure_faint_rest(solution, rows, request, rounding)
    return solution.scaled_by(gain**-2)


def _weighty(source: MemorySource) -> MemorySource:
    """Without rows of no weight. They may hold anything, and ZZ' is weighted once it is formed."""
    weights = source.block.weights
    if weights is None or weights.all():
        return source
    return MemorySource(source.block.only(np.flatnonzero(weights)))


def _by_columns(
    operator: GramOperator, plan: Plan, request: EigenRequest, rounding: Floats
) -> Solution:
    """The rows' eigenvectors U give the variables' axes, Z'U / σ."""
    # A direction gathers the rounding of all the columns, and they outnumber the rows.
    rounding = rounding * len(rounding) / request.max_rank
    least = np.min(rounding, where=rounding > 0, initial=rounding.max())
    pairs, plan = climb(operator, plan, request, np.full(operator.size, least))
    _measure_residual(pairs, operator, plan)
    span = pairs.values[0] / pairs.values[-1]
    axes = operator.rmatmat(pairs.vectors, plan.dtype, exact=span > 1e4)
    axes /= np.sqrt(np.einsum("ij,ij->j", axes, axes))
    # An error in U leans a small axis toward the large ones.
    leaning = EPSILON[plan.dtype] * span**1.5 > min(request.tol, 1e-6) / 1e4
    pairs.vectors = orthonormalised(axes) if leaning or plan.method == "lanczos" else axes
    pairs = _settled(pairs, operator, plan, operator.scaling.multipliers, rounding)
    root = None
    if plan.keep_matrix and len(axes) <= MAX_MATRIX and len(pairs.values) < request.max_rank:
        root = operator.rmatmat(np.eye(operator.size), np.float64, exact=True).T
    return Solution(pairs, plan, None, root)


def _measure_faint_rest(
    solution: Solution, rows: CovarianceOperator, request: EigenRequest, rounding: Floats
) -> None:
    """The trace less the kept eigenvalues is what was discarded, unless that nearly cancels."""
    pairs, axes = solution.pairs, solution.pairs.vectors
    cancelled = 1e-3 if solution.plan.dtype is np.float32 else 1e-7
    if len(pairs.values) == request.max_rank or 1 - pairs.values.sum() / request.total > cancelled:
        return

    def outside(vectors: Floats) -> Floats:
        return vectors - axes @ (axes.T @ vectors)

    def times(vectors: Floats) -> Floats:
        return outside(rows.matmat(outside(vectors), np.float64))

    pairs.spectrum, pairs.tail = None, SpectrumTail(0, 0, 0)
    total = rows.missed(axes)
    if total > 10 * rounding.sum() + (pairs.residual or 0) ** 2 * pairs.values[-1]:
        probe = Krylov(times, rows.size, 16, np.float64, np.random.default_rng(request.seed))
        for _ in range(min(3, rows.size // 16) or 1):
            probe.extend(48)
        pairs.tail = rest_of(probe, axes, total, 1.3 * probe.ritz()[0][0], request)


def residual_of(matrix: Floats, values: Floats, vectors: Floats) -> float:
    """The largest |Cv - λv| / λ."""
    return float(np.linalg.norm(matrix @ vectors / values - vectors, axis=0).max())


def _measure_residual(pairs: Eigenpairs, operator: SymmetricOperator, plan: Plan) -> None:
    if pairs.residual is None and plan.keep_matrix:
        pairs.residual = residual_of(
            operator.to_dense(plan.dtype).matrix, pairs.values, pairs.vectors
        )


def _settled(
    pairs: Eigenpairs,
    operator: SymmetricOperator,
    plan: Plan,
    varying: Floats,
    rounding: Floats | None = None,
) -> Eigenpairs:
    if operator.size > MAX_MATRIX:  # or else it can wait, as the matrix is kept
        _measure_residual(pairs, operator, plan)
    real = None if rounding is None else above_rounding(pairs.values, pairs.vectors, rounding)
    if real is not None:
        pairs.values, pairs.vectors = pairs.values[real], pairs.vectors[:, real]
        if pairs.spectrum is not None:
            pairs.spectrum = np.pad(pairs.values, (0, len(pairs.spectrum) - len(pairs.values)))
    if pairs.spectrum is not None and not plan.small:
        pairs.spectrum = np.maximum(pairs.spectrum, 0)
    pairs.values = np.ascontiguousarray(pairs.values)  # a product's bits depend on the layout
    pairs.vectors = finished(pairs.vectors, varying)
    return pairs
