"""Column weights are FactoMineR's, under every estimator."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import aligned, dataset, expected

import eigenlens as el

ITEMS = dataset("bfi").filter(regex="N|C1|C2")[:300]
WEIGHTS = np.array([2, 1, 0.5, 1, 3, 1, 0.5])
ROOTS = np.sqrt(WEIGHTS)

pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")


@pytest.mark.parametrize("name", ["col_weights", "sup_weights"])
def test_factominer(name):
    r = expected(f"factominer_decathlon_{name}")
    table, given = r["table"], r["args"]
    rows = len(given["row.w"] or table)
    fit = el.pca(
        table.iloc[:rows, :10], 5, ddof=0, weights=given["row.w"], column_weights=given["col.w"]
    )
    assert_allclose(fit.spectrum, np.array(r["eig"])[:, 0])
    assert_allclose(fit.scales, r["ecart.type"])
    for ours, theirs in (
        (fit.loadings, r["var"]["coord"]),
        (fit.correlations, r["var"]["cor"]),
        (fit.cos2, r["var"]["cos2"]),
        (fit.contributions, r["var"]["contrib"]),
        (fit.scores, r["ind"]["coord"]),
        (fit.row_cos2, r["ind"]["cos2"]),
    ):
        assert_allclose(aligned(ours, theirs), theirs, atol=1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "drop"},
        {"missing": "pairwise"},
        {"missing": "em"},
        {"missing": "pairwise", "scale": False},
        {"missing": "drop", "scale": "pareto"},
        {"correlation": "spearman"},
        {"correlation": "polychoric"},
    ],
    ids=str,
)
def test_they_multiply_the_matrix_of_any_estimator(options):
    fit = el.pca(ITEMS, 2, column_weights=WEIGHTS, **options)
    wanted = el.pca(ITEMS, 2, **options).matrix * np.outer(ROOTS, ROOTS)
    iterated = options.get("missing") == "em"  # which stops within about 1e-6 of its limit
    assert_allclose(fit.matrix, wanted, atol=1e-5 if iterated else 1e-9)
    assert_allclose(fit.eigenvalues, np.linalg.eigvalsh(fit.matrix)[:-3:-1])
    assert fit.total_variance == pytest.approx(np.trace(wanted))


@pytest.mark.parametrize("options", [{"robust": True}, {"missing": "impute"}], ids=str)
def test_they_are_the_variances_of_a_robust_or_imputed_fit(options):
    fit = el.pca(ITEMS, 2, column_weights=WEIGHTS, **options)
    assert_allclose(np.diag(fit.matrix), WEIGHTS)
    assert fit.total_variance == pytest.approx(WEIGHTS.sum())


def test_a_weight_of_two_is_the_column_twice():
    X = ITEMS.dropna().to_numpy()
    for data in (X, sparse.csr_array(X), X[:5]):
        twice = el.pca(np.c_[X, X[:, 0]][: data.shape[0]], 3)
        fit = el.pca(data, 3, column_weights={0: 2})
        assert_allclose(aligned(fit.scores, twice.scores), twice.scores, atol=1e-9)


def test_the_tables_agree_with_each_other():
    table = ITEMS.dropna()
    fit = el.pca(table, 7, column_weights=WEIGHTS, rotate="varimax")
    assert_allclose((table - fit.means) / fit.scales @ fit.score_weights, fit.standard_scores)
    assert_allclose(fit.inverse_transform(fit.scores), table)
    assert_allclose(fit.communalities, 1)


def test_the_intervals_surround_the_loadings():
    fit = el.pca(ITEMS, 2, column_weights=WEIGHTS, rotate="varimax")
    sure = el.bootstrap(fit, ITEMS, draws=60)
    assert ((sure.loadings_low < fit.loadings) & (fit.loadings < sure.loadings_high)).all(axis=None)


def test_they_go_by_name_and_follow_the_columns_that_top_keeps():
    by_name = pd.Series(WEIGHTS, ITEMS.columns)[::-1]
    fit = el.pca(ITEMS, 2, column_weights=by_name, prepare="top:4")
    wanted = el.pca(ITEMS[fit.variables], 2, column_weights=by_name[fit.variables].tolist())
    assert_allclose(fit.eigenvalues, wanted.eigenvalues)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "for 7 fitted columns"),
        ({"N11": 2}, "'N11', which is no fitted column"),
        ({"N1": 0}, "'N1' the weight '0'.*supplementary"),
        ({"N1": "x"}, "positive number"),
        ({"N1": np.nan}, "positive number"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        el.pca(ITEMS, 2, column_weights=weights)
