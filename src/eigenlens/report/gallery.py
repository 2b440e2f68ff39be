"""The figures as inline SVG, with their captions."""

import re
from typing import NamedTuple

from markupsafe import Markup

from eigenlens.model.result import PCAResult
from eigenlens.plot.options import MapOptions
from eigenlens.plot.row_map import ALL_NAMED
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.saving import Drawing, drawings, inline_svg

_FULL_WIDTH = 8.0  # inches at most: on A4, the smallest type then keeps over 6 points
_MOST_PRINTED_HEIGHT = 820  # points, for the same reason
_PHONE_WIDTH = 3.7  # inches: on a screen of 390 pixels, the smallest type then has about 10
_CAPTIONS = {
    "scree": ("Scree plot", "Components worth keeping stand out from those after them."),
    "biplot": ("Biplot", "Rows near each other are alike. Each variable rises along its arrow."),
    "scores": ("Map of the rows", "Rows near the centre are average on these components."),
    "circle": ("Map of the variables", "Long arrows that point the same way correlate."),
    "loadings": ("The loadings at a glance", "The further from zero, the closer the tie."),
    "residuals": ("What the kept components miss", "A dark patch suggests another component."),
    "outliers": ("Each row against the limits", "A row beyond a dashed line is flagged."),
    "control": ("Control chart", "Single alarms come by chance. A run of them is a shift."),
}


class Svg(NamedTuple):
    markup: Markup
    width: int  # in points
    height: int


class Figure(NamedTuple):
    name: str
    title: str
    reading: str  # how to read it
    full: Svg
    narrow: Svg  # drawn anew for a phone, since shrinking the other would shrink its type

    @property
    def printed(self) -> bool:
        """Only a long heat map of loadings is too tall, and the table has all its numbers."""
        return self.full.height <= _MOST_PRINTED_HEIGHT


def figures(
    fit: PCAResult, sample: RowSample | None, options: MapOptions, applied: bool
) -> dict[str, Figure]:
    """By name, those that the report shows. Without a sample, none has a mark for a row."""
    left_out = {"contributions"}  # it is the first column of the loadings again
    if applied:
        left_out.add("biplot")  # new rows are no part of the model, which has the variables' map
    else:
        left_out.add("control")  # limits that the same rows set say little of their course
        if sample is not None and sample.n <= ALL_NAMED:
            left_out.add("scores")  # the biplot shows and names every row
    wanted = drawings(fit, sample, options, applied)
    return {name: _figure(name, each) for name, each in wanted.items() if name not in left_out}


def _figure(name: str, drawing: Drawing) -> Figure:
    full = inline_svg(drawing, name, _FULL_WIDTH)
    narrow = inline_svg(drawing, f"{name}-narrow", _PHONE_WIDTH)
    return Figure(name, *_CAPTIONS[name], _svg(full), _svg(narrow))


def _svg(text: str) -> Svg:
    """Matplotlib has escaped every name in it."""
    size = re.search(r' width="(\d+)" height="(\d+)"', text)
    assert size is not None
    return Svg(Markup(text), int(size[1]), int(size[2]))
