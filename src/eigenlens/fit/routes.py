"""Which way a table goes, by its options and by whether it turns out to have gaps."""

from dataclasses import replace

from eigenlens.errors import InputError
from eigenlens.files import Change
from eigenlens.fit import checks, whole
from eigenlens.fit.estimation import Estimation
from eigenlens.names import counted
from eigenlens.result.model import Model
from eigenlens.solvers.complete import without_gaps
from eigenlens.solvers.measure import GapError
from eigenlens.solvers.plan import Job, make_plan
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.source import Source
from eigenlens.sources.table import Table


def estimate(fit: Estimation, table: Table) -> Model:
    options = fit.options
    if table.one_shot and options.solver == "lanczos":
        raise InputError(
            "solver='lanczos' does not combine with an iterator, as it reads the rows many times. "
            "Pass a list of blocks, or leave the solver to be chosen."
        )
    if options.robust:
        table.in_memory("robust=True")
    elif options.correlation != "pearson":
        table.in_memory(f"correlation={options.correlation!r}")
    elif options.missing == "impute":
        table.in_memory("missing='impute'")
    source = table.source
    if source.n_rows is not None:
        checks.check_rows(source.n_rows)
    if options.missing != "drop":
        return _routed(fit, source)
    model = _routed(fit, complete := without_gaps(source))
    if not complete.left_out:
        return model
    note = (
        f"{counted(complete.left_out, 'row')} with gaps left out, and {model.n_rows:,} fitted. "
        "The option 'missing' would keep them, set to pairwise or impute."
    )
    return replace(model, events=(Change(note), *model.events))


def _routed(fit: Estimation, source: Source) -> Model:
    options = fit.options
    if options.robust:
        return whole.robust(fit, source)
    if options.correlation != "pearson":
        return whole.ordinal(fit, source)

    wide = isinstance(source, MemorySource) and source.n_rows < source.n_columns
    pairwise = options.missing == "pairwise" or (options.missing == "auto" and not wide)
    try:
        return fit.pearson(source, pairwise)
    except GapError:
        if options.missing == "raise":
            raise
    if not pairwise:
        return whole.imputed(fit, source)
    # The plan had no use for the covariance, but pairs of columns need it.
    job = Job.of(source, 1, single=False, pairwise=True)
    return fit.pearson(source, pairwise, make_plan(job, "eigen", fit.complete))
