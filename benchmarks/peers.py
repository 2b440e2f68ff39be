"""The other tools, each called as its own documentation advises. Each returns its eigenvalues."""

import numpy as np
from sklearn import decomposition
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def scikit_learn(X, k, solver="auto", scale=False, scores=False):
    model = decomposition.PCA(k, svd_solver=solver, random_state=0)
    steps = make_pipeline(StandardScaler(), model) if scale else model
    steps.fit_transform(X) if scores else steps.fit(X)
    return model.explained_variance_ * (1 - 1 / X.shape[0] if scale else 1)


def incremental(blocks, k, estimator=decomposition.IncrementalPCA):
    model = estimator(k)
    for block in blocks:
        model.partial_fit(block)
    return model.explained_variance_


def faiss(X, k):
    """X is float32, the only type that it takes."""
    import faiss

    n, p = X.shape
    model = faiss.PCAMatrix(p, k)
    model.max_points_per_d = n // p + 1  # or it would fit a sample
    model.train(X)
    values = faiss.vector_to_array(model.eigenvalues)[:k].astype(np.float64)
    return (
        values / (n - 1) if n < p else values * (n / (n - 1) if values[0] < n / 10 else 1 / (n - 1))
    )


def intelex(X, k):
    from sklearnex.decomposition import PCA

    return PCA(k).fit(X).explained_variance_


def scranpy(transposed, k):
    import os

    import scranpy

    return scranpy.run_pca(transposed, number=k, num_threads=os.cpu_count())["variance_explained"]


def scanpy(X, k):
    """Its `covariance_eigh`, the one solver that it has for Dask arrays of either kind of block."""
    import scanpy
    from anndata import AnnData

    adata = AnnData(X)
    scanpy.pp.pca(adata, n_comps=k, svd_solver="covariance_eigh")  # whose scores stay lazy
    return adata.uns["pca"]["variance"]
