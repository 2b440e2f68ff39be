"""`eigenlens.scanpy.pca` writes what scanpy's does, which is scikit-learn's fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import latent

from eigenlens.scanpy import pca

anndata = pytest.importorskip("anndata")
decomposition = pytest.importorskip("sklearn.decomposition")

X = np.maximum(latent(200, 70, mean=0.1), 0)
MASK = np.arange(70) % 3 > 0


def cells(matrix=X, highly_variable=True):
    adata = anndata.AnnData(matrix.copy(), layers={"root": np.sqrt(X)})
    if highly_variable:
        adata.var["highly_variable"] = MASK
    return adata


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_it_stores_the_fit_of_the_highly_variable_genes(kind):
    adata, peer = cells(kind(X)), decomposition.PCA(5, svd_solver="full")
    assert pca(adata, 5) is None
    assert adata.obsm["X_pca"].dtype == np.float32
    assert_allclose(adata.obsm["X_pca"], peer.fit_transform(X[:, MASK]), atol=1e-5)
    assert_allclose(adata.varm["PCs"][MASK], peer.components_.T, atol=1e-8)
    assert not adata.varm["PCs"][~MASK].any()
    assert_allclose(adata.uns["pca"]["variance"], peer.explained_variance_)
    assert_allclose(adata.uns["pca"]["variance_ratio"], peer.explained_variance_ratio_)


def test_without_centring_it_is_a_truncated_svd():
    peer = decomposition.TruncatedSVD(5, algorithm="arpack")
    wanted = (peer.fit_transform(X), peer.components_)
    wanted += (peer.explained_variance_ratio_, peer.explained_variance_)
    found = pca(sparse.csr_array(X), 5, zero_center=False, return_info=True, dtype="float64")
    for ours, theirs in zip(found, wanted, strict=True):
        assert_allclose(ours, theirs, atol=1e-8)


def test_the_count_is_50_or_one_less_than_the_shorter_side():
    assert pca(X).shape == (200, 50)
    assert pca(X[:20]).shape == (20, 19)


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
def test_components_beyond_the_rank_are_zeros():
    scores = pca(np.tile(X[:, :3], 2), 5)
    assert scores[:, :3].any(axis=0).all()
    assert scores.shape == (200, 5) and not scores[:, 3:].any()


def test_a_copy_leaves_the_original_alone():
    adata = cells()
    copy = pca(adata, 3, copy=True, key_added="mine", layer="root", mask_var=None)
    assert not adata.obsm and not adata.uns
    assert_allclose(copy.obsm["mine"], pca(np.sqrt(X), 3))
    assert copy.varm["mine"].shape == (70, 3)
    assert copy.uns["mine"]["params"]["layer"] == "root"


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_a_backed_file(kind, tmp_path):
    cells(kind(X)).write_h5ad(tmp_path / "cells.h5ad")
    adata = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    pca(adata, 3, chunked=True, chunk_size=64)
    assert_allclose(adata.obsm["X_pca"], pca(X[:, MASK], 3), atol=1e-5)
    adata.file.close()


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_dask_gives_lazy_scores(kind):
    adata = cells(pytest.importorskip("dask.array").from_array(X, (64, -1)).map_blocks(kind))
    pca(adata, 3)
    assert_allclose(adata.obsm["X_pca"].compute(), pca(X[:, MASK], 3), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_comps": 60}, "from 1 to 46"),
        ({"mask_var": "nope"}, "no column 'nope'"),
        ({"mask_var": np.ones(70)}, "must be boolean"),
        ({"layer": "nope"}, "'root'"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        pca(cells(), **options)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_comps": 4, "layer": "root", "key_added": "k", "dtype": "float64"},
        {"n_comps": 4, "mask_var": ~MASK},
        {"n_comps": 4, "use_highly_variable": False},
        {"n_comps": 4, "zero_center": False, "svd_solver": "arpack"},
    ],
)
def test_beside_scanpy(options):
    scanpy = pytest.importorskip("scanpy")
    ours, theirs = (
        run(cells(sparse.csr_matrix(X, dtype=np.float32)), copy=True, **options)
        for run in (pca, scanpy.pp.pca)
    )
    (key,) = theirs.uns
    np.testing.assert_equal(ours.uns[key].pop("params"), theirs.uns[key].pop("params"))
    for found, wanted in (
        (ours.obsm, theirs.obsm),
        (ours.varm, theirs.varm),
        (ours.uns[key], theirs.uns[key]),
    ):
        assert list(found) == list(wanted)
        for name in wanted:
            assert (found[name].dtype, found[name].shape) == (
                wanted[name].dtype,
                wanted[name].shape,
            )
            assert_allclose(found[name][..., :4], wanted[name][..., :4], rtol=1e-4, atol=1e-3)
