"""Every kind of input through every solver, against a float64 SVD of the centred data."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support import aligned, exact, latent, planted

import eigenlens as el
from eigenlens.linalg import fused, measure, strips

SOLVERS = ["auto", "eigen", "svd", "lanczos"]


def named(X):
    return {f"x{j}": column.copy() for j, column in enumerate(X.T)}


def in_blocks(X):
    return np.split(X, [1, 2, 2, len(X) // 3, len(X) - 1])


def mapped(X, folder):
    np.save(folder / "x.npy", X)
    return np.load(folder / "x.npy", mmap_mode="r")


def saved(X, path):
    frame = pl.DataFrame(named(X))
    frame.write_csv(path) if path.suffix == ".csv" else frame.write_parquet(path)
    return path


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def dask_array(X, **options):
    return pytest.importorskip("dask.array").from_array(X, **options)


def dask_frame(X):
    frame = pd.DataFrame(named(X))
    return pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)


KINDS = {
    "array": lambda X, _: X,
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
    "memory-mapped": mapped,
    "pandas": lambda X, _: pd.DataFrame(X),
    "pandas by columns": lambda X, _: pd.DataFrame(named(X), copy=False).assign(group="a"),
    "polars": lambda X, _: pl.DataFrame(named(X)),
    "arrow": lambda X, _: pa.table(named(X)),
    "csr": lambda X, _: sparse.csr_array(X),
    "csc matrix": lambda X, _: sparse.csc_matrix(X),
    "coo": lambda X, _: sparse.coo_array(X),
    "64-bit indices": lambda X, _: wide_indices(X),
    "blocks": lambda X, _: in_blocks(X),
    "sparse blocks": lambda X, _: [sparse.csr_array(block) for block in in_blocks(X)],
    "iterator": lambda X, _: iter(in_blocks(X)),
    "csv": lambda X, folder: saved(X, folder / "x.csv"),
    "parquet": lambda X, folder: saved(X, folder / "x.parquet"),
    "dask": lambda X, _: dask_array(X, chunks=(len(X) // 3, X.shape[1] // 2)),
    "dask sparse": lambda X, _: dask_array(X, chunks=(len(X) // 2, -1)).map_blocks(
        sparse.csr_array
    ),
    "dask frame": lambda X, _: dask_frame(X),
    "array api": lambda X, _: pytest.importorskip("array_api_strict").asarray(X),
    "torch": lambda X, _: pytest.importorskip("torch").from_numpy(X),
}


def counts(n, p):
    """Mostly zeros, with one full column far from the origin."""
    X = np.maximum(latent(n, p, mean=0) - 1.5, 0)
    X[:, 1] = latent(n, 1, seed=1)[:, 0] + 1e6
    return X


TABLES = {
    "tall": lambda: (latent(300, 24), 5, True),
    "wide": lambda: (latent(24, 90), 5, False),
    "counts": lambda: (counts(120, 30), 4, True),
    "ill-conditioned": lambda: (planted(200, np.logspace(0, -14, 8), p=12) + 1, 8, False),
    "ill-conditioned wide": lambda: (planted(12, np.logspace(0, -14, 8), p=60), 8, False),
}


def check(fit, X, scale, rtol=1e-8, tol=1e-6):
    values, axes, Z = exact(X, scale)
    k = fit.n_components
    np.testing.assert_allclose(fit.eigenvalues, values[:k], rtol=rtol)
    V = fit.eigenvectors.to_numpy()
    np.testing.assert_allclose(V.T @ V, np.eye(k), atol=tol / 10)
    residuals = np.linalg.norm(Z.T @ (Z @ V) / (len(Z) - 1) - V * values[:k], axis=0)
    assert np.all(residuals <= tol * values[:k] + 1e-14 * values[0])
    assert np.all(V.sum(axis=0) > -1e-3 * np.abs(V).sum(axis=0))
    return Z @ V, axes[:, :k]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_input_through_every_solver(kind, table, solver, tmp_path, as_if_large):
    X, k, scale = TABLES[table]()
    if (kind, solver) == ("iterator", "lanczos"):
        with pytest.raises(ValueError, match=r"lanczos.*iterator"):
            el.pca(KINDS[kind](X, tmp_path), k, solver=solver)
        return
    before = X.copy()
    fit = el.pca(KINDS[kind](X, tmp_path), k, scale=scale, solver=solver)
    assert fit.n_components == k
    scores, axes = check(fit, X, scale)
    np.testing.assert_allclose(aligned(fit.eigenvectors, axes), axes, atol=2e-5)
    np.testing.assert_allclose(fit.spectrum[:k], fit.eigenvalues, rtol=1e-12)
    np.testing.assert_allclose(fit.spectrum.sum(), fit.total_variance, rtol=1e-9)
    np.testing.assert_allclose(np.trace(fit.matrix), fit.total_variance, rtol=1e-9)
    if kind != "iterator":
        np.testing.assert_allclose(np.asarray(fit.scores), scores, atol=1e-8)
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", ["array", "fortran", "polars", "csr", "dask", "torch"])
@pytest.mark.parametrize("shape", [(3000, 120), (150, 1300)])
def test_float32(kind, shape, solver, tmp_path):
    X = latent(*shape, mean=1000).astype(np.float32)
    fit = el.pca(KINDS[kind](X, tmp_path), 6, scale=False, solver=solver, scores=kind != "dask")
    scores, _ = check(fit, X, False, rtol=1e-4, tol=1e-4)
    if kind != "dask":
        assert set(fit.scores.dtypes) == {np.dtype("float32")}
        np.testing.assert_allclose(fit.scores, scores, atol=1e-3)


@pytest.mark.parametrize("solver", ["eigen", "lanczos"])
@pytest.mark.parametrize("shape", [(4000, 150), (150, 4000)])
def test_float32_gives_way_to_float64_when_it_must(shape, solver):
    X = planted(shape[0], np.logspace(0, -6, 7), p=shape[1]).astype(np.float32)
    fit = el.pca(X, 7, scale=False, solver=solver)
    assert fit.solver.precision == "float64"
    check(fit, X, False, rtol=1e-4, tol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(60, 8), (9, 40)])
@pytest.mark.parametrize("scale", [True, False, "pareto"])
@pytest.mark.parametrize(("center", "ddof"), [(True, 0), (True, 1), (False, 1)])
@pytest.mark.parametrize("kind", ["array", "csr", "blocks"])
def test_weights_scaling_and_centring(kind, center, ddof, scale, shape, solver, as_if_large):
    X = latent(*shape)
    w = np.random.default_rng(0).uniform(0, 3, len(X))
    w[1] = 0
    moment = np.cov(X.T, aweights=w, ddof=ddof)
    if not center:
        moment = (X.T * w) @ X / (w.sum() - w @ w / w.sum())
    unit = np.diag(moment) ** {True: 0.5, False: 0, "pareto": 0.25}[scale]
    matrix = moment / np.outer(unit, unit)
    options = {"center": center, "ddof": ddof, "scale": scale, "solver": solver}
    fit = el.pca(KINDS[kind](X, None), 3, weights=w, **options)
    np.testing.assert_allclose(fit.eigenvalues, np.linalg.eigvalsh(matrix)[:-4:-1], rtol=1e-8)
    np.testing.assert_allclose(fit.matrix, matrix, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kind", ["array", "csr", "iterator"])
@pytest.mark.parametrize("shape", [(5000, 100), (200, 2000)])
def test_discarded_eigenvalues_are_right_beside_a_huge_one(shape, kind, streamed):
    X = latent(*shape)
    X[:, 5] *= 1e6
    fit = el.pca(KINDS[kind](X, None), 1, scale=False)
    np.testing.assert_allclose(fit.spectrum, exact(X, False)[0][: len(fit.spectrum)], rtol=1e-8)


def test_discarded_eigenvalues_in_float32_are_right_beside_the_first():
    X = latent(100_000, 20)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    X = X.astype(np.float32)
    found, values = el.pca(X, 2).spectrum, exact(X, True)[0]
    np.testing.assert_allclose(found, values, rtol=1e-4, atol=1e-7 * values[0])
    np.testing.assert_allclose(found[2:].sum(), values[2:].sum(), rtol=1e-6)


@pytest.mark.parametrize("shape", [(2000, 1200), (1100, 1500)])
@pytest.mark.parametrize(("dtype", "noise"), [(np.float32, 1e-3), (np.float64, 1e-8)])
def test_a_faint_tail_is_measured_and_an_absent_one_is_zero(shape, dtype, noise):
    X = planted(shape[0], [900, 400, 100], p=shape[1])
    noisy = (X + noise * np.random.default_rng(0).standard_normal(shape)).astype(dtype)
    fit, tail = el.pca(noisy, 3, scale=False), exact(noisy, False)[0][3:]
    model, found = fit.model, fit.outliers(noisy, fitted=True)
    assert 0.002 < (found["q"] > found["q_limit"]).mean() < 0.03
    assert model.discarded == pytest.approx(tail.sum(), rel=1e-4, abs=0)
    assert model.tail.square_sum * model.total**2 == pytest.approx(tail @ tail, rel=0.05, abs=0)
    assert el.pca(X.astype(dtype), 3, scale=False).model.discarded == 0


class TestLanczos:
    def test_flat_spectrum(self):
        X = planted(600, np.linspace(2, 1, 200))
        fit = el.pca(X, 2, scale=False, solver="lanczos")
        np.testing.assert_allclose(fit.eigenvalues, [2, 2 - 1 / 199], rtol=1e-9)

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_more_copies_of_an_eigenvalue_than_the_block_holds(self, dtype):
        values = np.r_[np.full(40, 5.0), np.linspace(4, 0.1, 1000)]
        X = planted(1100, values).astype(dtype)
        fit = el.pca(X, 43, scale=False, solver="lanczos")
        check(fit, X, False, *((1e-4, 1e-4) if dtype is np.float32 else ()))
        assert any("PC1 to PC40 are equal" in note for note in fit.notes)

    @pytest.mark.parametrize("shape", [(1200, 1100), (1100, 1200), (50, 20)])
    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_rank_below_k(self, shape, dtype):
        X = planted(shape[0], [9, 4, 1], p=shape[1]).astype(dtype)
        with pytest.warns(el.EigenlensWarning, match="rank is 3"):
            fit = el.pca(X, 10, scale=False, solver="lanczos")
        np.testing.assert_allclose(fit.eigenvalues, [9, 4, 1], rtol=1e-5)

    def test_a_diagonal_matrix_leaves_exactly_dead_directions(self):
        X = sparse.diags_array(np.r_[np.arange(5.0, 0, -1), np.zeros(1200)]).tocsr()
        fit = el.pca(X, 5, center=False, scale=False, solver="lanczos")
        np.testing.assert_allclose(fit.singular_values, [5, 4, 3, 2, 1])

    @pytest.mark.parametrize("choice", [0.3, 0.6, "parallel", "broken-stick"])
    def test_a_rule_grows_the_basis_until_it_is_met(self, choice):
        X = latent(1300, 1100, rank=40)
        fit = el.pca(X, choice, solver="lanczos")
        assert fit.n_components == el.pca(X, choice, solver="svd").n_components
        check(fit, X, True)

    def test_a_rule_counts_every_copy_of_an_eigenvalue(self):
        X = planted(1100, np.r_[np.full(40, 5.0), np.linspace(0.2, 0.1, 1000)])
        assert el.pca(X, "kaiser", scale=False, solver="lanczos").n_components == 40

    def test_a_share_that_needs_more_than_the_memory_is_refused(self, monkeypatch):
        monkeypatch.setattr("eigenlens.linalg.plan.memory_limit", lambda: 1e8)
        X = sparse.random_array((6000, 5000), density=0.002, rng=0)
        with pytest.raises(ValueError, match="memory"):
            el.pca(X, 0.9)

    def test_the_plan_gives_up_on_lanczos_when_it_is_slow(self):
        X = np.random.default_rng(0).standard_normal((1300, 1100))
        fit = el.pca(X, 0.5, scale=False)
        assert fit.solver.route == "covariance"
        check(fit, X, False)

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize("shape", [(1500, 1050), (300, 1200)])
    def test_the_compiled_kernel_agrees(self, shape, dtype, monkeypatch):
        pytest.importorskip("numba")
        monkeypatch.setattr(fused, "WORTHWHILE_CELLS", 0)
        assert fused.available()
        calls = []
        product = fused.product
        monkeypatch.setattr(fused, "product", lambda *each: calls.append(1) or product(*each))
        X = counts(*shape).astype(dtype)
        fit = el.pca(sparse.csr_array(X), 4, solver="lanczos")
        assert calls
        check(fit, X, True, *((1e-4, 1e-4) if dtype is np.float32 else ()))


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_compiled_products_are_right_for_rows_of_any_length(dtype, index):
    pytest.importorskip("numba")
    rng = np.random.default_rng(0)
    filled = rng.random((40, 30)) < rng.choice([0, 0.1, 1], (40, 1))
    X, weights = (rng.random((40, 30)) * filled).astype(dtype), rng.random(40)
    tile, vectors = sparse.csr_array(X), rng.standard_normal((30, 70)).astype(dtype)
    tile.indices, tile.indptr = tile.indices.astype(index), tile.indptr.astype(index)
    rounding = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(fused.matmat(tile, vectors), X @ vectors, rtol=0, atol=rounding)

    narrow, centre = vectors[:, : fused.WIDTH], vectors[0, -fused.WIDTH :]
    scores = weights[:, None] * (X @ narrow - centre)
    image, sums = fused.product(tile, narrow, centre, weights)
    np.testing.assert_allclose(image, X.T @ scores, rtol=0, atol=rounding)
    np.testing.assert_allclose(sums, scores.sum(axis=0), rtol=0, atol=rounding)


def test_a_cell_stored_as_several_terms_counts_once():
    X = counts(1200, 1100)
    single = sparse.csr_array(X)
    twice = (np.repeat(single.data / 2, 2), np.repeat(single.indices, 2), single.indptr * 2)
    matrix = sparse.csr_array(twice, shape=X.shape)
    check(el.pca(matrix, 3, solver="lanczos"), X, True)
    assert matrix.nnz == 2 * single.nnz


def test_all_components_of_a_huge_sparse_matrix_are_refused_at_once():
    huge = sparse.eye_array(1_000_000, format="csr")
    with pytest.raises(ValueError, match=r"memory.*Set n_components to [\d,]+ or fewer"):
        el.pca(huge)


@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
@pytest.mark.parametrize("shape", [(1, 3000, 2), (5003, 37, 9), (131, 2500, 64), (70, 300, 101)])
def test_a_product_in_strips_is_the_product(shape, orders):
    m, depth, width = shape
    rng = np.random.default_rng(0)
    left = np.asarray(rng.standard_normal((m + 2, depth + 2)), order=orders[0])[1:-1, 1:-1]
    right = np.asarray(rng.standard_normal((depth, width)), order=orders[1])
    np.testing.assert_allclose(strips.product(left, right), left @ right, atol=1e-11)
    np.testing.assert_allclose(strips.transposed_product(left.T, right), left @ right, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("solver", ["eigen", "lanczos"])
def test_sparse_columns_that_are_nearly_full_take_no_second_look(solver, dtype, monkeypatch):
    """As the genes of greatest variance are. A few rows cannot show that such a column is full."""
    rng = np.random.default_rng(0)
    X = counts(3000, 150)
    X[:, :40] = (latent(3000, 40, mean=0) + 30) * (rng.random((3000, 40)) < 0.99)
    X = X.astype(dtype)
    monkeypatch.setattr(measure, "_measure_in_float64", None)
    fit = el.pca(sparse.csr_array(X), 4, scale=False, solver=solver)
    check(fit, X, False, *((1e-4, 1e-4) if dtype is np.float32 else ()))
