"""How a model's matrix was estimated, which its tests, rules, limits and filling must allow for."""

from typing import NamedTuple

from eigenlens.data.storage import Floats


class Estimation(NamedTuple):
    """A model file holds each field, so they are numbers, text and arrays, and none is a row's.

    The defaults describe Pearson's correlations of complete rows of equal weight. There are p
    variables, of which v vary.
    """

    missing: str | None = None  # what was done about gaps: "pairwise", "em", "impute" or "drop"
    present: Floats | None = None  # (p,): the share of each variable's cells that were not gaps

    # For filling the gaps of a row
    imputation_noise: float | None = None  # of the model that filled them, as a share of the trace
    ridge: float = 0.0  # the size of the error that gaps left in the correlation matrix
    information: Floats | None = None  # (p,): how much of its normal variable an item's levels hold

    # For drawing the matrix that noise would give. These are the fields of `NullModel`.
    noise_rows: float | None = None
    pair_errors: Floats | None = None
    noise_stretch: float = 1.0
    weight_levels: Floats | None = None
    weight_counts: Floats | None = None

    # What is compared with that noise, where the matrix analysed cannot be
    test_spectrum: Floats | None = None  # eigenvalues of the correlations before gaps were filled
    squared_correlations: float | None = None  # Σ (n - 1) r² over the pairs, each with its own n

    @property
    def gap_share(self) -> float:
        """The share of the fitted cells that were missing."""
        return 0.0 if self.present is None else 1 - float(self.present.mean())
