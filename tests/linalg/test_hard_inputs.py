"""Inputs on which other tools go wrong, and on which the fast routes would break unguarded."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import dataset, exact, latent, planted

import eigenlens as el

CONTAINERS = {
    "array": lambda X: X,
    "sparse": sparse.csr_array,
    "blocks": lambda X: np.array_split(X, 7),
    "iterator": lambda X: iter(np.array_split(X, 7)),
}
ROUTES = [(kind, solver) for kind in CONTAINERS for solver in ("auto", "svd", "lanczos")]
ROUTES.remove(("iterator", "lanczos"))


@pytest.fixture(params=ROUTES, ids="-".join)
def pca(request, as_if_large):
    kind, solver = request.param
    return lambda X, k=None, **options: el.pca(CONTAINERS[kind](X), k, solver=solver, **options)


def three_columns():
    """200 rows whose correlations have the eigenvalues 1.6, 1 and 0.4."""
    root = np.linalg.cholesky([[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]])
    return planted(200, [1, 1, 1]) @ root.T


def test_far_from_the_origin(pca):
    X = planted(200, [9, 4, 1]) + 1e9
    fit = pca(X, scale=False)
    assert_allclose(fit.eigenvalues, exact(X, False)[0], rtol=1e-10)
    assert_allclose(fit.eigenvalues, [9, 4, 1], rtol=1e-6)


def test_float32_map_positions(pca):
    X = (planted(1000, [1e-4, 2.5e-5]) + np.array([47.3, -122.4])).astype(np.float32)
    assert_allclose(pca(X, scale=False).eigenvalues, [1e-4, 2.5e-5], rtol=1e-4)


@pytest.mark.parametrize("rounded", [False, True])
def test_a_million_float32_pixels(rounded):
    X = planted(1_000_000, [100, 25, 4]) + np.array([200, 215, 230])
    X = (X.round() if rounded else X).astype(np.float32)
    assert_allclose(el.pca(X, scale=False).eigenvalues, exact(X, False)[0], rtol=1e-5)


def test_twenty_decades(pca):
    X = planted(300, np.logspace(0, -20, 6))
    fit = pca(X, scale=False)
    assert_allclose(fit.eigenvalues, np.logspace(0, -20, 6), rtol=1e-5)
    assert_allclose(fit.transform(X).std(axis=0, ddof=1) / np.sqrt(fit.eigenvalues), 1, rtol=1e-4)


def test_eight_rows_have_seven_components(pca):
    fit = pca(latent(8, 20))
    assert fit.n_components == 7
    assert (
        np.abs(fit.transform(latent(5, 20, seed=1)) / np.sqrt(fit.eigenvalues.values)).max() < 100
    )


@pytest.mark.parametrize("solver", ["auto", "lanczos"])
def test_noise_is_repeatable_and_scores_equal_transform(solver):
    X = np.random.default_rng(0).standard_normal((600, 200))
    fit, again = (el.pca(X, 5, solver=solver) for _ in range(2))
    assert_array_equal(fit.scores, again.scores)
    assert_allclose(fit.scores, fit.transform(X), atol=1e-12)


def test_signs_survive_shuffling(pca):
    X, rng = latent(30, 2), np.random.default_rng(0)
    first = el.pca(X).eigenvectors
    for _ in range(5):
        assert_allclose(pca(rng.permutation(X)).eigenvectors, first, atol=1e-9)


@pytest.mark.parametrize("values", [[0.1], [1.0], [0.3, 0.1 + 0.2], [0.0], [1e200]])
def test_a_constant_column(pca, values):
    fit = pca(np.c_[three_columns(), np.resize(values, 200)])
    assert_allclose(fit.eigenvalues, [1.6, 1, 0.4])
    assert not fit.loadings.loc[3].any()
    assert any(note.startswith("3 is constant") for note in fit.notes)


@pytest.mark.parametrize("units", [[1, 1e-19, 1], [1e160] * 3, [1e-170] * 3, [1e300, 1, 1e-300]])
def test_extreme_units(pca, units):
    X = three_columns()
    fit = pca(X * units)
    assert_allclose(fit.eigenvalues, [1.6, 1, 0.4])
    assert_allclose(np.abs(fit.transform(X * units)), np.abs(el.pca(X).scores), atol=1e-9)


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_extreme_units_in_float32(pca, unit):
    X = (three_columns() * unit).astype(np.float32)
    assert_allclose(pca(X).eigenvalues, [1.6, 1, 0.4], rtol=1e-5)
    assert_allclose(pca(X, scale=False).eigenvalues / unit**2, [1.6, 1, 0.4], rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_extreme_units_unscaled(pca, unit):
    fit = pca(three_columns() * unit, 2, scale=False)
    assert_allclose(fit.eigenvalues / unit**2, [1.6, 1])
    assert "RMSR" in str(fit)


def test_variances_past_float64_are_refused():
    with pytest.raises(ValueError, match="outside the range of float64"):
        el.pca(three_columns() * 1e160, scale=False)


@pytest.mark.parametrize("kind", CONTAINERS)
def test_unscaled_units_that_differ_by_many_decades(kind, as_if_large):
    rng = np.random.default_rng(0)
    units = rng.permutation(np.logspace(0, 15, 31))
    X = latent(400, 31) * units
    # So far apart, each eigenvalue is nearly a column's variance given the larger columns.
    order = np.argsort(-units)
    triangle = np.linalg.qr((X - X.mean(axis=0))[:, order], mode="r") / np.sqrt(399)
    for _ in range(40):
        triangle = np.linalg.qr(triangle.T, mode="r")
    fit = el.pca(CONTAINERS[kind](X), scale=False)
    assert_allclose(fit.eigenvalues, np.sort(np.diag(triangle) ** 2)[::-1], rtol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [True, False])
def test_dependent_columns_add_no_component(pca, dtype, scale):
    one_hot = np.eye(5)[np.random.default_rng(0).integers(5, size=500)]
    numbers = latent(500, 3, mean=300)
    X = np.c_[one_hot, numbers, numbers.sum(axis=1)].astype(dtype)
    fit = pca(X, scale=scale)
    assert_allclose(fit.eigenvalues, exact(X, scale)[0][:7], rtol=1e-4)


def test_repeated_rows_of_a_wide_table_add_no_component(pca):
    assert pca(np.repeat(latent(5, 60), 3, axis=0)).n_components == 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_pilot_mean_that_misses(dtype):
    X = latent(320_000, 4, mean=0) * 1e-3
    X[::10_000] += 3e4  # just the rows that are sampled
    X[5000::10_000] -= 3e4
    X = X.astype(dtype)
    fit = el.pca(X, 1, scale=False)
    assert_allclose(
        fit.eigenvalues, exact(X, False)[0][:1], rtol=1e-4 if dtype is np.float32 else 1e-12
    )


def test_one_row_blocks_in_any_order(as_if_large):
    X = latent(150, 6, mean=1e7)
    rows = np.random.default_rng(0).permutation(X)
    assert_allclose(el.pca(row[None] for row in rows).eigenvalues, exact(X, True)[0], rtol=1e-10)


def test_a_stream_that_turns_ill_conditioned_late(streamed):
    X = latent(400, 5)
    X[300:] += 1e7 * np.outer(latent(100, 1, mean=0), [1, 2, 3, 4, 5])
    fit = el.pca(iter(np.split(X, 8)), scale=False)
    assert_allclose(fit.eigenvalues, exact(X, False)[0], rtol=1e-8)


def test_an_uncentred_fit_far_from_the_origin(pca):
    X = latent(200, 4, mean=1e6)
    fit = pca(X, center=False, scale=False)
    assert_allclose(fit.singular_values, np.linalg.svd(X, compute_uv=False), rtol=1e-8)


@pytest.mark.parametrize("library", ["sparse", "torch"])
def test_long_float32_sums(library):
    X = (np.random.default_rng(0).random((3_000_000, 4)) < [0.01, 0.02, 0.04, 0.08]) * np.float32(
        0.3
    )
    data = sparse.csr_array(X) if library == "sparse" else pytest.importorskip("torch").asarray(X)
    fit = el.pca(data, scale=False, scores=False)
    assert_allclose(fit.eigenvalues, np.linalg.eigvalsh(np.cov(X.T))[::-1], rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, bool])
def test_bytes_are_exact(dtype):
    X = np.random.default_rng(0).choice([0, 127, 128, 255], (5000, 70)).astype(dtype)
    X[1:, 0] = 0
    X[0, 0] = 1
    assert_allclose(el.pca(X).eigenvalues, exact(X, True)[0], rtol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_a_direction_of_rounding_does_not_spoil_the_others(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 2)) * [1, 0.01] @ rng.standard_normal((2, 3))
    X = ((X / X.std(axis=0) + 1e4) * [100, 0.01, 1]).astype(np.float32)
    values, wanted = el.pca(X, scale=False).eigenvalues, exact(X, False)[0]
    assert all(np.isclose(value, wanted, rtol=1e-6, atol=0).any() for value in values)


@pytest.mark.parametrize("size", [1e-170, 1e160])
def test_weights_are_relative_at_any_size_and_zero_means_absent(size):
    X, weights = latent(30, 4), np.arange(30.0)
    wanted = el.pca(X[1:], weights=weights[1:]).eigenvalues
    X[0, 2] = 1e300
    assert_allclose(el.pca(X, weights=weights * size, scores=False).eigenvalues, wanted)


def test_a_generator_that_refills_one_buffer(as_if_large):
    X, buffer = latent(200, 4), np.empty((20, 4))

    def blocks():
        for part in np.split(X, 10):
            buffer[:] = part
            yield buffer

    assert_allclose(el.pca(blocks()).eigenvalues, exact(X, True)[0])


@pytest.mark.parametrize("k", [6, 0.9, None])
def test_sparse_counts_as_their_dense_copy(k):
    X = np.random.default_rng(0).poisson(0.4, (80, 6))
    assert_allclose(el.pca(sparse.csr_array(X), k).scores, el.pca(X, k).scores, atol=1e-12)


def test_columns_named_by_years_are_matched_by_name():
    table = pd.DataFrame(latent(30, 4), columns=range(2001, 2005))
    fit = el.pca(table, 2)
    for other in (table.iloc[:, ::-1], table.rename(columns=str).iloc[:, ::-1]):
        assert_allclose(fit.transform(other), fit.scores)


def test_one_row_alone_scores_as_with_others():
    table = pd.DataFrame(latent(30, 4), columns=list("abcd"))
    fit = el.pca(table, 2, rotate="promax")
    row = table.iloc[7]
    back = row[::-1]
    named = ([back], [back.to_dict()], next(table.iloc[7:, ::-1].itertuples(index=False)))
    for alone in (table.iloc[[7]], back, back.to_dict(), row.to_numpy(), row.tolist(), *named):
        assert_allclose(np.ravel(fit.transform(alone)), fit.scores.iloc[7])


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
@pytest.mark.parametrize(
    "dtype", ["Int64", "Float32", "object", "uint8", "float16", "int64[pyarrow]"]
)
def test_other_types_count_as_their_float64_copy(dtype, as_if_large):
    plain = pd.DataFrame(np.random.default_rng(0).integers(0, 256, (60, 4)), dtype=float)
    if dtype != "uint8":
        plain.iloc[3, 1] = np.nan
    atol = 1e-5 if dtype in ("Float32", "float16") else 0  # whose scores are float32
    assert_allclose(el.pca(plain.astype(dtype)).scores, el.pca(plain).scores, atol=atol)


@pytest.mark.parametrize("missing", ["auto", "drop", "impute", "raise"])
def test_an_infinite_cell_is_located(pca, missing):
    X = latent(200, 5)
    X[137, 3] = -np.inf
    with pytest.raises(ValueError, match=r"row 137 .*column 3 is infinite|an iterator"):
        pca(X, missing=missing)


def test_impossible_pairwise_correlations_are_repaired():
    X = np.full((600, 3), np.nan)
    for part, (columns, r) in enumerate({(0, 1): 0.9, (0, 2): 0.9, (1, 2): -0.9}.items()):
        pair = planted(200, [1, 1], seed=part) @ np.linalg.cholesky([[1, r], [r, 1]]).T
        X[200 * part : 200 * part + 200, columns] = pair
    with pytest.warns(el.EigenlensWarning) as caught:
        fit = el.pca(X, missing="pairwise")
    assert any("repaired" in str(each.message) for each in caught)
    assert_allclose(fit.eigenvalues.sum(), 3)
    assert_allclose(np.diag(fit.matrix), 1)
    assert np.isfinite(fit.scores).all().all()


def test_varimax_leaves_a_stationary_start():
    matrix = np.kron([[0.6, 0.2], [0.2, 0.6]], np.ones((3, 3))) + 0.4 * np.eye(6)
    loadings = el.pca_from_matrix(matrix, 2, rotate="varimax").loadings
    assert_allclose(loadings, np.repeat([[0.8482, 0.1179], [0.1179, 0.8482]], 3, axis=0), atol=5e-5)


@pytest.mark.parametrize("solver", ["auto", "svd", "lanczos"])
def test_a_row_of_no_weight_may_hold_anything_in_a_wide_table(solver, as_if_large):
    X = np.random.default_rng(0).standard_normal((10, 50))
    wanted = el.pca(X[1:], 2).eigenvalues
    X[0] = 1e200
    fit = el.pca(X, 2, weights=np.r_[0, np.ones(9)], solver=solver, scores=False)
    np.testing.assert_allclose(fit.eigenvalues, wanted, rtol=1e-9)


def test_an_oblique_rotation_of_unscaled_data_has_positive_variances():
    iris = dataset("iris").select_dtypes("number")
    plain, fit = (el.pca(iris, 2, scale=False, rotate=method) for method in (None, "promax"))
    assert fit.variance["variance"].min() > 0
    assert fit.variance["variance"].sum() == pytest.approx(plain.eigenvalues.sum())
    np.testing.assert_allclose(fit.scores.var(), fit.variance["variance"])
    np.testing.assert_allclose(*(each.inverse_transform(each.scores) for each in (fit, plain)))


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
def test_a_robust_fit_with_gaps_ignores_the_order_of_rows():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 3)) + rng.normal(size=(200, 1))
    X[rng.random(X.shape) < 0.3] = np.nan
    values = [el.pca(each, 2, robust=True).eigenvalues for each in (X, X[::-1])]
    np.testing.assert_allclose(*values, rtol=1e-6)
