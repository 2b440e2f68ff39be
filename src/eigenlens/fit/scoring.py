"""The last step of a fit: score its rows, and describe its supplementary columns by the scores."""

from dataclasses import replace
from functools import partial

from eigenlens.data.source import Block, Source
from eigenlens.data.table import Table
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import LazyRows, NoRows, Rows, projector_of
from eigenlens.model.supplementary import GroupSums, SupplementaryMoments, SupplementaryTables
from eigenlens.options import Options


def with_group_sums(table: Table, options: Options) -> Source:
    """The source for the first pass, which sums by group too where that spares a second."""
    schema, source = table.schema, table.source
    if not schema.groups or schema.numbers or source.in_memory or _holds_scores(table, options):
        return source
    plain = options.correlation == "pearson" and options.center and not options.robust
    linear = plain and options.missing in ("auto", "raise")
    return GroupSums(source, schema.groups) if linear else source


def score(model: Model, solved: Model, table: Table, first_pass: Source) -> PCAResult:
    """The result. If it keeps one component and `solved` has a second, maps are drawn on both."""
    plane = None
    if model.k == 1 < solved.k:
        both = replace(solved.leading(2), rule_count=model.rule_count)
        plane = _result(both, table, first_pass, None)
    return _result(model, table, first_pass, plane)


def _holds_scores(table: Table, options: Options) -> bool:
    return options.scores and not table.one_shot and not table.source.lazy


def _result(model: Model, table: Table, first_pass: Source, plane: PCAResult | None) -> PCAResult:
    if _holds_scores(table, model.options):
        return PCAResult(model, Rows(model, table), plane=plane)
    rows: LazyRows | NoRows = LazyRows(model, table)
    if table.one_shot:
        rows = NoRows.ITERATOR
    elif not model.options.scores:
        rows = NoRows.NOT_ASKED
    return PCAResult(model, rows, _described(model, table, first_pass), plane)


def _described(model: Model, table: Table, first_pass: Source) -> SupplementaryTables | None:
    schema = table.schema
    if isinstance(first_pass, GroupSums) and model.estimation.missing is None:
        return first_pass.described(model)
    if not ((schema.groups or schema.numbers) and table.source.rereadable):
        return None
    kernel = partial(_supplementary_moments, replace(model, r_factor=None, known_matrix=None))
    return table.source.fold(kernel, SupplementaryMoments.merged, 2 * model.k).described(schema)


def _supplementary_moments(model: Model, block: Block) -> SupplementaryMoments:
    scores = projector_of(model).project(block).scores
    return SupplementaryMoments.of(model.reported(scores), block, model.schema)
