"""The pieces of the page as HTML. Users' text is escaped here, or by `part_html`."""

from html import escape
from importlib.resources import files
from string import Template

from eigenlens import __version__
from eigenlens.present.document import Grid, Items
from eigenlens.present.document_html import part_html


def parts(*pieces: str | Grid | Items) -> str:
    """Sentences, lists and tables. A table scrolls by itself where the page is narrow."""
    return "".join(
        block("table", part_html(piece)) if isinstance(piece, Grid) else part_html(piece)
        for piece in pieces
        if piece
    )


def block(kind: str, *inner: str) -> str:
    return f'<div class="{kind}">{"".join(inner)}</div>'


def folded(title: str, inner: str) -> str:
    return f"<details><summary>{escape(title)}</summary>{inner}</details>"


def copyable(inner: str) -> str:
    return block("copyable", inner, '<button class="screen" type="button">Copy</button>')


def asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def page(title: str, headline: str, chapters: dict[str, str], library: bytes) -> list[bytes]:
    """The file in pieces. The library is megabytes long, and so is neither decoded nor copied."""
    slugs = {
        name: name.lower().replace(" ", "-") + "-chapter" for name in chapters if chapters[name]
    }
    fields = {
        "title": escape(title),
        "headline": escape(headline),
        "version": __version__,
        "style": asset("page.css"),
        "contents": "".join(f'<a href="#{slug}">{name}</a>' for name, slug in slugs.items()),
        "chapters": "\n".join(
            f'<section id="{slug}"><h2>{name}</h2>{chapters[name]}</section>'
            for name, slug in slugs.items()
        ),
        "script": asset("page.js"),
    }
    halves = (Template(half).substitute(fields) for half in asset("page.html").split("$library"))
    before, after = (half.encode(errors="replace") for half in halves)
    return [before, library, after]
