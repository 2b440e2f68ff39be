"""Each component's items as a scale, with Cronbach's alpha."""

from typing import NamedTuple

import numpy as np

from eigenlens.errors import UnavailableError
from eigenlens.model.model import Model


class Scale(NamedTuple):
    items: np.ndarray  # the variables that load most on one component
    alpha: float  # NaN for fewer than two


def scales(model: Model) -> list[Scale]:
    """Standardised alpha is m/(m - 1) · (1 - m/s), where s sums the m items' correlations.

    An item that loads negatively is reversed first.
    """
    if not model.options.center:
        raise UnavailableError(
            "alpha-uncentred", "Alpha needs correlations, and a fit with `center=False` has none."
        )
    varying = np.flatnonzero(model.scaling.multipliers)
    loadings = model.loadings[varying]
    main = np.abs(loadings).argmax(axis=1)
    if model.preparation.categories:  # the levels of one question are not so many items
        main[varying >= model.preparation.n_numbers] = -1
    found = []
    for j in range(model.k):
        items = np.flatnonzero(main == j)
        keys, m = np.sign(loadings[items, j]), len(items)
        total = keys @ model.correlation_matrix[np.ix_(items, items)] @ keys
        alpha = m / (m - 1) * (1 - m / total) if m > 1 and total > 0 else np.nan
        found.append(Scale(varying[items], float(alpha)))
    return found
