"""The simulation behind the constants of `eigenlens.linalg.rounding`.

Each table's covariances are formed as a fit forms them, and again in higher precision. For every
eigenvector, the error is divided by its bound, and the worst ratio is printed: all should be under
one. The float64 column needs a long double that is wider than float64, as on x86.

Usage: python scripts/rounding_errors.py
"""

import numpy as np
from threadpoolctl import threadpool_limits

from eigenlens.data.source import Block
from eigenlens.linalg.measure import measure
from eigenlens.linalg.operator import DenseMatrix
from eigenlens.linalg.rounding import error_bounds

rng = np.random.default_rng(0)


def tables(n, p):
    noise, factor = rng.standard_normal((n, p)), rng.standard_normal((n, 1))
    dummies = np.eye(4)[rng.binomial(3, rng.uniform(0.1, 0.9, p // 4), (n, p // 4))].reshape(n, p)
    yield "normal", noise
    yield "one strong factor", noise + 10 * factor
    yield "means near zero", noise + 0.8
    yield "one outlying row", np.vstack([3000 * noise[:1], noise[1:]])
    yield "shares", rng.dirichlet(np.linspace(0.3, 6, p), n)
    yield "dummies times 0.3", 0.3 * dummies
    yield "standardised dummies", (dummies - dummies.mean(axis=0)) / (dummies.std(axis=0) + 1e-9)
    yield "rare values", 0.7 + 0.3 * (rng.random((n, p)) < 0.01)
    yield "correlated flags", 0.3 * (0.3 * noise + factor > 0)
    yield "nearly equal flags", 0.3 * (0.01 * noise + factor > 0) + 0.13
    yield "30 distinct rows", noise[rng.integers(30, size=n)]


def worst_ratio(table, dtype):
    table = table.astype(dtype)
    moments = measure(Block(table, range(table.shape[1])), dtype, cross=True, pairwise=False)
    centred = table.astype(np.float64 if dtype is np.float32 else np.longdouble)
    centred -= centred.mean(axis=0)
    # In short runs, so that the reference has no long sum of its own.
    exact = sum(part.T @ part for part in np.array_split(centred, len(table) // 100))
    error = (moments.cross - exact).astype(np.float64)

    cancelled = moments.squares * moments.cancellation
    offset = np.copysign(np.sqrt(cancelled), moments.mean)
    dense = DenseMatrix(moments.cross, dtype, moments.squares + cancelled, offset)
    values, vectors = np.linalg.eigh(moments.cross)
    moved = error @ vectors
    found = (
        np.linalg.norm(moved, axis=0) if dtype is np.float32 else np.sum(vectors * moved, axis=0)
    )
    bounds = error_bounds(dense, dense.magnitudes(vectors), values[-1])
    return np.max(np.abs(found[bounds > 0]) / bounds[bounds > 0])


if __name__ == "__main__":
    threadpool_limits(1)  # as on the threads of a fit, which changes the kernels
    for n, p in ((100_000, 8), (20_000, 48), (4000, 200), (1500, 260)):
        for name, table in tables(n, p):
            ratios = (f"{t.__name__} {worst_ratio(table, t):.3f}" for t in (np.float32, np.float64))
            print(f"{n:>7,} x {p:<4}{name:<22}", *ratios, sep="  ")
