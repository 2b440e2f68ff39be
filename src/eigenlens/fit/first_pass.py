"""What a stream's first pass gathers beside the moments, so that it need not be read again."""

from functools import partial

import numpy as np

from eigenlens.data.source import SideFold
from eigenlens.data.table import Table
from eigenlens.fit.sampling import MOST_ROWS, Sample, sample_of_block
from eigenlens.model.model import Model
from eigenlens.model.supplementary import (
    LevelSums,
    SupplementaryTables,
    describe,
    level_sums,
    merge_levels,
)
from eigenlens.options import Options


class FirstPass:
    """The estimator reads `source`. After that, the sample and the groups' sums are known."""

    def __init__(self, table: Table, options: Options) -> None:
        self.source = table.source
        self._sampling: SideFold[Sample] | None = None
        self._summing: SideFold[LevelSums] | None = None
        if table.source.in_memory:
            return
        if options.scores or options.calibrate:
            self.source = self._sampling = SideFold(self.source, sample_of_block, Sample.merged)
        if _group_sums_suffice(table, options):
            kernel = partial(level_sums, groups=table.schema.groups)
            self.source = self._summing = SideFold(self.source, kernel, merge_levels)

    def sample(self) -> Sample | None:
        """Rows from all over the table, if any are to be had without a pass."""
        if self.source.in_memory:
            return Sample.of(self.source.block, MOST_ROWS)
        sample = None if self._sampling is None else self._sampling.result
        return sample if sample is not None and sample.pieces else None

    def group_tables(self, model: Model) -> SupplementaryTables | None:
        """Scores are linear in complete rows, so a level's sum of rows gives its sum of scores."""
        by_group = None if self._summing is None else self._summing.result
        if by_group is None or model.estimation.missing is not None:
            return None
        assert model.n_effective is not None
        means, weights = model.scaling.means, model.coefficients
        sums: LevelSums = {
            name: {
                level: np.r_[x[0], (x[1:] - x[0] * means) @ weights] for level, x in levels.items()
            }
            for name, levels in by_group.items()
            if levels
        }
        n = model.n_effective
        variance = model.variances * (n - model.options.ddof) / n
        return describe(None, sums, np.zeros(model.k), variance, n)


def holds_scores(table: Table, options: Options) -> bool:
    """Whether the result will have every row's scores in memory."""
    return options.scores and not table.one_shot and not table.source.lazy


def _group_sums_suffice(table: Table, options: Options) -> bool:
    """Whether groups are all there is to describe, and nothing else would read the rows again."""
    plain = options.correlation == "pearson" and options.center and not options.robust
    linear = plain and options.missing in ("auto", "raise")
    only_groups = bool(table.schema.groups) and not table.schema.supplementary
    return linear and only_groups and not holds_scores(table, options)
