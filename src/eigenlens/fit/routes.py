"""The ways from rows to eigenpairs: Pearson's moments, and what gaps, ranks and outliers add."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eigenlens.errors import InputError
from eigenlens.files import Change
from eigenlens.fit import checks
from eigenlens.fit.keep import check_count, kept, planned_count, wanted_by
from eigenlens.names import counted
from eigenlens.options import Options
from eigenlens.result.model import Model, Solver
from eigenlens.solvers.complete import without_gaps
from eigenlens.solvers.measure import GapError, moments_of, refuse_infinity
from eigenlens.solvers.moments import Moments
from eigenlens.solvers.once import moments_once
from eigenlens.solvers.pairs import Wanted
from eigenlens.solvers.plan import COMPLETE, Plan, job_of, machine_memory, make_plan, matrix_plan
from eigenlens.solvers.scaling import Scaling, matrix_of, standardise
from eigenlens.solvers.solve import Solution, solve_matrix, solve_once, solve_rows
from eigenlens.solvers.tiles import true_float32
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.roles import Roles
from eigenlens.sources.source import Block, Source
from eigenlens.sources.storage import Floats, Precision, dense_copy, is_sparse, on_device
from eigenlens.sources.stream import HELD_CELLS
from eigenlens.sources.table import Table

_PAIRWISE = "Each correlation uses the rows that have both its columns."


@dataclass
class Estimation:
    """One fit, up to its unrotated components. It may find more than are kept, for `least`."""

    options: Options
    roles: Roles
    least: int = 1
    complete: bool = True  # keep the matrix and the spectrum, where they are small
    table: Table | None = None
    events: list[str] = field(default_factory=list)
    moments: Moments | None = None  # once they are measured

    def of_table(self) -> Model:
        options, table = self.options, self.table
        assert table is not None
        if table.one_shot and options.solver == "lanczos":
            raise InputError(
                "solver='lanczos' does not combine with an iterator, as it reads the rows many "
                "times. Pass a list of blocks, or leave the solver to be chosen."
            )
        if options.robust or options.correlation != "pearson" or options.missing == "impute":
            name = (
                "robust"
                if options.robust
                else "missing"
                if options.missing == "impute"
                else "correlation"
            )
            table.in_memory(f"{name}={getattr(options, name)!r}")
        source = table.source
        if source.n_rows is not None:
            checks.check_rows(source.n_rows)
        if options.missing == "drop":
            source = without_gaps(source)
        if options.robust:
            return self._robust(source)
        if options.correlation != "pearson":
            return self._ordinal(source)
        wide = isinstance(source, MemorySource) and source.n_rows < source.n_columns
        pairwise = options.missing == "pairwise" or (options.missing == "auto" and not wide)
        try:
            return self.pearson(source, pairwise)
        except GapError:
            if options.missing == "raise":
                raise
        if not pairwise:
            return self._imputed(source)
        # Sums over each pair's shared rows take several matrices where one would do.
        job = job_of(source, source.n_columns, single=False, by_columns=False)
        plan = make_plan(job._replace(k=1), "eigen", self.complete, machine_memory() / 4)
        return self.pearson(source, pairwise, plan)

    def pearson(self, source: Source, pairwise: bool = False, plan: Plan | None = None) -> Model:
        options, p = self.options, source.n_columns
        if (source.n_rows or 0) > 1:
            self._check_count(source.n_rows or 0, p)
        plan = plan or self._plan(source)
        if not source.rereadable:
            return self.of_moments(moments_once(source, pairwise), source.precision, source)
        cross = not plan.wide and (plan.method != "lanczos" or (self.complete and p <= COMPLETE))
        if cross and plan.method == "lanczos":
            plan = plan._replace(dtype=np.float64)
        moments = moments_of(source, plan.dtype, cross, pairwise)
        if moments.pairwise:
            return self.of_moments(moments, source.precision, source)
        moments, scaling, wanted = self._standardised(moments, source.precision, source)
        solution = solve_rows(source, moments, scaling, options, plan, wanted)
        return self._model(solution, scaling, wanted, moments)

    def of_moments(
        self, moments: Moments, precision: Precision, source: Source | None = None
    ) -> Model:
        """From moments that are all there is to go on: pairwise ones, or those of a stream."""
        names = self.roles.variables
        if moments.pairwise:
            checks.check_pairs(moments.counted, names)
            self.events.append(checks.gap_note(moments.gaps, moments.totals.rows, names, _PAIRWISE))
            self.options = self.options._replace(missing="pairwise")
        moments, scaling, wanted = self._standardised(moments, precision, source)
        why = "there are gaps" if moments.pairwise else "the rows can be read only once"
        plan = matrix_plan(len(names), self.options.solver, why, self.complete)
        if moments.pairwise:
            matrix = self._valid(matrix_of(moments, scaling, self.options), "pairwise")
            solution = solve_matrix(matrix, plan, wanted)
        else:
            solution = solve_once(moments, scaling, precision, self.options, plan, wanted)
        return self._model(solution, scaling, wanted, moments)

    def of_matrix(self, matrix: Floats, n: int | None) -> Model:
        deviations = np.sqrt(matrix.diagonal())
        live = deviations > 0
        multipliers = live / np.where(live & self.options.scale, deviations, 1)
        scaling = Scaling(np.zeros(len(matrix)), deviations, multipliers)
        self.events += checks.constant_notes(scaling, self.roles.variables)
        check_count(self.options, len(matrix), counted(len(matrix), "variable"))
        p, total = int(live.sum()), float(scaling.variances.sum())
        wanted = wanted_by(self.options, n, p, p, total, np.float64, self.least)
        plan = matrix_plan(len(matrix), "auto", "a matrix was given")
        solution = solve_matrix(matrix * multipliers * multipliers[:, None], plan, wanted)
        model = self._model(solution, scaling, wanted)
        return replace(model, n_rows=n, n_effective=n, from_matrix=True)

    def _plan(self, source: Source) -> Plan:
        options, p = self.options, source.n_columns
        if not source.rereadable and p * p > HELD_CELLS:
            raise InputError(
                f"An iterator of {p:,} variables must be held in memory, and this one is past the "
                f"limit of {HELD_CELLS:,} cells. Pass a list of blocks or a memory-mapped array."
            )
        single = source.precision is np.float32 and source.uniform
        if single and isinstance(source, MemorySource):
            single = true_float32(source.block.values)
        count = planned_count(options, p)
        job = job_of(source, count and max(count, self.least), single, by_columns=True)
        return make_plan(job, options.solver, self.complete)

    def _check_count(self, n: int, p: int) -> None:
        if isinstance(self.options.n_components, int):
            most = min(n - self.options.center, p)
            if self.options.n_components > most:
                check_count(self.options, most, f"{counted(n, 'row')} and {counted(p, 'variable')}")

    def _standardised(
        self, moments: Moments, precision: Precision, source: Source | None
    ) -> tuple[Moments, Scaling, Wanted]:
        options, totals, names = self.options, moments.totals, self.roles.variables
        self.moments = moments
        if source is not None and source.left_out:
            self.events.append(
                Change(
                    f"{counted(source.left_out, 'row')} with gaps left out, and {totals.rows:,} "
                    "fitted. With `missing` set to pairwise or impute, they would be kept."
                )
            )
        checks.check_rows(totals.rows, " without gaps" if options.missing == "drop" else "")
        checks.check_rows(totals.counted, " of positive weight")
        self._check_count(totals.counted, len(names))
        if self.table is not None and source is self.table.source:
            self.events += checks.totals_notes(self.table, moments)
        moments = moments if options.center else moments.about_zero()
        scaling = standardise(moments, options, precision)
        self.events += checks.constant_notes(scaling, names)
        p = int(np.count_nonzero(scaling.multipliers))
        # A matrix that is no product of rows can have a rank above their number.
        product = not moments.pairwise and options.correlation != "polychoric"
        most = min(totals.counted - options.center, p) if product else p
        total = float(p if options.scale is True else scaling.variances.sum())
        return (
            moments,
            scaling,
            wanted_by(options, totals.effective, p, most, total, precision, self.least),
        )

    def _valid(self, matrix: Floats, kind: str) -> Floats:
        cause = "as can happen when each pair is estimated by itself"
        matrix, notes = checks.repaired(matrix, f"The {kind} matrix", cause)
        self.events += notes
        return matrix

    def _model(
        self, solution: Solution, scaling: Scaling, wanted: Wanted, moments: Moments | None = None
    ) -> Model:
        pairs, plan = solution.pairs, solution.plan
        residual = np.nan if pairs.residual is None else pairs.residual
        return Model(
            self.options,
            self.roles,
            scaling,
            moments and moments.totals.rows,
            moments and moments.totals.effective,
            wanted.most,
            pairs.values,
            pairs.vectors,
            wanted.total,
            Solver(plan.route, plan.dtype.__name__, plan.reason, residual),
            tuple(self.events),
            False,
            pairs.spectrum,
            solution.matrix,
            solution.root,
            pairs.rest,
        )

    # The routes that need all the rows at once

    def _dense(self, source: Source) -> tuple[Block, Floats]:
        """The rows as one float64 array, and each column's gaps."""
        assert isinstance(source, MemorySource)
        block = source.block
        if is_sparse(block.values) and source.n_rows * source.n_columns > HELD_CELLS:
            raise InputError(
                "Robust, ordinal and imputing fits do not combine with a sparse matrix of over "
                f"{HELD_CELLS:,} cells, as they need it dense. Leave the option out, or fill the gaps."
            )
        if on_device(block.values):
            self.events.append(
                "The rows were copied from their device, as this fit runs on the host."
            )
        self._check_count(source.n_rows, source.n_columns)
        block = replace(block, values=dense_copy(block.values))
        if np.isfinite(block.values).all():
            return block, np.zeros(source.n_columns, int)
        refuse_infinity(block)
        if self.options.missing == "raise":
            moments_of(MemorySource(block), np.float64, cross=False)
        gaps = np.count_nonzero(np.isnan(block.values), axis=0)
        checks.check_cells(len(block) - gaps, block.variables)
        return block, gaps

    def _on(self, block: Block, like: Source) -> MemorySource:
        source = MemorySource(block)
        source.progress, source.left_out = like.progress, like.left_out
        return source

    def _count_for(self, block: Block) -> int:
        """The components to impute or judge rows with: those asked for, or else by a first fit."""
        choice = self.options.n_components
        if isinstance(choice, int):
            return choice
        values = block.values
        rough = replace(
            block, values=np.where(np.isnan(values), np.nanmean(values, axis=0), values)
        )
        options = self.options._replace(n_components=choice or "auto", rotate=None)
        return kept(Estimation(options, self.roles).pearson(MemorySource(rough))).k

    def _filled(self, block: Block, weights: Floats | None) -> tuple[Block, float, int]:
        from eigenlens.stats.imputation import impute

        k, options = self._count_for(replace(block, weights=weights)), self.options
        values, noise = impute(
            block.values, k, center=options.center, scale=options.scale, weights=weights
        )
        return replace(block, values=values), noise, k

    def _note_imputed(self, block: Block, gaps: Floats, k: int) -> None:
        how = f"They were imputed from {counted(k, 'component')}."
        self.events.append(checks.gap_note(gaps, len(block), block.variables, how))
        self.options = self.options._replace(missing="impute")

    def _imputed(self, source: Source) -> Model:
        block, gaps = self._dense(source)
        block, noise, k = self._filled(block, block.weights)
        self._note_imputed(block, gaps, k)
        model = self.pearson(self._on(block, source))
        return replace(model, imputation_noise=noise if self.options.n_components == k else None)

    def _ordinal(self, source: Source) -> Model:
        from eigenlens.stats.ordinal import spearman
        from eigenlens.stats.polychoric import polychoric

        block, gaps = self._dense(source)
        names: Sequence[str] = block.variables  # type: ignore[assignment]
        moments = moments_of(
            self._on(block, source), np.float64, cross=bool(gaps.any()), pairwise=True
        )
        if moments.pairwise:
            checks.check_pairs(moments.counted, names)
            self.events.append(checks.gap_note(gaps, len(block), names, _PAIRWISE))
        moments, scaling, wanted = self._standardised(moments, source.precision, source)
        kind = self.options.correlation
        matrix = (
            spearman(block.values)
            if kind == "spearman"
            else polychoric(block.values, names, block.weights)
        )
        live = np.sign(scaling.multipliers)
        matrix = self._valid(matrix * live * live[:, None], kind)
        plan = matrix_plan(len(matrix), self.options.solver, f"the correlations are {kind}")
        return self._model(solve_matrix(matrix, plan, wanted), scaling, wanted, moments)

    def _robust(self, source: Source) -> Model:
        from eigenlens.stats.robust import regular_rows

        options = self.options
        block, gaps = self._dense(source)
        k = options.n_components if isinstance(options.n_components, int) else None
        filled, weights = block, None
        for _ in range(2 if gaps.any() else 1):  # the second round imputes without the outliers
            if gaps.any():
                filled, _, used = self._filled(block, weights)
            keep, consistency = regular_rows(
                filled.values, k, scale=options.scale, seed=options.seed
            )  # type: ignore[arg-type]
            weights = keep.astype(np.float64)
        if gaps.any():
            self._note_imputed(block, gaps, used)
        self.events.append(
            f"The robust fit set aside {len(keep) - keep.sum():,} of {counted(len(keep), 'row')}. "
            "They are still scored, and `outliers` shows those that do not belong."
        )
        model = self.pearson(self._on(replace(filled, weights=weights), source))
        return _inflated(model, consistency)


def _inflated(model: Model, factor: float) -> Model:
    """The model of the same rows with their covariance times a factor."""
    means, deviations, multipliers = model.scaling
    power = {True: 1, "pareto": 0.5, False: 0}[model.options.scale]
    gain = factor ** (1 - power)

    def times(array: Floats | None, by: float = gain) -> Floats | None:
        return None if array is None else array * by

    return replace(
        model,
        scaling=Scaling(means, deviations * factor**0.5, multipliers * factor ** (-power / 2)),
        eigenvalues=model.eigenvalues * gain,
        total=model.total * gain,
        known_spectrum=times(model.known_spectrum),
        known_matrix=times(model.known_matrix),
        root=times(model.root, gain**0.5),
    )
