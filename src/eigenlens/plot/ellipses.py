"""Ellipses on a map: round each group, round each group's mean, or round the model's normal rows.

In two dimensions the quantiles of χ² and of Hotelling's T² have closed forms.
"""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.supplementary import NO_LEVEL
from eigenlens.names import listing
from eigenlens.plot.grouping import Groups
from eigenlens.plot.indices import Mask
from eigenlens.plot.labels import Labels
from eigenlens.plot.style import DASHES, Theme

_FEWEST_ROWS = 5
_MEANINGS = {
    "rows": "Each ellipse holds 95% of its group's rows, if they are normal.",
    "mean": "Each ellipse bounds its group's mean, with 95% confidence.",
}


class Ellipses(NamedTuple):
    outlines: list[Floats]
    colors: list[str | None]  # None for the model's
    remarks: list[str]

    @classmethod
    def none(cls, *remarks: str) -> "Ellipses":
        return cls([], [], list(remarks))

    @classmethod
    def of_groups(
        cls, kind: str, scores: Floats, groups: Groups, colors: list[str], random: Mask
    ) -> "Ellipses":
        """From the rows that were drawn at `random`, as the others are there for standing out."""
        found, small = cls.none(), []
        for level, name in enumerate(groups.levels):
            if name == NO_LEVEL:
                continue
            own = scores[random & (groups.codes == level)]
            if (n := len(own)) < _FEWEST_ROWS:
                small.append(name)
                continue
            square = -2 * np.log(0.05) if kind == "rows" else _t2_quantile(0.95, n) / n
            found.outlines.append(_outline(own.mean(axis=0), square * np.cov(own.T)))
            found.colors.append(colors[level])
        if not found.outlines:
            return cls.none(
                f"The groups are too small for ellipses, which need {_FEWEST_ROWS} rows."
            )
        found.remarks.append(_MEANINGS[kind])
        if small:
            verb = "is" if len(small) == 1 else "are"
            found.remarks.append(
                f"{listing(small, 3)} {verb} too small for one, which needs {_FEWEST_ROWS} rows."
            )
        return found

    @classmethod
    def of_model(cls, model: Model, pair: list[int], units: Floats, level: float) -> "Ellipses":
        """Its `normal_region` on a pair of components, whose scores are drawn in these units."""
        if (shape := normal_region(model, level)) is None:
            return cls.none("The fit has too few rows for an ellipse.")
        outline = _outline(np.zeros(2), shape[np.ix_(pair, pair)] / np.outer(units, units))
        remark = (
            f"The ellipse is the model's {100 * level:g}% limit of Hotelling's T² on these two "
            "components, for normal rows."
        )
        return cls([outline], [None], [remark])

    def draw(self, labels: Labels) -> None:
        ax, theme = labels.ax, Theme.current()
        for outline, color in zip(self.outlines, self.colors, strict=True):
            fill = to_rgba(color or theme.ink, 0.05)
            ax.add_artist(Polygon(outline, fc=fill, lw=0, in_layout=False, zorder=1))
            (line,) = ax.plot(*outline.T, "-", linewidth=0.8, zorder=3.5, in_layout=False)
            if color is None:
                line.set(color=theme.ink, dashes=DASHES)
            else:
                line.set(color=theme.legible(color))
            labels.avoid_lines(outline[:-1:3], outline[3::3], 0.005)


def normal_region(model: Model, level: float) -> Floats | None:
    """(k, k) S. On two components, a share `level` of new normal rows x has x' S⁻¹ x < 1, with S
    cut to that pair. None where the fit has too few rows."""
    n = model.n_effective or 0
    if n < _FEWEST_ROWS:
        return None
    deviations = np.sqrt(model.variances * (n - model.options.ddof) / (n - 1))
    covariance = model.component_correlations * np.outer(deviations, deviations)
    return np.asarray(covariance * _t2_quantile(level, n) * (n + 1) / n)


def _t2_quantile(level: float, n: float) -> float:
    """2(n - 1) / (n - 2) times the quantile of F(2, n - 2)."""
    return float((n - 1) * np.expm1(-2 / (n - 2) * np.log1p(-level)))


def _outline(centre: Floats, shape: Floats) -> Floats:
    """The points x with (x - centre)' shape⁻¹ (x - centre) = 1."""
    angles = np.linspace(0, 2 * np.pi, 91)
    squares, directions = np.linalg.eigh(shape)
    half_axes = directions * np.sqrt(np.maximum(squares, 0))
    return np.asarray(centre + np.c_[np.cos(angles), np.sin(angles)] @ half_axes.T)
