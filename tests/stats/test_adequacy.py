import numpy as np
import pytest
from scipy.special import chdtrc
from support import expected

from eigenlens.stats.adequacy import bartlett, is_singular, kmo, sufficiency

NAMES = ["bfi_complete", "bfi_pairwise", "decathlon", "harman74"]


def matrix_of(reference):
    table = reference["table"]
    return np.array(table.corr() if reference["input"]["kind"] == "data" else table)


@pytest.mark.parametrize("name", [*NAMES, "iris", "usarrests"])
def test_kmo_and_bartlett_agree_with_psych(name):
    reference = expected(f"diagnostics_{name}")
    matrix, wanted = matrix_of(reference), reference["bartlett"]
    assert not is_singular(matrix)
    overall, by_variable = kmo(matrix)
    assert overall == pytest.approx(reference["kmo"]["overall"], rel=1e-8)
    np.testing.assert_allclose(by_variable, reference["kmo"]["per_item"], rtol=1e-8)
    test = bartlett(matrix, reference["input"]["n_obs"])
    np.testing.assert_allclose(test, [wanted["chisq"], wanted["df"], wanted["p.value"]], rtol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_sufficiency_agrees_with_psych(name):
    reference = expected(f"principal_{name}")
    loadings = np.array(reference["rotations"]["none"]["default"]["loadings"])
    k, n = reference["nfactors"], reference["input"]["n_obs"]
    test = sufficiency(matrix_of(reference), loadings @ loadings.T, k, n)
    wanted = [reference[key] for key in ("STATISTIC", "dof", "PVAL")]
    np.testing.assert_allclose(test, wanted, rtol=1e-8)


@pytest.mark.parametrize("p", [2, 3, 4, 6, 300, 302])
def test_p_values_agree_with_scipy_for_odd_even_and_large_df(p):
    chi2, df, value = bartlett(np.corrcoef(np.random.default_rng(p).random((p, 2000))), 2000)
    assert value == pytest.approx(chdtrc(df, chi2), rel=1e-8)


def test_no_p_value_without_degrees_of_freedom():
    matrix = np.full((3, 3), 0.5) + 0.5 * np.eye(3)
    chi2, df, p = sufficiency(matrix, matrix, 3, 100)
    assert chi2 == pytest.approx(0, abs=1e-10) and df == -3 and np.isnan(p)


def test_uncorrelated_variables():
    overall, by_variable = kmo(np.eye(3))
    assert np.isnan(overall) and np.isnan(by_variable).all()
    assert bartlett(np.eye(3), 50) == (0, 3, 1)


def test_dependent_constant_and_too_many_columns_are_singular():
    columns = np.random.default_rng(0).standard_normal((4, 50))
    assert is_singular(np.corrcoef([*columns, columns.sum(axis=0)]))
    assert is_singular(np.pad(np.corrcoef(columns), (0, 1)))
    assert is_singular(np.corrcoef(columns.T))
