import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support import command

import eigenlens as el
from eigenlens.stats.prediction import Predictor, squared_errors, squared_errors_with_gaps

pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
SHAPES = [(200, 30), (40, 300), (3000, 12)]


def factors(n, p, rank, seed=0, gaps=0.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    X += rng.standard_normal((n, p))
    return np.where(rng.random((n, p)) < gaps, np.nan, X)


def test_a_cell_is_predicted_by_its_regression_on_the_rest_of_its_row():
    rng = np.random.default_rng(0)
    predictor = Predictor(rng.standard_normal((6, 2)), rng.uniform(0.2, 2, 6))
    covariance = predictor.loadings @ predictor.loadings.T + np.diag(predictor.noise)

    def by_hand(rows):
        total = 0
        for row in rows:
            for j in (present := np.flatnonzero(~np.isnan(row))):
                rest = present[present != j]
                weights = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, j])
                total += (row[j] - row[rest] @ weights) ** 2
        return total

    z = rng.standard_normal((9, 6))
    assert_allclose(squared_errors(z, predictor), by_hand(z))
    z[rng.random(z.shape) < 0.3] = np.nan
    assert_allclose(squared_errors_with_gaps(z, predictor), by_hand(z))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rank", [0, 3])
def test_the_rule_finds_the_planted_rank(shape, rank):
    X = factors(*shape, rank)
    fit = el.pca(X, "cv", scale=False)
    assert (fit.model.rule_count, fit.n_components) == (rank, max(rank, 1))
    q2 = el.cross_validate(fit, X)
    assert_allclose(q2, fit.q2)
    assert q2[0] == 0
    assert q2.max() - q2[rank] < 0.002


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "drop"}, {"missing": "impute"}, {"weights": np.linspace(0, 2, 400)}],
)
@pytest.mark.parametrize("rank", [0, 2])
def test_with_gaps_and_weights(options, rank):
    assert el.pca(factors(400, 16, rank, gaps=0.05), "cv", **options).model.rule_count == rank


def test_shares_do_not_give_each_other_away():
    """Each follows exactly from the others, which would be a Q² of 1. Few do correlate a little."""
    rng = np.random.default_rng(0)
    assert el.pca(rng.dirichlet(np.full(8, 5), 500), "cv").q2.max() < 0.05
    assert el.pca(rng.dirichlet(np.full(30, 5), 500), "cv").model.rule_count == 0


def test_a_table_without_noise_keeps_its_rank():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3)) @ rng.standard_normal((3, 12))
    assert el.pca(X, "cv", scale=False).n_components == 3


def test_more_components_than_are_tried_at_first():
    assert el.pca(factors(1500, 90, 25), "cv", scale=False).n_components == 25


@pytest.mark.parametrize("kind", ["blocks", "iterator", "sparse", "file", "dask"])
def test_every_input_gives_the_same_curve_in_one_pass(kind, tmp_path, streamed):
    X = factors(4000, 10, 2)
    fit, blocks = el.pca(X, 2), np.split(X, 8)
    data = {
        "blocks": lambda: blocks,
        "iterator": lambda: iter(blocks),
        "sparse": lambda: sparse.csr_array(X),
        "file": lambda: (
            pd.DataFrame(X).to_parquet(tmp_path / "x.parquet") or tmp_path / "x.parquet"
        ),
        "dask": lambda: pytest.importorskip("dask.array").from_array(X, chunks=(700, -1)),
    }[kind]()
    assert_allclose(el.cross_validate(fit, data)[:4], el.cross_validate(fit, X)[:4], atol=0.003)


def test_the_command_shows_q2_and_the_model_keeps_it(tmp_path):
    pd.DataFrame(factors(200, 30, 3)).add_prefix("x").to_csv(tmp_path / "t.csv", index=False)
    done = command("fit", tmp_path / "t.csv", "-k", "cv", "--save", tmp_path / "model")
    assert "3 components kept (by cross-validation)" in done.out
    assert f"{el.load(tmp_path / 'model').q2[3]:.3f}  kept" in done.out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: el.cross_validate(el.pca(X[:8]), X[:8]), "each of its 10 folds.*8 rows"),
        (lambda X: el.cross_validate(el.pca(X), X, folds=1), "folds must be"),
        (lambda X: el.cross_validate(el.pca_from_matrix(np.cov(X.T)), X), "from a matrix"),
        (lambda X: el.pca_from_matrix(np.cov(X.T), "cv"), "needs the rows"),
        (lambda X: el.pca(X[:4], "cv"), "at least 5"),
        (lambda X: el.pca(X, "cv", robust=True), "does not combine with robust"),
        (lambda X: el.pca(iter([X]), "cv"), "does not combine with an iterator"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(factors(50, 4, 1))


def test_auto_cross_validates_an_unscaled_table_where_it_can():
    X = factors(50, 200, 3)
    fit = el.pca(X, "auto", scale=False)
    assert "3 components kept (by cross-validation)" in str(fit)
    for data, options in ((X, {"robust": True}), (iter([X]), {}), (X[:4], {})):
        assert "to reach 90%" in str(el.pca(data, "auto", scale=False, **options))
