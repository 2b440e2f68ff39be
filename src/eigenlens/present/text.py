"""Sections for a terminal: within 80 columns, and with no code that it would act on."""

from collections.abc import Iterator, Sequence
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eigenlens.names import printable, shortened
from eigenlens.present.document import Faint, Grid, Items, Section

WIDTH = 80
_INDENT = "  "
_NARROWEST_NAME = 6


def as_text(sections: Sequence[Section]) -> str:
    console = Console(file=StringIO(), width=WIDTH - len(_INDENT), legacy_windows=False)
    return "\n\n".join("\n".join(_section_lines(section, console)) for section in sections)


def _section_lines(section: Section, console: Console) -> Iterator[str]:
    yield from _wrapped(section.title, console, "", "")
    for part in section.parts:
        if isinstance(part, Grid):
            yield from _wrapped(part.title, console)
            yield from _grid_lines(part, console)
            yield from _wrapped(part.note, console)
        elif isinstance(part, Items):
            for item in part.items:
                yield from _wrapped(item, console, "  - ", "    ")
        else:
            yield from _wrapped(part, console)


def _wrapped(text: str, console: Console, first: str = _INDENT, later: str = _INDENT) -> list[str]:
    if not text:
        return []
    lines = Text(printable(text)).wrap(console, WIDTH - len(later))
    return [(later if at else first) + line.plain.rstrip() for at, line in enumerate(lines)]


def _grid_lines(grid: Grid, console: Console) -> list[str]:
    rows = [
        ["" if isinstance(cell, Faint) else cell for cell in row]
        + [""] * (len(grid.header) - len(row))
        for row in (grid.header, *grid.body, *grid.footer)
    ]
    columns, gap = _fitted([shortened(column, 10 * WIDTH) for column in zip(*rows, strict=True)])
    table = Table.grid(padding=(0, gap))
    for at, column in enumerate(columns):
        worded = at == 0 or not any(map(_is_number, filter(None, column[1:])))
        table.add_column(justify="left" if worded else "right", no_wrap=True)
    for row in zip(*columns, strict=True):
        table.add_row(*map(Text, row))
    lines = console.render_lines(table, console.options.update_width(10 * WIDTH), pad=False)
    return [(_INDENT + "".join(segment.text for segment in line)).rstrip() for line in lines]


def _is_number(cell: str) -> bool:
    return not cell.strip("0123456789.,+-ex")


def _fitted(columns: list[list[str]]) -> tuple[list[list[str]], int]:
    """The columns with their names shortened to fit the line, and the gap between them.

    Left to itself, Rich would also cut digits off numbers, and cut names where they differ.
    """
    widths = [max(map(cell_len, column)) for column in columns]
    least = [
        max(min(width, _NARROWEST_NAME), *(len(cell) for cell in column if _is_number(cell)), 0)
        for width, column in zip(widths, columns, strict=True)
    ]
    gap = 2 if sum(least) + 2 * len(widths) + 5 <= WIDTH else 1
    while len(_INDENT) + sum(widths) + gap * (len(widths) - 1) > WIDTH and widths != least:
        widths[max((w, j) for j, w in enumerate(widths) if w > least[j])[1]] -= 1
    return [_shortened(*each) for each in zip(columns, widths, strict=True)], gap


def _shortened(cells: list[str], width: int) -> list[str]:
    for length in range(width, 1, -1):  # fewer letters, where some take two columns
        short = shortened(cells, length)
        if max(map(cell_len, short)) <= width:
            return short
    return cells
