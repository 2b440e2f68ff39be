"""Every figure that applies to a fit, and figures as files, with neither pyplot nor a display."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from eigenlens.errors import InputError
from eigenlens.io.paths import PathLike, atomic, check_output
from eigenlens.model.monitoring import in_time_order
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import Rows
from eigenlens.notes import Note, warn_of_changes
from eigenlens.plot import control_chart, correlation_circle, maps, outlier_map, spectrum, variables
from eigenlens.plot.canvas import FileFigure, preferred_width
from eigenlens.plot.fits import Fit, result_of
from eigenlens.plot.grouping import variables_for
from eigenlens.plot.options import MapOptions, Selection
from eigenlens.plot.plane import Plane
from eigenlens.plot.row_map import MapRows
from eigenlens.plot.row_sample import RowSample, gather
from eigenlens.plot.style import setting
from eigenlens.plot.symbols import Symbols

LEVEL = 0.99
Drawing = Callable[[Axes], Axes]

_DEFAULTS = MapOptions()
_OPTIONAL = ("biplot", "scores", "residuals", "outliers", "control")  # that some fits lack
_PADDING = 0.08  # inches
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
# What Matplotlib writes for a file of its own. In a page the ids would repeat, and the style leak.
_STANDALONE = re.compile(
    r'(?<=<g) id="[^"]*"|<!--.*?-->|<defs>\s*<style.*?</defs>|(?<=\n) +(?=<)', re.DOTALL
)


def rows_of(
    fit: PCAResult,
    data: Any,
    level: float = LEVEL,
    *,
    components: int = 2,
    variables: Sequence[int] = (),
    fitted: bool | None = None,
    options: MapOptions = _DEFAULTS,
) -> RowSample | None:
    """The rows to draw, checked against the fit's limits if it has any, or None if it has none."""
    if data is None and not isinstance(fit.rows, Rows):
        return None
    return gather(
        fit,
        data,
        components=components,
        variables=sorted({*variables, *variables_for(fit.model, options.color, options.shape)}),
        level=level if fit.model.options.correlation == "pearson" else None,
        fitted=fitted,
        every_row=options.need_every_row,
        traced=None,
    )


def drawings(
    fit: PCAResult,
    sample: RowSample | None,
    options: MapOptions = _DEFAULTS,
    applied: bool = False,
    ellipses: str | None = "rows",
) -> dict[str, Drawing]:
    """By name, the figures that this fit and these rows allow. `applied` rows are new ones."""
    model, plane = fit.model, Plane.of(fit)
    found: dict[str, Drawing] = {"scree": partial(spectrum.scree, model=model)}
    if sample is not None:
        for name, draw, kind in (
            ("biplot", maps.biplot, None),
            ("scores", maps.scores, ellipses),
        ):
            own = replace(options, ellipses="model" if applied else kind)
            found[name] = partial(_map_of_rows, draw, plane, sample, own)
    found["circle"] = partial(correlation_circle.circle, plane=plane, arrows=options.arrows)
    found["loadings"] = partial(variables.loadings, model=model)
    found["contributions"] = partial(variables.contributions, model=model, j=0)
    if model.has_matrix and model.discarded:
        found["residuals"] = partial(variables.residuals, model=model)
    if sample is not None and sample.limits is not None:
        found["outliers"] = partial(outlier_map.outliers, model=model, sample=sample)
        trace = sample.trace
        if trace is not None and in_time_order(model, trace.shift(model, sample.limits)):
            found["control"] = partial(control_chart.control, model=model, sample=sample)
    return found


def _map_of_rows(
    draw: Callable[[Axes, Plane, MapRows], Axes],
    plane: Plane,
    sample: RowSample,
    options: MapOptions,
    ax: Axes,
) -> Axes:
    """Colours are chosen only now, under the style in force when the map is drawn."""
    return draw(ax, plane, MapRows(sample, Symbols.of(plane.model, sample, options), options))


def file_figure(drawing: Drawing, width: float = np.inf) -> FileFigure:
    """A drawing on a figure of its own, at most about so many inches wide."""
    figure = FileFigure(layout="none")  # type: ignore[arg-type]
    figure.wanted_width = width
    drawing(figure.add_subplot())
    return figure


def write(figure: FileFigure, path: Path, format: str) -> None:
    figure.dpi = setting("savefig.dpi", 200)  # at which texts are then measured
    # Given the bounds, Matplotlib draws once; asked to find them, it draws twice.
    bounds = figure.get_tightbbox().padded(_PADDING)
    if np.isfinite(figure.wanted_width):
        bounds = _fitted_to_width(figure, bounds)
    with rc_context({"svg.hashsalt": "eigenlens", "pdf.fonttype": 42}):
        figure.savefig(
            path,
            format=format,
            dpi=figure.dpi,
            bbox_inches=bounds,
            metadata=_METADATA[format],
        )


