"""Mixed tables, single cells, counts and spectra, beside prince, scanpy and SciPy."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA

import eigenlens as el
import eigenlens.scanpy
from benchmarks import data
from benchmarks.timing import Race

_SCANPY_SOLVERS = ("arpack", "covariance_eigh")


def _eigenvalues(table, k, **options):
    return el.pca(table, k, **options).eigenvalues.to_numpy()


def _prince(method, table, k):
    import prince

    getattr(prince, method)(n_components=k).fit_transform(table)


def mixed():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((200_000, 4)) @ rng.standard_normal((4, 30))
    values += 2 * rng.standard_normal(values.shape)
    numbers = pd.DataFrame(values[:, :10]).add_prefix("x")
    levels = np.array(list("abcdef"), object)
    text = pd.DataFrame({f"c{j}": levels[pd.qcut(values[:, j], 6, False)] for j in range(10, 30)})
    for title, method, table in (
        ("FAMD, 200,000 rows of 10 numbers and 20 texts of 6 levels", "FAMD", numbers.join(text)),
        ("MCA of those 20", "MCA", text),
    ):
        ours = {"pca, mixed": partial(_eigenvalues, table, 5, mixed=True)}
        yield Race(title, 10, ours, {"prince": partial(_prince, method, table, 5)})


def _stored(pca, adata, **options):
    pca(adata, 50, **options)
    return adata.uns["pca"]["variance"]


def cells():
    import scanpy

    table = data.counts(100_000, 2000)
    adata = scanpy.AnnData(sparse.csr_matrix(table))  # the type that scanpy reads and works on
    ours = {"eigenlens.scanpy.pca": partial(_stored, eigenlens.scanpy.pca, adata)}
    peers = {
        f"scanpy.pp.pca, {solver}": partial(_stored, scanpy.pp.pca, adata, svd_solver=solver)
        for solver in _SCANPY_SOLVERS
    }
    yield Race("Cells, 100,000 x 2,000, 5% filled, k = 50", 7, ours, peers, data.exact(table, 50))


def _four_calls(X, total, genes, solver):
    """The last call fits the `genes` given, or else those that the third chose."""
    import scanpy

    adata = scanpy.AnnData(X.copy())  # which its first two calls overwrite
    scanpy.pp.normalize_total(adata, target_sum=total)
    scanpy.pp.log1p(adata)
    scanpy.pp.highly_variable_genes(adata, n_top_genes=2000)
    mask = "highly_variable" if genes is None else genes
    return _stored(scanpy.pp.pca, adata, svd_solver=solver, mask_var=mask)


def counts():
    """scanpy ranks genes by dispersion, and so by itself fits other and far sparser ones."""
    X = sparse.csr_array(data.counts(30_000, 20_000).expm1().rint())
    totals = X.sum(axis=1, dtype=float)
    logs = sparse.csr_array(X * (totals.mean() / totals)[:, None]).log1p()
    variances = (logs**2).mean(axis=0) - logs.mean(axis=0) ** 2
    genes = variances >= np.sort(variances)[-2000]
    X, truth = sparse.csr_matrix(X), data.exact(logs[:, genes], 50)
    total = float(totals.mean())  # a NumPy float64 would make scanpy work in that type
    ours = {"pca": partial(_eigenvalues, X, 50, prepare="total,log1p,top:2000", scale=False)}
    title = "Counts, 30,000 x 20,000, 5% filled, through total,log1p,top:2000"
    for which, mask, exact in (("the same genes", genes, truth), ("its own genes", None, None)):
        peers = {
            f"scanpy's four calls, {solver}": partial(_four_calls, X, total, mask, solver)
            for solver in _SCANPY_SOLVERS
        }
        size = X.data.nbytes + X.indices.nbytes
        yield Race(f"{title}, beside scanpy on {which}", 4, ours, peers, exact, size)


def _by_hand(X):
    snv = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, ddof=1, keepdims=True)
    peer = PCA(10)
    peer.fit_transform(savgol_filter(snv, 15, 2, 1))
    return peer.explained_variance_


def spectra():
    rng = np.random.default_rng(0)
    bands = np.exp(-(((np.linspace(0, 1, 400) - rng.random((12, 1))) / 0.05) ** 2))
    X = (rng.random((200_000, 12)) @ bands + 1) * rng.lognormal(0, 0.2, (200_000, 1))
    X += 1e-3 * rng.standard_normal(X.shape, np.float32)
    ours = {"pca": partial(_eigenvalues, X, 10, prepare="snv,savgol:15:2:1", scale=False)}
    peers = {"NumPy, SciPy and scikit-learn": partial(_by_hand, X)}
    title = "Spectra, 200,000 x 400, through snv,savgol:15:2:1"
    yield Race(title, 2, ours, peers, _by_hand(X), X.nbytes)


CASES = [mixed, cells, counts, spectra]
