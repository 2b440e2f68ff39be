"""The last step of a fit: score its rows, and describe its supplementary columns by the scores."""

from dataclasses import replace
from functools import partial

from eigenlens.data.source import Block
from eigenlens.data.table import Table
from eigenlens.fit.calibration import calibrated
from eigenlens.fit.first_pass import FirstPass, holds_scores
from eigenlens.fit.level_means import with_level_means
from eigenlens.linalg.eigenpairs import Projection
from eigenlens.linalg.solve import ScoredRows
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import LazyRows, NoRows, Rows, projector_of
from eigenlens.model.supplementary import SupplementaryMoments, SupplementaryTables
from eigenlens.options import Options


def score(
    model: Model,
    solved: Model,
    scored: ScoredRows | None,
    table: Table,
    first_pass: FirstPass,
    options: Options,
) -> PCAResult:
    """The result. If it keeps one component and `solved` has a second, maps are drawn on both."""
    # An estimator may have solved other rows than the table's: ranks, or with their gaps filled.
    known = scored.projection if scored and scored.source is table.source else None
    plane = None
    if model.k == 1 < solved.k:
        both = replace(solved.leading(2), rule_count=model.rule_count)
        both = with_level_means(both, table.source)
        plane = _result(both, _rows(both, table, known), table, first_pass, None)
    model = with_level_means(model, table.source)
    rows = _rows(model, table, known)
    if options.scores or options.calibrate:
        model = calibrated(model, rows if isinstance(rows, Rows) else None, first_pass)
    return _result(model, rows, table, first_pass, plane)


def _rows(model: Model, table: Table, known: Projection | None) -> Rows | LazyRows | NoRows:
    if holds_scores(table, model.options):
        return Rows(model, table, known)
    if table.one_shot:
        return NoRows.ITERATOR
    return LazyRows(model, table) if model.options.scores else NoRows.NOT_ASKED


def _result(
    model: Model,
    rows: Rows | LazyRows | NoRows,
    table: Table,
    first_pass: FirstPass,
    plane: PCAResult | None,
) -> PCAResult:
    supplementary = (
        None if isinstance(rows, Rows) else _supplementary_tables(model, table, first_pass)
    )
    return PCAResult(model, rows, supplementary, plane)


def _supplementary_tables(
    model: Model, table: Table, first_pass: FirstPass
) -> SupplementaryTables | None:
    schema = table.schema
    if (tables := first_pass.group_tables(model)) is not None:
        return tables
    if not ((schema.groups or schema.supplementary) and table.source.rereadable):
        return None
    kernel = partial(
        _supplementary_moments, replace(model, r_factor=None, known_matrix=None, calibrator=None)
    )
    return table.source.fold(kernel, SupplementaryMoments.merged, 2 * model.k).described()


def _supplementary_moments(model: Model, block: Block) -> SupplementaryMoments:
    scores = projector_of(model).project(block).scores
    return SupplementaryMoments.of(model.reported(scores), block, model.schema)
