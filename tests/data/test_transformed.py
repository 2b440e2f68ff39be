"""A table whose blocks pass through a step stays the kind of table that it was."""

from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from eigenlens.data import memory
from eigenlens.data.adapters import category_codes
from eigenlens.data.storage import Lazy, dense_copy, is_sparse, materialised
from eigenlens.data.table import open_table
from eigenlens.options import Options

X = np.random.default_rng(0).random((60, 4))
KINDS = {
    "array": lambda: X,
    "frame": lambda: pd.DataFrame(X),
    "sparse": lambda: sparse.csr_array(X),
    "blocks": lambda: np.array_split(X, 5),
    "iterator": lambda: iter(np.array_split(X, 5)),
    "dask": lambda: da.from_array(X, (16, 4)),
}


def doubled_pair(block):
    return replace(block, values=2 * materialised(block.values)[:, :2])


def rows_of(table):
    return table.source.fold(lambda b: dense_copy(b.values), lambda a, b: np.vstack([a, b]), 1)


@pytest.mark.parametrize("kind", KINDS)
def test_a_step_reaches_every_row_and_leaves_the_table_readable(kind, as_if_large):
    table = open_table(KINDS[kind](), Options())
    result = table.transformed(doubled_pair, ["a", "b"])
    assert result.source.n_columns == 2
    assert result.source.in_memory == table.source.in_memory
    np.testing.assert_array_equal(rows_of(result), 2 * X[:, :2])
    assert result.source.n_rows == len(X)
    if table.source.rereadable:
        np.testing.assert_array_equal(rows_of(table), X)


def test_large_dense_values_are_not_copied_and_sparse_stay_sparse(monkeypatch):
    monkeypatch.setattr(memory, "_COPIED_CELLS", 0)
    dense = open_table(X, Options()).transformed(doubled_pair, "ab").source.block.values
    assert isinstance(dense, Lazy)
    order = np.arange(60)[::-1]
    np.testing.assert_array_equal(dense.take(order), 2 * X[order, :2])
    table = open_table(sparse.csr_array(X), Options()).transformed(doubled_pair, "ab")
    assert is_sparse(table.source.block.values)


def test_categories_travel_beside_no_numbers(tmp_path):
    path = tmp_path / "assets.csv"
    path.write_text("tv,roof\n" + "yes,tin\nno,\nyes,thatch\n" * 3)
    table = open_table(path, Options(mixed=True))
    assert table.schema.categories == ("tv", "roof")
    assert table.source.block.values.shape == (9, 0)
    codes, levels = category_codes(table.source.block, "roof")
    assert (codes[:3].tolist(), levels) == ([0, -1, 1], ["tin", "thatch"])
