"""The plane of a map: its two components, or the single one of a fit that has no other."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.names import shortened
from eigenlens.plot.canvas import NAME_WIDTH, Key, axes, ems_below
from eigenlens.plot.labels import Labels
from eigenlens.plot.row_sample import mapped_fit
from eigenlens.plot.style import Theme, verbatim

WIDTH = 5.2  # inches


def place_of(component: Any, names: list[str]) -> int:
    """The column of a component that is given by its name, or by its number from 1."""
    if isinstance(component, str) and component in names:
        return names.index(component)
    if isinstance(component, Integral) and 1 <= int(component) <= len(names):
        return int(component) - 1
    raise InputError(
        "unknown-component",
        "There is no component {component:quoted}: the fit has {names:count component}, numbered "
        "from 1 and named {names:list}. Choose among those, or fit with more.",
        component=component,
        names=names,
    )


class Plane(NamedTuple):
    fit: PCAResult
    pair: list[int]  # or one alone
    kept: int

    @classmethod
    def of(cls, fit: PCAResult, components: Any = (1, 2)) -> "Plane":
        drawn = mapped_fit(fit)
        if np.shape(components) == (2,):
            if drawn.n_components == 1 and tuple(components) == (1, 2):
                return cls(drawn, [0], 1)
            pair = [place_of(each, drawn.model.names) for each in components]
            if pair[0] != pair[1]:
                return cls(drawn, pair, fit.n_components)
        raise InputError(
            "bad-components",
            "`components` must be two different numbers like (1, 3), not {given:quoted}.",
            given=components,
        )

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def flat(self) -> bool:
        return len(self.pair) == 1

    @property
    def correlations(self) -> Floats:
        """(2, 2) Of the two components."""
        return self.model.component_correlations[np.ix_(self.pair, self.pair)]

    @property
    def supplementary_correlations(self) -> Floats:
        """(numbers, k) Of the supplementary numbers, with every component."""
        supplementary = self.fit.supplementary_tables
        if supplementary is None:
            return np.empty((0, self.model.k))
        return np.nan_to_num(supplementary.correlations)

    def title(self, j: int) -> str:
        share = self.model.variances[j] / self.model.total
        percent = "under 0.1%" if share < 0.0005 else f"{share:.1%}"
        name = shortened(self.model.names, NAME_WIDTH)[j]
        return f"{name} ({percent})" if j < self.kept else f"{name} ({percent}, not kept)"

    def remarks(self) -> list[str]:
        if self.flat:
            return ["The fit has one component."]
        if not self.model.oblique:
            return []
        r = self.correlations[0, 1]
        return [f"The two components correlate {r:z.2f}, but are drawn at right angles."]

    def is_on(self, ax: Axes | None) -> bool:
        """Whether these axes hold an earlier map of this plane."""
        mapped = isinstance(ax, Axes) and any(isinstance(each, Labels) for each in ax.artists)
        return mapped and ax is not None and ax.get_xlabel() == self.title(self.pair[0])

    def frame(
        self,
        ax: Axes | None,
        points: Floats,
        margin: float = 0.07,
        width: float | None = None,
        right: float = 1,
        keys: Sequence[Key] = (),
    ) -> Axes:
        """Axes that hold these points (m, 2) and the origin, at equal scales if both are scores."""
        low, high = np.minimum(points.min(axis=0), 0), np.maximum(points.max(axis=0), 0)
        padding = margin * np.where(high > low, high - low, 1)
        low, high = low - padding, high + padding
        if ax is not None and self.is_on(ax):
            low, high = np.minimum(low, ax.viewLim.min), np.maximum(high, ax.viewLim.max)
        span = high - low
        if not self.flat:  # widen the shorter side, since stretching it would falsify angles
            span = np.maximum(span, [span[1] / 1.05, span[0] * 0.55])
        shape = 0.8 if self.flat else span[1] / span[0]
        width = width or WIDTH * (0.85 / shape) ** 0.35  # a low map may be wider
        ax = axes(ax, width, width * shape, right=right, below=ems_below(ax, keys))
        ends = (low + high) / 2 + np.outer([-0.5, 0.5], span)
        ax.set(xlim=ends[:, 0], ylim=ends[:, 1])
        titles = [self.title(j) for j in self.pair]
        rule: dict[str, Any] = {"color": Theme.current().faint, "linewidth": 0.7, "zorder": 1}
        ax.set_xlabel(titles[0], **verbatim(titles))
        ax.axvline(0, **rule)
        if not self.flat:
            ax.set_ylabel(titles[1], **verbatim(titles))
            ax.axhline(0, **rule)
            ax.set_aspect("equal")
        return ax
