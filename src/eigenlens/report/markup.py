"""The pieces of the page as HTML. Users' text is escaped here, or by `part_html`."""

import re
import warnings
from html import escape
from importlib.resources import files
from io import StringIO
from string import Template
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from eigenlens import __version__
from eigenlens.plot.saving import Drawing, sheet
from eigenlens.result.document import Grid, Items, part_html

_ZOOM = 1.55  # pixels to a point, where there is room
_CAPTIONS = {
    "scree": ("Scree plot", "Components worth keeping stand out from those after them."),
    "biplot": ("Biplot", "Rows near each other are alike. Each variable rises along its arrow."),
    "scores": ("Map of the rows", "Rows near the centre are average on these components."),
    "circle": ("Map of the variables", "Long arrows that point the same way correlate."),
    "loadings": ("The loadings at a glance", "The further from zero, the closer the tie."),
    "contributions": ("What makes the first component", "The variables' shares add up to 100%."),
    "residuals": ("What the kept components miss", "A dark patch suggests another component."),
    "outliers": ("Each row against the limits", "A row beyond a dashed line is flagged."),
}
# What Matplotlib writes for a file of its own. In a page the ids would repeat, and the style leak.
_STANDALONE = re.compile(
    r'(?<=<g) id="[^"]*"|<!--.*?-->|<defs>\s*<style.*?</defs>|(?<=\n) +(?=<)', re.DOTALL
)


class Gallery(NamedTuple):
    drawings: dict[str, Drawing]

    def figure(self, name: str) -> str:
        """As inline SVG, or nothing if the figure does not apply."""
        if name not in self.drawings:
            return ""
        with warnings.catch_warnings():  # the reader's browser has fonts of its own
            warnings.filterwarnings("ignore", "Glyph .* missing")
            inner, (left, top, width, height) = _svg(sheet(self.drawings[name]), name)
        title, reading = _CAPTIONS[name]
        return (
            f'<figure id="{name}"><figcaption>{title} <span>{reading}</span></figcaption>'
            f'<svg role="img" '
            f'aria-label="{title}" width="{_ZOOM * width:.0f}" height="{_ZOOM * height:.0f}" '
            f'viewBox="{left:.0f} {top:.0f} {width:.0f} {height:.0f}">{inner}</figure>'
        )


def _svg(ax: Axes, salt: str) -> tuple[str, tuple[float, ...]]:
    """What follows a sheet's opening tag, and its bounds in points.

    Its letters stay text. Its bounds are read off as it is drawn, which spares a pass of layout.
    """
    figure: Any = ax.figure
    outer: list[Any] = [ax.xaxis.label, ax.yaxis.label, ax.get_legend(), *ax.texts]
    outer = [ax, *(each for each in outer if each and each.get_in_layout() and each.get_visible())]
    boxes: list[Bbox] = []

    def measure(drawn: Any) -> None:
        boxes.extend(each.get_window_extent(drawn.renderer).frozen() for each in outer)

    figure.canvas.mpl_connect("draw_event", measure)
    settings: Any = {"svg.hashsalt": salt, "svg.fonttype": "none", "savefig.bbox": None}
    with rc_context(settings), StringIO() as file:
        figure.savefig(file, format="svg", dpi=200, facecolor="none")
        text = file.getvalue()
    box = Bbox.union(boxes).padded(10, 5)  # the last ticks' labels hang over
    bounds = (box.x0, 72 * figure.get_figheight() - box.y1, box.width, box.height)
    return _STANDALONE.sub("", text.partition("</metadata>")[2]), bounds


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
