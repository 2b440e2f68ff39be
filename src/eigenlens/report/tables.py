"""The tables that the report has beyond the summary's, each with the sentences that go under it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from eigenlens.model.diagnostics import Diagnostics
from eigenlens.model.model import Model
from eigenlens.model.retention import counts, resolved
from eigenlens.names import is_unnamed, printable
from eigenlens.plot.row_sample import RowSample
from eigenlens.present.document import Grid
from eigenlens.present.retention import MAP_VARIABLES, RULE_NAMES
from eigenlens.present.stability import stability_grid

if TYPE_CHECKING:
    from eigenlens.fit.bootstrap import Bootstrap

_WORST = 25
_RULE_TESTS = {
    "parallel": "larger than those of noise",
    "kaiser": "larger than the mean",
    "broken-stick": "larger than a random split",
    "cv": "that help to predict held-out cells",
    "map": "until least correlation is left",
}


def _figure(value: float) -> str:
    """Four digits, or all the whole ones."""
    if not np.isfinite(value):
        return ""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:z#.4g}".rstrip(".")


def columns(
    model: Model, found: Diagnostics | None, cloud: RowSample | None, most: int
) -> list[Grid | str]:
    """Each column's role, and what is known of the fitted ones."""
    schema, (means, deviations, _) = model.schema, model.scaling
    known = {} if model.from_matrix else {"Mean": means, "Deviation": deviations}
    cells = {name: [_figure(x) for x in values[:most]] for name, values in known.items()}
    if cloud is not None and cloud.fitted and np.any(cloud.gaps):
        cells["Gaps"] = [f"{count:,}" for count in cloud.gaps[:most]]
    if found is not None and np.isfinite(found.kmo):
        cells["KMO"] = [f"{x:.2f}".replace("nan", "") for x in found.kmo_by_variable[:most]]
    body = [
        [
            str(name),
            "fitted" if model.deviations[j] else "constant",
            *(c[j] for c in cells.values()),
        ]
        for j, name in enumerate(schema.variables[:most])
    ]
    body += [
        [
            "(unnamed)" if is_unnamed(column.name) else str(column.name),
            column.phrase().removeprefix("is "),
            *[""] * len(cells),
        ]
        for column in schema.unfitted[:most]
    ]
    every = model.p + len(schema.unfitted)
    rest = f"These are {len(body)} of {every:,} columns." * (len(body) < every)
    return [Grid(["Column", "Role", *cells], body), rest]


def rules(model: Model) -> Grid:
    used = resolved(model.options, model.n_effective)
    body = [
        [
            RULE_NAMES[rule][0].upper() + RULE_NAMES[rule][1:] + " (used)" * (rule == used),
            _RULE_TESTS[rule],
            "n/a" if count is None else str(count),
        ]
        for rule, count in counts(model, MAP_VARIABLES).items()
    ]
    return Grid(["Rule", "Keeps components", "Count"], body)


def stability(model: Model, sure: Bootstrap | None, count: int) -> list[Grid | str]:
    if sure is None:
        if model.from_matrix:
            return ["How stable they are cannot be measured from a matrix, as it needs the rows."]
        return [
            "How stable they are was not measured. To add that, pass bootstrap(fit, data) to "
            "write_report as stability, or give the command --bootstrap."
        ]
    return [stability_grid(model, sure, count)]


def unusual(model: Model, cloud: RowSample, caused: bool) -> list[Grid | str]:
    """The worst of the flagged rows."""
    assert cloud.limits is not None and cloud.checks is not None
    rows = cloud.worst(_WORST)
    if not len(rows):
        return []
    limits = np.array([cloud.limits.t2, cloud.limits.q])
    defined = np.flatnonzero(~np.isnan(limits))
    header = [
        "Row",
        *["Cause", "Observed", "Expected"] * caused,
        *(("T²", "Q")[j] for j in defined),
    ]
    body = []
    for name, measures in zip(
        cloud.names(rows), np.column_stack(cloud.checks.only(rows)), strict=True
    ):
        cause = []
        if caused:
            cause = [printable(model.variables[int(measures[2])], 60)]
            cause += map(_figure, measures[3:])
        body.append([printable(name, 60), *cause, *map(_figure, measures[defined])])
    footer = [["Limit", *[""] * 3 * caused, *map(_figure, limits[defined])]]
    sentences = [
        f"These are the {len(rows)} worst." * (len(rows) < cloud.flagged),
        "Rows are numbered from 0." * (not cloud.named),
        "The cause is the variable whose correction would help most; the expected value follows "
        "from the rest of the row."
        if caused
        else "Give the table as data to see the causes.",
    ]
    return [Grid(header, body, footer), " ".join(filter(None, sentences))]
