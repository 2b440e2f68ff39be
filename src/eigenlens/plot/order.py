"""Whether the variables follow one another, as the wavelengths of a spectrum do."""

import re

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model

_LEAST = 40  # fewer can each have a row of their own
_NUMBER = re.compile(r"\D*?(-?\d+(?:\.\d+)?)\D*")


def positions_in_order(model: Model) -> Floats | None:
    """Where each variable lies on its scale, if they are many and neighbours are alike.

    The scale is the numbers in their names where those rise or fall throughout, else their places.
    """
    if model.p <= _LEAST:
        return None
    loadings = model.unrotated[:, :3]
    # In a random order, neighbours differ by twice the variance.
    steps, spread = np.sum(np.diff(loadings, axis=0) ** 2), model.p * loadings.var(axis=0).sum()
    if not steps < 0.4 * spread:
        return None
    scale = named_positions(model)
    return np.arange(float(model.p)) if scale is None else scale


def named_positions(model: Model) -> Floats | None:
    found = [_NUMBER.fullmatch(str(name)) for name in model.variables]
    numbers = np.array([float(match[1]) if match else np.nan for match in found])
    steps = np.diff(numbers)
    return numbers if np.all(steps > 0) or np.all(steps < 0) else None
