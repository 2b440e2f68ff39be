"""A whole fit: estimate, keep, score, describe, and warn."""

import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.errors import EigenlensWarning
from eigenlens.files import Change
from eigenlens.fit.checks import code_notes, totals_notes
from eigenlens.fit.estimation import Estimation
from eigenlens.fit.keep import kept
from eigenlens.fit.matrices import checked_matrix
from eigenlens.fit.routes import estimate
from eigenlens.options import Options
from eigenlens.result.model import Model
from eigenlens.result.result import PCAResult
from eigenlens.result.rows import LazyRows, Rows, projector_of
from eigenlens.result.supplementary import Companions, Description, GroupTally
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.roles import Roles
from eigenlens.sources.source import Block, mapped
from eigenlens.sources.storage import to_host
from eigenlens.sources.table import Table

_NO_ROWS = "A fit from a matrix has no scores, as it has no rows. Fit the table itself."
_READ_ONCE = (
    "There are no scores, as an iterator can be read only once. "
    "Pass the rows again to transform, or fit a list of blocks."
)
_NOT_ASKED = "The rows were not scored, as scores=False. Score them with transform."
_PACKAGE = str(Path(__file__).parents[1])


def analyse(table: Table, options: Options, maps: bool) -> PCAResult:
    """Fit an opened table. With `maps`, a fit of one component carries a second axis to draw."""
    tally = GroupTally(table.source, table.roles.groups) if _may_tally(table, options) else None
    first = table if tally is None else replace(table, source=tally)
    found = estimate(Estimation(options, table.roles, 1 + maps), first)
    if notes := (*table.notes, *code_notes(table), *totals_notes(table, found)):
        found = replace(found, events=(*notes, *found.events))
    if table.weights is not None:
        found = replace(found, weights=table.weights.copy())
    model = kept(found)
    plane = None
    if maps and model.k == 1 < found.k:
        plane = _scored(replace(found.leading(2), answer=model.answer), table, tally)
    _warn_of_changes(model)
    return _scored(model, table, tally, plane)


def _keeps_rows(table: Table, options: Options) -> bool:
    return options.scores and not table.one_shot and not hasattr(table.source, "lazily")


def _may_tally(table: Table, options: Options) -> bool:
    """Whether describing the groups would take a pass of its own, which the first can spare."""
    if not table.roles.groups or table.roles.numbers or isinstance(table.source, MemorySource):
        return False
    plain = options.correlation == "pearson" and options.center and not options.robust
    return plain and options.missing in ("auto", "raise") and not _keeps_rows(table, options)


def analyse_matrix(
    data: Any, options: Options, n: int | None, notes: tuple[str, ...] = ()
) -> PCAResult:
    matrix, names, repairs = checked_matrix(data)
    found = Estimation(options, Roles(names), 2, events=[*notes, *repairs]).of_matrix(matrix, n)
    model = kept(found)
    _warn_of_changes(model)
    plane = PCAResult(found.leading(2), _NO_ROWS) if model.k == 1 < found.k else None
    return PCAResult(model, _NO_ROWS, plane=plane)


def _scored(
    model: Model, table: Table, tally: GroupTally | None, plane: PCAResult | None = None
) -> PCAResult:
    source, roles = table.source, table.roles
    if _keeps_rows(table, model.options):
        return PCAResult(model, Rows(model, table), plane=plane)
    described: Description | None = None
    if tally is not None and model.options.missing != "pairwise":  # so there were no gaps
        described = tally.described(model)
    elif (roles.groups or roles.numbers) and source.rereadable:
        kernel = partial(_companions, replace(model, root=None, known_matrix=None))
        described = source.fold(kernel, Companions.merged, 2 * model.k).described(roles)
    if table.one_shot or not model.options.scores:
        return PCAResult(model, _READ_ONCE if table.one_shot else _NOT_ASKED, described, plane)
    return PCAResult(model, LazyRows(model, table), described, plane)


def _companions(model: Model, block: Block) -> Companions:
    values = np.asarray(to_host(mapped(projector_of(model), block)))
    return Companions.of(model.reported(values[:, :-1]), block, model.roles)


def _warn_of_changes(model: Model) -> None:
    """Warn of each note that alters the answer, at the line of the user's call."""
    for event in model.events:
        if isinstance(event, Change):
            level, frame = 1, sys._getframe()
            while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
                level, frame = level + 1, frame.f_back
            warnings.warn(str(event), EigenlensWarning, stacklevel=level)
