import numpy as np
import pandas as pd
import pytest
from support import expected

from eigenlens.stats.ordinal import ranks, spearman


def mixed_columns(gaps):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 6)) + rng.standard_normal((300, 1))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), X[:, 2].round(1), X[:, 3].round() * 1e300
    X[:, 4] = X[:, 4].round() * 3 - 1e15
    X[:, 1:5][rng.random((300, 4)) < gaps] = np.nan
    return X


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_ranks_and_spearman_agree_with_pandas(gaps):
    X = mixed_columns(gaps)
    np.testing.assert_array_equal(ranks(X), pd.DataFrame(X).rank())
    np.testing.assert_allclose(spearman(X), pd.DataFrame(X).corr("spearman"), atol=1e-13)
    np.testing.assert_array_equal(X, mixed_columns(gaps))


def test_spearman_agrees_with_r():
    reference = expected("spearman_bfi_complete")
    matrix = spearman(reference["table"].to_numpy(float))
    np.testing.assert_allclose(matrix, reference["rho"], atol=1e-10)


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_constant_columns_get_zeros(gaps):
    X = mixed_columns(gaps)
    constants = np.c_[np.full(300, 7.0), np.tile([0.3, 0.1 + 0.2], 150)]
    np.testing.assert_allclose(spearman(np.c_[X, constants]), np.pad(spearman(X), (0, 2)))


def test_pairs_that_share_too_little():
    nan = np.nan
    X = np.array([[1, nan, 5], [2, nan, 5], [nan, 1, 6], [nan, 2, 7]])
    np.testing.assert_array_equal(spearman(X), [[1, nan, 0], [nan, 1, 1], [0, 1, 1]])
