"""eigenlens apply."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eigenlens.cli import shared
from eigenlens.cli.flags import Invocation
from eigenlens.cli.options import ApplyOptions, Outputs
from eigenlens.cli.scores import beside, for_output, score_projector, scores_written
from eigenlens.data.inference import find
from eigenlens.data.outputs import each_block
from eigenlens.data.source import Block, mapped
from eigenlens.data.storage import materialised
from eigenlens.io.writing import write_rows
from eigenlens.model.outliers import NO_Q, OutlierScorer
from eigenlens.model.questions import load
from eigenlens.model.result import PCAResult
from eigenlens.model.scoring import Projector, need_rows
from eigenlens.names import counted, quoted
from eigenlens.notes import Change, as_note, warn_of_changes
from eigenlens.present.as_json import as_json
from eigenlens.present.document import Grid, Items, Section
from eigenlens.present.text import as_text
from eigenlens.wording import Audience

_MOST_PRINTED = 200


class Flag(NamedTuple):
    """A row that does not belong."""

    row: int  # counting from 0 over all the files
    place: str
    name: Any
    t2: float
    q: float
    over: float  # the larger of the two, over its limit
    cause: Any
    observed: float
    expected: float


@dataclass
class Tally:
    """What is known after some blocks. Unless all flags are wanted, its size is bounded."""

    most: int | None
    rows: int = 0
    empty: int = 0
    gappy: int = 0  # rows
    gaps: Any = 0  # in each variable
    flagged: int = 0
    flags: list[Flag] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.flags += [flag._replace(row=flag.row + self.rows) for flag in other.flags]
        if self.most:
            self.flags = sorted(self.flags, key=lambda flag: -flag.over)[: self.most]
        self.rows += other.rows
        self.empty += other.empty
        self.gappy += other.gappy
        self.gaps = self.gaps + other.gaps
        self.flagged += other.flagged


def run(path: Path, call: Invocation) -> None:
    flags, outputs = call.options(ApplyOptions), call.options(Outputs)
    fit = load(path)
    model = fit.model
    need_rows(model, "apply")
    schema = model.schema
    data = shared.files_of(call, [flags.id, *flags.exclude, *schema.ignored])
    shared.check_outputs([path, *data.paths], outputs)
    judged = model.options.correlation == "pearson"
    scorer = OutlierScorer.of(model, flags.level, flags.fitted) if judged else None
    data = for_output(data, schema, outputs.scores) if outputs.scores else data
    table = model.open(data)
    names = data.columns()
    id_column = find(flags.id, names, "id") if flags.id else schema.row_names
    if outputs.color:
        find(outputs.color, names, "--color")
    tally = Tally(None if outputs.json else _MOST_PRINTED)
    projector = score_projector(model, outputs) if outputs.scores else None
    kernel = partial(_applied, fit, scorer, id_column, tally.most, projector)

    def frames() -> Iterator[Any]:
        for frame, part in each_block(table.source, kernel):
            tally.add(part)
            yield frame

    with shared.progress() as table.source.progress:
        write_rows(outputs.scores, frames()) if outputs.scores else list(frames())
    noted = [*map(as_note, [*table.notes, *_remarks(tally, scorer, fit.variables)])]
    warn_of_changes(noted)
    notes = [note.text(Audience.COMMAND) for note in noted]
    notes += filter(None, [scores_written(outputs)])
    if outputs.report:
        judging = {"level": flags.level, "fitted": flags.fitted, "id": flags.id, "applied": True}
        shared.write_report(fit, data, outputs, call, **judging)
    if outputs.json:
        print(as_json(_as_json(fit, tally, scorer, flags.level, notes)))
    else:
        print(as_text(_sections(fit, tally, scorer, flags.level, notes)))


def _applied(
    fit: PCAResult,
    scorer: OutlierScorer | None,
    id_column: Any,
    most: int | None,
    projector: Projector | None,
    block: Block,
) -> tuple[Any, Tally]:
    """A block's rows for --scores, and its tally."""
    import polars as pl

    model, tally = fit.model, Tally(most, len(block))
    columns: dict[str, Any] = {}
    block.values = materialised(block.values)
    if isinstance(block.values, np.ndarray) and (gaps := np.isnan(block.values)).any():
        tally.gappy, tally.gaps = int(gaps.any(axis=1).sum()), gaps.sum(axis=0)
        tally.empty = int(gaps.all(axis=1).sum())
    if projector is not None:
        columns |= zip(model.names, mapped(projector, block).T, strict=True)
    if scorer is not None:
        measures = mapped(scorer, block)
        t2, q, cause, observed, expected = measures.T
        over, flagged = np.fmax(t2 / scorer.t2_limit, q / scorer.q_limit), scorer.flagged(measures)
        tally.flagged = int(flagged.sum())
        rows = np.flatnonzero(flagged)
        rows = rows[np.argsort(-over[rows], kind="stable")[:most]]
        labels = [None] * len(rows)
        if block.others is not None and id_column in (names := block.others.names()):
            labels = block.others.rows(rows).cells(names.index(id_column))
        variables = model.variables
        tally.flags = [
            Flag(
                i,
                block.locate(i),
                label,
                t2[i],
                q[i],
                over[i],
                variables[int(cause[i])],
                observed[i],
                expected[i],
            )
            for i, label in zip(rows.tolist(), labels, strict=True)
        ]
        if projector is not None:
            causes = pl.Series(list(map(str, variables))).gather(
                pl.Series(cause, nan_to_null=True).cast(int)
            )
            columns |= {"t2": t2, "q": q, "flagged": flagged, "cause": causes}
            columns |= {"observed": observed, "expected": expected}
    return beside(block, columns) if projector else None, tally


