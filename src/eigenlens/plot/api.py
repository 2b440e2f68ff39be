"""The eight figures. Each takes a fit and optional axes, and returns the axes."""

from typing import Any

from matplotlib.axes import Axes

from eigenlens.model.result import PCAResult
from eigenlens.plot import maps, spectrum, unusual, variables
from eigenlens.plot.coloring import Coloring, coloring, variables_for
from eigenlens.plot.plane import Plane, place_of
from eigenlens.plot.row_sample import RowSample, gather


def scree(fit: PCAResult, ax: Axes | None = None) -> Axes:
    """Each component's percent of the variance, with the kept ones dark, and the running total.

    One line marks the mean eigenvalue, which is Kaiser's rule. For standardised data another
    marks the 95th percentile of the eigenvalues of noise, which is parallel analysis.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> el.plot.scree(fit).get_ylabel()
    'Percent of variance'
    """
    return spectrum.scree(ax, fit.model)


def biplot(
    fit: PCAResult,
    ax: Axes | None = None,
    *,
    components: tuple[int, int] = (1, 2),
    color: Any = None,
    data: Any = None,
    ellipses: str | None = None,
) -> Axes:
    """The rows' scores, with the loadings of the 12 strongest variables as arrows.

    Both axes have one scale, and all arrows one stated factor, so angles and lengths are true.
    A rotated fit draws `standard_scores`. The options are those of `scores`.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> el.plot.biplot(fit, color="Competition").get_xlabel()
    'PC1 (37.5%)'
    """
    return maps.biplot(ax, *_map_of_rows(fit, components, color, data), ellipses)


def scores(
    fit: PCAResult,
    ax: Axes | None = None,
    *,
    components: tuple[int, int] = (1, 2),
    color: Any = None,
    data: Any = None,
    ellipses: str | None = "rows",
) -> Axes:
    """The rows on two `components`: named up to 40 rows, and as a density above 2,000.

    `color` is the name of a column that was not fitted, or a value for each row. None takes the
    first column of a few groups, and False none. `data` is a table to draw in place of the fitted
    rows; `color` may then name a fitted variable too. `ellipses` is "rows", to hold 95% of each
    group, "mean", to bound its mean with 95% confidence, or None.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> el.plot.scores(fit, components=(1, 3), color="Points").get_ylabel()
    'PC3 (15.2%)'
    """
    return maps.scores(ax, *_map_of_rows(fit, components, color, data), ellipses)


def _map_of_rows(
    fit: PCAResult, components: Any, color: Any, data: Any
) -> tuple[Plane, RowSample, Coloring]:
    plane, model = Plane.of(fit, components), fit.model
    cloud = gather(fit, data, components=max(plane.pair) + 1, variables=variables_for(model, color))
    return plane, cloud, coloring(model, cloud, color)


def circle(fit: PCAResult, ax: Axes | None = None, *, components: tuple[int, int] = (1, 2)) -> Axes:
    """The variables' correlations with two `components`, in the unit circle.

    An arrow is darker the more of its variable the plane holds. Supplementary ones are dashed.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, supplementary=["Rank", "Points"])
    >>> el.plot.circle(fit).get_aspect()
    1.0
    """
    return maps.circle(ax, Plane.of(fit, components))


def loadings(fit: PCAResult, ax: Axes | None = None) -> Axes:
    """The loadings as a heat map with their values, sorted in blocks by component.

    Over 40 variables whose neighbours are alike, as in spectra, are drawn as lines in their own
    order. Of over 40 others, the strongest are shown.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"], rotate="varimax")
    >>> len(el.plot.loadings(fit).get_yticklabels())
    10
    """
    return variables.loadings(ax, fit.model)


def contributions(fit: PCAResult, ax: Axes | None = None, *, component: int = 1) -> Axes:
    """The variables' percents of one unrotated `component`, on the side of their loading's sign.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> el.plot.contributions(fit, component=2).get_yticklabels()[0].get_text()
    'Pole.vault'
    """
    return variables.contributions(ax, fit.model, place_of(component, fit.n_components))


def residuals(fit: PCAResult, ax: Axes | None = None) -> Axes:
    """A heat map of the correlations, or covariances, that the kept components miss.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> len(el.plot.residuals(fit).get_yticklabels())
    9
    """
    return variables.residuals(ax, fit.model)


def outliers(
    fit: PCAResult,
    ax: Axes | None = None,
    *,
    data: Any = None,
    level: float = 0.99,
    fitted: bool | None = None,
) -> Axes:
    """Each row's T2 against its Q, with both limits at `level`, and the worst rows named.

    It shows the fitted rows, or those of `data`, whose labels also name the variable most to
    blame. `fitted` says whether those are the rows that were fitted, whose limits differ. By
    default they are taken to be if they are as many and their scores agree with the fit.

    >>> import eigenlens as el
    >>> table = el.read("examples/decathlon.csv")
    >>> fit = el.pca(table, 4, exclude=["Rank", "Points"])
    >>> ax = el.plot.outliers(fit, data=table[:1].assign(Discus=4.375))
    >>> "SEBRLE: Discus" in [text.get_text() for text in ax.texts]
    True
    """
    return unusual.outliers(ax, fit.model, gather(fit, data, level=level, fitted=fitted))
