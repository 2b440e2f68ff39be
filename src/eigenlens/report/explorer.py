"""The map to explore: the numbers that assets/explorer.js draws with Plotly."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from zlib import crc32

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from eigenlens.data.storage import Floats
from eigenlens.model.result import PCAResult
from eigenlens.names import shortened
from eigenlens.plot.ellipses import normal_region
from eigenlens.plot.grouping import Grouping, Groups, Numbers
from eigenlens.plot.indices import Indices, outermost
from eigenlens.plot.plane import Plane
from eigenlens.plot.row_sample import RowSample
from eigenlens.present.disclosure import RowsHeld
from eigenlens.report.colors import MOST_COLUMNS, Color, color_of, offered

COMPONENTS = 10
_MOST_DRAWN = 4000  # a browser slows with more marks
_MOST_CELLS = 250_000  # of marks times the columns that they can be coloured by
_NAME_WIDTH = 60
_UNNAMED = "Given values"


@dataclass(frozen=True)
class Explorer:
    fit: PCAResult
    sample: RowSample
    color_by: Grouping  # as in the figures
    shape_by: Groups | None
    listed: Indices  # the flagged rows that the page lists, worst first
    applied: bool
    spare_bytes: int = 0  # for the names and scores of rows that have no mark

    @cached_property
    def drawn(self) -> Indices:
        """Every row or, of many, a random sample and the most extreme."""
        sample = self.sample
        schema = self.fit.model.schema
        columns = len(sample.variables) + min(
            len(schema.groups + schema.supplementary), MOST_COLUMNS
        )
        rows = sample.random_rows(min(_MOST_DRAWN, _MOST_CELLS // max(columns, 1)))
        if len(rows) == sample.n:
            return rows
        extremes = outermost(sample.scores[:, :COMPONENTS], 50)
        return np.unique(np.concatenate([rows, extremes, self.listed[:100]]))

    @cached_property
    def held(self) -> Indices:
        """The drawn rows, and then as many more as there is room for, to be found by name."""
        sample, drawn = self.sample, self.drawn
        needed = np.concatenate([drawn, np.setdiff1d(self.listed, drawn)])
        rest = np.setdiff1d(np.flatnonzero(sample.is_random), needed)
        if self.spare_bytes <= 0 or not len(rest):
            return needed
        rest = rest[np.argsort(sample.random_keys[rest])]
        # The drawn rows' scores are a fair guide to the length of the others, but not their names.
        score_bytes = len(_json([axis["values"] for axis in self._axes(drawn)])) / len(drawn)
        sizes = [len(name[:_NAME_WIDTH].encode()) + len('"",') for name in sample.names(rest)]
        fitting = np.cumsum(np.add(sizes, score_bytes)) <= self.spare_bytes
        return np.concatenate([needed, np.sort(rest[fitting])])

    @cached_property
    def first_color(self) -> Color | None:
        return None if self.color_by is None else color_of(self.color_by, self.drawn)

    @cached_property
    def colors(self) -> list[Color]:
        """Of the table's columns, with the figures' own first."""
        first, others = self.first_color, offered(self.fit.model, self.sample, self.drawn)
        if first is None:
            return list(others)
        return [first, *(color for color in others if color.name != first.name)]

    @property
    def rows_held(self) -> RowsHeld:
        names = {color.name: color.binned for color in self.colors}
        if self.shape_by is not None:
            names[self.shape_by.name] = False
        shaded = self.color_by.name or _UNNAMED if isinstance(self.color_by, Numbers) else None
        checks = self.sample.checks
        return RowsHeld(
            len(self.held),
            self.sample.n,
            self.sample.named,
            groups=[name or _UNNAMED for name, binned in names.items() if not binned],
            binned=[name for name, binned in names.items() if binned and name],
            shaded=shaded,
            observed=0 if checks is None else int(np.sum(checks.sole[self.listed])),
        )

    @property
    def remark(self) -> str:
        drawn, held, n = len(self.drawn), len(self.held), self.sample.n
        if drawn == n:
            return ""
        found = "Any row" if held == n else f"Each of {held:,} rows"
        return (
            f"The marks are a sample of {drawn:,} of the {n:,} rows, with the most extreme of all. "
            f"{found} can be found by its {'name' if self.sample.named else 'number'}."
        )

    @property
    def json(self) -> Markup:
        sample, flagged = self.sample, self._flagged_color()
        # New rows open coloured by their verdict, unless the figures have a colour of their own.
        verdict_first = self.applied and self.first_color is None and bool(flagged)
        colors = [*flagged, *self.colors] if verdict_first else [*self.colors, *flagged]
        shape = None if self.shape_by is None else color_of(self.shape_by, self.drawn)
        titles = shortened([color.name or _UNNAMED for color in colors], 40)
        not_found = "No row matches."
        if len(self.held) < sample.n:
            not_found = f"None matches, of the {len(self.held):,} rows that this page holds."
        content = {
            "names": shortened(sample.names(self.held), _NAME_WIDTH),
            "named": sample.named,
            "drawn": len(self.drawn),
            "axes": self._axes(self.held),
            "flat": Plane.of(self.fit).flat,
            "colors": [c._replace(name=t)._asdict() for c, t in zip(colors, titles, strict=True)],
            "colored": verdict_first or self.first_color is not None,
            "shape": None if shape is None else shape._asdict(),
            "region": self._region(),
            "notFound": not_found,
            # So that choices saved in the browser's history are not applied to a rewritten file.
            "fingerprint": crc32(ascii(titles).encode(), crc32(sample.scores[:100].tobytes())),
        }
        return _json(content)

    def _axes(self, rows: Indices) -> list[dict[str, Any]]:
        plane, scores = Plane.of(self.fit), self.sample.scores[rows, :COMPONENTS]
        model = plane.model
        axes = [
            {
                "name": plane.title(j),
                "short": model.names[j],
                "values": _rounded(column, np.sqrt(model.variances[j])),
            }
            for j, column in enumerate(scores.T)
        ]
        if plane.flat:
            positions = self.sample.positions[rows].tolist()
            axes.append({"name": "Order of the rows", "short": "row", "values": positions})
        return axes

    def _flagged_color(self) -> list[Color]:
        if self.sample.limits is None or not self.sample.flagged:
            return []
        codes = (self.sample.excess[self.drawn] > 1).astype(int).tolist()
        return [Color("Unusual rows", ["usual", "flagged"], codes, ["#4a7fb0", "#b8431a"], False)]

    def _region(self) -> dict[str, Any] | None:
        """Where the model expects new rows on any two components: see `normal_region`."""
        limits, model = self.sample.limits, Plane.of(self.fit).model
        if not self.applied or limits is None:
            return None
        if (shape := normal_region(model, limits.level)) is None:
            return None
        name = f"The model's {100 * limits.level:g}% region"
        return {"name": name, "covariance": shape[:COMPONENTS, :COMPONENTS].tolist()}


def _json(content: object) -> Markup:
    """Which no name can break out of, within a <script>."""
    return htmlsafe_json_dumps(content, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def _rounded(scores: Floats, deviation: float) -> list[float]:
    """To a ten-thousandth of their standard deviation, or a little finer."""
    decimals = 4 - int(np.floor(np.log10(deviation)))
    return [round(x, decimals) for x in scores.tolist()]
