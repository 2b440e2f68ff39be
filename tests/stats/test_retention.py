import numpy as np
import pytest
from support import expected

from eigenlens.stats.retention import broken_stick, leading_above, noise_eigenvalues, velicer_map

WITH_ROWS = ["bfi_complete", "bfi_pairwise", "decathlon", "harman74", "iris", "usarrests"]


def diagnostics(name):
    reference = expected(f"diagnostics_{name}")
    table = reference["table"]
    return reference, np.array(table.corr() if reference["input"]["kind"] == "data" else table)


@pytest.mark.parametrize("name", WITH_ROWS)
def test_parallel_analysis_agrees_with_r(name):
    reference, matrix = diagnostics(name)
    wanted = reference["parallel"]
    quantiles = noise_eigenvalues(reference["input"]["n_obs"], len(matrix))
    unit = np.array(wanted["sd"]) * np.sqrt(1 / 2000 + 1 / 1000)
    assert np.all(np.abs(quantiles - wanted["q95"]) < 12 * unit)
    assert leading_above(np.array(reference["eigenvalues"]), quantiles) == wanted["keep_q95"]


@pytest.mark.parametrize(
    ("n", "p"), [(8, 20), (31, 30), (200, 31), (33, 32), (30, 33), (3, 500), (32, 120)]
)
def test_draws_and_limits_agree_with_actual_noise(n, p):
    noise = np.random.default_rng(1).standard_normal((2000, n, p))
    noise -= noise.mean(axis=1, keepdims=True)
    noise /= np.linalg.norm(noise, axis=1, keepdims=True)
    products = noise @ noise.mT if n < p else noise.mT @ noise
    spectra = np.linalg.eigvalsh(products)[:, ::-1][:, : min(n - 1, p)]
    errors = (noise_eigenvalues(n, p) - np.quantile(spectra, 0.95, axis=0)) / spectra.std(axis=0)
    assert np.abs(errors[: len(errors) * 3 // 4]).max() < 0.3


def test_the_largest_of_a_huge_matrix_follows_tracy_widom():
    n, p = 10**6, 10**5
    root = np.sqrt(n - 1.5) + np.sqrt(p - 0.5)
    unit = root * (n**-0.5 + p**-0.5) ** (1 / 3)
    largest = noise_eigenvalues(n, p, count=1)[0] * (n - 1)
    assert (largest - root**2) / unit == pytest.approx(0.9793, abs=0.1)


@pytest.mark.parametrize(
    ("n", "p", "length"),
    [(2, 5000, 1), (1.2, 4, 1), (50, 1, 1), (10.5, 10, 10), (7.4, 20, 6), (1000, 1000, 999)],
)
def test_any_shape_gives_falling_positive_quantiles(n, p, length):
    quantiles = noise_eigenvalues(n, p)
    assert len(quantiles) == length
    assert np.all(np.diff(quantiles) < 0) and quantiles[-1] > 0
    assert np.array_equal(noise_eigenvalues(n, p, count=3), quantiles[:3])


def test_leading_above_stops_at_the_first_failure():
    assert leading_above(np.array([3.0, 1.0, 0.9]), np.array([2.0, 1.5, 0.1])) == 1
    assert leading_above(np.array([1.6, 1 + 1e-15, 0.4]), 1.0) == 1
    assert leading_above(np.array([3.0, 2.0, 1.0]), np.array([1.0, 1.0])) == 2
    assert leading_above(np.array([0.5]), np.array([1.0, 0.1])) == 0


@pytest.mark.parametrize("name", [*WITH_ROWS, "ff"])
def test_broken_stick_and_map_agree_with_r(name):
    reference, matrix = diagnostics(name)
    stick = reference["broken_stick"]["expected"]
    np.testing.assert_allclose(broken_stick(len(matrix)), stick, atol=1e-10)
    np.testing.assert_allclose(broken_stick(len(matrix), 2), stick[:2], atol=1e-10)
    series, keep = velicer_map(matrix)
    np.testing.assert_allclose(series, reference["map"]["series"], atol=1e-8)
    assert keep == reference["map"]["keep"]


def test_map_of_a_large_singular_matrix_with_a_constant():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((40, 3)) @ rng.standard_normal((3, 400))
    matrix = np.corrcoef((rows + rng.standard_normal((40, 400))).T)
    series, keep = velicer_map(np.pad(matrix, (0, 1)))
    assert (len(series), keep) == (38, 3)
    eigenvalues, axes = np.linalg.eigh(matrix)
    for m in (1, 3, 20, 37):
        left = axes[:, :-m] * eigenvalues[:-m] @ axes[:, :-m].T
        partial = left / np.sqrt(np.outer(left.diagonal(), left.diagonal()))
        assert series[m] == pytest.approx(np.mean(partial[np.triu_indices(400, 1)] ** 2))


@pytest.mark.parametrize("matrix", [np.eye(4), np.ones((3, 3)), np.eye(1), np.zeros((2, 2))])
def test_map_ends_where_partial_correlations_do(matrix):
    series, keep = velicer_map(matrix)
    assert np.isfinite(series).all() and (len(series), keep) == (1, 0)
