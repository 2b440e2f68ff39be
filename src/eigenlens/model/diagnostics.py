"""Whether the variables suit a PCA, and whether the kept components are enough."""

from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model

_NO_TEST = (np.nan, np.nan, np.nan)


class Diagnostics(NamedTuple):
    """NaN wherever a statistic does not apply, and `notes` then says why."""

    kmo: float
    kmo_by_variable: Floats
    bartlett: tuple[float, float, float]  # χ², df, p
    sufficiency: tuple[float, float, float]
    notes: tuple[str, ...]


def diagnose(model: Model) -> Diagnostics:
    from eigenlens.stats.adequacy import bartlett, is_singular, kmo, sufficiency

    by_variable = np.full(model.p, np.nan)
    reason = None
    if not model.options.center:
        reason = "the columns were not centred, so the matrix holds no correlations"
    elif model.varying < 2:
        reason = "only one variable varies"
    elif model.max_rank < model.varying or is_singular(model.correlation_matrix):
        reason = (
            "the matrix is singular. There are too few rows, or some variables are "
            "combinations of others"
        )
    if reason:
        note = f"KMO, Bartlett's test and the test of sufficiency do not apply: {reason}."
        return Diagnostics(np.nan, by_variable, _NO_TEST, _NO_TEST, (note,))
    correlation, live, n = model.correlation_matrix, model.deviations > 0, model.n_effective
    overall, by_variable[live] = kmo(correlation)
    if n is None:
        note = "The tests do not apply, as the number of rows is unknown. Give n_obs."
        return Diagnostics(overall, by_variable, _NO_TEST, _NO_TEST, (note,))
    loadings = model.unrotated[live] / model.deviations[live, None]
    enough = sufficiency(correlation, loadings @ loadings.T, model.k, n)
    notes: tuple[str, ...] = ()
    if np.isnan(enough[2]):
        notes = ("The test of sufficiency does not apply: it has no degrees of freedom left.",)
    return Diagnostics(overall, by_variable, bartlett(correlation, n), enough, notes)
