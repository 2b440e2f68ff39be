"""`write_report`: gather the rows, draw the figures, and fill the templates."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from markupsafe import Markup

from eigenlens import __version__
from eigenlens.data.files import Files
from eigenlens.data.selectors import find
from eigenlens.data.table import as_input
from eigenlens.errors import EigenlensWarning, InputError
from eigenlens.fit.bootstrap import Bootstrap, bootstrap
from eigenlens.io.paths import PathLike, atomic, check_output, expand
from eigenlens.model.result import PCAResult, model_of
from eigenlens.plot.grouping import grouping, shape_groups
from eigenlens.plot.options import MapOptions, Selection
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.saving import LEVEL, rows_of
from eigenlens.present.answer import default_title
from eigenlens.present.disclosure import disclosure
from eigenlens.present.html import environment
from eigenlens.report import provenance
from eigenlens.report.chapters import MOST_COMPONENTS, Chapters
from eigenlens.report.colors import variables_to_offer
from eigenlens.report.explorer import COMPONENTS, Explorer
from eigenlens.report.gallery import figures

_DRAWS = 200
_MOST_BYTES = 9_500_000


def write_report(
    fit: PCAResult,
    path: PathLike,
    data: Any = None,
    *,
    title: str | None = None,
    rows: bool = True,
    color: Any = None,
    shape: Any = None,
    labels: Selection = None,
    arrows: Selection = None,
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
    instead. The page says at its top what it holds of individual rows, and with `rows=False` it
    holds nothing of them. Its `title` names the file of `data` by default.

    `color`, `shape`, `labels` and `arrows` are those of `plot.biplot`, and `command` is quoted in
    the methods, without its folders. `applied` says that `data` holds new rows, and opens the
    report with them. `level` and `fitted` are those of `plot.outliers`, and `id` is a column that
    names the rows.

    >>> import tempfile
    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, supplementary=["Rank", "Points"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     el.write_report(fit, f"{folder}/report.html", "examples/decathlon.csv")
    """
    model, options = model_of(fit), MapOptions(color, shape, labels, arrows)
    data = as_input(data)  # so that a file is opened once, for the rows and for the bootstrap
    paths = expand(data.paths) if isinstance(data, Files) else []
    check_output(path, paths)
    if applied and data is None:
        raise InputError("report-needs-rows", "A report of new rows needs them. Give them as data.")

    sample = rows_of(
        fit,
        data,
        level,
        components=COMPONENTS,
        variables=variables_to_offer(model),
        fitted=False if applied and fitted is None else fitted,
        options=options,
    )
    if sample is not None and id is not None:
        others = () if sample.others is None else sample.others.names()
        sample = replace(sample, row_names=find(id, others, "id"))
    if stability is None and data is not None and sample is not None and sample.fitted:
        stability = _quick_bootstrap(fit, data, sample)

    shown = sample if rows else None
    text = Chapters(fit, sample, stability, shown is not None, data is not None)
    live_map = None
    if shown is not None:
        by = grouping(model, shown, color, shape), shape_groups(model, shown, shape)
        live_map = Explorer(fit, shown, *by, text.listed, applied)
    source = provenance.file_name(paths)
    new_rows = sample.n if applied and sample is not None else None
    context = {
        "title": title or default_title(source, new_rows),
        "stem": provenance.stem_of(source or title or Path(path).name),
        "text": text,
        "figures": figures(fit, shown, options, applied),
        "applied": applied,
        "command": command and provenance.public_command(command, rows),
    }
    page = _render(context, live_map)
    if live_map is not None and len(live_map.held) < live_map.sample.n:
        # Only now is it known how much room is left for more rows to search among.
        page = _render(context, replace(live_map, spare_bytes=_MOST_BYTES - len(page)))
    with atomic(path) as draft:
        draft.write_bytes(page)


def _quick_bootstrap(fit: PCAResult, data: Any, sample: RowSample) -> Bootstrap | None:
    """Only of a small table, whose every draw is one plain fit."""
    model, options = fit.model, fit.model.options
    iterative = model.estimation.missing in ("impute", "em") or options.robust
    small = sample.n * model.p <= 100_000 and model.p <= 60 and model.k <= MOST_COMPONENTS
    if iterative or options.correlation != "pearson" or not small:
        return None
    with warnings.catch_warnings(action="ignore", category=EigenlensWarning):  # it states its draws
        try:
            return bootstrap(fit, data, draws=_DRAWS, seed=options.seed)
        except InputError:  # such as rows on Dask's workers, or too few to draw from
            return None


def _render(context: dict[str, Any], live_map: Explorer | None) -> bytes:
    page = (
        environment(__package__)
        .get_template("page.html")
        .render(
            context,
            live_map=live_map,
            disclosure=disclosure(None if live_map is None else live_map.rows_held),
            version=__version__,
            asset=_asset,
            plotly=_plotly,
        )
    )
    return page.encode(errors="replace")


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("assets", name).read_text("utf-8"))


def _plotly() -> Markup:
    """Plotly's script, without the import of its Python package."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return Markup((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8"))
