"""The groups' centroids from a fit's first pass, which spares a streamed table a second."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from eigenlens.data.source import Block, Relay, Source, T
from eigenlens.model.model import Model
from eigenlens.model.supplementary import (
    LevelSums,
    SupplementaryTables,
    describe,
    level_sums,
    merge_levels,
)


class GroupSums(Relay):
    """Sums the variables by group. Scores are linear in complete rows, so that gives theirs."""

    def __init__(self, inner: Source, groups: tuple[Hashable, ...]) -> None:
        super().__init__(inner)
        self.n_rows, self._groups = inner.n_rows, groups
        self._sums: LevelSums | None = None

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        if self._sums is not None:
            return self.inner.fold(kernel, merge, work)
        both = self.inner.fold(
            partial(_with_levels, kernel, self._groups), partial(_both, merge), work
        )
        result: T = both[0]
        self._sums = both[1]
        return result

    def described(self, model: Model) -> SupplementaryTables:
        assert self._sums is not None and model.n_effective is not None
        means, weights = model.scaling.means, model.coefficients
        sums: LevelSums = {
            name: {
                level: np.r_[x[0], (x[1:] - x[0] * means) @ weights] for level, x in levels.items()
            }
            for name, levels in self._sums.items()
            if levels
        }
        n, k = model.n_effective, model.k
        variance = model.variances * (n - model.options.ddof) / n
        return describe(None, sums, np.zeros(k), variance, n)


def _with_levels(kernel: Callable[[Block], T], groups: Any, block: Block) -> tuple[T, LevelSums]:
    return kernel(block), level_sums(block, groups)


def _both(merge: Callable[[T, T], T], a: Any, b: Any) -> tuple[T, LevelSums]:
    return merge(a[0], b[0]), merge_levels(a[1], b[1])
