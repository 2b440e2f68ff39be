"""The figures as inline SVG, with their captions."""

import re
import warnings
from io import StringIO
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from eigenlens.plot.saving import Drawing, sheet

_ZOOM = 1.55  # pixels to a point, where there is room
_CAPTIONS = {
    "scree": ("Scree plot", "Components worth keeping stand out from those after them."),
    "biplot": ("Biplot", "Rows near each other are alike. Each variable rises along its arrow."),
    "scores": ("Map of the rows", "Rows near the centre are average on these components."),
    "circle": ("Map of the variables", "Long arrows that point the same way correlate."),
    "loadings": ("The loadings at a glance", "The further from zero, the closer the tie."),
    "residuals": ("What the kept components miss", "A dark patch suggests another component."),
    "outliers": ("Each row against the limits", "A row beyond a dashed line is flagged."),
}
# What Matplotlib writes for a file of its own. In a page the ids would repeat, and the style leak.
_STANDALONE = re.compile(
    r'(?<=<g) id="[^"]*"|<!--.*?-->|<defs>\s*<style.*?</defs>|(?<=\n) +(?=<)', re.DOTALL
)


def figure(name: str, drawing: Drawing) -> str:
    with warnings.catch_warnings():  # the reader's browser has fonts of its own
        warnings.filterwarnings("ignore", "Glyph .* missing")
        inner, (left, top, width, height) = _svg(sheet(drawing), name)
    title, reading = _CAPTIONS[name]
    return (
        f'<figure id="{name}" style="--width: {_ZOOM * width:.0f}px">'
        f"<figcaption>{title} <span>{reading}</span></figcaption>"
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
