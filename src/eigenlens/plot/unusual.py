"""The map of unusual rows: T2 against Q."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, StrMethodFormatter

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.outliers import NO_Q
from eigenlens.names import counted
from eigenlens.plot.canvas import INK, MUTED, PLAIN, RED, SMALL, Caption, axes, shown
from eigenlens.plot.labels import Labels
from eigenlens.plot.points import DENSE, mark_style
from eigenlens.plot.row_sample import RowSample, largest

_NAMED = 6


def by_chance(cloud: RowSample) -> str:
    """How many rows are flagged, beside how many clean ones would be."""
    level = cloud.level
    assert cloud.scorer is not None and level is not None
    expected = cloud.n * (1 - level ** (1 if np.isnan(cloud.scorer.q_limit) else 2))
    about = f"about {expected:,.0f}" if expected >= 0.95 else "fewer than one"
    count = f"{cloud.flagged:,}" if cloud.flagged else "None"
    rows = counted(cloud.n, "row" if cloud.fitted else "new row")
    return (
        f"{count} of {rows} {'is' if cloud.flagged <= 1 else 'are'} beyond a {100 * level:g}% "
        f"limit; chance alone would flag {about}."
    )


def outliers(ax: Axes | None, model: Model, cloud: RowSample) -> Axes:
    scorer, level = cloud.scorer, cloud.level
    assert scorer is not None and level is not None
    ax = axes(ax, 5.2, 3.7)
    t2 = f"Hotelling's T², within {counted(model.k, 'component')}"
    if has_q := not np.isnan(scorer.q_limit):
        points, limits = cloud.measures[:, :2], {"x": scorer.t2_limit, "y": scorer.q_limit}
        ax.set(xlabel=t2, ylabel="Q, the squared distance from them")
    else:
        points, limits = np.c_[cloud.positions, cloud.measures[:, 0]], {"y": scorer.t2_limit}
        ax.set(xlabel="Row", ylabel=t2, xlim=(-0.5 - cloud.length / 50, 1.02 * cloud.length))
        ax.locator_params("x", integer=True)
    squeezed = [_scale(ax, x, points[:, "xy".index(x)].max(), at) for x, at in limits.items()]
    flagged, visible = scorer.flagged(cloud.measures), _distinct(ax, points)
    mark: dict[str, Any] = mark_style(len(visible)) | {"clip_on": False, "in_layout": False}
    ax.scatter(*points[visible[~flagged[visible]]].T, color=PLAIN, **mark)
    ax.scatter(*points[visible[flagged[visible]]].T, color=RED, marker="D", **mark)

    labels = Labels(ax)
    labels.avoid(points[visible], min(1, 200 / len(visible)))
    right, top = ax.get_xlim()[1], ax.get_ylim()[1]
    for x, at in limits.items():
        ends = np.array([[at, 0], [at, top]] if x == "x" else [[0, at], [right, at]])
        ax.plot(*ends.T, color=INK, linewidth=0.8, dashes=(4, 2.5), zorder=4)
        labels.avoid_lines(ends[:1], ends[1:], 2)
        name = f"{'Q' if x == 'y' and has_q else 'T²'} limit ({100 * level:g}%)"
        labels.add(
            [name],
            [ends[0] + 0.94 * (ends[1] - ends[0])],
            MUTED,
            [(1, 0) if x == "x" else (0, 1)],
            size=SMALL,
            style="italic",
        )
    worst = cloud.worst(_NAMED)
    rows = worst if len(worst) else largest(cloud.severity, 3)
    names = [
        "row " * (not cloud.named)
        + shown(name, 24)
        + ("" if np.isnan(j) else f": {shown(model.labels[int(j)], 24)}")
        for name, j in zip(cloud.names(rows), cloud.measures[rows, 2], strict=True)
    ]
    labels.avoid(points[rows], 3)
    labels.add(names, points[rows], INK if len(worst) else MUTED, size=SMALL + 0.5)
    caused = not np.isnan(cloud.measures[rows, 2]).all()
    remarks = [
        by_chance(cloud),
        "After a row comes the variable most to blame." * caused,
        "Marks are a sample, with the worst of all." * (len(points) < cloud.n),
        "Large values are drawn on a log scale." * any(squeezed),
        NO_Q * (not has_q),
    ]
    Caption(ax, remarks)
    return ax


def _scale(ax: Axes, x: str, most: float, limit: float) -> bool:
    """Fit an axis to the limit and the rows. Far ones are drawn in, lest they crush the rest."""
    if most <= 8 * limit:
        ax.set(**{f"{x}lim": (0, max((1.25 if x == "x" else 1.12) * most, 1.35 * limit))})
        return False
    knee = 10.0 ** round(float(np.log10(limit / 2)))
    decades = int(np.log10(most / knee)) + 1
    getattr(ax, f"set_{x}scale")(
        "function", functions=(partial(_squeezed, knee), partial(_spread, knee))
    )
    ax.set(**{f"{x}lim": (0, _spread(knee, 1.08 * _squeezed(knee, most)))})
    ticks = knee * 10.0 ** np.arange(0, decades + 1, decades // 6 + 1)
    ticks = np.outer(ticks, (1, 3)).ravel() if decades < 4 else ticks
    getattr(ax, f"{x}axis").set(
        major_locator=FixedLocator([0, *ticks]),
        major_formatter=StrMethodFormatter("{x:,g}"),
    )
    return True


def _squeezed(knee: float, values: Any) -> Any:
    return np.arcsinh(values / knee)


def _spread(knee: float, values: Any) -> Any:
    return np.sinh(values) * knee


def _distinct(ax: Axes, points: Floats) -> Any:
    """Of very many rows, one for each spot on the page: the others would lie hidden under it."""
    if len(points) <= DENSE:
        return np.arange(len(points))
    spots = ((ax.transScale + ax.transLimits).transform(points) * 250).astype(np.intp)
    owners = np.full((251, 251), -1)
    owners[*np.clip(spots, 0, 250).T] = np.arange(len(points))
    return owners[owners >= 0]
