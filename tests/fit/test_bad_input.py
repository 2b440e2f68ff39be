"""Bad input gets an error that says what, where and what to change."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import dataset, latent

import eigenlens as el

X = latent(12, 4)
TABLE = pd.DataFrame(X, columns=["height", "weight", "age", "pulse"], index=list("abcdefghijkl"))
R = np.corrcoef(X.T)


def with_cell(table, row, column, value):
    table = table.astype({column: object}) if isinstance(value, str) else table.copy()
    table.loc[row, column] = value
    return table


def with_gaps(*cells):
    table = TABLE.copy()
    for rows, column in cells:
        table.iloc[rows, column] = np.nan
    return table


BAD_FITS = [
    (X[:1], {}, "1 row, and PCA needs at least 2"),
    (X[:0], {}, "0 rows"),
    (X[:, :0], {}, "No column of numbers"),
    (X[0], {}, r"shape \(4,\)"),
    (X + 1j, {}, "real numbers"),
    ([[1, 2], [3]], {}, "differ in length"),
    (None, {}, "needs a table"),
    (iter([]), {}, "no rows"),
    ([X, X[:, :3]], {}, "block at row 12 .* 3 columns"),
    ([TABLE, X], {}, "is an array .* first is a frame of pandas"),
    ([TABLE, TABLE.assign(more=1)], {}, "only one has 'more'"),
    ({"a": [1, 2, 3], "b": [1, 2]}, {}, "differ in length"),
    (X, {"exclude": np.arange(4) == 3}, "not a mask"),
    (X, {"weights": np.r_[1, np.full(11, 1e-18)]}, "leave one row"),
    (pl.DataFrame({"a": [1, 2], "b": [[1], [2]]}), {}, "'b' holds lists"),
    (np.ones((5, 3)), {}, "Every column is constant"),
    (pd.DataFrame({"name": list("abc")}), {}, "No column of numbers .*'name'"),
    (TABLE.set_axis(list("aabc"), axis=1), {}, "More than one column is named 'a'"),
    (with_cell(TABLE, "c", "age", np.inf), {}, "row 'c', column 'age' is infinite"),
    (with_cell(TABLE, "c", "age", "see note"), {}, "'age'.* row 'c' has 'see note'"),
    (pl.DataFrame({"a": ["1.5", "2.5", "x"], "b": [1, 2, 4]}), {}, r"'a'.* row 2 .* has 'x'"),
    (TABLE, {"n_components": 5}, "n_components is 5, but 12 rows and 4 variables give at most 4"),
    (X[:3], {"n_components": 3}, "at most 2 components"),
    (TABLE, {"n_components": 0}, "n_components cannot be 0"),
    (TABLE, {"n_components": 1.5}, "share of the variance between 0 and 1"),
    (TABLE, {"n_components": True}, "n_components cannot be True"),
    (TABLE, {"n_components": "elbow"}, "'broken-stick'"),
    (TABLE, {"rotate": "varimax"}, "rotate needs n_components"),
    (TABLE, {"n_components": 2, "rotate": "best"}, "'quartimax'"),
    (TABLE, {"ddof": 2}, "choices are 1 and 0"),
    (TABLE, {"tol": 0}, "tol must lie"),
    (TABLE, {"seed": -1}, "seed must be"),
    (TABLE, {"exclude": "wieght"}, "Did you mean 'weight'"),
    (TABLE, {"exclude": "age", "supplementary": "age"}, "both exclude and supplementary"),
    (TABLE, {"weights": np.r_[1, -1, np.ones(10)]}, "weight of row 'b' is -1"),
    (TABLE, {"weights": np.ones(3)}, "for 12 rows"),
    ([X, X], {"weights": np.ones(30)}, "30 numbers, for 24 rows"),
    (TABLE, {"weights": np.zeros(12)}, "0 rows of positive weight"),
    (with_gaps((2, 1)), {"missing": "raise"}, "row 'c', column 'weight' is empty"),
    (with_gaps((slice(1, None), 1)), {}, "fewer than 2 values in 'weight'"),
    (with_gaps((slice(1, None), 1)), {"missing": "impute"}, "fewer than 2 values in 'weight'"),
    (with_gaps((slice(6), 0), (slice(6, 12), 2)), {}, "'height' and 'age' are never seen together"),
    (with_gaps((slice(6), 0), (slice(6, 12), 2)), {"missing": "drop"}, "Every row has a gap"),
    (latent(50, 3), {"correlation": "polychoric"}, "levels|distinct"),
    (dataset("ff"), {}, "pca_from_matrix"),
    (dataset("ff").reset_index(), {}, "pca_from_matrix"),
]


@pytest.mark.parametrize(("data", "options", "message"), BAD_FITS)
def test_bad_fits(data, options, message):
    with pytest.raises(el.EigenlensError, match=message) as caught:
        el.pca(data, **options)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (R[:3], "3 rows and 4 columns"),
        (R + np.triu(np.full((4, 4), 0.01), 1), "not symmetric: row 0, column 1"),
        ([[1, np.nan], [np.nan, 1]], "incomplete: row 0, column 1"),
        ([[-1, 0], [0, 1]], "negative variance"),
        ([[1, 1.2], [1.2, 1]], "beyond ±1"),
        ([[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]], "not a valid .* eigenvalue -0.8"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises(ValueError, match=message):
        el.pca_from_matrix(matrix)


def test_a_matrix_spoilt_only_by_rounding_is_repaired():
    rounded = np.corrcoef(latent(6, 10).T).round(2)
    with pytest.warns(el.EigenlensWarning, match="repaired"):
        assert el.pca_from_matrix(rounded).eigenvalues.sum() == pytest.approx(10)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TABLE.drop(columns="age"), "lacks 'age'"),
        (TABLE.rename(columns={"age": "Age"}), "Did you mean 'Age'"),
        (X[:, :3], "3 columns, and the fit has 4"),
        (with_cell(TABLE, "d", "age", np.inf), "row 'd', column 'age' is infinite"),
        (with_cell(TABLE, "d", "age", "old"), "row 'd' has 'old'"),
    ],
)
@pytest.mark.parametrize("method", ["transform", "outliers", "impute"])
def test_bad_new_rows(method, rows, message):
    with pytest.raises(ValueError, match=message):
        getattr(el.pca(TABLE, 2), method)(rows)


@pytest.mark.parametrize(
    ("fit", "member", "reason"),
    [
        (lambda: el.pca_from_matrix(R), "scores", "from a matrix"),
        (lambda: el.pca_from_matrix(R), "singular_values", "n_obs"),
        (lambda: el.pca(X, scores=False), "scores", "scores=False"),
        (lambda: el.pca(iter([X])), "row_cos2", "only once"),
        (lambda: el.pca(latent(20, 1001), 2), "rmsr", "1,001 variables"),
        (lambda: el.pca(latent(1100, 1050), 2, solver="lanczos"), "spectrum", "leading"),
    ],
)
def test_a_member_that_is_not_there_says_why(fit, member, reason):
    fit = fit()
    with pytest.raises(el.EigenlensError, match=reason):
        getattr(fit, member)
    assert "Loadings" in str(fit)


def test_scores_under_other_names_are_not_taken_by_position():
    with pytest.raises(ValueError, match="lacks 'PC1'"):
        el.pca(X, 2).inverse_transform(el.pca(X).scores[["PC2", "PC3"]])


def test_one_component_is_not_rotated():
    with pytest.warns(el.EigenlensWarning, match="One component cannot be rotated"):
        assert list(el.pca(X, 1, rotate="varimax").loadings) == ["PC1"]
