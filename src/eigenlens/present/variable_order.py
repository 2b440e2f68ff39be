"""Whether the variables have an order of their own, as wavelengths, maturities and months do."""

import re
from collections.abc import Sequence

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model

_FEWEST_ON_A_CURVE = 41  # fewer variables can each have a row of their own
_NUMBER = re.compile(r"\D*?(-?\d+(?:\.\d+)?)\D*")
_BARE_NUMBER = re.compile(r"X?(-?\d+(?:\.\d+)?) ?(nm|hz|khz|cm|mm|m|km|h|min|s|ms|%)?", re.I)
_DURATION = re.compile(
    r"\D*?(\d+(?:\.\d+)?)[ _-]?(d(?:ay)?|w(?:k|eek)?|mo?|month|yr?|year)s?", re.I
)
_DAYS_IN = {"d": 1, "w": 7, "m": 30.4, "y": 365.2}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def has_natural_order(model: Model) -> bool:
    """Whether the variables' names or correlations show an order that sorting would destroy."""
    if model.p >= _FEWEST_ON_A_CURVE or model.preparation.categories:
        return curve_positions(model) is not None
    names = [str(name).strip() for name in model.variables]
    return model.p >= 3 and (_name_a_scale(names) or _correlations_decay(model))


def curve_positions(model: Model) -> Floats | None:
    """Where each variable lies along a curve, if they are many and neighbours are alike.

    That is the number in its name where those rise or fall throughout, and else its place.
    """
    if model.p < _FEWEST_ON_A_CURVE or model.preparation.categories:
        return None
    loadings = model.unrotated[:, :3]
    # In a random order, the mean squared step between neighbours is twice the variance.
    steps, spread = np.sum(np.diff(loadings, axis=0) ** 2), model.p * loadings.var(axis=0).sum()
    if not steps < 0.4 * spread:
        return None
    numbers = numbers_in_names(model)
    return np.arange(float(model.p)) if numbers is None else numbers


def numbers_in_names(model: Model) -> Floats | None:
    """The number in each variable's name, if they rise or fall throughout."""
    found = [_NUMBER.fullmatch(str(name)) for name in model.variables]
    numbers = np.array([float(match[1]) if match else np.nan for match in found])
    return numbers if _is_monotonic(numbers) else None


def _is_monotonic(numbers: Floats | Sequence[float]) -> bool:
    steps = np.diff(numbers)
    return bool(np.all(steps > 0) or np.all(steps < 0))


def _name_a_scale(names: list[str]) -> bool:
    """Months in their order, durations such as 6M and 2Y, or numbers that do not just count."""
    starts = [name[:3].lower() for name in names]
    if set(starts) <= set(_MONTHS):
        return bool(np.all(np.diff([_MONTHS.index(start) for start in starts]) % 12 == 1))
    durations = [match for name in names if (match := _DURATION.fullmatch(name))]
    if len(durations) == len(names):
        return _is_monotonic([float(each[1]) * _DAYS_IN[each[2][0].lower()] for each in durations])
    numbers = [float(match[1]) for name in names if (match := _BARE_NUMBER.fullmatch(name))]
    if len(numbers) < len(names):
        return False
    only_count = numbers[0] in (0, 1) and np.all(np.diff(numbers) == 1)
    return _is_monotonic(numbers) and not only_count


def _correlations_decay(model: Model) -> bool:
    """Guttman's simplex: the further apart two variables stand, the less they correlate.

    In a random order, or one by scales of a questionnaire, about half of the steps away from the
    diagonal fall.
    """
    if not model.has_matrix or model.varying < 5:
        return False
    matrix = model.correlation_matrix
    beyond_diagonal = np.triu_indices(len(matrix) - 1, 1)
    steps = [np.diff(each, axis=1)[beyond_diagonal] for each in (matrix, matrix[::-1, ::-1])]
    return bool(np.mean(np.concatenate(steps) < 0) >= 0.85)
