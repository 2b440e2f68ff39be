"""Ill-conditioned tables are exact, and cost only the passes that their weak directions need."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import exact, latent, planted

import eigenlens as el
from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block
from eigenlens.linalg import forecast, plan, precision, solve, strips, table_operators, tiles
from eigenlens.linalg.whole_numbers import whole_number_moments
from eigenlens.model.rows import projector_of


@pytest.fixture
def widths(monkeypatch):
    """The count of vectors in each pass that measures directions again, with no job too small."""
    monkeypatch.setattr(plan, "_SMALL", 0)
    seen, method = [], table_operators._TableOperator.rayleigh_ritz

    def recorded(self, vectors, dtype):
        seen.append(vectors.shape[1])
        return method(self, vectors, dtype)

    monkeypatch.setattr(table_operators._TableOperator, "rayleigh_ritz", recorded)
    return seen


def checked_fit(X, k, **options):
    """An unscaled fit whose kept pairs keep the promise."""
    fit = el.pca(X, k, scale=False, **options)
    values, _, Z = exact(X, False)
    rtol, tol = (1e-4, 1e-4) if X.dtype in (np.float32, np.float16) else (1e-8, 1e-6)
    found, V = fit.eigenvalues.to_numpy(), fit.eigenvectors.to_numpy()
    assert_allclose(found, values[: len(found)], rtol=rtol)
    assert_allclose(V.T @ V, np.eye(len(found)), atol=tol / 10)
    residuals = np.linalg.norm(Z.T @ (Z @ V) / (len(Z) - 1) - V * found, axis=0)
    assert np.all(residuals <= tol * found + 1e-14 * values[0])
    return fit


def embeddings(n, p):
    X = latent(n, p, mean=0)
    X -= X.mean(axis=1, keepdims=True)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def spectra(n, p, noise):
    rng = np.random.default_rng(0)
    peaks = np.exp(-((np.linspace(0, 1, p) - np.linspace(0.1, 0.9, 6)[:, None]) ** 2) / 0.02)
    return 0.3 + rng.lognormal(-2, 0.3, (n, 6)) @ peaks + rng.normal(0, noise, (n, p))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_discarded_null_direction_costs_no_pass(dtype, widths):
    fit = checked_fit(embeddings(4000, 60).astype(dtype), 12)
    assert not widths
    assert fit.solver.precision == ("float64" if dtype is np.float64 else "float32")


@pytest.mark.parametrize(("dtype", "floor"), [(np.float32, 1e-7), (np.float64, 1e-14)])
@pytest.mark.parametrize("k", [3, 5, 6, 9])
def test_discarded_eigenvalues_are_right_beside_the_first_and_in_sum(dtype, floor, k, widths):
    X = spectra(4000, 80, 1e-5).astype(dtype)
    fit, values = checked_fit(X, k), exact(X, False)[0]
    assert_allclose(fit.spectrum, values, rtol=floor**0.5 / 10, atol=floor * values[0])
    assert fit.model.discarded == pytest.approx(values[k:].sum(), rel=1e-4, abs=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_the_weak_directions_are_refined(dtype, widths):
    X = planted(3000, [*np.linspace(2, 1, 147), 1e-7, 5e-8, 1e-8]).astype(dtype)
    fit = checked_fit(X, None)
    assert (fit.n_components, fit.solver.precision, widths) == (150, dtype.__name__, [3])


def test_float32_is_kept_where_its_measured_error_allows(widths):
    X = latent(20_000, 100) + 3 * latent(20_000, 1, mean=0, seed=1)
    fit = checked_fit(X.astype(np.float32), 40)
    assert fit.eigenvalues.iloc[0] > 1000 * fit.eigenvalues.iloc[-1]
    assert (fit.solver.precision, widths) == ("float32", [8])


def test_float32_is_left_where_its_measured_error_is_too_large(widths):
    X = latent(4000, 200)
    X[5] *= 3000
    assert checked_fit(X.astype(np.float32), 60).solver.precision == "float64"


@pytest.mark.parametrize("copies", [2, 3])
@pytest.mark.parametrize("hidden", [0, 1e-9])
def test_many_null_directions_are_cleared_in_a_narrow_pass_unless_one_is_real(
    copies, hidden, widths
):
    X = np.tile(latent(2000, 40), copies)
    X[:, -1] += hidden * latent(2000, 1, mean=0, seed=1)[:, 0]
    fit = el.pca(X, scale=False)
    assert fit.n_components == (41 if hidden else 40)
    assert hidden or widths == [4]


@pytest.mark.parametrize("seed", range(4))
def test_the_rounding_of_float32_means_is_no_component(seed, widths):
    levels = np.random.default_rng(seed).integers(4, size=(3000, 3))
    X = (0.3 * np.eye(4)[levels].reshape(3000, 12)).astype(np.float32)
    assert checked_fit(X, None).n_components == 9


def test_the_weak_axes_of_a_wide_float32_table_are_right(widths):
    checked_fit(planted(60, [*np.linspace(3, 1, 55), 1e-7, 5e-8], p=700).astype(np.float32), 57)


def test_a_large_gram_matrix_is_formed_in_float32_and_polished(monkeypatch, widths):
    for module in (plan, precision, solve):
        monkeypatch.setattr(module, "MAX_MATRIX", 50)
    rng = np.random.default_rng(0)
    rates = np.clip(rng.uniform(0.1, 0.5, 4000) + rng.normal(0, 0.08, (4, 4000)), 0, 1)
    genotypes = rng.binomial(2, np.repeat(rates, 40, axis=0)).astype(np.int8)
    assert checked_fit(genotypes, 5, solver="eigen").solver.precision == "float32"


def test_lanczos_finds_no_component_in_what_deflation_leaves():
    X = latent(40, 4)
    with pytest.warns(el.EigenlensWarning, match="rank is 4"):
        el.pca(np.c_[X, X * [1, 3, 5, 7]], 7, solver="lanczos")


@pytest.mark.parametrize(("noise", "expected"), [(1e-2, True), (1e-5, False)])
def test_a_sample_foresees_whether_float32_will_do(noise, expected, monkeypatch):
    monkeypatch.setattr(forecast, "_MIN_WORK", 0)
    source = MemorySource(Block(spectra(2000, 80, noise).astype(np.float32), range(80)))
    assert forecast.float32_may_do(source, 10, standardised=False) is expected


@pytest.mark.parametrize("dtype", [np.float64, np.int16, np.int64])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 255), (1990, 2030)])
def test_whole_numbers_are_summed_exactly_in_float32(dtype, low, high):
    X = np.random.default_rng(0).integers(low, high + 1, (5000, 100)).astype(dtype)
    moments, centred = whole_number_moments(Block(X, range(100))), X - X.mean(axis=0)
    assert_allclose(moments.cross, centred.T @ centred, atol=1e-13 * moments.cross.max())
    assert_allclose(moments.mean, X.mean(axis=0), rtol=1e-14)


@pytest.mark.parametrize("odd", [0.5, 1 + 1e-12, 5000, 1e30, np.nan, np.inf])
def test_one_other_value_among_whole_numbers_is_noticed(odd):
    X = np.random.default_rng(0).integers(0, 2, (5000, 100)).astype(float)
    X[4321, 7] = odd
    with np.errstate(all="ignore"):
        assert whole_number_moments(Block(X, range(100))) is None


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("p", [4, 17, 21, 33, 81, 160, 161, 300])
def test_a_cross_product_by_panels_is_the_cross_product(p, order):
    tile = np.asarray(np.random.default_rng(0).standard_normal((1002, p + 2)), order=order)[
        1:, 1:-1
    ]
    assert_allclose(tiles.mirror(strips.upper_cross_product(tile)), tile.T @ tile, atol=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_adequacy_sees_a_dependence_through_the_rounding_of_float32(seed, widths):
    X = latent(3000, 10, seed=seed)
    fit = el.pca(np.c_[X, X.sum(axis=1)].astype(np.float32), 2)
    assert fit.solver.precision == "float32"
    assert np.isnan(el.adequacy(fit).kmo)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("k", [12, None])
def test_a_networks_dead_units_do_not_force_float64(scale, k, widths):
    X = latent(4000, 60, mean=0.5)
    X[:, [7, 30]] *= [1e-33, 1e-9]
    X = X.astype(np.float32)
    fit, (values, _, Z) = el.pca(X, k, scale=scale), exact(X, scale)
    assert fit.solver.precision == "float32"
    assert_allclose(fit.eigenvalues[:59], values[: k or 59], rtol=1e-4)
    assert scale or fit.n_components < 60 or fit.eigenvalues.iloc[59] < Z[:, 7].var(ddof=1)
    assert_allclose(fit.scores, Z @ fit.eigenvectors, atol=1e-4)
    assert_allclose(fit.model.scaling.deviations, X.std(axis=0, ddof=1, dtype=float), rtol=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("order", "CF")
def test_nearly_equal_columns_of_two_values_repeat_their_rounding(order, seed, widths):
    rng = np.random.default_rng(seed)
    flags = 0.01 * rng.standard_normal((1500, 260)) + rng.standard_normal((1500, 1)) > 0
    checked_fit(np.asarray(0.3 * flags + 0.13, np.float32, order=order), 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_residual_is_not_the_rounding_of_a_dead_unit(dtype, widths):
    X = embeddings(3000, 40)
    X[:, 7] = 1e-30 * np.random.default_rng(1).standard_normal(3000)
    fit = el.pca(X.astype(dtype), scale=False)
    assert fit.eigenvalues.min() < 1e-55
    assert 0 < fit.solver.residual < precision.TOLERANCE[dtype]


def test_a_new_rows_value_in_a_blank_column_adds_nothing_to_its_length():
    X = latent(2000, 40, mean=0)
    X[:, 3] = 0
    fit, marked = el.pca(X, 3, scale=False), X.copy()
    marked[5, 3] = 1e9
    lengths = [
        projector_of(fit.model).project(Block(rows, range(40))).squared_lengths
        for rows in (X, marked)
    ]
    assert_allclose(lengths, [np.sum((X - X.mean(axis=0)) ** 2, axis=1)] * 2, rtol=1e-12)
