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


def _stored(pca, X):
    from anndata import AnnData

    adata = AnnData(X)
    pca(adata, 50)
    return adata.uns["pca"]["variance"]


def _scanpy_pca(adata, k):
    import scanpy

    scanpy.pp.pca(adata, k)


def cells():
    table = data.counts(100_000, 2000)
    X = sparse.csr_matrix(table)  # the type that scanpy reads and works on
    ours = {"eigenlens.scanpy.pca": partial(_stored, eigenlens.scanpy.pca, X)}
    peers = {"scanpy.pp.pca": partial(_stored, _scanpy_pca, X)}
    yield Race("Cells, 100,000 x 2,000, 5% filled, k = 50", 7, ours, peers, data.exact(table, 50))


def _four_calls(X):
    import scanpy

    adata = scanpy.AnnData(X.copy())  # which its first two calls overwrite
    scanpy.pp.normalize_total(adata)
    scanpy.pp.log1p(adata)
    scanpy.pp.highly_variable_genes(adata, n_top_genes=2000)
    scanpy.pp.pca(adata, 50)


def counts():
    X = sparse.csr_matrix(data.counts(30_000, 20_000).expm1().rint())
    call = partial(_eigenvalues, X, 50, prepare="total,log1p,top:2000", scale=False)
    yield Race(
        "Counts, 30,000 x 20,000, 5% filled, through total,log1p,top:2000",
        4,
        {"pca": call},
        {"scanpy's four calls": partial(_four_calls, X)},
        size=X.data.nbytes + X.indices.nbytes,
        notes=["scanpy ranks genes by dispersion, and so fits other and sparser ones."],
    )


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
