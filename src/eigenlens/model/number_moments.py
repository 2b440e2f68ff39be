"""The moments of supplementary numbers with the scores, in memory that is linear in both."""

from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.linalg.moments import ratio


class NumberMoments(NamedTuple):
    """For each of m numbers x and k scores s, over the rows that have the number."""

    weight: Floats  # (m, 1) Σw
    weight_square: Floats  # (m, 1) Σw²
    x_mean: Floats  # (m, 1)
    s_mean: Floats  # (m, k)
    xx: Floats  # (m, 1) sums of squares and products about those means
    ss: Floats  # (m, k)
    xs: Floats  # (m, k)

    @classmethod
    def of(cls, numbers: Floats, scores: Floats, weights: Floats) -> "NumberMoments":
        w = ~np.isnan(numbers.T) * weights
        weight = w.sum(axis=1, keepdims=True)
        # About one of its own values, a constant column is exactly zero.
        shift = np.nan_to_num(np.fmax.reduce(numbers))[:, None]
        x = np.nan_to_num(numbers.T - shift)
        offset = ratio(np.vecdot(w, x)[:, None], weight)
        x -= offset
        centre = ratio(weights @ scores, weights.sum())
        s = scores - centre
        s_offset, weighted = ratio(w @ s, weight), w * x
        return cls(
            weight,
            np.vecdot(w, w)[:, None],
            shift + offset,
            centre + s_offset,
            np.vecdot(weighted, x)[:, None],
            w @ s**2 - weight * s_offset**2,
            weighted @ s,
        )

    def merged(self, other: "NumberMoments") -> "NumberMoments":
        """By the formula of Chan, Golub and LeVeque."""
        weight = self.weight + other.weight
        share = ratio(other.weight, weight)
        dx = other.x_mean - self.x_mean
        ds = other.s_mean - self.s_mean
        between = self.weight * share
        return NumberMoments(
            weight,
            self.weight_square + other.weight_square,
            self.x_mean + dx * share,
            self.s_mean + ds * share,
            self.xx + other.xx + between * dx**2,
            self.ss + other.ss + between * ds**2,
            self.xs + other.xs + between * dx * ds,
        )

    @property
    def correlations(self) -> Floats:
        """NaN for a number that is constant."""
        with np.errstate(all="ignore"):
            return np.clip(self.xs / np.sqrt(self.xx) / np.sqrt(self.ss), -1, 1)

    @property
    def n_effective(self) -> Floats:
        return np.asarray(ratio(self.weight**2, self.weight_square))
