"""Fits of tables in memory, through `pca` and through the estimators."""

from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl

import eigenlens as el
from benchmarks import data, peers
from benchmarks.timing import Race
from eigenlens import sklearn as ours


def by_pca(X, k, scale=False, scores=False, **options):
    fit = el.pca(X, k, scale=scale, scores=scores, **options)
    return lambda: fit.eigenvalues  # read after the clock has stopped


def by_estimator(X, k, scores=False):
    model = ours.PCA(k)
    model.fit_transform(X) if scores else model.fit(X)
    return model.explained_variance_


def race(name, X, k, target, solvers=("auto",), others=(), scale=False, scores=False, table=None):
    """`table` is X in another container."""
    table = X if table is None else table
    calls = {"pca": partial(by_pca, table, k, scale, scores)}
    if not scale:
        calls["estimator"] = partial(by_estimator, table, k, scores)
    rivals = {
        f"scikit-learn, {solver}": partial(peers.scikit_learn, table, k, solver, scale, scores)
        for solver in solvers
    }
    if "faiss" in others:
        rivals["faiss, float32"] = partial(peers.faiss, X.astype(np.float32, copy=False), k)
    if "intelex" in others:
        rivals["scikit-learn-intelex"] = partial(peers.intelex, X, k)
    if "scranpy" in others:
        rivals["scranpy"] = partial(peers.scranpy, X.T, k)
    size = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
    title = (
        f"{name}: {X.shape[0]:,} x {X.shape[1]:,} {X.dtype} ({size / 1e6:,.0f} MB), k {k or 'all'}"
    )
    return Race(title, target, calls, rivals, truth(X, k, scale), size)


_truths = {}


def truth(X, k, scale):
    key = (X.shape, X.dtype, k, scale, float(X[:1].sum()))
    if key not in _truths:
        _truths[key] = data.exact(X, k, scale)
    return _truths[key]


def from_frames(name, X, k, target, **options):
    columns = [f"x{j}" for j in range(X.shape[1])]
    frame = pd.DataFrame(np.asfortranarray(X), columns=columns, copy=False)
    yield race(f"{name}, pandas", X, k, target, table=frame, **options)
    frame = pl.DataFrame(frame.to_numpy(), schema=columns, orient="row")
    yield race(f"{name}, Polars", X, k, target, table=frame, **options)


def small():
    X = data.dense(27, 10)
    yield race("Small", X, None, 1)
    yield race("Small, with scores", X, None, 1, scores=True)
    yield from from_frames("Small, standardised, with scores", X, None, 1, scale=True, scores=True)


def narrow():
    X = data.dense(5_000_000, 20)
    yield race("Narrow", X, 5, 2, others=["faiss", "intelex"])
    yield from from_frames("Narrow", X, 5, 2)


def tall():
    X = data.dense(1_000_000, 100)
    yield race("Tall", X, 10, 2, others=["intelex"])
    yield race("Tall, beside faiss", X, 10, 1, solvers=[], others=["faiss"])
    yield race("Tall, with scores", X, 10, 2, scores=True)
    yield from from_frames("Tall", X, 10, 2)


def standardised():
    X = data.dense(1_000_000, 100)
    yield race("Tall, standardised", X, 10, 6, scale=True)
    yield from from_frames("Tall, standardised", X, 10, 6, scale=True)


def embeddings():
    X = data.dense(200_000, 768, np.float32)
    bare = race("Embeddings, beside a bare product", X, 64, 0.95, solvers=[])
    bare.peers["X.T @ X"] = lambda: (X.T @ X, None)[1]
    yield bare
    yield race("Embeddings", X, 64, None, others=["faiss", "intelex"])
    yield from from_frames("Embeddings", X, 64, None)


def middle():
    X = data.dense(30_000, 2000)
    yield race("Middle", X, 50, 2, ["covariance_eigh", "randomized"], ["faiss", "intelex"])


def wide():
    X = data.dense(500, 100_000)
    yield race("Wide", X, 10, 3, ["arpack", "randomized"], ["faiss"])
    yield from from_frames("Wide", X, 10, 3, solvers=["arpack"])


def square():
    X = data.dense(20_000, 5000, np.float32)
    yield race("Square", X, 20, 3, ["arpack", "randomized"], ["faiss", "intelex"])


def sparse():
    def without_numba():
        with mock.patch("eigenlens.linalg.fused.available", return_value=False):
            return by_pca(X, 50)

    X = data.counts(40_000, 12_000)
    yield race("Sparse", X, 50, 5, ["arpack"], ["scranpy"])
    entry = race("Sparse, without numba", X, 50, 3, ["arpack"])
    entry.ours = {"pca": without_numba}
    yield entry


def blocks():
    X = data.dense(2_000_000, 100)
    parts = np.split(X, 200)
    calls = {
        "pca, list": partial(by_pca, parts, 10),
        "pca, iterator": lambda: by_pca(iter(parts), 10),
        "estimator, partial_fit": partial(peers.incremental, parts, 10, ours.IncrementalPCA),
    }
    # It is not exact, so it is timed whatever its error.
    rivals = {"scikit-learn, IncrementalPCA": lambda: (peers.incremental(parts, 10), None)[1]}
    title = "Row blocks: 2,000,000 x 100 float64 in 200 blocks, k 10"
    yield Race(title, 20, calls, rivals, data.exact(X, 10), X.nbytes)


def transform():
    X = data.dense(1_000_000, 100)
    fit, mine = el.pca(X, 10, scale=False, scores=False), ours.PCA(10).fit(X)
    theirs = peers.decomposition.PCA(10).fit(X)
    scores = theirs.transform(X)
    for method, name, rows in (
        ("transform", "one row", X[:1]),
        ("transform", "1,000,000 rows", X),
        ("inverse_transform", "1,000,000 rows", scores),
    ):
        calls = [partial(unchecked, getattr(each, method), rows) for each in (fit, mine, theirs)]
        title = f"{method}: {name}, 100 variables, k 10"
        yield Race(title, 2, {"pca": calls[0], "estimator": calls[1]}, {"scikit-learn": calls[2]})


def unchecked(call, *arguments, **options):
    call(*arguments, **options)


def untuned():
    """Types, layouts and spectra other than those of the cases above."""
    rng = np.random.default_rng(1)
    yield race("Fortran order", np.asfortranarray(data.dense(300_000, 150, seed=1)), 8, 2)
    yield race("Pixels", rng.integers(0, 256, (60_000, 784), dtype=np.uint8), 50, 2)
    yield race("Ratings", rng.integers(1, 6, (1_000_000, 40)), 5, 2)
    yield race("All components, with scores", data.dense(50_000, 400, seed=1), None, 2, scores=True)
    one_hot = np.eye(20)[rng.integers(20, size=500_000)]
    entry = race("Dependent columns", np.c_[data.dense(500_000, 40, seed=1), one_hot], None, 2)
    entry.truth = entry.truth[:-1]
    yield entry
    solvers = ["covariance_eigh", "arpack"]
    yield race("Flat spectrum", data.dense(8000, 3000, spectrum="flat"), 10, 2, solvers)
    yield race("Long and broad", data.dense(10_000, 2500, seed=1), 25, 2, solvers)
    yield race("Wide and long", data.dense(3000, 20_000, np.float32, seed=1), 30, 2, ["arpack"])
    yield race("Sparse and wide", data.counts(8000, 100_000, 0.002, dtype=np.float64), 20, 2)
    yield race("Medium", data.dense(2000, 60, seed=1), 5, 2, scores=True)


CASES = [small, narrow, tall, standardised, embeddings, middle, wide, square, sparse, blocks]
CASES += [transform, untuned]
