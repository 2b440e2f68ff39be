"""How often a lasting shift is found in a sound process, and in one with a fault.

    python scripts/shift_rates.py [shifts.CONSTANT=VALUE ...]

Each process has three factors over unit noise. A fault moves one variable from the middle row on.
"""

import sys

import numpy as np
from scipy.signal import lfilter

import eigenlens as el
from eigenlens.stats import limits, shifts

RUNS = 50
# The autocorrelation of the factors and of the noise, and the degrees of freedom of a row's scale.
PROCESSES = {
    "Independent": (0, 0, None),
    "Heavy tails": (0, 0, 5),
    "Factors 0.9": (0.9, 0, None),
    "Factors 0.98": (0.98, 0.5, None),
    "All 0.7": (0.7, 0.7, None),
    "All 0.9": (0.9, 0.9, None),
}


def autoregression(n, p, lag_one, rng):
    """Stationary columns of unit variance."""
    steps = rng.standard_normal((n + 500, p)) * np.sqrt(1 - lag_one**2)
    return lfilter([1], [1, -lag_one], steps, axis=0)[500:]


def process(n, p, factors, noise, degrees, rng):
    X = autoregression(n, 3, factors, rng) @ rng.standard_normal((3, p))
    X += autoregression(n, p, noise, rng)
    return X if degrees is None else X / np.sqrt(rng.chisquare(degrees, (n, 1)) / degrees)


def rates(fitted, new, p, settings):
    """Percents of runs with a false shift and with the fault found, and the onset's error."""
    false, errors = 0, []
    for seed in range(RUNS):
        X = process(fitted + new, p, *settings, np.random.default_rng(seed))
        fit, rows = el.pca(X[:fitted], 3, seed=seed), X[fitted:]
        false += el.monitor(fit, rows, most=0).shift is not None
        rows[new // 2 :, 0] += 6
        if shift := el.monitor(fit, rows, most=0).shift:
            errors.append(abs(shift.start - new // 2))
    return 100 * false / RUNS, 100 * len(errors) / RUNS, np.median(errors or np.nan)


if __name__ == "__main__":
    limits.DRAWS = 2000
    for setting in sys.argv[1:]:
        name, value = setting.removeprefix("shifts.").split("=")
        setattr(shifts, name, float(value))
    shapes = (100, 200, 10), (500, 1000, 20), (2000, 10_000, 10)
    print("Process", *(f"{fitted:,} fitted, {new:,} new" for fitted, new, _ in shapes), sep=" | ")
    for name, settings in PROCESSES.items():
        cells = ("{:.0f}, {:.0f}, {:.0f}".format(*rates(*shape, settings)) for shape in shapes)
        print(name, *cells, sep=" | ", flush=True)
