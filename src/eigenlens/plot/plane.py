"""The plane of a map: its two components, or the single one of a fit that has no other."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.names import counted, quoted
from eigenlens.plot.canvas import FAINT, axes
from eigenlens.plot.row_sample import mapped_fit

WIDTH = 5.2  # inches


def place_of(component: Any, count: int) -> int:
    """The column of a component that is numbered from 1."""
    if isinstance(component, Integral) and 1 <= int(component) <= count:
        return int(component) - 1
    raise InputError(
        f"There is no component {quoted(component)}: the fit has {counted(count, 'component')}, "
        "numbered from 1. Choose among those, or fit with more."
    )


class Plane(NamedTuple):
    fit: PCAResult
    pair: list[int]  # or one alone
    kept: int

    @classmethod
    def of(cls, fit: PCAResult, components: Any = (1, 2)) -> "Plane":
        drawn = mapped_fit(fit)
        if np.shape(components) != (2,) or components[0] == components[1]:
            raise InputError(
                f"components must be two different numbers like (1, 3), not {quoted(components)}."
            )
        if drawn.n_components == 1 and tuple(components) == (1, 2):
            return cls(drawn, [0], 1)
        return cls(drawn, [place_of(j, drawn.n_components) for j in components], fit.n_components)

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def flat(self) -> bool:
        return len(self.pair) == 1

    def title(self, j: int) -> str:
        share = self.model.variances[j] / self.model.total
        percent = "under 0.1%" if share < 0.0005 else f"{share:.1%}"
        return f"{self.model.names[j]} ({percent}{', not kept' * (j >= self.kept)})"

    def remarks(self) -> list[str]:
        if self.flat:
            return ["The fit has one component."]
        if not self.model.oblique:
            return []
        r = self.model.component_correlations[*self.pair]
        return [f"The two components correlate {r:z.2f}, but are drawn at right angles."]

    def frame(
        self, ax: Axes | None, points: Floats, margin: float = 0.07, width: float | None = None
    ) -> Axes:
        """Axes that hold these points (m, 2) and the origin, at equal scales if both are scores."""
        low, high = np.minimum(points.min(axis=0), 0), np.maximum(points.max(axis=0), 0)
        span = np.where(high > low, high - low, 1) * (1 + 2 * margin)
        if not self.flat:  # widen the shorter side, since stretching it would falsify angles
            span = np.maximum(span, [span[1] / 1.05, span[0] * 0.55])
        shape = 0.8 if self.flat else span[1] / span[0]
        width = width or WIDTH * (0.85 / shape) ** 0.35  # a low map may be wider
        ax = axes(ax, width, width * shape)
        ends = (low + high) / 2 + np.outer([-0.5, 0.5], span)
        ax.set(xlim=ends[:, 0], ylim=ends[:, 1], xlabel=self.title(self.pair[0]))
        ax.axvline(0, color=FAINT, linewidth=0.7, zorder=1)
        if not self.flat:
            ax.axhline(0, color=FAINT, linewidth=0.7, zorder=1)
            ax.set(aspect="equal", ylabel=self.title(self.pair[1]))
        return ax