def _fitted_to_width(figure: FileFigure, bounds: Bbox) -> Bbox:
    """Shrink the axes by what their labels overran the estimate, and centre what is spare."""
    if (over := bounds.width - figure.wanted_width) > 0:
        width, height = figure.axes_size
        factor = max(1 - over / width, 0.5)
        figure.set_axes_size(width * factor, height * factor)
        bounds = figure.get_tightbbox().padded(_PADDING)
    return bounds.padded(max(figure.wanted_width - bounds.width, 0) / 2, 0)


def inline_svg(drawing: Drawing, name: str, width: float | None = None) -> str:
    """An <svg> element for a page, in points and in the default style. Its letters stay text.

    `name` keeps its ids apart from those of other figures, and `width` is that of `file_figure`.
    """
    settings: Any = ["default", {"svg.hashsalt": name, "svg.fonttype": "none"}]
    boxes: list[Bbox] = []
    with style.context(settings), warnings.catch_warnings(), StringIO() as file:
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts of its own
        figure = file_figure(drawing, width or np.inf)
        # Bounds that are read off as it is drawn spare a pass of layout.
        figure.canvas.mpl_connect(
            "draw_event", lambda event: boxes.append(figure.get_tightbbox(event.renderer).frozen())
        )
        figure.savefig(file, format="svg", dpi=200, facecolor="none")
        inner = _STANDALONE.sub("", file.getvalue().partition("</metadata>")[2])
    box = boxes[0].padded(_PADDING)
    left, top = 72 * box.x0, 72 * (figure.get_figheight() - box.y1)
    across, down = 72 * box.width, 72 * box.height
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{across:.0f}" height="{down:.0f}" '
        f'viewBox="{left:.0f} {top:.0f} {across:.0f} {down:.0f}">{inner}'
    )


def scree_svg(fit: PCAResult) -> str:
    """The scree plot for a notebook, on white so that it reads in a dark theme too."""
    svg = inline_svg(partial(spectrum.scree, model=fit.model), "scree")
    look = "background: white; width: 34em; max-width: 100%; height: auto"
    return svg.replace("<svg ", f'<svg role="img" aria-label="Scree plot" style="{look}" ', 1)


def save_figures(
    fit: Fit,
    folder: PathLike,
    *,
    format: str = "png",
    color: Any = None,
    data: Any = None,
    shape: Any = None,
    labels: Selection = None,
    arrows: Selection = None,
    ellipses: str | None = "rows",
    level: float = LEVEL,
    fitted: bool | None = None,
) -> list[Path]:
    """Write every figure that applies into a folder, as scree.png and so on, and return the paths.

    `format` is "png", "svg" or "pdf". `ellipses` is for the figure `scores`, `level` and `fitted`
    are as for `outliers`, and the other options are those of `biplot`. If the folder
    holds an earlier figure that this fit does not have, a warning names it.

    >>> import tempfile
    >>> import eigenlens as el
    >>> fit = el.pca_from_matrix([[1, 0.6, 0.3], [0.6, 1, 0.2], [0.3, 0.2, 1]], 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in el.plot.save_figures(fit, folder, format="svg")]
    ['scree.svg', 'circle.svg', 'loadings.svg', 'contributions.svg', 'residuals.svg']
    """
    if format not in _METADATA:
        raise InputError(
            "bad-choice",
            "`format` cannot be {given:quoted}. Choose from {choices:list}.",
            given=format,
            choices=list(_METADATA),
        )
    result, options = result_of(fit), MapOptions(color, shape, labels, arrows)
    sample = rows_of(result, data, level, fitted=fitted, options=options)
    wanted = drawings(result, sample, options, ellipses=ellipses)
    # All are made before any is written, so that a bad option leaves nothing behind.
    figures = {name: file_figure(drawing, preferred_width()) for name, drawing in wanted.items()}
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            "cannot-write",
            "The folder {folder} cannot be made: {reason}. Name another.",
            folder=str(folder),
            reason=error.strerror,
        ) from None
    paths = [check_output(folder / f"{name}.{format}") for name in figures]
    for path, figure in zip(paths, figures.values(), strict=True):
        with atomic(path) as draft:
            write(figure, draft, format)
    others = (folder / f"{name}.{format}" for name in _OPTIONAL)
    if stale := [path.name for path in others if path not in paths and path.exists()]:
        warn_of_changes([Note("stale-figures", folder=str(folder), names=stale)])
    return paths
