"""From an estimate to its eigenpairs, and from those to the components that the options keep."""

from dataclasses import replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.linalg.eigenpairs import EigenRequest
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.linalg.precision import TOLERANCE
from eigenlens.linalg.solve import ScoredRows
from eigenlens.model.model import Model, Solver
from eigenlens.model.retention import Rules, chosen_rule, map_count, resolve_auto
from eigenlens.notes import Note
from eigenlens.options import Options


def planned_count(options: Options, p: int) -> int | None:
    """How many components the solver must find, if that is known beforehand."""
    choice = options.n_components
    if choice == "map" and p > MAX_MATRIX:
        raise InputError(
            "map-too-wide",
            "`n_components=map` needs the whole matrix, which is kept for up to {limit:,} "
            "variables, and there are {p:,}. Use `n_components=parallel`, or a count.",
            limit=MAX_MATRIX,
            p=p,
        )
    return p if choice in (None, "map") else choice if isinstance(choice, int) else None


def solve(estimate: Estimate, spec: Specification) -> Model:
    """The unrotated model, with at least the components that `select` will keep."""
    return solve_and_score(estimate, spec)[0]


def solve_and_score(estimate: Estimate, spec: Specification) -> tuple[Model, ScoredRows | None]:
    """`solve`, with the rows' scores if the solver found them on its way."""
    solution = estimate.eigensolver(_request(estimate, spec))
    pairs, plan = solution.pairs, solution.plan
    residual = np.nan if pairs.residual is None else pairs.residual
    model = Model(
        options=spec.options,
        schema=spec.schema,
        preparation=spec.preparation,
        cross_validation=spec.cross_validation,
        scaling=estimate.scaling,
        estimation=estimate.estimation._replace(column_means=estimate.column_means),
        n_rows=estimate.n_rows,
        n_effective=estimate.n_effective,
        max_rank=estimate.max_rank,
        eigenvalues=pairs.values,
        axes=pairs.vectors,
        total=estimate.total,
        route=Solver(plan.route, plan.dtype.__name__, plan.reason, residual),
        notes=estimate.notes,
        known_spectrum=pairs.spectrum,
        known_matrix=solution.matrix,
        r_factor=solution.r_factor,
        tail=pairs.tail,
    )
    return model, solution.scored


def _request(estimate: Estimate, spec: Specification) -> EigenRequest:
    options, n = spec.options, estimate.n_effective
    choice = resolve_auto(options, n, spec.cross_validation is not None)
    tol = options.tol or TOLERANCE[estimate.precision]
    request = EigenRequest(estimate.max_rank, estimate.total, tol, options.seed)
    if choice is None or choice == "map":
        return request
    if choice == "cv" and spec.cross_validation is not None:
        choice = max(spec.cross_validation.n_components, 1)
    if isinstance(choice, int):
        return request._replace(min_count=spec.min_components, k=choice)
    facts = estimate.estimation, estimate.scaling, n, estimate.max_rank
    rules = Rules(options, spec.preparation, *facts)
    return request._replace(
        min_count=spec.min_components, rule=lambda shares: rules.count(choice, shares) or 0
    )


def select(solved: Model) -> Model:
    """The model with the components that its options keep."""
    choice = chosen_rule(solved)
    if choice is None:
        return solved
    if not isinstance(choice, int):
        count = _rule_count(solved, choice)
        return replace(solved.leading(count or 1), rule_count=count)
    model = solved.leading(choice)
    return model.noting(Note("low-rank", rank=model.k, asked=choice)) if model.k < choice else model


def _rule_count(solved: Model, choice: float | str) -> int | None:
    if choice == "map":
        return map_count(solved)
    if choice == "cv" and solved.cross_validation is not None:
        return min(solved.cross_validation.n_components, solved.k)
    values = solved.eigenvalues if solved.known_spectrum is None else solved.known_spectrum
    count = Rules.of(solved).count(choice, values / solved.total)
    return None if count is None else min(count, solved.k)