def _remarks(tally: Tally, scorer: OutlierScorer | None, variables: list[Any]) -> Iterator[str]:
    if scorer is None:
        yield "The rows were not checked: a fit of ranks or levels has no limits for their values."
    elif np.isnan(scorer.q_limit):
        yield NO_Q
    if tally.gappy:
        worst = np.argsort(-tally.gaps, kind="stable")[: min(np.count_nonzero(tally.gaps), 3)]
        most = ", ".join(f"{tally.gaps[j]:,} in {quoted(variables[j])}" for j in worst)
        most += ", and more" if np.count_nonzero(tally.gaps) > len(worst) else ""
        yield Change(
            f"{tally.gappy:,} of {counted(tally.rows, 'row')} had gaps ({most}), and were scored "
            "and checked on their other values alone."
        )
    if tally.empty:
        yield f"{counted(tally.empty, 'row')} had no values, and so no scores."


def _as_json(
    fit: PCAResult, tally: Tally, scorer: OutlierScorer | None, level: float, notes: list[str]
) -> dict[str, Any]:
    content = {"n_rows": tally.rows, "n_components": fit.n_components, "variables": fit.variables}
    if scorer is not None:
        content |= {
            "level": level,
            "t2_limit": scorer.t2_limit,
            "q_limit": scorer.q_limit,
            "n_flagged": tally.flagged,
            "expected_by_chance": _by_chance(tally, scorer, level),
            "flagged": [flag._asdict() for flag in sorted(tally.flags, key=lambda flag: flag.row)],
        }
    return content | {"notes": notes}


def _by_chance(tally: Tally, scorer: OutlierScorer, level: float) -> float:
    return (tally.rows - tally.empty) * (1 - level ** (1 if np.isnan(scorer.q_limit) else 2))


def _sections(
    fit: PCAResult, tally: Tally, scorer: OutlierScorer | None, level: float, notes: list[str]
) -> list[Section]:
    model = f"a model of {counted(fit.n_components, 'component')} from {fit.n_rows:,} rows"
    sections = [Section(f"{counted(tally.rows, 'row')} scored with {model}", [])]
    if scorer is not None:
        chance = _by_chance(tally, scorer, level)
        title = (
            f"{tally.flagged:,} of {counted(tally.rows, 'row')} flagged; chance alone would flag "
            f"about {chance:,.{int(chance < 10)}f}"
        )
        limits = f"T2 {scorer.t2_limit:.4g}" + f", Q {scorer.q_limit:.4g}" * (scorer.q_limit > 0)
        parts: list[str | Grid] = [f"Checked against {model}. Limits at level {level:g}: {limits}."]
        if tally.flags:
            parts.append(_grid(tally.flags, scorer))
        if tally.flagged > len(tally.flags):
            parts.append(f"These are the worst {len(tally.flags)}. --scores and --json have all.")
        sections = [Section(title, parts)]
    return [*sections, Section("Notes", [Items(notes)])] if notes else sections


def _grid(flags: list[Flag], scorer: OutlierScorer) -> Grid:
    one_file = len({flag.place.rpartition(", ")[0] for flag in flags}) == 1

    def label(flag: Flag) -> str:
        place = flag.place.rpartition(", ")[2] if one_file and "(" not in flag.place else flag.place
        return place if flag.name is None else f"{place}: {flag.name}"

    def times(ratio: float) -> str:
        return f"{ratio:,.1f}x" if ratio > 1 else ""

    body = [
        [
            label(flag),
            times(flag.t2 / scorer.t2_limit),
            times(flag.q / scorer.q_limit),
            str(flag.cause),
            f"{flag.observed:.6g}",
            f"{flag.expected:.4g}" if abs(flag.expected) < 1e3 else f"{flag.expected:.6g}",
        ]
        for flag in flags
    ]
    return Grid(["Row", "T2/limit", "Q/limit", "Cause", "Observed", "Expected"], body)
