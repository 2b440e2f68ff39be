"""The report's chapters, in order, and the file that holds them."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.data.inference import find
from eigenlens.data.table import is_path
from eigenlens.errors import EigenlensWarning, InputError
from eigenlens.io.paths import PathLike, atomic, check_output, expand
from eigenlens.model.diagnostics import Diagnostics, diagnose
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import Rows
from eigenlens.names import counted
from eigenlens.plot.grouping import grouping
from eigenlens.plot.options import MapOptions
from eigenlens.plot.outlier_map import by_chance
from eigenlens.plot.row_map import ALL_NAMED
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.saving import LEVEL, drawings, rows_of
from eigenlens.present.components import meaning as meaning_of
from eigenlens.present.document import Grid, Items
from eigenlens.present.loadings import loadings_section
from eigenlens.present.overview import headline as headline_of
from eigenlens.present.overview import unfitted
from eigenlens.present.retention import kept, variance_grid
from eigenlens.present.stability import all_intervals
from eigenlens.report import explorer, markup, prose, tables
from eigenlens.report.gallery import figure
from eigenlens.report.markup import block, copyable, folded, parts

if TYPE_CHECKING:
    from eigenlens.fit.bootstrap import Bootstrap

_COMPONENTS, _VARIABLES = 12, 200  # the most that are described or tabled
_DRAWS = 200
_KEY = (
    "h2 is the share of a variable that the components hold, and u2 the rest; com is about how "
    "many components it loads on. RMSR is the size of a typical residual."
)
_ALL_LOADINGS = (
    "Copy takes only what is shown. All the loadings are in the workbook that --tables writes, "
    "and in fit.loadings."
)
_NO_ROWS = "This part needs the rows. Give the table as data."


def write_report(
    fit: PCAResult,
    path: PathLike,
    data: Any = None,
    *,
    color: Any = None,
    command: str | None = None,
    stability: Bootstrap | None = None,
    applied: bool = False,
    level: float = LEVEL,
    fitted: bool | None = None,
    id: Hashable = None,
) -> None:
    """Write one HTML file that explains a fit, with its figures and a map of the rows to explore.

    `data` is the table (n, p), and adds the parts that need the rows: the causes of unusual ones,
    and for a small table the components' stability. `stability` gives that from a `bootstrap`
    instead. `color` is that of `plot.scores`, and `command` is quoted in the methods. `applied`
    says that `data` holds new rows, and opens the report with the unusual ones. `level` and
    `fitted` are those of `plot.outliers`, and `id` is a column that names the rows.

    >>> import tempfile
    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, supplementary=["Rank", "Points"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     el.write_report(fit, f"{folder}/report.html", "examples/decathlon.csv")
    """
    model = fit.model
    check_output(path, expand(data) if is_path(data) else ())
    if applied and data is None:
        raise InputError("A report of new rows needs those rows. Give them as data.")
    cloud = rows_of(
        fit,
        data,
        level,
        components=explorer.COMPONENTS,
        variables=explorer.variables(model),
        options=MapOptions(color),
        fitted=False if applied and fitted is None else fitted,
    )
    if cloud is not None and id is not None:
        cloud = replace(
            cloud, row_names=find(id, cloud.others.names() if cloud.others else (), "id")
        )
    colors = None if cloud is None else grouping(model, cloud, color)
    wanted = drawings(fit, cloud, MapOptions(color), applied)
    del wanted["contributions"]  # it would repeat the first column of the loadings
    if cloud is not None and cloud.n <= ALL_NAMED and not applied:
        del wanted["scores"]  # the biplot shows and names every row
    gallery = defaultdict(str, {name: figure(name, each) for name, each in wanted.items()})
    if stability is None and data is not None and cloud is not None and cloud.fitted:
        stability = _quick_bootstrap(fit, data, cloud)
    found = diagnose(model) if model.has_matrix else None
    opening = "circle" if cloud is None else "biplot"
    maps = [gallery[name] for name in ("scores", "circle") if name != opening]
    live = None if cloud is None else explorer.content(fit, cloud, colors)
    chapters = {
        "The answer": block("pair", block("lead", parts(*prose.answer(fit))), gallery[opening]),
        "Check first": block("notes", parts(Items(list(map(str, fit.remarks)))))
        if fit.remarks
        else "",
        "Data used": _data_used(fit, found, cloud),
        "How many components": _how_many(fit, gallery),
        "What they mean": _meanings(fit, stability),
        "The loadings": _loadings(fit, gallery, stability),
        "Maps": block("pair", *maps) + (live or parts(_NO_ROWS) * (not model.from_matrix)),
        "Unusual rows": _unusual(fit, gallery, cloud, data is not None),
        "Methods": copyable(parts(prose.methods(fit, found, cloud, stability)))
        + (f"<pre><code>{escape(command)}</code></pre>" if command else ""),
    }
    if model.from_matrix:
        del chapters["Unusual rows"], chapters["Maps"]
    title, headline = "Principal component analysis", headline_of(model)
    if applied and cloud is not None:
        title = f"{counted(cloud.n, 'new row')}, against a fitted model"
        headline = f"The model: {headline}"
        first = {name: chapters.pop(name) for name in ("Unusual rows", "Maps")}
        chapters = first | {"The model": chapters.pop("The answer")} | chapters
    page = markup.page(title, headline, chapters, explorer.library() if live else b"")
    with atomic(path) as draft, draft.open("wb") as file:
        file.writelines(page)


def _quick_bootstrap(fit: PCAResult, data: Any, cloud: RowSample) -> Bootstrap | None:
    """Only of a small table, whose every draw is one plain fit."""
    model, options = fit.model, fit.model.options
    plain = (
        options.correlation == "pearson"
        and model.estimation.missing != "impute"
        and not options.robust
    )
    if not (plain and cloud.n * model.p <= 100_000 and model.p <= 60 and model.k <= _COMPONENTS):
        return None
    from eigenlens.fit.bootstrap import bootstrap

    with warnings.catch_warnings(action="ignore", category=EigenlensWarning):  # it states its draws
        try:
            return bootstrap(fit, data, draws=_DRAWS, seed=options.seed)
        except InputError:  # such as rows on Dask's workers, or too few to draw from
            return None


def _data_used(fit: PCAResult, found: Diagnostics | None, cloud: RowSample | None) -> str:
    model = fit.model
    gaps = prose.gaps(model, cloud)
    words = parts(f"{headline_of(model)}.", *unfitted(model), gaps)
    columns = parts(*tables.columns(model, found, cloud, _VARIABLES))
    if model.p + len(model.schema.unfitted) > 32:
        columns = folded("Each column", columns)
    return block("pair", block("", words, parts(*prose.adequacy(found))), block("worded", columns))


def _how_many(fit: PCAResult, gallery: dict[str, str]) -> str:
    model = fit.model
    rules = block("worded", parts(f"{kept(model)}.", tables.rules(model)))
    return block("pair", block("", rules, parts(variance_grid(model))), gallery["scree"])


def _meanings(fit: PCAResult, stability: Bootstrap | None) -> str:
    model, count = fit.model, min(fit.n_components, _COMPONENTS)
    rows = fit.rows if isinstance(fit.rows, Rows) else None
    meaning = partial(
        meaning_of, rows=rows, described=fit.supplementary_tables, width=prose.NAME_WIDTH
    )
    return parts(
        Items([meaning(model, j) for j in range(count)]),
        f"These are the first {count} of {model.k:,}." * (count < model.k),
        *tables.stability(model, stability, count),
    )


def _loadings(fit: PCAResult, gallery: dict[str, str], stability: Bootstrap | None) -> str:
    model, count = fit.model, min(fit.n_components, _COMPONENTS)
    title, pieces = loadings_section(model, count, _VARIABLES, model.variables)
    assert isinstance(pieces[0], Grid)
    rest = _ALL_LOADINGS * (model.p > _VARIABLES or count < model.k)
    table = f"<h3>{escape(title)}</h3>" + copyable(parts(pieces[0]._replace(note="")))
    table += parts(pieces[0].note, rest, *pieces[1:], _KEY)
    if 'class="faint"' in table:
        table += (
            '<label class="screen"><input type="checkbox" id="faint"> Show small loadings</label>'
        )
    heat, residuals = gallery["loadings"], gallery["residuals"]
    intervals = ""
    if stability is not None and model.p <= _VARIABLES:
        grid = copyable(parts(all_intervals(model, stability, count)))
        intervals = folded(f"Loadings with {100 * stability.level:g}% bootstrap intervals", grid)
    return block("flow", block("", table), heat, residuals) + intervals


def _unusual(fit: PCAResult, gallery: dict[str, str], cloud: RowSample | None, caused: bool) -> str:
    if cloud is None:
        return parts(_NO_ROWS)
    if cloud.limits is None:
        return parts("Rows are judged only by a fit of Pearson's correlations or of covariances.")
    words = block("lead", parts(by_chance(cloud))) + parts(
        "T² is how far a row lies from the centre, within the kept components."
        + " Q is how badly they fit it." * cloud.limits.has_q,
        f"{counted(cloud.length - cloud.n, 'row')} could not be scored."
        * (caused and cloud.n < cloud.length),
        prose.new_gaps(fit.model, cloud) if not cloud.fitted and np.any(cloud.gaps) else "",
    )
    table = parts(*tables.unusual(fit.model, cloud, caused))
    return block("pair", block("worded" * caused, words, table), gallery["outliers"])
