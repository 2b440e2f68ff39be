"""Sections as HTML."""

from collections.abc import Sequence
from html import escape

from eigenlens.names import printable
from eigenlens.present.document import Faint, Grid, Items, Section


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
    title, note = (f"<p>{_text(text)}</p>" if text else "" for text in (part.title, part.note))
    return f"{title}<table>{sections}</table>{note}"


def _row_html(row: Sequence[str]) -> str:
    faint = ' class="faint" style="opacity:.55"'
    cells = "".join(f"<td{faint * isinstance(cell, Faint)}>{_text(cell)}</td>" for cell in row[1:])
    return f'<tr><th scope="row">{_text(row[0])}</th>{cells}</tr>'


def _text(text: str) -> str:
    return escape(printable(text))
