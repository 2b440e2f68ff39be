"""Sections as HTML. The macros in templates/parts.html serve a notebook and the report alike."""

import re
from collections.abc import Sequence
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from eigenlens.names import printable
from eigenlens.present.document import Faint, Grid, Items, Section, Strong

_WORDS = re.compile(r"[^\W\d_]{2}")


@cache
def environment(*packages: str) -> Environment:
    """For the templates of this package and of the given ones. All that they print is escaped."""
    env = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in ("eigenlens.present", *packages)]),
        autoescape=True,
        finalize=_without_control_codes,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    env.tests |= {
        "grid": lambda part: isinstance(part, Grid),
        "items": lambda part: isinstance(part, Items),
        "faint": lambda cell: isinstance(cell, Faint),
        "strong": lambda cell: isinstance(cell, Strong),
    }
    env.filters["worded_columns"] = _worded_columns
    return env


def _without_control_codes(value: object) -> object:
    return value if isinstance(value, Markup) else printable(value)


def _worded_columns(grid: Grid) -> set[int]:
    """Those that hold words, and so are set flush left."""
    return {j for row in grid.body for j, cell in enumerate(row) if _WORDS.search(cell)}


def as_html(sections: Sequence[Section], scree_svg: str) -> str:
    """A summary as a fragment for a notebook. Its second section is on how many to keep."""
    template = environment().get_template("notebook.html")
    return template.render(sections=sections, scree=Markup(scree_svg))
