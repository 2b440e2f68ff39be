"""The statistics around a fit, beside R's packages. Rscript is taken from PATH, or from RSCRIPT."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import eigenlens as el
from benchmarks import data
from benchmarks.fitting import unchecked
from benchmarks.timing import Measured, Race
from eigenlens.stats import retention

BFI = Path(__file__).parents[1] / "tests" / "reference" / "data" / "bfi.csv"
LOADINGS = "e$vectors[, 1:30] %*% diag(sqrt(e$values[1:30]))"
BOOTSTRAP = """for (i in 1:1000) {
  e <- eigen(cor(x[sample(nrow(x), replace = TRUE), ]), symmetric = TRUE)
  varimax(e$vectors[, 1:5] %*% diag(sqrt(e$values[1:5])))
}"""


def in_r(package, code, X):
    """R's own time for the code, without starting R, loading the package or reading `x`."""
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        pd.DataFrame(X).to_csv(file.name, index=False)
        script = (
            f"suppressMessages(library({package})); x <- as.matrix(read.csv('{file.name}'))\n"
            f"cat('\\n', system.time({{{code}}})[['elapsed']])"
        )
        done = subprocess.run(
            [os.environ.get("RSCRIPT", "Rscript"), "-"],
            input=script,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[0])
    return Measured(float(done.stdout.split()[-1]))


def pca(X, k, **options):
    return partial(unchecked, el.pca, X, k, **options)


def statistics():
    bfi = pd.read_csv(BFI).dropna().to_numpy()

    def parallel():
        for cached in vars(retention).values():
            getattr(cached, "cache_clear", int)()
        el.pca(bfi, "parallel")

    code = "paran(x, iterations = 1000, centile = 95, quietly = TRUE, status = FALSE)"
    peer = {"paran": partial(in_r, "paran", code, bfi)}
    yield Race("Parallel analysis: 2436 x 25, 1000 draws", 50, {"pca": parallel}, peer)

    peer = {"psych": partial(in_r, "psych", "polychoric(x)", bfi)}
    yield Race("Polychoric: 2436 x 25", 20, {"pca": pca(bfi, 5, correlation="polychoric")}, peer)

    call = partial(unchecked, el.bootstrap, el.pca(bfi, 5, rotate="varimax"), bfi)
    peer = {"a loop in R": partial(in_r, "stats", BOOTSTRAP, bfi)}
    yield Race("Bootstrap with varimax: 2436 x 25, k 5, 1000 draws", 4, {"bootstrap": call}, peer)

    X = data.dense(20_000, 50)
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    from statsmodels.multivariate.pca import PCA

    peers = {
        f"statsmodels, {method}": partial(
            unchecked, PCA, gappy, 5, missing="fill-em", method=method
        )
        for method in ("svd", "eig")
    }
    calls = {"pca": pca(gappy, 5, missing="impute")}
    yield Race("Imputation: 20,000 x 50, 10% gaps, k 5", 2, calls, peers)

    peer = {"rrcov": partial(in_r, "rrcov", "PcaHubert(x, k = 5)", X)}
    yield Race("Robust fit: 20,000 x 50, k 5", 3, {"pca": pca(X, 5, robust=True)}, peer)


def options():
    """Each option on a table of some size, beside the quickest other way to the same numbers."""
    X, rng = data.dense(200_000, 50, seed=2), np.random.default_rng(2)
    gappy = pd.DataFrame(np.where(rng.random(X.shape) < 0.05, np.nan, X))
    weights, frame = rng.uniform(0, 2, len(X)), pd.DataFrame(X)

    def by_hand(matrix):
        return lambda: unchecked(np.linalg.eigh, matrix())

    for name, call, peer, matrix in (
        ("Pairwise", pca(gappy, 5, scores=False), "pandas", gappy.corr),
        (
            "Weights",
            pca(X, 5, weights=weights, scores=False),
            "numpy",
            partial(np.cov, X.T, aweights=weights),
        ),
        (
            "Spearman",
            pca(X, 5, correlation="spearman", scores=False),
            "pandas",
            partial(frame.corr, "spearman"),
        ),
    ):
        yield Race(f"{name}: 200,000 x 50, k 5", 2, {"pca": call}, {peer: by_hand(matrix)})

    X = data.dense(2000, 200, seed=2)
    for method, peer, code in (
        ("varimax", "stats", f"e <- eigen(cor(x)); varimax({LOADINGS})"),
        ("oblimin", "GPArotation", f"e <- eigen(cor(x)); oblimin({LOADINGS}, normalize = TRUE)"),
    ):
        calls, peers = {"pca": pca(X, 30, rotate=method)}, {peer: partial(in_r, peer, code, X)}
        yield Race(f"{method}: 2000 x 200, k 30", 1, calls, peers)


def _by_process_improve(X):
    from process_improve.multivariate.methods import PCA

    PCA.select_n_components(pd.DataFrame(X), max_components=10, cv=10, random_state=0)


def validation():
    """Five factors and noise, so that both stop at 10 components."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 5)) @ rng.standard_normal((5, 50))
    X += rng.standard_normal(X.shape)
    calls = {"cross_validate": lambda: unchecked(el.cross_validate, el.pca(X, 10), X)}
    peers = {"process-improve": partial(_by_process_improve, X)}
    yield Race("Cross-validation: 2000 x 50, 10 folds, to k 10", 200, calls, peers)


CASES = [statistics, options, validation]
