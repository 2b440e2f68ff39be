"""The last step of a fit: score its rows, and describe its supplementary columns by the scores."""

from dataclasses import replace
from functools import partial

from eigenlens.data.source import Block, Source
from eigenlens.data.table import Table
from eigenlens.fit.calibration import Sampling, calibrated
from eigenlens.fit.group_sums import GroupSums
from eigenlens.fit.level_means import with_level_means
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import LazyRows, NoRows, Rows, projector_of
from eigenlens.model.supplementary import SupplementaryMoments, SupplementaryTables
from eigenlens.options import Options


def first_pass_of(table: Table, options: Options) -> Source:
    """The source for the first pass. On a stream it also does what would take a second."""
    schema, source = table.schema, table.source
    if source.in_memory:
        return source
    if options.scores or options.calibrate:
        source = Sampling(source)
    plain = options.correlation == "pearson" and options.center and not options.robust
    linear = plain and options.missing in ("auto", "raise")
    summed = linear and schema.groups and not schema.numbers and not _holds_scores(table, options)
    return GroupSums(source, schema.groups) if summed else source


def score(
    model: Model, solved: Model, table: Table, first_pass: Source, options: Options
) -> PCAResult:
    """The result. If it keeps one component and `solved` has a second, maps are drawn on both."""
    plane = None
    if model.k == 1 < solved.k:
        both = replace(solved.leading(2), rule_count=model.rule_count)
        both = with_level_means(both, table.source)
        plane = _result(both, _rows(both, table), table, first_pass, None)
    model = with_level_means(model, table.source)
    rows = _rows(model, table)
    if options.scores or options.calibrate:
        model = calibrated(model, table, rows if isinstance(rows, Rows) else None, first_pass)
    return _result(model, rows, table, first_pass, plane)


def _holds_scores(table: Table, options: Options) -> bool:
    return options.scores and not table.one_shot and not table.source.lazy


def _rows(model: Model, table: Table) -> Rows | LazyRows | NoRows:
    if _holds_scores(table, model.options):
        return Rows(model, table)
    if table.one_shot:
        return NoRows.ITERATOR
    return LazyRows(model, table) if model.options.scores else NoRows.NOT_ASKED


def _result(
    model: Model,
    rows: Rows | LazyRows | NoRows,
    table: Table,
    first_pass: Source,
    plane: PCAResult | None,
) -> PCAResult:
    described = None if isinstance(rows, Rows) else _described(model, table, first_pass)
    return PCAResult(model, rows, described, plane)


def _described(model: Model, table: Table, first_pass: Source) -> SupplementaryTables | None:
    schema = table.schema
    if isinstance(first_pass, GroupSums) and model.estimation.missing is None:
        return first_pass.described(model)
    if not ((schema.groups or schema.numbers) and table.source.rereadable):
        return None
    kernel = partial(
        _supplementary_moments, replace(model, r_factor=None, known_matrix=None, calibrator=None)
    )
    return table.source.fold(kernel, SupplementaryMoments.merged, 2 * model.k).described()


def _supplementary_moments(model: Model, block: Block) -> SupplementaryMoments:
    scores = projector_of(model).project(block).scores
    return SupplementaryMoments.of(model.reported(scores), block, model.schema)
