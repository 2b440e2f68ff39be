import numpy as np
import pytest

from eigenlens.stats.missing import fill, repair


def test_repair_makes_a_valid_matrix_with_the_same_diagonal():
    units = np.array([1e-6, 1, 1e6, 0])
    correlation = np.pad([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], (0, 1))
    matrix = correlation * np.outer(units, units)
    repaired, worst = repair(matrix)
    assert worst == pytest.approx(-0.8)
    assert np.array_equal(repaired.diagonal(), matrix.diagonal())
    wanted = np.sign(correlation) * (1 + np.eye(4)) / 2 * np.outer(units, units)
    np.testing.assert_allclose(repaired, wanted, rtol=1e-12)


def test_repair_leaves_a_valid_singular_matrix():
    matrix = np.cov(np.random.default_rng(0).standard_normal((40, 5)))
    repaired, worst = repair(matrix)
    assert repaired is matrix and worst == 0


def model(p, k):
    rng = np.random.default_rng(p + k)
    z = rng.standard_normal((40, p))
    z[rng.random(z.shape) < np.linspace(0, 0.95, 40)[:, None]] = np.nan
    z[-1] = np.nan
    return z, np.linalg.qr(rng.standard_normal((p, k))).Q, np.linspace(9, 2, k)


def by_regression(z, covariance):
    filled = z.copy()
    units = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(units, units)
    for row in filled:
        gap = np.isnan(row)
        if not gap.all():
            inverse = np.linalg.pinv(correlation[~gap][:, ~gap], hermitian=True, rtol=1e-12)
            row[gap] = units[gap] * (correlation[gap][:, ~gap] @ inverse @ (row / units)[~gap])
    return filled


@pytest.mark.parametrize("noise", [0.5, 2])
@pytest.mark.parametrize(("p", "k"), [(12, 1), (12, 3), (12, 7), (12, 11), (12, 12), (200, 8)])
def test_fill_is_the_conditional_expectation_alone_or_together(p, k, noise):
    z, axes, eigenvalues = model(p, k)
    filled = fill(z, axes, eigenvalues, noise)
    covariance = axes * (eigenvalues - noise) @ axes.T + noise * np.eye(p)
    np.testing.assert_allclose(filled, by_regression(z, covariance), atol=1e-10)
    alone = [fill(row[None], axes, eigenvalues, noise)[0] for row in z]
    np.testing.assert_allclose(alone, filled, atol=1e-12)
    assert np.isnan(filled[-1]).all()
    assert np.array_equal(filled[~np.isnan(z)], z[~np.isnan(z)])


@pytest.mark.parametrize("noise", [0, 1e-300, 1e-14])
@pytest.mark.parametrize("k", [2, 7, 11, 12])
def test_fill_without_noise_even_from_too_few_cells(k, noise):
    z, axes, eigenvalues = model(12, k)
    z = z * 0 + np.random.default_rng(0).standard_normal((40, k)) @ axes.T
    wanted = by_regression(z, axes * eigenvalues @ axes.T)
    np.testing.assert_allclose(fill(z, axes, eigenvalues, noise), wanted, atol=1e-4)


@pytest.mark.parametrize("k", [2, 5, 6])
def test_fill_in_very_different_units(k):
    rng = np.random.default_rng(0)
    units = np.logspace(7, 0, 6)
    rows = (rng.standard_normal((40, 6)) + rng.standard_normal((40, 1))) * units
    _, singular, axes = np.linalg.svd(rows)
    axes, eigenvalues = axes[:k].T, singular[:k] ** 2
    noise = eigenvalues[-1] / 2
    z = model(6, k)[0] * units
    wanted = by_regression(z, axes * (eigenvalues - noise) @ axes.T + noise * np.eye(6))
    np.testing.assert_allclose(fill(z, axes, eigenvalues, noise) / units, wanted / units, atol=1e-6)
