"""How many components: each rule, for the solver and for the table of them side by side."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.linalg.scaling import Scaling
from eigenlens.model.estimation import Estimation
from eigenlens.model.model import Model
from eigenlens.options import Options
from eigenlens.prepare.preparation import Preparation
from eigenlens.prepare.steps import parse_step
from eigenlens.stats import category_noise
from eigenlens.stats.null_model import NullModel, WeightHistogram
from eigenlens.stats.retention import broken_stick, leading_above, velicer_map

AUTO_SHARE = 0.9


def resolve_auto(
    options: Options, n: float | None, cross_validated: bool = False
) -> int | float | str | None:
    """What `n_components` comes to, with "auto" replaced."""
    if options.n_components != "auto":
        return options.n_components
    if not _noise_is_uncorrelated(options):
        return "cv" if cross_validated else AUTO_SHARE
    return "kaiser" if n is None else "parallel"


def chosen_rule(model: Model) -> int | float | str | None:
    """The count, share or rule by which a model's components were kept."""
    return resolve_auto(model.options, model.n_effective, model.cross_validation is not None)


def _noise_is_uncorrelated(options: Options) -> bool:
    """Whether independent columns give an identity matrix, but for sampling error."""
    return options.standardised and not any(parse_step(text).smooths for text in options.prepare)


@dataclass(frozen=True)
class Rules:
    """The rules that go by eigenvalues, with what they must know of how the matrix was made.

    Eigenvalues come and go as shares of the total variance, largest first.
    """

    options: Options
    preparation: Preparation
    estimation: Estimation
    scaling: Scaling
    n: float | None  # effective rows
    max_rank: int

    @classmethod
    def of(cls, model: Model) -> "Rules":
        facts = model.estimation, model.scaling, model.n_effective, model.max_rank
        return cls(model.options, model.preparation, *facts)

    @property
    def dimensions(self) -> int:
        """How many eigenvalues share the variance: in a wide table, one for each row but one."""
        if self.n is None:
            return self.max_rank
        rows = min(self.n, self.estimation.noise_rows or self.n)
        return max(min(self.max_rank, ceil(rows - 1e-6) - self.options.center), 1)

    @property
    def is_much_noisier(self) -> bool:
        """Whether filled gaps or heavy rows make components that a rule for complete rows of equal
        weight would believe. The stick and MAP then keep no more than beat noise."""
        if self.n is None:
            return False
        filled = self.estimation.missing in ("em", "impute") and self.estimation.gap_share > 0.05
        return filled or self.null_model().whole_stretch > 1.1

    def count(self, choice: float | str, shares: Floats) -> int | None:
        """What a share of the variance or a named rule keeps, or None if it lacks its input."""
        if not isinstance(choice, str):
            return _count_to_reach(choice, shares)
        limits = self.thresholds(choice, shares)
        return None if limits is None else leading_above(shares, limits)

    def thresholds(self, rule: str, shares: Floats) -> Floats | None:
        """What each of these eigenvalues must pass, as far as that is known."""
        if rule == "kaiser":
            return np.full(len(shares), 1 / self.dimensions)
        if rule == "broken-stick":
            stick = broken_stick(self.dimensions, len(shares))
            noise = self.thresholds("parallel", shares) if self.is_much_noisier else None
            return stick if noise is None else np.maximum(stick[: len(noise)], noise[: len(stick)])
        limits, tested = self._noise(len(shares)), self.estimation.test_spectrum
        if limits is None or tested is None:
            return limits
        # Filling the gaps strengthens whatever is there, noise included. So a component must
        # beat noise in the matrix from before, as well as in its own.
        known = min(len(limits), len(tested))
        gains = shares[:known] / np.maximum(tested[:known], 1e-12)
        return np.minimum(limits[:known] * np.maximum(gains, 1), 1)

    def null_model(self) -> NullModel:
        """Noise, estimated as this matrix was. The number of rows must be known."""
        assert self.n is not None
        estimation, varying = self.estimation, self.scaling.multipliers > 0
        levels, counts = estimation.weight_levels, estimation.weight_counts
        errors, weights = estimation.pair_errors, self.preparation.weights
        return NullModel(
            estimation.noise_rows or self.n,
            int(np.count_nonzero(varying)),
            self.options.seed,
            None if errors is None else errors[np.ix_(varying, varying)],
            estimation.noise_stretch,
            None if levels is None or counts is None else WeightHistogram(levels, counts),
            None if weights is None else weights[varying],
        )

    def _noise(self, count: int) -> Floats | None:
        """The 95th percentile of each of the first eigenvalues of noise."""
        if self.n is None or not _noise_is_uncorrelated(self.options):
            return None
        null, preparation = self.null_model(), self.preparation
        if not preparation.categories:
            limits = null.shares(count)
        elif len(preparation.variables) <= category_noise.MOST_VARIABLES:
            limits = category_noise.noise_shares(preparation, null.rows, count, null.seed)
            limits = limits + (null.whole_stretch - 1) * np.maximum(limits - 1 / self.max_rank, 0)
        else:
            return None
        return None if limits is None else limits * _closure(preparation)


