"""Check by simulation that rules, tests and limits hold their rates under each pair of options.

    python scripts/error_rates.py            the whole grid, and the real tables
    python scripts/error_rates.py em,wide    only the rows that have both of these

It prints the tables of docs/error-rates.md, and exits with 1 if any figure is out of bounds.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations
from zlib import crc32

import numpy as np
import pandas as pd
from sklearn import datasets
from threadpoolctl import threadpool_limits

import eigenlens as el
from eigenlens.errors import InputError
from eigenlens.model.retention import chosen_rule

FACTORS, LOADING = 2, 0.75
MOST_FALSE = 0.10  # of tables of noise, in which a rule or a test may find structure
LEAST_FOUND = 0.75  # of tables with planted factors, in which their number must be found
MOST_ALARMS = 0.05  # of clean new rows; the two limits at 99% flag about 2%
NOISE_TABLES, MORE_NOISE_TABLES, PLANTED_TABLES, NEW_ROWS = 40, 260, 5, 500
FIGURES = ("rule", "others", "bartlett", "found", "alarms")
REFUSALS = ("options-clash", "gap-in-whole-row")


# The conditions


def random_gaps(share):
    return lambda rng, normal: rng.random(normal.shape) < share


def dependent_gaps(rng, normal):
    """Every second column loses 70% of its cells where the first is high."""
    gaps = (normal[:, :1] > 0.3) & (rng.random(normal.shape) < 0.7)
    gaps[:, ::2] = False
    return gaps


def dropouts(rng, normal):
    """Half of the rows stop early, as people leave a questionnaire."""
    n, p = normal.shape
    answered = np.where(rng.random(n) < 0.5, p, rng.integers(1, p, n))
    return np.arange(p) >= answered[:, None]


def ratings(normal):
    """Yes/no items with 20% yes, and skewed items of four levels."""
    values = np.digitize(normal, [0.0, 0.8, 1.5]).astype(float)
    values[:, ::3] = normal[:, ::3] > 0.84
    return values


def amounts(normal):
    return np.exp(0.25 * normal + 3)


@dataclass(frozen=True)
class Case:
    """Options, and the kind of table that calls for them. None leaves a part as it usually is."""

    options: dict = field(default_factory=dict)
    shape: tuple[int, int] | None = None
    values: Callable | None = None  # from normal variables to cells
    gaps: Callable | None = None

    def joined(self, other):
        """Both at once, or None if they set the same thing."""
        parts = {name: getattr(other, name) for name in ("shape", "values", "gaps")}
        parts = {name: part for name, part in parts.items() if part}
        if self.options.keys() & other.options.keys() or any(getattr(self, n) for n in parts):
            return None
        return replace(self, options=self.options | other.options, **parts)

    def table(self, rng, factors, n=None):
        """A frame and its options. With `n`, it has so many rows and no gaps."""
        rows, p = self.shape or (240, 12)
        normal = rng.standard_normal((n or rows, p))
        if factors:  # of alternating signs, so that no step takes them for the rows' sizes
            scores = rng.standard_normal((len(normal), factors))
            common = scores[:, np.arange(p) * factors // p] * (-1) ** np.arange(p)
            normal = LOADING * common + np.sqrt(1 - LOADING**2) * normal
        values = self.values(normal) if self.values else normal.copy()
        if self.gaps and not n:
            values[self.gaps(rng, normal)] = np.nan
        frame, options = pd.DataFrame(values).add_prefix("v"), dict(self.options)
        if options.get("mixed"):
            for j in (2, p - 3):
                frame[f"v{j}"] = np.array(["a", "b", "c"])[np.digitize(normal[:, j], [-0.4, 0.8])]
        if options.get("prepare") == "top":
            options["prepare"] = f"top:{p * 5 // 6}"
        if "weights" in options:
            frame["w"] = rng.lognormal(size=len(frame))
        if "column_weights" in options:
            options["column_weights"] = {f"v{j}": 0.5 for j in range(0, p, 2)}
        return frame, options


CASES = {
    "plain": Case(),
    "wide": Case(shape=(40, 60)),
    "gaps": Case({"missing": "auto"}, gaps=random_gaps(0.3)),
    "dependent gaps": Case({"missing": "auto"}, gaps=dependent_gaps),
    "dropouts": Case({"missing": "auto"}, gaps=dropouts),
    "pairwise": Case({"missing": "pairwise"}, gaps=random_gaps(0.2)),
    "em": Case({"missing": "em"}, gaps=random_gaps(0.2)),
    "impute": Case({"missing": "impute"}, gaps=random_gaps(0.2)),
    "drop": Case({"missing": "drop"}, gaps=lambda rng, x: rng.random(x.shape) < 0.3 / x.shape[1]),
    "weights": Case({"weights": "w"}),
    "spearman": Case({"correlation": "spearman"}),
    "polychoric": Case({"correlation": "polychoric"}, values=ratings),
    "robust": Case({"robust": True}),
    "unscaled": Case({"scale": False}),
    "uncentred": Case({"center": False}),
    "cv": Case({"n_components": "cv"}),
    "column_weights": Case({"column_weights": None}),
    "mixed": Case({"mixed": True}),
    "log": Case({"prepare": "log"}, values=np.exp),
    "total": Case({"prepare": "total"}, values=amounts),
    "clr": Case({"prepare": "clr"}, values=amounts),
    "snv": Case({"prepare": "snv"}, values=amounts),
    "top": Case({"prepare": "top"}),
    "savgol": Case({"prepare": "savgol:5:2"}, values=amounts),
}


def grid():
    """Each case and each pair of them, by name. Some pairs are refused when they are fitted."""
    cases = dict(CASES)
    for first, second in combinations(list(CASES)[1:], 2):
        if both := CASES[first].joined(CASES[second]):
            cases[f"{first}, {second}"] = both
    return cases


# The rates


def fitted(case, rng, factors, **more):
    """A fit by "auto" unless the case has a rule, its table and options, and the rule's count."""
    frame, options = case.table(rng, factors)
    fit = el.pca(frame, **{"n_components": "auto", **options, **more})
    tested = chosen_rule(fit.model) in ("parallel", "cv")  # a share of the variance claims nothing
    count = fit.model.rule_count if tested else None
    return fit, frame, options, np.nan if count is None else count


