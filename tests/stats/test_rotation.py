import numpy as np
import pytest
from support import aligned, dataset, expected

from eigenlens.errors import ConvergenceError, InputError
from eigenlens.stats import descent, rotation
from eigenlens.stats.rotation import rotate

ORTHOGONAL = ["varimax", "quartimax", "equamax"]
METHODS = [*ORTHOGONAL, "promax", "oblimin", "geomin"]


def loadings_of(matrix, k):
    eigenvalues, axes = np.linalg.eigh(matrix)
    return (axes * np.sqrt(np.abs(eigenvalues)))[:, ::-1][:, :k]


def tidy(pattern):
    pattern = pattern[:, np.argsort(-np.sum(pattern**2, axis=0))]
    return pattern * np.sign(pattern.sum(axis=0))


@pytest.fixture(scope="module")
def bfi():
    return loadings_of(dataset("bfi").corr(), 5)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["bfi_complete", "bfi_pairwise", "decathlon", "harman74"])
def test_reaches_the_optimum_found_in_r(name, method, normalize):
    reference = expected(f"principal_{name}")
    loadings = np.array(reference["rotations"]["none"]["default"]["loadings"])
    optima = reference["rotations"]["geominQ" if method == "geomin" else method]
    wanted = optima["optimum_kaiser" if normalize else "optimum_raw"]
    M = rotate(loadings, method, normalize=normalize)
    M = M[:, np.argsort(-np.sum((loadings @ M) ** 2, axis=0))]
    M *= np.sign((loadings @ M).sum(axis=0))
    np.testing.assert_allclose(loadings @ M, wanted["loadings"], atol=1e-6)
    np.testing.assert_allclose(np.linalg.inv(M.T @ M), wanted["Phi"], atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_a_single_start_leaves_a_stationary_identity(seed):
    matrix = np.kron(np.eye(2), np.full((3, 3), 0.4)) + 0.2 + 0.4 * np.eye(6)
    loadings = loadings_of(matrix, 2)
    pattern = loadings @ rotate(loadings, "varimax", starts=1, seed=seed)
    np.testing.assert_allclose(np.sort(np.abs(pattern)), [[0.1179, 0.8482]] * 6, atol=1e-4)


@pytest.mark.parametrize("starts", [1, 3])
@pytest.mark.parametrize("method", METHODS)
def test_a_stack_rotates_as_its_tables_do_alone(bfi, method, starts):
    stack = bfi + 0.02 * np.random.default_rng(0).standard_normal((2, 3, 25, 5))
    together = rotate(stack, method, starts=starts)
    for index in np.ndindex(2, 3):
        alone = rotate(stack[index], method, starts=starts)
        np.testing.assert_allclose(together[index], alone, atol=1e-7)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_magnitude_changes_nothing(bfi, method, normalize):
    for near, far in [(1e3, 1e160), (1e-3, 1e-160)]:
        patterns = [tidy(bfi @ rotate(bfi * f, method, normalize=normalize)) for f in (near, far)]
        np.testing.assert_allclose(*patterns, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_variable_changes_nothing(bfi, method):
    padded = np.insert(bfi, [3, 9], [[0], [1e-17]], axis=0)
    wanted = tidy(bfi @ rotate(bfi, method))
    np.testing.assert_allclose(tidy(bfi @ rotate(padded, method)), wanted, atol=1e-7)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("method", [*ORTHOGONAL, "oblimin", "geomin"])
@pytest.mark.parametrize("k", [2, 6])
def test_variables_in_very_different_units(method, normalize, k):
    loadings = loadings_of(np.cov((dataset("decathlon").iloc[:, :6] * np.logspace(0, 5, 6)).T), k)
    M = rotate(loadings, method, normalize=normalize)
    phi = np.linalg.inv(M) @ np.linalg.inv(M).T
    np.testing.assert_allclose(phi.diagonal(), 1, atol=1e-8)
    if method in ORTHOGONAL:
        np.testing.assert_allclose(phi, np.eye(k), atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_recovers_perfect_simple_structure_of_many_components(method):
    rng = np.random.default_rng(1)
    simple = np.tile(np.eye(12), (5, 1)) * rng.uniform(0.5, 0.9, (60, 1))
    loadings = simple @ np.linalg.qr(rng.standard_normal((12, 12))).Q
    pattern = loadings @ rotate(loadings, method)
    pattern = pattern[:, np.abs(pattern[:12]).argmax(axis=1)]
    np.testing.assert_allclose(aligned(pattern, simple), simple, atol=1e-6)


@pytest.mark.parametrize("method", ORTHOGONAL)
def test_converges_with_many_components_of_almost_no_variance(method):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((60, 3)) @ rng.standard_normal((3, 30))
    loadings = loadings_of(np.corrcoef((rows + 0.01 * rng.standard_normal((60, 30))).T), 8)
    pattern = loadings @ rotate(loadings, method, normalize=False, starts=1)
    gamma = {"varimax": 1, "quartimax": 0, "equamax": 4}[method]
    gradient = pattern.T @ (pattern * (pattern**2 - gamma * np.mean(pattern**2, axis=0)))
    np.testing.assert_allclose(gradient, gradient.T, atol=1e-9)


def test_repeats_its_bits_and_leaves_the_input(bfi):
    before = bfi.copy()
    assert np.array_equal(rotate(bfi, "geomin"), rotate(bfi, "geomin"))
    assert np.array_equal(bfi, before)


def test_raises_rather_than_stop_short(bfi, monkeypatch):
    monkeypatch.setattr(descent, "_MOST_STEPS", 2)
    with pytest.raises(ConvergenceError, match="oblimin rotation of 5 components"):
        rotate(bfi, "oblimin")


def test_promax_refuses_to_merge_components():
    loadings = loadings_of(np.cov((dataset("decathlon").iloc[:, :6] * np.logspace(0, 5, 6)).T), 6)
    with pytest.raises(ConvergenceError, match="Standardise the variables"):
        rotate(loadings, "promax")


def test_an_unknown_method_is_named(bfi):
    with pytest.raises(InputError, match="Did you mean 'varimax'"):
        rotate(bfi, "varimx")


@pytest.mark.parametrize("method", ["varimax", "oblimin", "geomin"])
def test_racing_the_starts_of_many_components_finds_the_same_optimum(method, monkeypatch):
    loadings = loadings_of(dataset("bfi").corr(), 12)
    raced = tidy(loadings @ rotate(loadings, method))
    monkeypatch.setattr(rotation, "_RACED_COMPONENTS", 100)
    np.testing.assert_allclose(raced, tidy(loadings @ rotate(loadings, method)), atol=1e-6)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("method", ["varimax", "oblimin", "geomin"])
def test_many_components_in_very_different_units(method, normalize):
    table = dataset("bfi").dropna().iloc[:, :16] * np.logspace(0, 5, 16)
    M = rotate(loadings_of(table.cov(), 12), method, normalize=normalize)
    phi = np.linalg.inv(M.T @ M)
    np.testing.assert_allclose(phi.diagonal(), 1, atol=1e-8)
    if method in ORTHOGONAL:
        np.testing.assert_allclose(phi, np.eye(12), atol=1e-12)
