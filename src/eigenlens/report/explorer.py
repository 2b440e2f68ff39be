"""The map to explore: the numbers that page.js draws with Plotly."""

import json
from contextlib import suppress
from importlib.util import find_spec
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.names import printable
from eigenlens.plot.grouping import Grouping, Groups, Numbers, of_column
from eigenlens.plot.indices import largest, outermost
from eigenlens.plot.plane import Plane
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import COLORS
from eigenlens.report.markup import asset

# These keep the file under 10 MB, of which Plotly takes half.
COMPONENTS, _ROWS, _COLUMNS, _CELLS = 10, 4000, 100, 200_000


def variables(model: Model) -> list[int]:
    """Those to offer as colours: all, or of very many the best represented."""
    return list(largest(model.cos2.sum(axis=1), _COLUMNS).tolist())


def library() -> bytes:
    """Plotly's script, without the import of its Python package."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()


def content(fit: PCAResult, cloud: RowSample, first: Grouping) -> str:
    """The pickers, the place of the map, and its numbers as JSON."""
    plane = Plane.of(fit)
    scores = cloud.scores[:, :COMPONENTS]
    beside = 0 if cloud.others is None else min(len(cloud.others.names()), _COLUMNS)
    rows = cloud.random_rows(min(_ROWS, _CELLS // (COMPONENTS + beside + len(cloud.variables))))
    if len(rows) < cloud.n:
        rows = np.union1d(rows, outermost(scores, 50))
        rows = rows if cloud.limits is None else np.union1d(rows, cloud.worst(100))
    some = cloud.only(rows)
    colors = [] if first is None else [_of_rows(first, rows)]
    colors += [each for each in _columns(fit.model, some) if not first or each.name != first.name]
    numbers = {
        "names": [printable(name, 40) for name in cloud.names(rows)],
        "named": cloud.named,
        "axes": [
            {"name": plane.title(j), "values": _rounded(column)}
            for j, column in enumerate(scores[rows].T)
        ],
        "colors": [_as_json(each) for each in colors],
        "colored": first is not None,
        "palette": COLORS,
        "remark": f"A sample: {len(rows):,} of {cloud.n:,} rows, with the most extreme of all."
        * (len(rows) < cloud.n),
    }
    text = json.dumps(numbers, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    text = text.replace("<", "\\u003c")  # so that no name can end the element
    return f'{asset("explorer.html")}<script type="application/json" id="rows">{text}</script>'


def _of_rows(colors: Groups | Numbers, rows: Any) -> Groups | Numbers:
    if isinstance(colors, Groups):
        return colors._replace(codes=colors.codes[rows])
    return colors._replace(values=colors.values[rows])


def _columns(model: Model, cloud: RowSample) -> list[Groups | Numbers]:
    found: list[Groups | Numbers] = []
    if cloud.others is not None:
        for j, name in enumerate(cloud.others.names()[:_COLUMNS]):
            if name != cloud.row_names:
                with suppress(InputError):  # too many different values to colour by
                    found.append(of_column(cloud.others, j, model.schema.groups))
    found += map(Numbers, map(str, cloud.variables), cloud.values.T)
    if cloud.limits is not None:
        found.append(Groups("Unusual rows", (cloud.excess > 1).astype(int), ["usual", "flagged"]))
    return found


def _as_json(colors: Groups | Numbers) -> dict[str, Any]:
    name = printable(colors.name, 40) or "Given values"
    if isinstance(colors, Numbers):
        return {"name": name, "values": _rounded(colors.values, 6)}
    levels = [printable(level, 32) for level in colors.levels]
    return {"name": name, "values": colors.codes.tolist(), "levels": levels}


def _rounded(values: Floats, digits: int = 4) -> list[float | None]:
    """To so many digits of their range, with None for a gap."""
    known = values[np.isfinite(values)]
    span = float(np.ptp(known)) if len(known) else 0
    decimals = digits - int(np.floor(np.log10(span))) if span else 15
    return [round(x, decimals) if isfinite(x) else None for x in values.tolist()]
