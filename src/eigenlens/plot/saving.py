"""Every figure that applies to a fit, and figures as files, with neither pyplot nor a display."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes

from eigenlens.errors import EigenlensWarning, InputError
from eigenlens.io.paths import PathLike, atomic, check_output
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import Rows
from eigenlens.names import listing, printable, quoted
from eigenlens.plot import maps, spectrum, unusual, variables
from eigenlens.plot.canvas import Sheet
from eigenlens.plot.coloring import Coloring, coloring, variables_for
from eigenlens.plot.plane import Plane
from eigenlens.plot.row_sample import RowSample, gather

LEVEL = 0.99
_OPTIONAL = ("biplot", "scores", "residuals", "outliers")  # figures that some fits do not have
Drawing = Callable[[Axes], Axes]
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def rows_of(fit: PCAResult, data: Any, level: float = LEVEL, **options: Any) -> RowSample | None:
    """The rows to draw, judged if the fit can judge, or None if there are none."""
    if data is None and not isinstance(fit.rows, Rows):
        return None
    judges = fit.model.options.correlation == "pearson"
    return gather(fit, data, level=level if judges else None, **options)


def drawings(fit: PCAResult, cloud: RowSample | None, colors: Coloring) -> dict[str, Drawing]:
    """By name, the figures that this fit and these rows allow."""
    model, plane = fit.model, Plane.of(fit)
    found: dict[str, Drawing] = {"scree": partial(spectrum.scree, model=model)}
    if cloud is not None:
        rows: dict[str, Any] = {"plane": plane, "cloud": cloud, "colors": colors}
        found["biplot"] = partial(maps.biplot, ellipses=None, **rows)
        found["scores"] = partial(maps.scores, ellipses="rows", **rows)
    found["circle"] = partial(maps.circle, plane=plane)
    found["loadings"] = partial(variables.loadings, model=model)
    found["contributions"] = partial(variables.contributions, model=model, j=0)
    if model.has_matrix and model.discarded:
        found["residuals"] = partial(variables.residuals, model=model)
    if cloud is not None and cloud.scorer is not None:
        found["outliers"] = partial(unusual.outliers, model=model, cloud=cloud)
    return found


def sheet(drawing: Drawing) -> Axes:
    figure = Sheet(layout="none")  # type: ignore[arg-type]
    return drawing(figure.add_axes((0, 0, 1, 1), facecolor="none"))


def write(ax: Axes, path: Path, format: str) -> None:
    figure: Any = ax.figure
    # Given the bounds, Matplotlib draws once; asked to find them, it draws twice.
    bounds = figure.get_tightbbox().padded(0.08)
    with rc_context({"svg.hashsalt": "eigenlens", "pdf.fonttype": 42}):
        figure.savefig(
            path,
            format=format,
            dpi=200,
            bbox_inches=bounds,
            facecolor="white",
            metadata=_METADATA[format],
        )


def save_figures(
    fit: PCAResult, folder: PathLike, *, format: str = "png", color: Any = None, data: Any = None
) -> list[Path]:
    """Write every figure that applies into a folder, as scree.png and so on, and return the paths.

    `format` is "png", "svg" or "pdf". `color` and `data` are those of `scores`. If the folder
    holds an earlier figure that this fit does not have, a warning names it.

    >>> import tempfile
    >>> import eigenlens as el
    >>> fit = el.pca_from_matrix([[1, 0.6, 0.3], [0.6, 1, 0.2], [0.3, 0.2, 1]], 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in el.plot.save_figures(fit, folder, format="svg")]
    ['scree.svg', 'circle.svg', 'loadings.svg', 'contributions.svg', 'residuals.svg']
    """
    if format not in _METADATA:
        raise InputError(f"format cannot be {quoted(format)}. Choose from {listing([*_METADATA])}.")
    cloud = rows_of(fit, data, variables=variables_for(fit.model, color), fitted=None)
    colors = None if cloud is None else coloring(fit.model, cloud, color)
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The folder {printable(folder)} cannot be made: {error.strerror}. Name another."
        ) from None
    paths = []
    for name, drawing in drawings(fit, cloud, colors).items():
        paths.append(check_output(folder / f"{name}.{format}"))
        with atomic(paths[-1]) as draft:
            write(sheet(drawing), draft, format)
    others = (folder / f"{name}.{format}" for name in _OPTIONAL)
    if stale := [path.name for path in others if path not in paths and path.exists()]:
        warnings.warn(
            f"The folder {printable(folder)} still holds {listing(stale)}, which this fit did not "
            "draw. Remove what is out of date, or use another folder.",
            EigenlensWarning,
            stacklevel=2,
        )
    return paths
