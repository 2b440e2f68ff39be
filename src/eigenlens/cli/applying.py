"""eigenlens apply."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from eigenlens.cli import shared
from eigenlens.cli.flags import Invocation
from eigenlens.cli.options import ApplyOptions, Outputs
from eigenlens.cli.scores import beside, for_output, score_columns, score_projector, scores_written
from eigenlens.data.selectors import find
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import materialised
from eigenlens.io.writing import write_rows
from eigenlens.model.api import load
from eigenlens.model.model import Model
from eigenlens.model.monitoring import (
    MOST_LISTED,
    GapCounts,
    Monitor,
    Monitoring,
    Tally,
    in_time_order,
)
from eigenlens.model.scoring import need_rows
from eigenlens.names import counted
from eigenlens.notes import Note, warn_of_changes
from eigenlens.present.as_json import as_json
from eigenlens.present.document import Items, Section
from eigenlens.present.outliers import model_phrase, monitoring_sections
from eigenlens.present.text import as_text
from eigenlens.wording import Audience

Summary = TypeVar("Summary", Tally, GapCounts)
Columns = dict[str, Any]


def run(path: Path, call: Invocation) -> None:
    flags, outputs = call.options(ApplyOptions), call.options(Outputs)
    fit = load(path)
    model, schema = fit.model, fit.model.schema
    need_rows(model, "apply")
    data = shared.files_of(call, [flags.id, *flags.exclude, *schema.ignored])
    data.metadata = flags.metadata
    shared.check_outputs([path, *data.paths, *filter(None, [flags.metadata])], outputs)
    data = for_output(data, schema, outputs.scores) if outputs.scores else data
    table = model.open(data)
    id_column = find(flags.id, data.columns(), "id") if flags.id else None
    beside_rows = [] if table.top is None or table.top.others is None else table.top.others.names()
    for option, name in (("--color", outputs.color), ("--shape", outputs.shape)):
        if name:
            find(name, list(dict.fromkeys([*data.columns(), *beside_rows])), option)

    found = None
    with shared.progress() as table.source.progress:
        if model.options.correlation == "pearson":
            most = None if outputs.json else MOST_LISTED
            steps = Monitor.of(model, flags.level, flags.fitted, id_column, most)
            kernel = partial(_checked, steps, outputs.scores is not None)
            found = steps.result(
                model, _one_pass(model, table.source, outputs, kernel, steps.merged)
            )
            n_rows, remarks = found.n_rows, found.notes
        else:
            gaps = _one_pass(model, table.source, outputs, _unchecked, GapCounts.followed_by)
            n_rows = gaps.n_rows if gaps else 0
            remarks = (Note("not-checked"), *(gaps.notes(model) if gaps else ()))
    remarks = (*table.notes, *remarks)
    warn_of_changes(remarks)
    notes = [note.text(Audience.COMMAND) for note in remarks]
    notes += filter(None, [scores_written(outputs)])

    if outputs.figures:
        shared.write_figures(fit, data, outputs, level=flags.level, fitted=flags.fitted)
    if outputs.report:
        checking = {"level": flags.level, "fitted": flags.fitted, "id": flags.id, "applied": True}
        shared.write_report(fit, data, outputs, call, **checking)
    if outputs.json:
        content = {"n_rows": n_rows, "n_components": model.k, "variables": fit.variables}
        print(as_json(content | (_content(found) if found else {}) | {"notes": notes}))
        return
    sections = [Section(f"{counted(n_rows, 'row')} scored with {model_phrase(model)}", [])]
    if found is not None:
        sections = monitoring_sections(model, found, in_time_order(model, found.shift))
    print(as_text([*sections, Section("Notes", [Items(notes)])] if notes else sections))


def _one_pass(
    model: Model,
    source: Source,
    outputs: Outputs,
    kernel: Callable[[Block], tuple[Summary, Columns]],
    merge: Callable[[Summary, Summary], Summary],
) -> Summary | None:
    """Merge the kernel's summaries of the blocks, while --scores takes its columns."""
    projector = score_projector(model, outputs)
    merged: Summary | None = None

    def visit(block: Block) -> tuple[Summary, pl.DataFrame | None]:
        block = replace(block, values=materialised(block.values))
        summary, columns = kernel(block)
        if outputs.scores is None:
            return summary, None
        scores = score_columns(model, projector, block)
        # A component may have been given the name of one of these.
        checks = {f"{name} (check)" if name in scores else name: x for name, x in columns.items()}
        return summary, beside(block, scores | checks)

    def frames() -> Iterator[Any]:
        nonlocal merged
        for summary, frame in source.each_block(visit):
            merged = summary if merged is None else merge(merged, summary)
            yield frame

    if outputs.scores is None:
        list(frames())
    else:
        write_rows(outputs.scores, frames())
    return merged


def _checked(steps: Monitor, with_columns: bool, block: Block) -> tuple[Tally, Columns]:
    checks = steps.scorer.check(block)
    tally = steps.tally(block, checks)
    if not with_columns:
        return tally, {}
    names = pl.Series([*map(str, steps.variables), None])
    return tally, {
        "t2": checks.t2,
        "q": checks.q,
        "flagged": steps.scorer.limits.flagged(checks),
        "cause": names.gather(np.where(checks.cause < 0, len(names) - 1, checks.cause)),
        "observed": checks.observed,
        "expected": checks.expected,
    }


def _unchecked(block: Block) -> tuple[GapCounts, Columns]:
    return GapCounts.of(block), {}


def _content(found: Monitoring) -> dict[str, Any]:
    shift = found.shift
    return {
        "shift": shift and shift._asdict() | {"moved": [move._asdict() for move in shift.moved]},
        "level": found.limits.level,
        "t2_limit": found.limits.t2,
        "q_limit": found.limits.q,
        "n_flagged": found.n_flagged,
        "expected_by_chance": found.expected_by_chance,
        "flagged": [flag._asdict() for flag in sorted(found.worst, key=lambda flag: flag.row)],
    }
