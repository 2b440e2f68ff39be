"""Whether the variables suit a PCA, and whether the kept components are enough."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.retention import Rules
from eigenlens.notes import Note
from eigenlens.stats import adequacy
from eigenlens.stats.null_model import NullModel
from eigenlens.wording import Audience

Test = tuple[float, float, float]  # χ², df, p
_NO_TEST = (np.nan, np.nan, np.nan)
# In standard deviations of χ². A bias this large takes a test at 5% to one at 7.4%.
_TOLERATED_BIAS = 0.2


class Diagnostics(NamedTuple):
    """NaN wherever a statistic does not apply, and `notes` then says why."""

    kmo: float
    kmo_by_variable: Floats
    bartlett: Test
    sufficiency: Test
    notes: tuple[str, ...]


def diagnose(model: Model, audience: Audience = Audience.PYTHON) -> Diagnostics:
    by_variable = np.full(model.p, np.nan)
    overall, bartlett, sufficiency = np.nan, _NO_TEST, _NO_TEST
    if obstacle := _obstacle(model):
        notes = [obstacle]
    elif _is_singular(model):  # a repair's doing, as there are rows enough
        cause = _cause_of_more_noise(model, Rules.of(model).null_model())
        bartlett, notes = _bartlett(model, cause or "the matrix's repair")
        notes.insert(0, Note("adequacy-singular-estimate"))
    else:
        overall, by_variable[model.deviations > 0] = adequacy.kmo(model.correlation_matrix)
        bartlett, sufficiency, notes = _tests(model)
    texts = tuple(note.text(audience) for note in notes)
    return Diagnostics(overall, by_variable, bartlett, sufficiency, texts)


def _obstacle(model: Model) -> Note | None:
    """Why none of the statistics applies."""
    if not model.options.center:
        return Note("adequacy-uncentred")
    if model.varying < 2:
        return Note("adequacy-one-variable")
    if model.preparation.categories:
        return Note("adequacy-categories")
    repaired = any(note.code == "estimate-repaired" for note in model.notes)
    return Note("adequacy-singular") if not repaired and _is_singular(model) else None


def _is_singular(model: Model) -> bool:
    if model.max_rank < model.varying:
        return True
    # Products in float32 leave a dependence among the columns with an eigenvalue up to this.
    rounding = 2e-5 if model.route.precision == "float32" else 0
    return adequacy.is_singular(model.correlation_matrix - rounding * np.eye(model.varying))


def _tests(model: Model) -> tuple[Test, Test, list[Note]]:
    """Bartlett's test, the test of sufficiency, and notes."""
    n, correlation = model.n_effective, model.correlation_matrix
    if n is None:
        return _NO_TEST, _NO_TEST, [Note("adequacy-no-rows")]
    cause = _cause_of_more_noise(model, Rules.of(model).null_model())
    bartlett, notes = _bartlett(model, cause)
    if cause:
        return bartlett, _NO_TEST, [*notes, Note("sufficiency-unknown", cause=cause)]
    varying = model.deviations > 0
    loadings = model.unrotated[varying] / model.deviations[varying, None]
    sufficiency = adequacy.sufficiency(correlation, loadings @ loadings.T, model.k, n)
    if np.isnan(sufficiency[2]):
        notes.append(Note("sufficiency-no-df"))
    return bartlett, sufficiency, notes


def _cause_of_more_noise(model: Model, null: NullModel) -> str | None:
    """What makes the correlations noisier than those of complete rows, by enough to matter."""
    assert model.n_effective is not None
    estimation, p = model.estimation, null.p
    if estimation.information is not None:
        return "the polychoric correlations"
    # χ² grows with the correlations' mean variance, and its standard deviation is √(2 df).
    if estimation.present is not None:
        # Filled cells lend their components a little more, to the same order as the gaps' share.
        excess = null.mean_variance * model.n_effective - 1
        excess += estimation.gap_share * model.k if estimation.missing == "impute" else 0
        if excess * sqrt(p * (p - 1)) / 2 > _TOLERATED_BIAS:
            return "the missing values"
    if null.weights is not None:
        # Equal weights have Σw³ = (Σw²)². An excess skews the matrix, and makes the squared
        # correlations of a variable rise and fall together.
        w2, w3, w4 = (null.weights.power_sum(power) for power in (2, 3, 4))
        bias, spread = p * p / 3 * (w3 / w2 - w2), p * (w4 / w2**2 - 2 * w3 / w2 + w2)
        if max(bias, 1.645 * spread) > _TOLERATED_BIAS:
            return "the unequal weights"
    return None


def _bartlett(model: Model, cause: str | None) -> tuple[Test, list[Note]]:
    """Bartlett's own statistic where it holds its level, and otherwise the sum of squares."""
    n, p, correlation = model.n_effective, model.varying, model.correlation_matrix
    assert n is not None
    if steps := [step.text for step in model.preparation.steps if step.needs_whole_row]:
        return _NO_TEST, [Note("bartlett-after-step", step=steps[0])]
    if cause is None and adequacy.bartlett_bias(n, p) <= _TOLERATED_BIAS:
        return adequacy.bartlett(correlation, n), []
    cause = cause or "the few rows for each variable"
    under_noise = Rules.of(model).null_model().squared_correlations()
    if under_noise is None:
        return _NO_TEST, [Note("bartlett-unknown", cause=cause)]
    total = model.estimation.squared_correlations
    total = adequacy.squared_correlations(correlation, n) if total is None else total
    test = adequacy.sum_of_squares_test(total, p, *under_noise)
    return test, [Note("bartlett-by-squares", cause=cause)]
