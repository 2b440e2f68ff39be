"""The figures. Each takes a fit and optional axes, and returns the axes."""

from typing import Any

from matplotlib.axes import Axes

from eigenlens.errors import InputError
from eigenlens.model.result import PCAResult
from eigenlens.plot import control_chart, correlation_circle, maps, outlier_map, spectrum, variables
from eigenlens.plot.canvas import with_caption
from eigenlens.plot.fits import Fit, result_of
from eigenlens.plot.grouping import variables_for
from eigenlens.plot.options import MapOptions, Palette, Selection
from eigenlens.plot.plane import Plane, place_of
from eigenlens.plot.row_map import MapRows
from eigenlens.plot.row_sample import gather
from eigenlens.plot.symbols import Symbols

Components = tuple[int | str, int | str]


def scree(fit: Fit, ax: Axes | None = None, *, caption: bool | str = True) -> Axes:
    """Each component's percent of the variance, with the kept ones dark, and the running total.

    One line marks the mean eigenvalue, which is Kaiser's rule. For standardised data another
    marks the 95th percentile of the eigenvalues of noise, which is parallel analysis.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> el.plot.scree(fit).get_ylabel()
    'Percent of variance'
    """
    return with_caption(spectrum.scree(ax, result_of(fit).model), caption)


def biplot(
    fit: Fit,
    ax: Axes | None = None,
    *,
    components: Components = (1, 2),
    color: Any = None,
    shape: Any = None,
    labels: Selection = None,
    arrows: Selection = None,
    data: Any = None,
    extra: Any = None,
    ellipses: str | None = None,
    palette: Palette = None,
    caption: bool | str = True,
) -> Axes:
    """The rows' scores, with the variables' loadings as arrows, and supplementary ones dashed.

    `arrows` is True for all the variables, False for none, a count of the strongest, or some
    names; by default 12. Both axes have one scale, and all arrows one stated factor, so angles and
    lengths are true. A rotated fit draws `standard_scores`. The levels of fitted categorical
    columns are points, at the mean of their rows. The other options are those of `scores`.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> ax = el.plot.biplot(fit, labels=["CLAY"], arrows=["Discus", "X100m"])
    >>> [text.get_text() for text in ax.texts if text.get_gid() == "label"]
    ['X100m', 'Discus', 'CLAY']
    """
    options = MapOptions(color, shape, labels, arrows, ellipses, palette)
    plane, rows = _map_of_rows(result_of(fit), components, options, data, extra)
    return with_caption(maps.biplot(ax, plane, rows), caption)


def scores(
    fit: Fit,
    ax: Axes | None = None,
    *,
    components: Components = (1, 2),
    color: Any = None,
    shape: Any = None,
    labels: Selection = None,
    data: Any = None,
    extra: Any = None,
    ellipses: str | None = "rows",
    palette: Palette = None,
    caption: bool | str = True,
) -> Axes:
    """The rows on two components: named up to 60 rows, and as a density above 2,000.

    Parameters
    ----------
    components : pair
        Their numbers from 1, or their names.
    color, shape : name, or a value for each row
        A column that was not fitted, or with `data` any. A Series is matched by its labels. By
        default the first column of a few groups gives both; False turns either off.
    labels : bool, count or names
        The rows to name: all, none, the outermost, or these. What is asked for is always drawn.
    data, extra : tables
        Rows to draw in place of the fitted ones, and rows to draw beside them.
    ellipses : "rows", "mean", "model" or None
        To hold 95% of each group, to bound each group's mean with 95% confidence, or to hold 95%
        of rows like all those fitted (Hotelling's T²).
    palette : list, mapping or colour map
        The groups' colours, in order or by name, or the scale for a number.
    caption : bool or str
        Whether to add the small print, or words to put in its place.

    Examples
    --------
    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, supplementary=["Rank", "Points"])
    >>> el.plot.scores(fit, components=(1, 3), color="Points", shape="Competition").get_ylabel()
    'PC3 (15.2%)'
    """
    options = MapOptions(color, shape, labels, None, ellipses, palette)
    plane, rows = _map_of_rows(result_of(fit), components, options, data, extra)
    return with_caption(maps.scores(ax, plane, rows), caption)


def _map_of_rows(
    fit: PCAResult, components: Components, options: MapOptions, data: Any, extra: Any
) -> tuple[Plane, MapRows]:
    plane, model = Plane.of(fit, components), fit.model
    count, every_row = max(plane.pair) + 1, options.need_every_row
    wanted = variables_for(model, options.color, options.shape)
    sample = gather(fit, data, components=count, variables=wanted, every_row=every_row)
    more = None if extra is None else gather(fit, extra, components=count, every_row=every_row)
    return plane, MapRows(sample, Symbols.of(model, sample, options), options, more)


