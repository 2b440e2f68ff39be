"""How each column of a file is read, as text and as JSON."""

from collections import Counter
from typing import Any

from eigenlens.data.inspection import MOST_COUNTED, ColumnReport, Inspection
from eigenlens.data.schema import Role
from eigenlens.errors import SeveralInputErrors
from eigenlens.names import counted, or_unnamed
from eigenlens.present.document import Grid, Items, Section
from eigenlens.wording import Audience

_MOST_VARIABLES = 100  # that are listed. Every column that is not fitted is.
_ROLES = {
    Role.VARIABLE: "fitted",
    Role.CATEGORY: "fitted",
    Role.ROW_NAMES: "row names",
    Role.UNUSED: "not used",
}


def remedy_of(found: Inspection) -> dict[str, Any]:
    """The options that mend all the problems that options can."""
    return dict(SeveralInputErrors(found.problems).fields["remedy"])


def inspection_sections(found: Inspection) -> list[Section]:
    roles = Counter(_role(column) for column in found.columns)
    title = f"{counted(found.n_rows, 'row')} and {counted(len(found.columns), 'column')}"
    spare = {c.name for c in found.columns if c.role is Role.VARIABLE and not c.gaps}
    spare -= {column.name for column in found.columns[:_MOST_VARIABLES]}
    body = [_row(column) for column in found.columns if column.name not in spare]
    note = f"{len(spare):,} more are fitted, without gaps. --json lists them." if spare else ""
    grid = Grid(["Column", "Type", "Role", "Why", "Gaps", "Values"], body, note=note)
    sections = [Section(f"{title}, of which {roles['fitted']:,} would be fitted", [grid])]
    for heading, items in (("Notes", found.notes), ("What would stop a fit", found.problems)):
        if items:
            sections.append(Section(heading, [Items([x.text(Audience.COMMAND) for x in items])]))
    return sections


def _role(column: ColumnReport) -> str:
    return _ROLES.get(column.role, str(column.role))


def _row(column: ColumnReport) -> list[str]:
    values = ""
    if column.minimum is not None:
        values = f"{column.minimum:.5g} to {column.maximum:.5g}"
    elif column.type != "empty":
        values = f"{column.distinct or f'over {MOST_COUNTED}'} different"
    name = str(or_unnamed(column.name))
    why = column.explanation.removeprefix("holds ").removeprefix("named like ")
    return [name, column.type, _role(column), why, f"{column.gaps:,}", values]


def inspection_content(found: Inspection) -> dict[str, Any]:
    return {
        "n_rows": found.n_rows,
        "columns": [column._asdict() | {"why": column.explanation} for column in found.columns],
        "notes": [note.text(Audience.COMMAND) for note in found.notes],
        "problems": [problem.text(Audience.COMMAND) for problem in found.problems],
        "remedy": remedy_of(found),
    }
