"""How a model's matrix was estimated, which its tests, rules and limits must allow for."""

from typing import NamedTuple


class Estimation(NamedTuple):
    """A model file holds each field, so they are numbers, text and arrays, and none is a row's."""

    missing: str | None = None  # what was done about gaps: "pairwise", "impute" or "drop"
    imputation_noise: float | None = None  # of the model that filled them, as a share of the trace
