"""Which estimator a table gets, by its options and by whether it has gaps."""

from eigenlens.data.source import Source
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.imputed import imputed
from eigenlens.fit.ordinal import ordinal
from eigenlens.fit.pairwise import pairwise
from eigenlens.fit.pearson import first_pass, pearson_from, plan_for
from eigenlens.fit.robust import robust
from eigenlens.linalg.complete_rows import without_gaps
from eigenlens.notes import Note
from eigenlens.options import Options


def load_if_needed(table: Table, options: Options) -> None:
    """Bring the rows into memory for an estimator that needs them all, or refuse the pair."""
    if table.one_shot and options.solver == "lanczos":
        raise InputError(
            "lanczos-on-iterator",
            "`solver=lanczos` does not combine with an iterator, as it reads the rows many times. "
            "Pass a list of blocks, or leave the solver to be chosen.",
        )
    if options.robust:
        table.in_memory("robust", True)
    elif options.correlation != "pearson":
        table.in_memory("correlation", options.correlation)
    elif options.missing == "impute":
        table.in_memory("missing", "impute")


def estimate_covariance(source: Source, spec: Specification) -> Estimate:
    if source.n_rows is not None:
        checks.check_rows(source.n_rows)
    if spec.options.missing != "drop":
        return _estimate(source, spec)
    complete = without_gaps(source)
    estimate = _estimate(complete, spec).noting(missing="drop")
    if not complete.left_out:
        return estimate
    return estimate.noting(Note("gaps-dropped", dropped=complete.left_out, fitted=estimate.n_rows))


def _estimate(source: Source, spec: Specification) -> Estimate:
    options = spec.options
    if options.robust:
        return robust(source, spec)
    if options.correlation != "pearson":
        return ordinal(source, spec)

    wide = source.in_memory and (source.n_rows or 0) < source.n_columns
    by_pairs = options.missing == "pairwise" or (options.missing == "auto" and not wide)
    plan = plan_for(source, spec)
    moments = first_pass(source, plan, spec, by_pairs)
    if moments is not None and not moments.pairwise:
        return pearson_from(source, moments, plan, spec)
    return pairwise(source, moments, spec) if by_pairs else imputed(source, spec)
