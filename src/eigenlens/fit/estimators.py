"""Which estimator a table gets, by its options and by whether it has gaps."""

from collections import Counter
from operator import add

from eigenlens.data.source import Block, SideFold, Source
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.em import em, is_affordable
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.imputed import imputed
from eigenlens.fit.ordinal import ordinal
from eigenlens.fit.pairs import Pairs
from eigenlens.fit.pairwise import pair_moments, pairwise, pairwise_matrix
from eigenlens.fit.pearson import pearson_from, plan_for, planned_moments
from eigenlens.fit.robust import robust
from eigenlens.linalg.complete_rows import without_gaps
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.notes import Note
from eigenlens.options import Options
from eigenlens.stats.null_model import count_weights, weight_histogram


def load_if_needed(table: Table, options: Options) -> None:
    """Bring the rows into memory for an estimator that needs them all, or refuse the pair."""
    if table.one_shot and options.solver == "lanczos":
        raise InputError(
            "lanczos-on-iterator",
            "`solver=lanczos` does not combine with an iterator, as it reads the rows many times. "
            "Pass a list of blocks, or leave the solver to be chosen.",
        )
    if table.one_shot and options.missing == "em":
        raise InputError(
            "em-on-iterator",
            "`missing=em` does not combine with an iterator, as it reads the rows many times. "
            "Pass a list of blocks, or use `missing=pairwise`.",
            remedy={"missing": "pairwise"},
        )
    if options.robust:
        table.load("robust", True)
    elif options.correlation != "pearson":
        table.load("correlation", options.correlation)
    elif options.missing == "impute":
        table.load("missing", "impute")


def estimate_covariance(source: Source, spec: Specification) -> Estimate:
    if source.n_rows is not None:
        checks.check_rows(source.n_rows)
    if spec.options.missing != "drop":
        return _with_weights_counted(source, spec)
    complete = without_gaps(source)
    estimate = _with_weights_counted(complete, spec).noting(missing="drop")
    if not complete.left_out:
        return estimate
    return estimate.noting(Note("gaps-dropped", dropped=complete.left_out, fitted=estimate.n_rows))


def _with_weights_counted(source: Source, spec: Specification) -> Estimate:
    """The estimate, with the histogram of the rows' weights that tests and rules need."""
    if source.in_memory:
        estimate, counted = _estimate(source, spec), _weights_of(source.block)
    else:
        counter = SideFold(source, _weights_of, add)
        estimate, counted = _estimate(counter, spec), counter.result or Counter()
    histogram = weight_histogram(counted)
    if histogram is None or estimate.estimation.weight_levels is not None:
        return estimate
    return estimate.noting(weight_levels=histogram.levels, weight_counts=histogram.counts)


def _estimate(source: Source, spec: Specification) -> Estimate:
    options = spec.options
    if options.robust:
        return robust(source, spec)
    if options.correlation != "pearson":
        return ordinal(source, spec)
    if options.missing == "em" and source.n_columns > MAX_MATRIX:
        raise InputError(
            "em-too-wide",
            "`missing=em` is for up to {limit:,} variables, and there are {p:,}. "
            "Use `missing=impute`.",
            limit=MAX_MATRIX,
            p=source.n_columns,
            remedy={"missing": "impute"},
        )

    wide = source.in_memory and (source.n_rows or 0) < source.n_columns
    by_pairs = options.missing in ("pairwise", "em") or (options.missing == "auto" and not wide)
    plan = plan_for(source, spec)
    moments = planned_moments(source, plan, spec, by_pairs)
    if moments is not None and not moments.pairwise:
        return pearson_from(source, moments, plan, spec)
    if not by_pairs:
        return imputed(source, spec)
    moments = moments or pair_moments(source, spec)
    return _from_pairs(source, Pairs.of(moments, source.precision, options, spec.variables), spec)


def _from_pairs(source: Source, pairs: Pairs, spec: Specification) -> Estimate:
    """Pairwise deletion, or EM where that is asked for or pairwise deletion would be wrong."""
    pairs.check_related(spec.options)
    missing, thin = spec.options.missing, pairs.thin_notes()
    if missing == "em":
        return em(source, pairs, spec).noting(pairs.note("gaps-em"), *thin)

    matrix, dependence = pairwise_matrix(pairs, source.precision, spec), pairs.dependence()
    can_run_em = source.rereadable and is_affordable(pairs)
    if missing == "auto" and can_run_em and (dependence or not matrix.valid):
        note = pairs.note("gaps-em-invalid")
        if dependence:
            note = pairs.note("gaps-em-dependent", **dependence._asdict())
        return em(source, pairs, spec).noting(note, *thin)

    if dependence is None:
        notes = [pairs.note("gaps-pairwise-random" if missing == "auto" else "gaps-pairwise")]
    else:
        code = "gaps-dependent" if source.rereadable else "gaps-dependent-iterator"
        if source.rereadable and not can_run_em:
            code = "gaps-dependent-large"
        notes = [pairs.note("gaps-pairwise"), Note(code, **dependence._asdict())]
    return pairwise(matrix, pairs, spec).noting(*notes, *thin)


def _weights_of(block: Block) -> Counter[int]:
    return Counter(None if block.weights is None else count_weights(block.weights))
