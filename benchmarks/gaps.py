"""Tables with gaps: EM beside R's, and large ones beside our fit of the complete table."""

from functools import partial

import numpy as np

from benchmarks import data
from benchmarks.statistics import in_r, pca
from benchmarks.timing import Race

EM_IN_R = "s <- prelim.norm(x); eigen(getparam.norm(s, em.norm(s, showits = FALSE))$sigma)"


def with_gaps(X):
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


def gaps():
    X = with_gaps(data.dense(20_000, 25))
    calls = {"pca": pca(X, 5, missing="em", scores=False)}
    yield Race("EM: 20,000 x 25, 10% gaps", 2, calls, {"norm": partial(in_r, "norm", EM_IN_R, X)})

    for n, p in (200, 5000), (3000, 1500):
        X = data.dense(n, p)
        calls, complete = {"pca": pca(with_gaps(X), 5)}, {"the complete table": pca(X, 5)}
        yield Race(f"10% gaps: {n:,} x {p:,}, k 5", 0.2, calls, complete)


CASES = [gaps]