def has_structure(model):
    """Whether noise itself has a component: once smoothed, or with a large mean left in."""
    means = model.estimation.column_means
    far_from_zero = means is not None and np.abs(means * model.scaling.multipliers).min() > 0.5
    return far_from_zero or any(step.smooths for step in model.preparation.steps)


def findings(case, rng):
    """Whether the rule, the stick or MAP, and Bartlett's test find structure in noise."""
    fit, _, _, count = fitted(case, rng, 0, scores=False)
    others = el.choose_components(fit)[["broken-stick", "map"]].max()
    p_value = el.adequacy(fit).bartlett_p
    if has_structure(fit.model):
        return np.nan, np.nan, np.nan
    return np.sign(count), np.sign(others), np.nan if np.isnan(p_value) else p_value < 0.05


def recovery(case, rng):
    """Whether the planted number of factors is found, and the share of clean new rows flagged."""
    fit, frame, options, count = fitted(case, rng, FACTORS)
    if count != FACTORS:
        fit = el.pca(frame, **options | {"n_components": FACTORS})
    alarms = np.nan
    if "correlation" not in options:
        alarms = fit.outliers(case.table(rng, FACTORS, NEW_ROWS)[0])["flagged"].mean()
    if has_structure(fit.model):
        count = np.nan
    return np.nan if np.isnan(count) else count == FACTORS, alarms


def mean_known(results):
    """Each column's mean where it is not NaN."""
    return pd.DataFrame(results, dtype=float).mean().tolist()