def circle(
    fit: Fit,
    ax: Axes | None = None,
    *,
    components: Components = (1, 2),
    arrows: Selection = None,
    caption: bool | str = True,
) -> Axes:
    """The variables' correlations with two `components`, in the unit circle.

    An arrow is darker the more of its variable the plane holds. Supplementary ones are dashed.
    `arrows` is that of `biplot`; by default all of up to 40 variables are drawn.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, supplementary=["Rank", "Points"])
    >>> el.plot.circle(fit).get_aspect()
    1.0
    """
    plane, options = Plane.of(result_of(fit), components), MapOptions(arrows=arrows)
    return with_caption(correlation_circle.circle(ax, plane, options.arrows), caption)


def loadings(fit: Fit, ax: Axes | None = None, *, caption: bool | str = True) -> Axes:
    """The loadings as a heat map with their values, sorted in blocks by component.

    Variables with a natural order keep it. Over 40 whose neighbours are alike, as in spectra, are
    drawn as lines. Of over 40 others, the strongest are shown. With categorical columns it shows
    `squared_loadings`.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"], rotate="varimax")
    >>> len(el.plot.loadings(fit).get_yticklabels())
    10
    """
    return with_caption(variables.loadings(ax, result_of(fit).model), caption)


def contributions(
    fit: Fit, ax: Axes | None = None, *, component: int | str = 1, caption: bool | str = True
) -> Axes:
    """The variables' percents of one unrotated `component`, on the side of their loading's sign.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> el.plot.contributions(fit, component=2).get_yticklabels()[0].get_text()
    'Pole.vault'
    """
    model = result_of(fit).model
    j = place_of(component, model.axis_names)
    return with_caption(variables.contributions(ax, model, j), caption)


def residuals(fit: Fit, ax: Axes | None = None, *, caption: bool | str = True) -> Axes:
    """A heat map of the correlations, or covariances, that the kept components miss.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> len(el.plot.residuals(fit).get_yticklabels())
    9
    """
    return with_caption(variables.residuals(ax, result_of(fit).model), caption)


def outliers(
    fit: Fit,
    ax: Axes | None = None,
    *,
    data: Any = None,
    level: float = 0.99,
    fitted: bool | None = None,
    caption: bool | str = True,
) -> Axes:
    """Each row's T2 against its Q, with both limits at `level`, and the worst rows named.

    It shows the fitted rows, or those of `data`, whose labels also name any one variable that is
    to blame. `fitted` says whether those are the rows that were fitted, whose limits differ. By
    default they are taken to be if they are as many and their scores agree with the fit.

    >>> import eigenlens as el
    >>> table = el.read("examples/decathlon.csv")
    >>> fit = el.pca(table, 4, exclude=["Rank", "Points"])
    >>> ax = el.plot.outliers(fit, data=table[:1].assign(Discus=4.375))
    >>> "SEBRLE: Discus" in [text.get_text() for text in ax.texts]
    True
    """
    result = result_of(fit)
    sample = gather(result, data, level=level, fitted=fitted)
    return with_caption(outlier_map.outliers(ax, result.model, sample), caption)


def control(
    fit: Fit,
    data: Any = None,
    ax: Axes | None = None,
    *,
    level: float = 0.99,
    fitted: bool | None = None,
    caption: bool | str = True,
) -> Axes:
    """A control chart: T2 and Q in the order of the rows of `data`, with their limits at `level`.

    A lasting shift is shaded, and the caption says when it began and what moved. The rows go
    against their dates if they have some. The axes that are returned hold T2, and those of Q are
    split off below them. `fitted` is that of `outliers`. Without `data` it draws the fitted rows,
    and looks for no shift.

    >>> import numpy as np
    >>> import eigenlens as el
    >>> rng = np.random.default_rng(0)
    >>> rows = rng.normal(size=(900, 1)) + 0.3 * rng.normal(size=(900, 6))
    >>> rows[700:, 4] += 2
    >>> ax = el.plot.control(el.pca(rows[:500], 1), rows[500:])
    >>> [each.get_ylabel() for each in ax.figure.axes]
    ['T²', 'Q']
    """
    if isinstance(data, Axes):
        raise InputError(
            "axes-for-data", "control takes the rows before the axes. Give ax by name."
        )
    result = result_of(fit)
    sample = gather(result, data, level=level, fitted=fitted, traced=True)
    panels = control_chart.panels(ax, result.model, sample)
    with_caption(panels[-1], caption)
    return panels[0]