def _closure(preparation: Preparation) -> float:
    """Rows that are brought to one sum or length lose a dimension, and the rest share its part."""
    widths = zip(preparation.steps, map(len, preparation.chain.names), strict=False)
    return float(np.prod([p / max(p - 1, 1) for step, p in widths if step.needs_whole_row]))


def _count_to_reach(wanted: float, shares: Floats) -> int:
    running = np.cumsum(shares)
    enough = int(np.searchsorted(running, wanted - 1e-12)) + 1
    if enough <= len(shares) or shares[-1] <= 0:
        return enough
    # The components to come are no larger than the last, so it takes at least this many more.
    return len(shares) + int(min(np.ceil((wanted - running[-1]) / shares[-1]), 1e9))


def mean_eigenvalue(model: Model) -> float:
    """What Kaiser's rule compares with: 1 for the correlations of a table with enough rows."""
    return model.total / Rules.of(model).dimensions


def noise_line(model: Model, count: int) -> Floats | None:
    """What the first eigenvalues must pass in parallel analysis, where that applies."""
    shares = model.known_eigenvalues[:count] / model.total
    limits = Rules.of(model).thresholds("parallel", np.pad(shares, (0, count - len(shares))))
    return None if limits is None else limits * model.total


def map_count(model: Model) -> int | None:
    """Velicer's count, or None for indicators, which correlate by construction.

    With under two rows to a variable it often finds a component in noise, so there it keeps none
    unless the first beats noise.
    """
    if model.preparation.categories:
        return None
    count, rules = int(velicer_map(model.correlation_matrix)[1]), Rules.of(model)
    few_rows = rules.n is not None and rules.n < 2 * model.varying
    if not (count and (few_rows or rules.is_much_noisier)):
        return count
    # MAP is of the correlations, however the fit was centred and scaled.
    matrix, weights = model.correlation_matrix, model.preparation.weights
    if weights is not None:
        roots = np.sqrt(weights[model.scaling.multipliers > 0])
        matrix = matrix * np.outer(roots, roots)
    shares = np.linalg.eigvalsh(matrix)[::-1][:count] / matrix.trace()
    rules = replace(rules, options=replace(model.options, center=True, scale=True))
    above_noise = rules.count("parallel", shares)
    if above_noise is None or (above_noise and not rules.is_much_noisier):
        return count
    return above_noise


def counts_by_rule(model: Model, map_up_to: float = np.inf) -> dict[str, int | None]:
    """What each rule would keep, or None where it lacks its input."""
    rules, shares = Rules.of(model), model.known_eigenvalues / model.total
    chosen = chosen_rule(model)
    answers: dict[str, int | None] = {}
    for rule in ("parallel", "kaiser", "broken-stick", "map"):
        if rule == chosen:
            answers[rule] = model.rule_count
        elif rule == "map":
            answers[rule] = map_count(model) if model.has_matrix and model.p <= map_up_to else None
        else:
            count = rules.count(rule, shares)
            answers[rule] = count if count != len(shares) or model.has_spectrum else None
    return answers
