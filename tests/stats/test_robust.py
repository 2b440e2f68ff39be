"""Outliers are left out, and clean rows are not."""

import numpy as np
import pytest
from support import expected

from eigenlens.errors import InputError
from eigenlens.stats.limits import limits
from eigenlens.stats.robust import regular_rows


def factor_table(n, p, seed=0):
    """Three factors over unit noise, with their deviations, their axes and a fourth axis."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((p, 4))).Q.T
    deviations = np.array([4, 3, 2]) * np.sqrt(max(1, p / 40))
    factors = rng.standard_normal((n, 3)) * deviations
    return factors @ axes[:3] + rng.standard_normal((n, p)), deviations, axes


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("k", [2, None])
def test_hbk_has_fourteen_outliers(k, scale, fitted):
    X = expected("outliers_hbk_classic")["table"].to_numpy(float)
    keep, consistency = regular_rows(X, k, scale=scale)
    unit = X[keep].std(axis=0, ddof=1) * np.sqrt(consistency) if scale else 1
    Z = (X - X[keep].mean(axis=0)) / unit
    values, axes = np.linalg.eigh(np.cov(Z[keep].T) * consistency)
    values, squares, k = values[::-1], (Z @ axes[:, ::-1]) ** 2, k or 3
    rest = values[k:]
    t2_limit, q_limit = limits(values[:k], rest, keep.sum(), 3, fitted=fitted, scaled=scale)
    flagged = (squares[:, :k] @ (1 / values[:k]) > t2_limit) | (squares[:, k:].sum(1) > q_limit)
    assert list(np.flatnonzero(flagged)) == list(np.flatnonzero(~keep)) == list(range(14))


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("kind", ["along", "off", "tight along", "tight off", "scattered", "huge"])
@pytest.mark.parametrize(("n", "p"), [(3000, 14), (100, 20), (40, 500)])
def test_a_quarter_of_outliers_is_left_out(n, p, kind, scale, k):
    X, deviations, axes = factor_table(n, p)
    bad = X[: n // 4]
    bad *= {"tight": 0.01, "scattered": 30, "huge": 1e300}.get(kind.split()[0], 1)
    if kind.endswith("along"):
        bad += 14 * deviations[2] * axes[2]
    if kind.endswith("off"):
        bad += 4 * np.sqrt(p) * axes[3]
    keep = regular_rows(X, k, scale=scale).keep
    assert not keep[: n // 4].any()
    assert keep[n // 4 :].mean() > 0.85


@pytest.mark.parametrize("k", [3, None])
def test_a_cluster_of_rows_that_each_look_ordinary_is_left_out(k):
    X, _, axes = factor_table(5000, 50)
    X[:1000] = 0.05 * X[:1000] + 6 * axes[3]  # Q is 36, where clean rows have 47
    keep = regular_rows(X, k).keep
    assert not keep[:1000].any()
    assert keep[1000:].mean() > 0.95


def test_with_all_components_a_broken_collinearity_is_an_outlier():
    X = factor_table(1000, 30)[0]
    X[:, 0] = X[:, 1] + X[:, 2]
    X[:100, 0] += 0.5 * np.resize([1, -1], 100)
    X[:, 0] += 0.01 * np.random.default_rng(1).standard_normal(1000)
    keep = regular_rows(X, None).keep
    assert not keep[:100].any()
    assert keep[100:].mean() > 0.98


@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize(("n", "p", "tables"), [(5000, 14, 2), (27, 10, 40), (40, 500, 20)])
def test_clean_rows_are_kept(n, p, tables, k):
    found = [regular_rows(factor_table(n, p, seed)[0], k) for seed in range(tables)]
    assert np.mean([keep.mean() for keep, _ in found]) > 0.985
    assert np.mean([consistency for _, consistency in found]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("n", [60, 5000])
def test_row_order_and_layout_change_nothing(n):
    X = factor_table(n, 8)[0]
    X[: n // 5] *= 3
    X.flags.writeable = False
    order = np.random.default_rng(1).permutation(n)
    first, second = regular_rows(X, 3), regular_rows(np.asfortranarray(X[order]), 3)
    assert np.array_equal(first.keep[order], second.keep)
    assert first.consistency == second.consistency


@pytest.mark.parametrize("scale", [True, False, "pareto"])
@pytest.mark.parametrize("k", [1, 3, 50, None])
@pytest.mark.parametrize("oddity", ["constant", "dummy", "collinear", "offset", "tiny", "rounded"])
def test_odd_columns_neither_hide_outliers_nor_make_them(oddity, k, scale):
    X = factor_table(300, 6)[0]
    X[:30] += 60
    X = {
        "constant": np.c_[X, np.full(300, 0.1)],
        "dummy": np.c_[X, np.arange(300) % 8 == 0],
        "collinear": np.c_[X, X[:, 0] - X[:, 1]],
        "offset": X + 1e12,
        "tiny": X * 1e-200,
        "rounded": np.round(X / 3),
    }[oddity]
    keep = regular_rows(X, k, scale=scale).keep
    assert not keep[:30].any()
    assert keep[30:].mean() > 0.97


def test_identical_rows_are_all_kept():
    keep, consistency = regular_rows(np.ones((20, 3)), 2)
    assert keep.all()
    assert consistency == 1


@pytest.mark.parametrize("k", [1, 7, None])
@pytest.mark.parametrize("p", [1, 2, 7, 100])
def test_the_shortest_table_loses_its_gross_outlier(p, k):
    X = np.random.default_rng(0).standard_normal((8, p))
    X[3] += 1e6
    assert list(np.flatnonzero(~regular_rows(X, k).keep)) == [3]


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="at least 8 rows, and the table has 7"):
        regular_rows(np.eye(7), 2)
