import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, ndtri
from support import expected

from eigenlens.errors import InputError
from eigenlens.stats.polychoric import polychoric


def rows_of(table):
    table = np.asarray(table)
    return np.repeat(np.argwhere(np.ones_like(table)), table.ravel(), axis=0).astype(float)


def correlation(X, weights=None):
    return polychoric(X, "ab", weights).correlations[0, 1]


def by_direct_integration(table, margins=None):
    table = np.asarray(table)
    margins = margins or (table.sum(axis=1), table.sum(axis=0))
    h, k = (ndtri(np.r_[0, np.cumsum(each)] / np.sum(each)) for each in margins)

    def cell(i, j, rho):
        def density(x):
            low, high = (k[j : j + 2] - rho * x) / np.sqrt(1 - rho**2)
            return np.exp(-x * x / 2) * (
                ndtr(-low) - ndtr(-high) if low > 0 else ndtr(high) - ndtr(low)
            )

        return quad(density, h[i], h[i + 1], epsabs=0)[0]

    def loss(rho):
        return -sum(table[i, j] * np.log(cell(i, j, rho)) for i, j in np.argwhere(table))

    return minimize_scalar(loss, bounds=(-0.995, 0.995), options={"xatol": 1e-9}).x


def test_agrees_with_psych():
    reference = expected("polychoric_bfi_complete")
    table = reference["table"]
    matrix = polychoric(table.to_numpy(float), list(table)).correlations
    np.testing.assert_allclose(matrix, reference["rho"], atol=1e-4)


@pytest.mark.parametrize(
    "table",
    [
        [[40, 10], [20, 30]],
        [[1, 5, 30, 9], [12, 20, 3, 0]],
        [[50, 9, 0], [10, 41, 8], [0, 7, 60]],
        [[300, 2, 0, 1], [3, 400, 2, 0], [0, 1, 400, 2], [0, 0, 3, 300]],  # one stray answer
    ],
)
def test_maximises_the_likelihood(table):
    wanted = by_direct_integration(table)
    assert correlation(rows_of(table)) == pytest.approx(wanted, abs=1e-6)
    assert correlation(rows_of(table) * [0.1, -1e9]) == pytest.approx(-wanted, abs=1e-6)


def test_gaps_count_in_the_thresholds_only():
    table = [[40, 10], [20, 30]]
    X = np.r_[rows_of(table), [[0, np.nan]] * 25]
    wanted = by_direct_integration(table, ([75, 50], [60, 40]))
    assert correlation(X) == pytest.approx(wanted, abs=1e-6)


def test_weights_act_as_repeats_in_any_unit():
    table = np.array([[50, 9, 0], [10, 41, 8], [0, 7, 60]])
    X = np.r_[rows_of(np.ones_like(table)), [[0.5, 9]]]
    weighted = correlation(X, np.r_[table.ravel(), 0] * 1e-200)
    assert weighted == pytest.approx(correlation(rows_of(table)), abs=1e-9)


@pytest.mark.parametrize("table", [np.diag([30, 50]), np.diag([5, 20, 9]), [[9, 4, 0], [0, 0, 7]]])
def test_perfect_association(table):
    assert correlation(rows_of(table)) == pytest.approx(1, abs=1e-6)
    assert correlation(rows_of(table) * [1, -1]) == pytest.approx(-1, abs=1e-6)


def test_one_empty_cell_does_not_make_binary_items_the_same():
    wanted = by_direct_integration([[39.5, 0.5], [20.5, 29.5]])
    assert correlation(rows_of([[40, 0], [20, 30]])) == pytest.approx(wanted, abs=1e-6)
    assert -0.2 < correlation(rows_of([[980, 10], [10, 0]])) < 0


def test_constant_columns_get_zeros():
    X = rows_of([[40, 10], [20, 30]])
    matrix = polychoric(np.c_[X, np.full(100, 3.0)], "abc").correlations
    np.testing.assert_allclose(matrix, np.pad(polychoric(X, "ab").correlations, (0, 1)))
    assert not polychoric(np.ones((5, 2)), "ab").correlations.any()


def test_refuses_measurements():
    with pytest.raises(InputError, match="Column 'b' has 40 different values"):
        correlation(np.c_[np.arange(40) % 2, np.arange(40) / 7])


@pytest.mark.parametrize(
    "table",
    [[[150, 30, 17], [3, 0, 0]], [[150, 30, 17], [2, 0, 0], [1, 0, 0]], [[17, 30, 150], [0, 0, 3]]],
)
def test_a_rare_answer_with_empty_cells_does_not_make_items_the_same(table):
    assert abs(correlation(rows_of(table))) < 0.25


def test_many_rows_that_never_disagree_stay_strongly_correlated():
    assert 0.9 < correlation(rows_of([[50, 20, 0], [0, 40, 10], [0, 0, 60]])) < 1


def test_information_gives_the_standard_error_under_independence():
    rng = np.random.default_rng(0)
    X = np.digitize(rng.standard_normal((2000, 40)), [0.5, 1.2]).astype(float)
    matrix, information, _ = polychoric(X, range(40))
    scores = matrix * np.sqrt(2000 * np.outer(information, information))
    assert scores[np.triu_indices(40, 1)].std() == pytest.approx(1, abs=0.07)
