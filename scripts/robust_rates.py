"""What the robust search loses of clean rows, and how it fares against a cluster that hides.

python scripts/robust_rates.py [robust.CONSTANT=VALUE ...]
"""

import sys

import numpy as np

from eigenlens.stats import robust

TABLES = 100


def factor_table(n, p, rng):
    """Three factors over unit noise, and a fourth axis that holds only noise."""
    axes = np.linalg.qr(rng.standard_normal((p, 4))).Q.T
    deviations = np.array([4, 3, 2]) * np.sqrt(max(1, p / 40))
    factors = rng.standard_normal((n, 3)) * deviations
    return factors @ axes[:3] + rng.standard_normal((n, p)), axes[3]


def rates(n, p):
    """Percents: of clean tables with a false cluster, clean rows lost, a cluster's rows kept."""
    false, lost, kept = [], [], []
    for seed in range(TABLES if n * p < 10_000 else TABLES // 5):
        rng = np.random.default_rng(seed)
        X, spare = factor_table(n, p, rng)
        false.append(robust._cluster_direction(X, 4, rng) is not None)
        lost.append(1 - robust.regular_rows(X, 3).keep.mean())
        X[: n // 5] = 0.05 * X[: n // 5] + 1.5 * np.sqrt(p + 10) * spare
        kept.append(robust.regular_rows(X, 3).keep[: n // 5].mean())
    return 100 * np.mean([false, lost, kept], axis=1)


if __name__ == "__main__":
    for setting in sys.argv[1:]:
        name, value = setting.removeprefix("robust.").split("=")
        setattr(robust, name, float(value))
    print("Table | False clusters | Clean rows lost | Cluster kept")
    for n, p in (27, 10), (100, 20), (40, 500), (2000, 14):
        print(f"{n} × {p}", *(f"{rate:.1f}" for rate in rates(n, p)), sep=" | ")
