"""Seeded workloads, and their exact eigenvalues by plain float64 arithmetic."""

import numpy as np
import scipy.linalg
from scipy import sparse


def dense(n, p, dtype=np.float64, spectrum="decaying", seed=0):
    """200 latent directions of amplitude 1 / sqrt(i), unit noise, and column means of about 5."""
    rng = np.random.default_rng(seed)
    rank = min(200, n, p)
    amplitude = {
        "decaying": np.arange(1, rank + 1) ** -0.5,
        "steep": 5 * 0.8 ** np.arange(rank),
        "flat": np.zeros(rank),
    }[spectrum]
    directions = (amplitude[:, None] * rng.standard_normal((rank, p))).astype(dtype)
    means = rng.normal(5, 1, p).astype(dtype)
    X = np.empty((n, p), dtype)
    for rows in np.array_split(X, max(X.size // 4_000_000, 1)):
        rng.standard_normal(dtype=dtype, out=rows)
        rows += rng.standard_normal((len(rows), rank), dtype) @ directions + means
    return X


def counts(n, p, filled=0.05, clusters=30, dtype=np.float32, seed=0):
    """Log counts from clusters that each have their own rates."""
    rng = np.random.default_rng(seed)
    base = rng.lognormal(0, 1, p)
    blocks = []
    for rows in np.array_split(np.arange(n), clusters):
        rates = base * rng.lognormal(0, 0.7, p)
        cells = int(1.13 * filled * p * len(rows))
        at = (rng.integers(len(rows), size=cells), rng.choice(p, cells, p=rates / rates.sum()))
        at = tuple(each.astype(np.int32) for each in at)
        blocks.append(sparse.coo_array((np.ones(cells, dtype), at), (len(rows), p)).tocsr())
    return sparse.vstack(blocks, format="csr")[rng.permutation(n)].log1p()


def exact(X, k, scale=False):
    n, p = X.shape
    if sparse.issparse(X) or min(n, p) > 3000:
        return _by_arpack(X.astype(np.float64), k)
    Z = X.astype(np.float64)
    Z -= Z.mean(axis=0)
    if scale:
        Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z) / (n - 1))
    return scipy.linalg.eigvalsh(Z.T @ Z if n >= p else Z @ Z.T)[::-1][:k] / (n - 1)


def _by_arpack(X, k):
    n, p = X.shape
    mean = X.mean(axis=0)

    def times(v):
        return X.T @ (X @ v - mean @ v) / (n - 1)

    operator = sparse.linalg.LinearOperator((p, p), times, dtype=np.float64)
    return sparse.linalg.eigsh(operator, k, tol=1e-9, v0=np.ones(p))[0][::-1]
