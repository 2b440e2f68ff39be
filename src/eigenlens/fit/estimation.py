"""From rows, their moments or a matrix to a model of unrotated components."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.keep import check_count, planned_count, wanted_by
from eigenlens.fit.matrices import repaired
from eigenlens.names import counted
from eigenlens.options import Options
from eigenlens.result.model import Model, Solver
from eigenlens.solvers.measure import moments_of
from eigenlens.solvers.moments import Moments
from eigenlens.solvers.once import moments_once, root_of
from eigenlens.solvers.pairs import Wanted
from eigenlens.solvers.plan import COMPLETE, Job, Plan, make_plan, matrix_plan
from eigenlens.solvers.scaling import Scaling, matrix_of, scaled, standardise
from eigenlens.solvers.solve import Solution, solve_matrix, solve_once, solve_rows
from eigenlens.solvers.tiles import true_float32
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.roles import Roles
from eigenlens.sources.source import Source
from eigenlens.sources.storage import Floats, Precision
from eigenlens.sources.stream import HELD_CELLS


@dataclass
class Estimation:
    """One fit, and what it has learnt so far."""

    options: Options
    roles: Roles
    least: int = 1  # components to find, though the options may keep fewer
    complete: bool = True  # keep the matrix and the spectrum, where they are small
    events: list[str] = field(default_factory=list)
    moments: Moments | None = None

    def pearson(self, source: Source, pairwise: bool = False, plan: Plan | None = None) -> Model:
        """Gaps raise GapError unless `pairwise`, and the plan forms the covariance."""
        if source.n_rows is not None and source.n_rows > 1:
            self.check_count(source.n_rows)
        plan = plan or self._plan(source)
        cross = not plan.wide and plan.method != "lanczos"
        if not (cross or plan.wide) and self.complete and source.n_columns <= COMPLETE:
            cross, plan = True, plan._replace(dtype=np.float64)  # for the result's matrix
        once = not source.rereadable
        moments = (
            moments_once(source, pairwise)
            if once
            else moments_of(source, plan.dtype, cross, pairwise)
        )
        if once or moments.pairwise:
            return self.of_moments(moments, source.precision)
        moments, scaling, wanted = self._standardised(moments, source.precision)
        solution = solve_rows(source, moments, scaling, self.options, plan, wanted)
        return self._model(solution, scaling, wanted)

    def of_moments(
        self,
        moments: Moments,
        precision: Precision,
        correlations: Callable[[], Floats] | None = None,
    ) -> Model:
        """Without another look at the rows. `correlations` are taken in place of Pearson's."""
        names, kind = self.roles.variables, self.options.correlation
        reason = f"the correlations are {kind}" if correlations else "the rows are read only once"
        if moments.pairwise:
            checks.check_pairs(moments.counted, names)
            how = "Each correlation uses the rows that have both its columns."
            self.events.append(checks.gap_note(moments.gaps, moments.totals.rows, names, how))
            self.options, reason = self.options._replace(missing="pairwise"), "there are gaps"
        elif not correlations:
            moments = replace(moments, root=root_of(moments))
        moments, scaling, wanted = self._standardised(moments, precision)
        plan = matrix_plan(len(names), self.options.solver, reason, self.complete)
        if correlations:
            live = np.sign(scaling.multipliers)
            matrix = correlations() * live * live[:, None]
        elif moments.pairwise:
            matrix, kind = matrix_of(moments, scaling, self.options), "pairwise"
        else:
            solution = solve_once(moments, scaling, precision, self.options, plan, wanted)
            return self._model(solution, scaling, wanted)
        cause = "as can happen when each pair is estimated by itself"
        matrix, notes = repaired(matrix, f"The {kind} matrix", cause)
        self.events += notes
        return self._model(solve_matrix(matrix, plan, wanted), scaling, wanted)

    def of_matrix(self, matrix: Floats, n: int | None) -> Model:
        scaling = scaled(np.zeros(len(matrix)), np.sqrt(matrix.diagonal()), self.options.scale)
        multipliers = scaling.multipliers
        self.events += checks.constant_notes(scaling, self.roles.variables)
        check_count(self.options, len(matrix), counted(len(matrix), "variable"))
        p, total = int(np.count_nonzero(multipliers)), float(scaling.variances.sum())
        wanted = wanted_by(self.options, n, p, p, total, np.float64, self.least)
        plan = matrix_plan(len(matrix), "auto", "a matrix was given")
        solution = solve_matrix(matrix * multipliers * multipliers[:, None], plan, wanted)
        model = self._model(solution, scaling, wanted)
        return replace(model, n_rows=n, n_effective=n, from_matrix=True)

    def check_count(self, n: int) -> None:
        p, count = len(self.roles.variables), self.options.n_components
        if isinstance(count, int) and count > (most := min(n - self.options.center, p)):
            check_count(self.options, most, f"{counted(n, 'row')} and {counted(p, 'variable')}")

    def _plan(self, source: Source) -> Plan:
        p = source.n_columns
        if not source.rereadable and p * p > HELD_CELLS:
            raise InputError(
                f"An iterator of {p:,} variables must be held in memory, and this one is past the "
                f"limit of {HELD_CELLS:,} cells. Pass a list of blocks or a memory-mapped array."
            )
        single = source.precision is np.float32 and source.uniform
        if single and isinstance(source, MemorySource):
            single = true_float32(source.block.values)
        count = planned_count(self.options, p)
        job = Job.of(source, count and max(count, self.least), single)
        return make_plan(job, self.options.solver, self.complete)

    def _standardised(
        self, moments: Moments, precision: Precision
    ) -> tuple[Moments, Scaling, Wanted]:
        options, totals, self.moments = self.options, moments.totals, moments
        checks.check_rows(totals.rows, " without gaps" if options.missing == "drop" else "")
        checks.check_rows(totals.counted, " of positive weight")
        checks.check_weights(totals)
        self.check_count(totals.counted)
        moments = moments if options.center else moments.about_zero()
        scaling = standardise(moments, options, precision)
        self.events += checks.constant_notes(scaling, self.roles.variables)
        p = int(np.count_nonzero(scaling.multipliers))
        # A matrix that is no product of rows can have a rank above their number.
        product = not moments.pairwise and options.correlation != "polychoric"
        most = min(totals.counted - options.center, p) if product else p
        total = float(p if options.scale is True else scaling.variances.sum())
        wanted = wanted_by(options, totals.effective, p, most, total, precision, self.least)
        return moments, scaling, wanted

    def _model(self, solution: Solution, scaling: Scaling, wanted: Wanted) -> Model:
        pairs, plan = solution.pairs, solution.plan
        totals = None if self.moments is None else self.moments.totals
        residual = np.nan if pairs.residual is None else pairs.residual
        return Model(
            options=self.options,
            roles=self.roles,
            scaling=scaling,
            n_rows=None if totals is None else totals.rows,
            n_effective=None if totals is None else totals.effective,
            most=wanted.most,
            eigenvalues=pairs.values,
            axes=pairs.vectors,
            total=wanted.total,
            route=Solver(plan.route, plan.dtype.__name__, plan.reason, residual),
            events=tuple(self.events),
            known_spectrum=pairs.spectrum,
            known_matrix=solution.matrix,
            root=solution.root,
            rest=pairs.rest,
        )
