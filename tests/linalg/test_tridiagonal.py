"""The leading eigenpairs of a formed matrix, on the spectra that trouble inverse iteration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import exact, latent

import eigenlens as el
from eigenlens.linalg import eigen
from eigenlens.linalg.tridiagonal import by_reduction

SIZE = 120
SPECTRA = {
    "decaying": 1 / np.arange(1, SIZE + 1),
    "equal": np.ones(SIZE),
    "in steps": np.repeat([5, 3, 1, 0.5], SIZE // 4),
    "nearly equal": 1 + 1e-13 * np.arange(SIZE)[::-1] / SIZE,
    "of rank 3": 1.0 * (np.arange(SIZE) < 3),
    "indefinite": np.linspace(1, -1, SIZE),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 40, 70, SIZE])
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("name", SPECTRA)
def test_the_pairs_are_right_to_rounding(name, diagonal, k, dtype):
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((SIZE, SIZE))).Q
    matrix = np.diag(SPECTRA[name]) if diagonal else (turn * SPECTRA[name]) @ turn.T
    values, vectors = by_reduction(matrix.astype(dtype), lambda values: k)
    rounding = 300 * np.finfo(dtype).eps * SPECTRA[name][0]
    assert_allclose(values, SPECTRA[name], rtol=0, atol=rounding)
    assert_allclose(matrix @ vectors, vectors * values[:k], rtol=0, atol=rounding)
    assert_allclose(vectors.T @ vectors, np.eye(k), rtol=0, atol=rounding)


@pytest.mark.parametrize(
    ("faintest", "solved_in"), [(1, [np.float32]), (0.02, [np.float32, np.float64])]
)
def test_float32_solves_a_matrix_only_where_it_keeps_the_digits(faintest, solved_in, monkeypatch):
    seen = []

    def recorded(matrix, *arguments):
        seen.append(matrix.dtype)
        return by_reduction(matrix, *arguments)

    monkeypatch.setattr(eigen, "by_reduction", recorded)
    X = np.random.default_rng(0).standard_normal((3000, 200), np.float32)
    X[:, 40:] *= faintest
    fit = el.pca(X, 60, scale=False)
    assert seen == solved_in
    assert_allclose(fit.eigenvalues, exact(X, False)[0][:60], rtol=1e-4)


def test_columns_in_ever_smaller_units_are_right_to_their_own_size():
    X = latent(4000, 60)
    units = np.ones(60)
    units[[3, 20, 41]] = 1e-8, 1e-20, 1e-31
    found = el.pca((X * units).astype(np.float32), scale=False).eigenvalues.to_numpy()
    # Each is, to 1e-16, its column's variance given all the larger ones, as QR finds.
    order = np.argsort(-units, kind="stable")
    given_the_larger = np.linalg.qr((X - X.mean(axis=0))[:, order], mode="r").diagonal() ** 2 / 3999
    assert_allclose(found[-3:], (given_the_larger * units[order] ** 2)[-3:], rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_spectrum_that_was_put_off_shows_the_rank(dtype):
    X = np.tile(latent(300, 30), 2).astype(dtype)
    assert np.count_nonzero(el.pca(X, 5).spectrum) == 30


@pytest.mark.parametrize("seed", range(10))
def test_a_spectrum_that_was_put_off_never_rises(seed):
    turn = np.linalg.qr(np.random.default_rng(seed).standard_normal((60, 60))).Q
    assert np.all(np.diff(el.pca(np.vstack([turn, -turn]), 5, scale=False).spectrum) <= 0)
