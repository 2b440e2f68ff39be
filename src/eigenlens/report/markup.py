"""The pieces of the page as HTML. Users' text is escaped here, or by `part_html`."""

import re
import warnings
from html import escape
from importlib.resources import files
from io import StringIO
from string import Template
from typing import NamedTuple

from eigenlens import __version__
from eigenlens.plot.saving import Drawing, sheet, write
from eigenlens.result.document import Grid, Items, part_html

_TITLES = {
    "scree": "Scree plot",
    "biplot": "Biplot of the rows and the variables",
    "scores": "Map of the rows",
    "circle": "Map of the variables",
    "loadings": "Loadings",
    "contributions": "What makes the first component",
    "residuals": "What the kept components miss",
    "outliers": "T² against Q",
}
# What Matplotlib writes for a file of its own. In a page the ids would repeat, and the style leak.
_STANDALONE = re.compile(
    r'(?<=<g) id="[^"]*"|<!--.*?-->|<defs>\s*<style.*?</defs>|(?<=\n) +(?=<)', re.DOTALL
)
_IDS = re.compile(r'<[^>]*(?: id="|href="#|url\(#)[^>]*>')


class Gallery(NamedTuple):
    drawings: dict[str, Drawing]

    def figure(self, name: str) -> str:
        """As inline SVG, or nothing if the figure does not apply."""
        if name not in self.drawings:
            return ""
        with warnings.catch_warnings():  # the reader's browser has fonts of its own
            warnings.filterwarnings("ignore", "Glyph .* missing")
            write(sheet(self.drawings[name]), file := StringIO(), "svg", outlined=False)
        svg = _STANDALONE.sub("", file.getvalue().partition("<svg")[2])
        svg = _IDS.sub(lambda tag: re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", tag[0]), svg)
        title = _TITLES[name]
        return (
            f'<figure id="{name}"><figcaption>{title}</figcaption>'
            f'<svg role="img" aria-label="{title}"{svg}</figure>'
        )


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


def page(title: str, headline: str, chapters: dict[str, str], library: str) -> str:
    slugs = {
        name: name.lower().replace(" ", "-") + "-chapter" for name in chapters if chapters[name]
    }
    return Template(asset("page.html")).substitute(
        title=escape(title),
        headline=escape(headline),
        version=__version__,
        style=asset("page.css"),
        contents="".join(f'<a href="#{slug}">{name}</a>' for name, slug in slugs.items()),
        chapters="\n".join(
            f'<section id="{slug}"><h2>{name}</h2>{chapters[name]}</section>'
            for name, slug in slugs.items()
        ),
        library=library,
        script=asset("page.js"),
    )
