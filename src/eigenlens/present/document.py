"""Sections of sentences and tables, and their rendering for a terminal or as HTML."""

from collections.abc import Iterator, Sequence
from html import escape
from textwrap import wrap
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from eigenlens.names import printable

WIDTH = 80


class Faint(str):
    """A cell of little weight: blank in plain text, and dimmed on a page."""


class Grid(NamedTuple):
    """A table of formatted cells, whose first column labels the rows."""

    header: Sequence[str]
    body: Sequence[Sequence[str]]
    footer: Sequence[Sequence[str]] = ()


class Items(NamedTuple):
    items: Sequence[str]


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Grid | Items]


def as_text(sections: Sequence[Section]) -> str:
    """Within 80 columns, and with no code that a terminal would act on."""
    blocks = []
    for title, parts in sections:
        lines = _wrapped(title)
        for part in parts:
            if isinstance(part, Grid):
                lines += _grid_lines(part)
            elif isinstance(part, Items):
                lines += [line for item in part.items for line in _wrapped(item, "  - ", "    ")]
            else:
                lines += _wrapped(part, "  ", "  ")
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def _wrapped(text: str, first: str = "", later: str = "") -> list[str]:
    text = printable(text)
    for width in range(WIDTH, 0, -4):  # narrower, where wide characters take two columns
        lines = wrap(
            text, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
        )
        if all(_columns(line) <= WIDTH for line in lines):
            break
    return lines


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _cut(text: str, columns: int) -> str:
    length = columns
    while _columns(short := printable(text, length)) > columns:
        length -= 1
    return short


def _is_figure(cell: str) -> bool:
    return not cell.strip("0123456789.,+-ex")


def _grid_lines(grid: Grid) -> Iterator[str]:
    rows = [
        ["" if isinstance(cell, Faint) else printable(cell) for cell in row]
        + [""] * (len(grid.header) - len(row))
        for row in (grid.header, *grid.body, *grid.footer)
    ]
    widths = [max(map(_columns, column)) for column in zip(*rows, strict=True)]
    # Only names are cut. Numbers stay whole, and come closer together where they must.
    named = [j for j in range(len(widths)) if not (j and all(_is_figure(r[j]) for r in rows[1:]))]
    least = sum(min(width, 11) if j in named else width for j, width in enumerate(widths))
    gap = "  " if least + 2 * len(widths) <= WIDTH else " "
    while sum(widths) + len(gap) * (len(widths) - 1) + 2 > WIDTH and named:
        widths[longest := max(named, key=widths.__getitem__)] -= 1
        named = [j for j in named if j != longest or widths[j] > 6]
    for row in rows:
        cells = [_cut(cell, width) for cell, width in zip(row, widths, strict=True)]
        fills = [" " * (width - _columns(cell)) for cell, width in zip(cells, widths, strict=True)]
        right = (fill + cell for fill, cell in zip(fills[1:], cells[1:], strict=True))
        yield "  " + gap.join([cells[0] + fills[0], *right]).rstrip()


def as_html(sections: Sequence[Section]) -> str:
    """A fragment for a notebook, with every text escaped."""
    body = "".join(
        f"<h4>{_text(title)}</h4>" + "".join(map(part_html, parts)) for title, parts in sections
    )
    # MathJax would typeset whatever lies between two dollar signs in a name.
    return f'<div class="eigenlens tex2jax_ignore mathjax_ignore">{body}</div>'


def part_html(part: str | Grid | Items) -> str:
    if isinstance(part, Items):
        return "<ul>" + "".join(f"<li>{_text(item)}</li>" for item in part.items) + "</ul>"
    if not isinstance(part, Grid):
        return f"<p>{_text(part)}</p>"
    header = "".join(f'<th scope="col">{_text(cell)}</th>' for cell in part.header)
    body, footer = ("".join(map(_row_html, rows)) for rows in (part.body, part.footer))
    sections = f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody><tfoot>{footer}</tfoot>"
    return f"<table>{sections}</table>"


def _row_html(row: Sequence[str]) -> str:
    faint = ' class="faint" style="opacity:.55"'
    cells = "".join(f"<td{faint * isinstance(cell, Faint)}>{_text(cell)}</td>" for cell in row[1:])
    return f'<tr><th scope="row">{_text(row[0])}</th>{cells}</tr>'


def _text(text: str) -> str:
    return escape(printable(text))
