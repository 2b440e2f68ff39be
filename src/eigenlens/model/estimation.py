"""How a model's matrix was estimated, which its tests, rules, limits and filling must allow for."""

from typing import NamedTuple

from eigenlens.data.storage import Floats


class Estimation(NamedTuple):
    """A model file holds each field, so they are numbers, text and arrays, and none is a row's.

    The defaults describe Pearson's correlations of complete rows of equal weight.
    """

    missing: str | None = None  # what was done about gaps: "pairwise", "em", "impute" or "drop"
    present: Floats | None = None  # (p,): the share of each variable's cells that were not gaps

    # For filling the gaps of a row
    imputation_noise: float | None = None  # of the model that filled them, as a share of the trace
    ridge: Floats | None = None  # (p,): the matrix's error, as a share of each variance
    information: Floats | None = None  # (p,): how much of its normal variable an item's levels hold
    column_means: Floats | None = None  # (p,), of a fit that did not take them off

    # For drawing the matrix that noise would give. See `stats.null_model`.
    noise_rows: float | None = None  # where that is not the effective number of rows
    pair_errors: Floats | None = None  # (p, p): standard errors, over those of complete rows
    noise_stretch: float = 1.0  # what those do to the largest eigenvalue's distance from 1
    weight_levels: Floats | None = None  # a histogram of the rows' weights, if they differ
    weight_counts: Floats | None = None

    # What is compared with that noise, where the matrix analysed cannot be
    test_spectrum: Floats | None = None  # eigenvalues from before gaps were filled, as shares
    squared_correlations: float | None = None  # Σ (n - 1) r² over the pairs, each with its own n

    @property
    def fitted_gaps(self) -> bool:
        """Whether any of the rows that were fitted had missing values."""
        return self.missing not in (None, "drop")

    @property
    def gap_share(self) -> float:
        """The share of the fitted cells that were missing."""
        return 0.0 if self.present is None else 1 - float(self.present.mean())
