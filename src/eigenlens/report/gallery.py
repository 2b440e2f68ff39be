"""The figures as inline SVG, with their captions."""

import re

from eigenlens.plot.saving import Drawing, inline_svg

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


def figure(name: str, drawing: Drawing) -> str:
    svg = inline_svg(drawing, name)
    size = re.search(r'width="(\d+)" height="(\d+)"', svg)
    assert size is not None
    width, height = (_ZOOM * int(points) for points in size.groups())
    title, reading = _CAPTIONS[name]
    attributes = f'role="img" aria-label="{title}" width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<figure id="{name}" style="--width: {width:.0f}px">'
        f"<figcaption>{title} <span>{reading}</span></figcaption>"
        f"<svg {attributes}{svg[size.end() :]}</figure>"
    )
