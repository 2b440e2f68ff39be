"""Each step gives what NumPy or SciPy gives, on every kind of input, and refuses by name."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.signal import savgol_filter
from scipy.stats import zscore
from support import REFERENCE, dataset

import eigenlens as el
from eigenlens.prepare.steps import kinds

rng = np.random.default_rng(0)
COUNTS = rng.poisson(rng.lognormal(0, 1, 45) * rng.lognormal(0, 0.5, (90, 1))).astype(float)


def shares(X):
    return X / X.sum(axis=1, keepdims=True)


def log_ratios(X):
    return np.log(X) - np.log(X).mean(axis=1, keepdims=True)


def top(X, count):
    return X[:, np.sort(np.argsort(-X.var(axis=0))[:count])]


BY_HAND = {
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "total": lambda X: shares(X) * X.sum(axis=1).mean(),
    "total:1e4": lambda X: shares(X) * 1e4,
    "hellinger": lambda X: np.sqrt(shares(X)),
    "clr:0.5": lambda X: log_ratios(X + 0.5),
    "snv": lambda X: zscore(X, axis=1, ddof=1),
    "savgol:15:2:1": lambda X: savgol_filter(X, 15, 2, 1),
    "savgol:6:3": lambda X: savgol_filter(X, 6, 3),
    "savgol:45:4:2": lambda X: savgol_filter(X, 45, 4, 2),
    "unit": lambda X: X / np.linalg.norm(X, axis=1, keepdims=True),
    "top:10": lambda X: top(X, 10),
    "total:100,log1p,top:20,unit": lambda X: BY_HAND["unit"](top(np.log1p(100 * shares(X)), 20)),
}
OF_POSITIVE = {"log": np.log, "log2": np.log2, "log10": np.log10, "clr": log_ratios}
INPUTS = {
    "integers": lambda X, _: X.astype(np.int32),
    "frame": lambda X, _: pd.DataFrame(X),
    "sparse": lambda X, _: sparse.csr_array(X),
    "csc": lambda X, _: sparse.csc_matrix(X),
    "file": lambda X, path: pd.DataFrame(X).add_prefix("g").to_parquet(path) or path,
    "blocks": lambda X, _: np.split(X, 3),
    "dask": lambda X, _: pytest.importorskip("dask.array").from_array(X, chunks=(40, -1)),
    "tensor": lambda X, _: pytest.importorskip("array_api_strict").asarray(X),
}


def fitted(data, steps=(), k=3, **options):
    return el.pca(data, k, prepare=steps, scale=False, **options)


@pytest.fixture
def small_tiles(monkeypatch):
    """Many tiles on threads, as a large table has."""
    monkeypatch.setattr("eigenlens.prepare.chain._TILE_CELLS", 1)
    monkeypatch.setattr("eigenlens.prepare.chain._SPARSE_TILE_CELLS", 1)
    monkeypatch.setattr("eigenlens.prepare.chain._THREADED_CELLS", 1)


def test_every_step_is_checked_here():
    assert {text.partition(":")[0] for text in BY_HAND | OF_POSITIVE} == set(kinds())


@pytest.mark.parametrize("steps", BY_HAND | OF_POSITIVE)
def test_a_step_does_what_one_would_by_hand(steps, tmp_path):
    X = COUNTS + 0.3 if steps in OF_POSITIVE else COUNTS
    given = X.copy()
    fit, wanted = fitted(X, steps), fitted((BY_HAND | OF_POSITIVE)[steps](X))
    assert_allclose(fit.eigenvalues, wanted.eigenvalues, rtol=1e-9)
    assert_allclose(fit.scores, wanted.scores, atol=1e-8)
    assert np.array_equal(X, given)
    fit.save(tmp_path / "model")
    assert_allclose(el.load(tmp_path / "model").transform(X[:2]), fit.scores[:2], atol=1e-8)


@pytest.mark.parametrize("steps", ["total,log1p,top:20", "snv,savgol:7:2:1", "hellinger"])
@pytest.mark.parametrize("kind", INPUTS)
def test_every_kind_of_input_gives_the_same(kind, steps, tmp_path, streamed, small_tiles):
    data = INPUTS[kind](COUNTS, tmp_path / "table.parquet")
    fit, wanted = fitted(data, steps), fitted(COUNTS, steps)
    assert_allclose(fit.loadings, wanted.loadings, atol=1e-8)
    assert_allclose(np.asarray(fit.scores), wanted.scores, atol=1e-8)


@pytest.mark.parametrize(("window", "degree", "derivative"), [(15, 2, 1), (8, 3, 0), (101, 3, 2)])
def test_the_filter_of_a_long_row_is_scipys(window, degree, derivative):
    X = np.random.default_rng(0).standard_normal((20, 211))
    fit = fitted(X, f"savgol:{window}:{degree}:{derivative}")
    assert_allclose(
        fit.means, savgol_filter(X, window, degree, derivative).mean(axis=0), atol=1e-13
    )


def test_hellinger_gives_the_eigenvalues_of_vegan():
    wanted = json.loads((REFERENCE / "expected" / "hellinger_dune.json").read_text())
    assert_allclose(
        fitted(dataset("dune"), "hellinger", None, id="site").eigenvalues, wanted["eigenvalues"]
    )


def test_new_rows_get_what_was_learnt_from_the_fitted_ones():
    fit, new = fitted(COUNTS[:60], "total,log1p,top:10"), COUNTS[60:]
    by_hand = np.log1p(shares(new) * COUNTS[:60].sum(axis=1).mean())[:, fit.variables]
    wanted = (by_hand - fit.means.to_numpy()) @ fit.eigenvectors.to_numpy()
    assert_allclose(fit.transform(new), wanted, atol=1e-10)
    assert fit.variables == sorted(fit.variables)


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
@pytest.mark.parametrize("how", ["weights", "drop"])
def test_rows_that_are_not_fitted_teach_nothing(how):
    X, steps = np.vstack([COUNTS, np.r_[np.ones(44), 1e6]]), "total,log1p,top:10"
    options = {"weights": np.r_[np.ones(90), 0]}
    if how == "drop":
        X[-1, 0], options = np.nan, {"missing": "drop"}
    assert_allclose(fitted(X, steps, **options).loadings, fitted(COUNTS, steps).loadings)


def test_top_ranks_a_column_by_the_cells_that_it_has():
    X = COUNTS.copy()
    X[::2, np.argmax(X.var(axis=0))] = np.nan
    wanted = np.sort(np.argsort(-np.nanvar(X, axis=0))[:5]).tolist()
    for data in (X, sparse.csr_array(X)):
        with pytest.warns(el.EigenlensWarning):
            assert fitted(data, "top:5").variables == wanted


@pytest.mark.parametrize("steps", ["clr", "snv", "total"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_makes_no_component(steps, dtype):
    X = (1e6 * np.random.default_rng(1).lognormal(0, 0.05, (200, 6))).astype(dtype)
    assert fitted(X, steps, None).n_components == 5


@pytest.mark.parametrize("steps", ["unit", "snv", "total:1"])
def test_the_size_of_a_row_does_not_matter(steps):
    X = COUNTS.copy()
    X[:2] *= [[1e200], [1e-200]]
    assert_allclose(fitted(X, steps).scores, fitted(COUNTS, steps).scores, atol=1e-10)


def test_a_cell_stored_as_several_terms_counts_as_their_sum():
    X = sparse.csr_array(COUNTS)
    halves = (np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr)
    twice = sparse.csr_array(halves, X.shape)
    assert_allclose(fitted(twice, "log1p").loadings, fitted(X, "log1p").loadings)
    assert twice.nnz == 2 * X.nnz


def peak_bytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_sparse_table_stays_sparse():
    X = sparse.random_array((4000, 20_000), density=0.002, format="csr", rng=0)
    fitted(X[:50], "total,log1p,top:20")  # imports are not counted
    assert peak_bytes(lambda: fitted(X, "total,log1p,top:200")) < 4000 * 20_000 * 8 / 20


def test_a_dense_table_is_not_copied(monkeypatch):
    monkeypatch.setattr("eigenlens.data.threads.thread_count", lambda: 1)
    X = np.random.default_rng(0).random((150_000, 60))
    fitted(X[:50], "snv,savgol:5:2")
    assert peak_bytes(lambda: fitted(X, "snv,savgol:5:2", scores=False)) < X.nbytes / 2


def test_an_iterator_takes_the_steps_that_learn_nothing(streamed):
    fit = fitted(iter(np.split(COUNTS, 9)), "total:100,log1p")
    assert_allclose(fit.loadings, fitted(COUNTS, "total:100,log1p").loadings, atol=1e-9)
    with pytest.raises(ValueError, match=r"'total'.* does not combine with an iterator"):
        fitted(iter(np.split(COUNTS, 9)), "total")


@pytest.mark.parametrize(
    ("steps", "cells", "value", "message"),
    [
        ("log", 4, 0, r"zero at row 'r70', column 'g4'.*log1p"),
        ("clr", 4, 0, r"zero at row 'r70', column 'g4'.*pseudocount.*clr:0.5"),
        ("top:44,log1p", 44, -30, r"row 'r70', column 'g44' is -30"),
        ("total", 4, -1, r"row 'r70', column 'g4' is -1"),
        ("sqrt", 4, -1, r"row 'r70', column 'g4' is -1"),
        ("total", slice(None), 0, r"row 'r70', which sums to zero"),
        ("hellinger", slice(None), 0, r"row 'r70', which sums to zero"),
        ("unit", slice(None), 0, r"row 'r70', which is all zeros"),
        ("snv", slice(None), 0.1, r"row 'r70', which has the same value"),
        ("log1p,snv", 4, np.nan, r"'snv'.*row 'r70', column 'g4' is missing.*missing=\"drop\""),
        ("total", 4, np.nan, r"'total'.*row 'r70', column 'g4' is missing"),
        ("unit", 4, np.inf, r"row 'r70', column 'g4' is infinite"),
    ],
)
def test_bad_cells_are_named(steps, cells, value, message, small_tiles):
    table = pd.DataFrame(COUNTS + 1).add_prefix("g").add_prefix("r", axis=0)
    table.iloc[70, cells] = value
    with pytest.raises(el.EigenlensError, match=message):
        fitted(table, steps)


def test_a_bad_cell_of_a_sparse_table_is_named():
    X = COUNTS.copy()
    X[70, 4] = -1
    with pytest.raises(ValueError, match=r"row 70 .*column 4 is -1"):
        fitted(sparse.csr_array(X), "log1p")


def test_the_remedy_for_a_zero_works():
    with pytest.raises(el.EigenlensError) as caught:
        fitted(COUNTS, "total,log2")
    assert caught.value.fields["remedy"] == {"prepare": "total,log1p"}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("logg", r"no step 'logg'.*log1p.*top:COUNT"),
        ("top", "Write top:COUNT"),
        ("top:2.5", "whole numbers"),
        ("top:0", "at least one"),
        ("log:2", r"Write log\."),
        ("total:x", "Write total or total:SUM"),
        ("total:-1", "positive"),
        ("clr:-1", "negative"),
        ("savgol:5:5", "degree must be less"),
        ("savgol:5:1:2", "derivative"),
        ("savgol:47:2", "window of 47, and a row has only 45"),
        ("top:5,savgol:7:2", "window of 7, and a row has only 5"),
    ],
)
def test_bad_steps_are_named(steps, message):
    with pytest.raises(ValueError, match=message):
        fitted(COUNTS, steps)
