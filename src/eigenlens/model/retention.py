"""How many components: each rule, for the solver and for the table of them side by side."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.options import Options

AUTO_SHARE = 0.9
Rule = Callable[[Floats], int]


def resolved(options: Options, n: float | None) -> int | float | str | None:
    """What `n_components` comes to, with "auto" replaced."""
    if options.n_components != "auto":
        return options.n_components
    if not options.standardised:
        return AUTO_SHARE
    return "kaiser" if n is None else "parallel"


def thresholds(rule: str, n: float | None, p: int, seed: int, count: int) -> Floats | None:
    """The share of the variance that each of the first components must pass, if that is known."""
    from eigenlens.stats.retention import broken_stick, noise_eigenvalues

    if rule == "kaiser":
        return np.full(count, 1 / p)
    if rule == "broken-stick":
        return broken_stick(p, count)
    return None if n is None else noise_eigenvalues(n, p, count=count, seed=seed) / p


def noise_line(model: Model, count: int) -> Floats | None:
    """The 95th percentile of the first eigenvalues of noise, where parallel analysis applies."""
    if not model.options.standardised:
        return None
    shares = thresholds("parallel", model.n_effective, model.varying, model.options.seed, count)
    return None if shares is None else shares * model.total


def rule_of(choice: float | str, n: float | None, p: int, seed: int) -> Rule:
    """The rule for a share of the variance, or for any name but "map"."""
    return (
        partial(_above, choice, n, p, seed) if isinstance(choice, str) else partial(_share, choice)
    )


def _above(rule: str, n: float | None, p: int, seed: int, shares: Floats) -> int:
    from eigenlens.stats.retention import leading_above

    limits = thresholds(rule, n, p, seed, len(shares))
    return 0 if limits is None else leading_above(shares, limits)


def _share(wanted: float, shares: Floats) -> int:
    running = np.cumsum(shares)
    enough = int(np.searchsorted(running, wanted - 1e-12)) + 1
    if enough <= len(shares) or shares[-1] <= 0:
        return enough
    # The components to come are no larger than the last, so it takes at least this many more.
    return len(shares) + int(min(np.ceil((wanted - running[-1]) / shares[-1]), 1e9))


def map_count(correlation: Floats) -> int:
    from eigenlens.stats.retention import velicer_map

    return int(velicer_map(correlation)[1])


def counts(model: Model, map_up_to: float = np.inf) -> dict[str, int | None]:
    """What each rule would keep, or None where it lacks its input."""
    shares = model.known_eigenvalues / model.total
    chosen = resolved(model.options, model.n_effective)
    answers: dict[str, int | None] = {}
    for rule in ("parallel", "kaiser", "broken-stick", "map"):
        if rule == chosen:
            answers[rule] = model.rule_count
        elif rule == "map":
            known = model.has_matrix and model.p <= map_up_to
            answers[rule] = map_count(model.correlation_matrix) if known else None
        elif rule == "parallel" and noise_line(model, 1) is None:
            answers[rule] = None
        else:
            count = _above(rule, model.n_effective, model.varying, model.options.seed, shares)
            answers[rule] = count if count < len(shares) or model.has_spectrum else None
    return answers
