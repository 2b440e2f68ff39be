import numpy as np
import pytest
from support import expected

from eigenlens.errors import ConvergenceError
from eigenlens.stats import imputation
from eigenlens.stats.imputation import impute
from eigenlens.stats.missing import fill


def table(n, p, noise=0.5, gaps=0.1):
    rng = np.random.default_rng(n + p)
    whole = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    whole = (whole + noise * rng.standard_normal((n, p)) + 2) * rng.uniform(1, 5, p)
    return np.where(rng.random((n, p)) < gaps, np.nan, whole), whole


def test_agrees_with_missmda():
    reference = expected("impute_orange_regularized")
    filled, *_ = impute(reference["table"].to_numpy(float), 2)
    np.testing.assert_allclose(filled, reference["completeObs"], atol=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize("scale", [True, False, "pareto"])
@pytest.mark.parametrize("shape", [(150, 10), (20, 90)])
def test_the_fit_of_the_filled_table_fills_it_the_same(shape, scale, center, weighted):
    X, _ = table(*shape)
    w = np.arange(len(X)) % 4.0 if weighted else np.ones(len(X))
    filled, noise, *_ = impute(X, 3, center=center, scale=scale, weights=w if weighted else None)
    assert np.array_equal(filled[~np.isnan(X)], X[~np.isnan(X)])
    z = filled - center * np.average(filled, axis=0, weights=w)
    z /= np.average(z**2, axis=0, weights=w) ** {True: 0.5, "pareto": 0.25, False: 0}[scale]
    _, singular, axes = np.linalg.svd(z * np.sqrt(w)[:, None], full_matrices=False)
    again = fill(z + 0 * X, axes[:3].T, singular[:3] ** 2, noise * np.sum(singular**2))
    np.testing.assert_allclose(again, z, atol=1e-6)


def test_offsets_units_constants_and_empty_rows_change_nothing():
    X, _ = table(60, 6)
    wanted, noise, *_ = impute(X, 2)
    units, offsets = np.array([1e-170, 1, 1, 1e170, 3, 1]), np.array([0, 1e8, 0, 0, -5, 0])
    changed = np.c_[X * units + offsets, 0.1 + 0 * X[:, 0]]
    filled, same_noise, *_ = impute(np.r_[changed, np.full((1, 7), np.nan)], 2)
    plain = (filled[:, :6] - offsets) / units
    np.testing.assert_allclose(plain, [*wanted, wanted.mean(axis=0)], atol=1e-6)
    np.testing.assert_allclose(filled[:, 6], 0.1, rtol=1e-15)
    assert same_noise == pytest.approx(noise)


@pytest.mark.parametrize("shape", [(200, 15), (25, 120)])
def test_recovers_a_table_of_low_rank(shape):
    X, whole = table(*shape, noise=0)
    filled, noise, *_ = impute(X, 3)
    np.testing.assert_allclose(filled, whole, atol=1e-5)
    assert noise < 1e-12


def test_a_column_that_dwarfs_the_rest_is_still_predicted_from_them():
    X, whole = table(300, 30, noise=0.1)
    units = np.r_[np.ones(29), 1e6]
    filled, *_ = impute(X * units, 3, scale=False)
    errors = (filled / units - whole)[np.isnan(X[:, -1]), -1]
    assert errors.std() < 0.3 * whole[:, -1].std()


@pytest.mark.parametrize(("shape", "most"), [((200, 8), 7), ((15, 300), 13)])
def test_k_is_held_below_the_rank(shape, most):
    X, whole = table(*shape, gaps=0.05)
    filled, *_ = impute(X, 1000)
    assert np.array_equal(filled, impute(X, most)[0])
    assert np.std(filled - whole) < np.std(np.where(np.isnan(X), np.nanmean(X, 0), X) - whole)


def test_complete_constant_and_one_column_tables():
    X, whole = table(30, 4)
    assert np.array_equal(impute(whole, 2)[0], whole)
    assert np.array_equal(impute(X * 0 + 2, 2)[0], np.full(X.shape, 2))
    column = X[:, :1]
    np.testing.assert_allclose(impute(column, 1)[0], np.nan_to_num(column, nan=np.nanmean(column)))


def test_raises_rather_than_stop_short(monkeypatch):
    monkeypatch.setattr(imputation, "_fixed_point", lambda step, x, *limits: (x, False))
    with pytest.raises(ConvergenceError, match="Exclude the emptiest"):
        impute(table(60, 6)[0], 2)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("noise", [0.5, 1e-2, 1e-6])
@pytest.mark.parametrize("shape", [(80, 300), (300, 80)])
def test_subspace_iteration_finds_the_same_fixed_point(shape, noise, scale, monkeypatch):
    X, _ = table(*shape, noise=noise)
    weights = np.arange(len(X)) % 10.0
    quick = impute(X, 3, scale=scale, weights=weights)
    monkeypatch.setattr(imputation, "_SPARE_DIRECTIONS", 1000)
    exact = impute(X, 3, scale=scale, weights=weights)
    np.testing.assert_allclose(quick.values, exact.values, atol=2e-4)
    assert quick.noise == pytest.approx(exact.noise, rel=1e-3, abs=1e-12)