def rates(name, case, noise_tables=NOISE_TABLES, planted_tables=PLANTED_TABLES):
    """The figures of one row of the grid. A rate that looks high is measured on more tables."""
    rng = np.random.default_rng(crc32(name.encode()))
    found = [findings(case, rng) for _ in range(noise_tables)]
    while len(found) < noise_tables + MORE_NOISE_TABLES and any(
        rate > MOST_FALSE - 0.02 for rate in mean_known(found)
    ):
        found += [findings(case, rng) for _ in range(20)]
    planted = [recovery(case, rng) for _ in range(planted_tables)]
    figures = len(found), *mean_known(found), *mean_known(planted)
    return dict(zip(("tables", *FIGURES), figures, strict=True))


def faults(figures):
    """The names of the figures that are out of bounds. NaN is a statistic that declined."""
    bad = {name: figures[name] > MOST_FALSE for name in ("rule", "others", "bartlett")}
    bad |= {"found": figures["found"] < LEAST_FOUND, "alarms": figures["alarms"] > MOST_ALARMS}
    return [name for name, is_bad in bad.items() if is_bad]


# Real tables


REAL = {
    "breast cancer": datasets.load_breast_cancer,
    "wine": datasets.load_wine,
    "diabetes": datasets.load_diabetes,
}
REAL_GAPS = {"2%": random_gaps(0.02), "20%": random_gaps(0.2), "dependent": dependent_gaps}
METHODS = ("auto", "pairwise", "em", "impute")


def with_gaps(whole, gaps, seed=0):
    standardised = (whole - whole.mean(axis=0)) / whole.std(axis=0)
    return np.where(gaps(np.random.default_rng(seed), standardised), np.nan, whole)


def filling_error(fit, table, whole):
    """The RMS error of the filled cells in standard deviations, over that of the columns' means."""
    gaps, units = np.isnan(table), whole.std(axis=0)
    errors = ((each - whole) / units for each in (fit.impute(table), np.nanmean(table, axis=0)))
    filled, means = (np.sqrt(np.mean(each[gaps] ** 2)) for each in errors)
    return filled / means


def real_figures(whole, gaps, missing):
    """The worst error of three eigenvalues, and of filling from few or many components."""
    table = with_gaps(whole, gaps)
    counts = (None, "auto", 1, 3, whole.shape[1] // 2, whole.shape[1] - 1)
    fits = [el.pca(table, count, missing=missing) for count in counts]
    eigenvalues = np.abs(fits[0].eigenvalues[:3] / el.pca(whole).eigenvalues[:3] - 1).max()
    return eigenvalues, max(filling_error(fit, table, whole) for fit in fits)


# The tables


def percent(share):
    return "" if np.isnan(share) else f"{share:.1%}" if 0 < share < 0.2 else f"{share:.0%}"


def print_grid(wanted):
    print("| Options | Tables | Rule | Stick, MAP | Bartlett | Found | Alarms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    failures = []
    for name, case in grid().items():
        if not wanted <= set(name.split(", ")):
            continue
        try:
            figures = rates(name, case)
        except InputError as error:
            if error.code not in REFUSALS:
                raise
            continue
        cells = [percent(figures[key]) for key in FIGURES]
        print(f"| {name} | {figures['tables']} | {' | '.join(cells)} |", flush=True)
        failures += [f"{name}: {fault}" for fault in faults(figures)]
    return failures


def print_real():
    print(f"\n| Table | Gaps | {' | '.join(METHODS)} |\n|---|---|{'--:|' * len(METHODS)}")
    failures = []
    for name, load in REAL.items():
        for kind, gaps in REAL_GAPS.items():
            figures = {method: real_figures(load().data, gaps, method) for method in METHODS}
            cells = [f"{error:.1%}; {filling:.2f}" for error, filling in figures.values()]
            print(f"| {name} | {kind} | {' | '.join(cells)} |", flush=True)
            failures += [f"{name}, {kind}: {m}" for m, (_, worst) in figures.items() if worst > 1]
    return failures


def main():
    warnings.simplefilter("ignore", el.EigenlensWarning)
    wanted = set(sys.argv[1].split(",")) if sys.argv[1:] else set()
    with threadpool_limits(1):
        failures = print_grid(wanted) + ([] if wanted else print_real())
    sys.exit(f"\nOut of bounds: {'; '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
