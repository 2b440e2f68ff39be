"""What holds for any table."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import latent

import eigenlens as el

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
seeds = st.integers(0, 10**6)
tables = st.builds(latent, st.integers(3, 40), st.integers(1, 25), seed=seeds)
solvers = st.sampled_from(["auto", "eigen", "svd", "lanczos"])
scalings = st.sampled_from([True, False, "pareto"])


@seeded
@given(tables, scalings, solvers)
def test_axes_are_orthonormal_and_rebuild_everything(X, scale, solver):
    fit = el.pca(X, scale=scale, solver=solver)
    V, L, Z = fit.eigenvectors, fit.loadings, (X - X.mean(axis=0)) / fit.scales.to_numpy()
    assert_allclose(V.T @ V, np.eye(fit.n_components), atol=1e-9)
    assert_allclose(L @ L.T, Z.T @ Z / (len(X) - 1), atol=1e-9)
    assert_allclose(fit.scores.cov(), np.diag(fit.eigenvalues), atol=1e-9)
    assert_allclose(fit.inverse_transform(fit.scores), X, atol=1e-8)
    assert_allclose(fit.row_cos2.sum(axis=1), 1)
    assert_allclose([fit.contributions.sum(), fit.row_contributions.sum()], 100)
    assert fit.solver.residual < 1e-6


@seeded
@given(tables, seeds, solvers)
def test_row_order_offsets_and_units_change_nothing(X, seed, solver):
    rng = np.random.default_rng(seed)
    order, p = rng.permutation(len(X)), X.shape[1]
    moved = (X[order] + rng.uniform(-1e4, 1e4, p)) * 10 ** rng.uniform(-30, 30, p)
    fit, other = el.pca(X), el.pca(moved, solver=solver)
    assert_allclose(other.eigenvalues, fit.eigenvalues, rtol=1e-7)
    assert_allclose(other.loadings, fit.loadings, atol=1e-7)
    assert_allclose(other.scores, fit.scores.iloc[order], atol=1e-6)


@seeded
@given(tables, seeds)
def test_whole_weights_are_repeated_rows(X, seed):
    weights = np.random.default_rng(seed).integers(1, 4, len(X))
    fit, repeated = el.pca(X, ddof=0, weights=weights / 7), el.pca(X.repeat(weights, 0), ddof=0)
    assert_allclose(fit.loadings, repeated.loadings, atol=1e-7)
