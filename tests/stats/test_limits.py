"""Control limits flag the share of clean rows that they promise."""

import numpy as np
import pytest
from scipy import stats

from eigenlens.stats import limits as module
from eigenlens.stats.limits import left_out, limits, modelled_tail


def limits_of(spectrum, k, n, p, *, whole=True, **options):
    rest = spectrum[k:]
    if not whole:
        rest = modelled_tail(
            rest.sum(), rest[0], rest @ rest, min(round(n) - 1, p, len(spectrum)) - k
        )
    return limits(spectrum[:k], rest, n, p, **options)


def false_alarms(n, p, k, strength, fits, *, scaled=True, **options):
    """Mean shares of T2 and Q over their limits, for fitted rows and for new ones."""
    rng = np.random.default_rng(0)
    loadings = strength * rng.standard_normal((3, p))

    def draw(rows):
        return rng.standard_normal((rows, 3)) @ loadings + rng.standard_normal((rows, p))

    new, rates = draw(2000), []
    for seed in range(fits):
        X = draw(n)
        mean, unit = X.mean(axis=0), X.std(axis=0, ddof=1) if scaled else 1
        _, singular, axes = np.linalg.svd((X - mean) / unit, full_matrices=False)
        spectrum = singular[: n - 1] ** 2 / (n - 1)
        for rows, fitted in (X, True), (new, False):
            Z = (rows - mean) / unit
            squares = (Z @ axes[:k].T) ** 2
            t2, q = squares @ (1 / spectrum[:k]), np.vecdot(Z, Z) - squares.sum(axis=1)
            t2_limit, q_limit = limits_of(
                spectrum, k, n, p, fitted=fitted, scaled=scaled, seed=seed, **options
            )
            rates.append([np.mean(t2 > t2_limit), np.mean(q > q_limit)])
    return np.reshape(rates, (fits, 4)).mean(axis=0)


@pytest.fixture
def few_draws(monkeypatch):
    """Each simulated fit has its own seed, so the noise of few draws averages out."""
    monkeypatch.setattr(module, "DRAWS", 3000)


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.parametrize("strength", [2, 0.3], ids=["strong", "weak"])
@pytest.mark.parametrize(("n", "p", "fits"), [(2000, 14, 5), (27, 10, 80), (40, 500, 40)])
def test_one_clean_row_in_a_hundred_is_flagged(few_draws, n, p, fits, strength, scaled):
    rates = false_alarms(n, p, 3, strength, fits, scaled=scaled)
    assert np.all((rates > 0.005) & (rates < 0.02)), rates


@pytest.mark.parametrize("whole", [True, False], ids=["spectrum", "two sums"])
@pytest.mark.parametrize("k", [1, 3, 12])
def test_another_level_and_any_count_of_components(few_draws, k, whole):
    rates = false_alarms(300, 100, k, 1, 6, level=0.95, whole=whole)
    assert np.all((rates > 0.025) & (rates < 0.1)), rates


def test_two_sums_suffice_where_the_kept_components_are_noise(few_draws):
    rates = false_alarms(300, 200, 4, 0, 24, whole=False)
    assert np.all((rates > 0.005) & (rates < 0.02)), rates


@pytest.mark.parametrize(("n", "p", "k"), [(30, 6, 2), (12, 40, 3), (12, 40, 10), (500, 8, 5)])
def test_left_out_agrees_with_refitting(n, p, k):
    X = np.random.default_rng(1).standard_normal((n, p)) * np.geomspace(100, 1, p)
    U, singular, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    spectrum = singular[: n - 1] ** 2
    found = left_out(U[:5, : n - 1] ** 2 * n / (n - 1), spectrum, k, n)
    for i in range(5):
        others = np.delete(X, i, axis=0)
        _, s, axes = np.linalg.svd(others - others.mean(axis=0))
        squares = (axes @ (X[i] - others.mean(axis=0))) ** 2
        t2 = (n - 2) * squares[:k] @ s[:k] ** -2
        fall = spectrum[k:].sum() - s[k:] @ s[k:]
        assert np.array(found)[:, i] == pytest.approx([t2, squares[k:].sum(), fall], rel=5e-3)


def test_a_long_table_has_the_textbook_limits():
    spectrum = np.r_[50, 20, 10, np.ones(97)]
    for fitted in True, False:
        found = limits_of(spectrum, 3, 1e6, 100, fitted=fitted)
        assert found == pytest.approx(stats.chi2.ppf(0.99, [3, 97]), rel=0.01)


def test_with_every_component_kept_t2_is_hotellings_and_q_is_undefined():
    t2, q = limits(np.array([3.0, 2.0, 1.0]), np.empty(0), 20, 3)
    assert t2 == pytest.approx(3 * 399 / (20 * 17) * stats.f.ppf(0.99, 3, 17))
    assert np.isnan(q)


def test_no_fitted_row_stands_out_in_a_saturated_fit():
    t2, q = limits(np.linspace(9, 5, 9), np.empty(0), 10, 60, fitted=True)
    assert t2 > 9**2 / 10
    assert np.isnan(q)


@pytest.mark.parametrize("fitted", [True, False])
def test_limits_rise_with_the_level_beyond_the_draws(fitted):
    levels = [0.5, 0.99, 0.998, 0.9999, 1 - 1e-8]
    spectrum = np.geomspace(9, 0.1, 10)
    found = [limits_of(spectrum, 2, 50, 10, level=level, fitted=fitted) for level in levels]
    assert np.all(np.diff(found, axis=0) > 0)


def test_limits_repeat_and_follow_the_units():
    spectrum = np.geomspace(9, 0.1, 10)
    t2, q = limits_of(spectrum, 2, 50, 10, scaled=False)
    assert limits_of(spectrum, 2, 50, 10, scaled=False) == (t2, q)
    assert limits_of(spectrum * 1e-40, 2, 50, 10, scaled=False) == pytest.approx(
        (t2, q * 1e-40), abs=0, rel=1e-9
    )


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("spectrum", "n", "p"),
    [
        ([1, 1, 1, 1], 16, 4),
        ([3, 1], 3, 50),
        ([5, 3, 2, 1, 1], 3.4, 9),
        ([1e12, 1, 0, -1e-17], 30, 4),
    ],
    ids=["ties", "three rows", "few effective rows", "collinear"],
)
def test_awkward_spectra_have_limits(spectrum, n, p, whole, fitted):
    found = np.array(limits_of(np.array(spectrum, float), 1, n, p, whole=whole, fitted=fitted))
    assert np.all(np.isfinite(found) & (found > 0.1))
