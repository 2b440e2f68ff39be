"""Fits with scores of real-shaped tables, beside scikit-learn and beside their bare products."""

from functools import partial

import numpy as np

from benchmarks import data, peers, shapes
from benchmarks.fitting import by_estimator, by_pca
from benchmarks.timing import Race


def _by_scikit_learn(X, k, solver, dtype):
    """Its user has to convert the table, where its own type would not do."""
    return peers.scikit_learn(X.astype(dtype, copy=False), k, solver, scores=True)


def _bare(X, k):
    """The cross-product of the smaller side and the scores, in NumPy, with no centring or checks.

    Where all components are kept, the eigendecomposition cannot be avoided, and is included.
    """
    X = X.astype(np.float64 if X.itemsize == 8 else np.float32, copy=False)
    n, p = X.shape
    width, tall = k or min(n, p), X if n >= p else X.T
    vectors = np.ones((min(n, p), width), X.dtype)

    def products():
        matrix = tall.T @ tall
        if k is None:
            np.linalg.eigh(matrix)
        _ = tall @ vectors  # the scores, or a wide table's axes

    return products


def _race(name, X, k, target=1.25, solver=None):
    n, p = X.shape
    solver = solver or ("covariance_eigh" if n > 2 * p else "full")
    calls = {
        "pca": partial(by_pca, X, k, scores=True),
        "estimator": partial(by_estimator, X, k, scores=True),
    }
    rivals = {
        f"{solver} in {dtype}": partial(_by_scikit_learn, X, k, solver, dtype)
        for dtype in (["float64"] if X.itemsize == 8 else ["float32", "float64"])
    }
    truth = data.exact(X, k)
    truth = truth[truth > 1e-10 * truth[0]]  # which the reference itself gets right
    title = f"{name}, {n:,} x {p:,} {X.dtype}, k {k or 'all'}"
    return Race(title, target, calls, rivals, truth, bare=_bare(X, k))


def real():
    yield _race("Like embeddings", shapes.like_embeddings(200_000, np.float32), 128)
    yield _race("Like embeddings", shapes.like_embeddings(200_000, np.float16), 128)
    yield _race("Spectra", shapes.spectra(100_000, np.float64), 10)
    yield _race("Spectra", shapes.spectra(100_000, np.float32), 10)
    yield _race("Image patches", shapes.patches(70_000, 28, np.float32), 64)
    yield _race("Large patches", shapes.patches(1500, 64), None)
    yield _race("Square", data.dense(2000, 2000), None)
    yield _race("Digits", shapes.digits(500_000), 20)
    yield _race("Shares", shapes.shares(400_000, 120), 8)
    yield _race("Dummies", shapes.dummies(400_000, 20, 6), 8)
    yield _race("Everyday", data.dense(10_000, 50), 10, 1)


def everyday():
    for n, p in ((500, 30), (2000, 60), (5000, 100), (2000, 200), (20_000, 50), (20_000, 200)):
        yield _race("Everyday", data.dense(n, p), 10, 1)
    yield _race("Sentence embeddings", shapes.sentence_embeddings(), 128, 1)


def awkward():
    """Tables that need a second look at the rows, or another route."""
    rng = np.random.default_rng(0)
    yield _race("Like embeddings", shapes.like_embeddings(100_000, np.float32), None, 1)
    yield _race("Spectra", shapes.spectra(100_000, np.float64), 20, 1)
    yield _race("Spectra", shapes.spectra(50_000, np.float64), None, 1)
    yield _race("Random walks", rng.standard_normal((100_000, 500), np.float32).cumsum(1), 50, 1)
    yield _race("Each column thrice", np.tile(data.dense(100_000, 100), 3), None, 1)
    yield _race("Mixed units", data.dense(300_000, 60) * np.geomspace(1e-2, 1e3, 60), None, 1)
    yield _race("Pixels", np.rint(255 * shapes.patches(60_000, 28)), 50, 1)
    wild = data.dense(200_000, 200, np.float32)
    wild[77] *= 1e4
    yield _race("One wild row", wild, 10, 1)
    yield _race("Genotypes", shapes.genotypes(2000, 20_000), 10, 1, "arpack")


CASES = [real, everyday, awkward]
