"""pca: open, prepare, estimate, solve, select, rotate and score."""

from dataclasses import replace
from typing import Any

from eigenlens.data.progress import reporting
from eigenlens.data.table import Table, open_table
from eigenlens.fit.advice import advice
from eigenlens.fit.cross_validation import with_cross_validation
from eigenlens.fit.estimate import Specification
from eigenlens.fit.estimators import estimate_covariance, load_if_needed
from eigenlens.fit.first_pass import FirstPass
from eigenlens.fit.keywords import with_keywords_of
from eigenlens.fit.matrices import refuse_matrix
from eigenlens.fit.rotation import rotate
from eigenlens.fit.scoring import score
from eigenlens.fit.selection import select, solve_and_score
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.notes import warn_of_changes
from eigenlens.options import Options
from eigenlens.prepare.learning import prepare


@with_keywords_of(Options)
def pca(data: Any, options: Options) -> PCAResult:
    """Principal component analysis of a table, standardised unless told otherwise.

    Parameters
    ----------
    data : (n, p) table
        A NumPy array; a pandas, Polars or Arrow table; a SciPy sparse matrix; a path; an iterable
        of row blocks; a Dask array or frame; or a PyTorch or CuPy array. It is never changed.
    {options}

    Examples
    --------
    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", "kaiser", supplementary=["Rank", "Points"])
    >>> fit.eigenvalues.round(4).tolist()
    [3.75, 1.7452, 1.5178, 1.0322]
    """
    table = open_table(data, options)
    refuse_matrix(table)
    with reporting(table.source, options.progress):
        load_if_needed(table, options)
        table, preparation = prepare(table, options)
        spec = with_cross_validation(table, Specification.of(options, table.schema, preparation))
        first_pass = FirstPass(table, options)
        estimate = estimate_covariance(first_pass.source, spec)
        solved, scored = solve_and_score(estimate, spec)
        solved = _with_notes_and_weights(solved, table, first_pass)
        model = rotate(select(solved))
        warn_of_changes(model.notes)
        return score(model, solved, scored, table, first_pass, options)


def _with_notes_and_weights(model: Model, table: Table, first_pass: FirstPass) -> Model:
    """A table's notes, and the order of its weights, are known only once it has been read."""
    notes = (*advice(model, table, first_pass), *table.notes, *model.notes)
    if not notes and table.weights is None and table.sheet is None:
        return model
    weights = None if table.weights is None else table.weights.copy()
    return replace(model, notes=notes, weights=weights, sheet=table.sheet)
