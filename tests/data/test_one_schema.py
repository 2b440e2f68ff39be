"""A dirty table gives the same fit from a frame, its file, its blocks and Dask."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import command, latent

import eigenlens as el

AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def some(rng, cells, word):
    cells = list(cells)
    for at in rng.choice(len(cells), 3, replace=False):
        cells[at] = word
    return cells


def censored(rng, x):
    cells = some(rng, map(str, x), "<LOD")
    values = np.where(np.equal(cells, "<LOD"), np.nan, x)
    return cells, np.where(np.isnan(values), np.nanmin(values) / 2, values)


def with_gaps(rng, x, word):
    cells = some(rng, map(str, x), word)
    return cells, np.where(np.equal(cells, word), np.nan, x)


def rating(x):
    return pd.qcut(pd.Series(x).rank(method="first"), 5, labels=False).to_numpy()


# From a generator and some values: a column's cells, and the numbers to fit, if any.
COLUMNS = {
    "share": lambda rng, x: ([f"{value}%" for value in x], x),
    "price": lambda rng, x: ([f"${1000 * value:,.2f}" for value in x], 1000 * x),
    "komma": lambda rng, x: ([str(value).replace(".", ",") for value in x], x),
    "as text": lambda rng, x: (list(map(str, x)), x),
    "lead": censored,
    "asked": lambda rng, x: with_gaps(rng, x, "n/a"),
    "nuclei": lambda rng, x: with_gaps(rng, (10 * x).astype(int), "?"),
    "flagged": lambda rng, x: ([f"{v} p" if at % 4 == 0 else str(v) for at, v in enumerate(x)], x),
    "opinion": lambda rng, x: (np.take(AGREEMENT, rating(x)), rating(x) + 1),
    "smoker": lambda rng, x: (x > np.median(x), x > np.median(x)),
    "postcode": lambda rng, x: (rng.choice(["10115", "20095", "80331"], len(x)), None),
    "district": lambda rng, x: (rng.choice(["02134", "10001", "00501"], len(x)), None),
    "year": lambda rng, x: (rng.integers(2007, 2010, len(x)), None),
    "sex": lambda rng, x: (rng.integers(1, 3, len(x)), None),
    "patient_id": lambda rng, x: (rng.permutation(len(x)), None),
    "ages": lambda rng, x: (np.resize(["18", "19", "20-24", "25+"], len(x)), None),
    "day": lambda rng, x: (pd.date_range("2020-01-01", periods=len(x)), None),
    "blank": lambda rng, x: (np.full(len(x), np.nan), None),
}


def dirty_table(seed, chosen, n=40):
    rng = np.random.default_rng(seed)
    values = (latent(n, 3 + len(chosen), seed=seed) + 30).round(2)
    clean = pd.DataFrame(values[:, :3], columns=["a", "b", "c"])
    dirty = clean.copy()
    dirty.insert(0, "name", [f"s{at}" for at in range(n)])
    for name, x in zip(chosen, values[:, 3:].T, strict=True):
        dirty[name], numbers = COLUMNS[name](rng, x)
        if numbers is not None:
            clean[f"x {name}"] = np.asarray(numbers, float)
    return dirty, clean


def quiet_fit(data, **options):
    with warnings.catch_warnings(action="ignore", category=el.EigenlensWarning):
        return el.pca(data, censored="half", **options)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("schema") / "table.csv"


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(
    st.integers(0, 1000),
    st.lists(st.sampled_from(list(COLUMNS)), unique=True, min_size=1, max_size=6),
    st.booleans(),
)
def test_a_file_and_its_frame_give_the_clean_tables_fit(path, seed, chosen, totals):
    dirty, clean = dirty_table(seed, chosen)
    if totals:
        total = pd.DataFrame([{"name": "Total", **clean[["a", "b", "c"]].sum()}])
        dirty = pd.concat([dirty, total], ignore_index=True)
    dirty.to_csv(path, index=False)
    from_frame, from_file, wanted = quiet_fit(dirty), quiet_fit(path), quiet_fit(clean)
    assert from_frame.variables == from_file.variables
    assert from_frame.row_names == from_file.row_names
    for fit in (from_frame, from_file):
        assert_allclose(fit.eigenvalues, wanted.eigenvalues, rtol=1e-8)
        assert_allclose(fit.scores.iloc[:, 0], wanted.scores.iloc[:, 0], atol=1e-7)
    assert_allclose(from_file.transform(dirty)[:40], from_frame.transform(path), atol=1e-7)


@pytest.mark.parametrize("kind", ["polars", "arrow", "blocks", "dask", "parquet"])
def test_every_kind_of_frame_agrees(kind, tmp_path, as_if_large):
    dirty, clean = dirty_table(0, list(COLUMNS), n=60)
    if kind != "parquet":  # only a table that is held whole can show a column to be empty
        dirty = dirty.drop(columns="blank")
    dirty.to_parquet(tmp_path / "table.parquet")
    data = {
        "polars": lambda: pl.from_pandas(dirty),
        "arrow": lambda: pl.from_pandas(dirty).to_arrow(),
        "blocks": lambda: [dirty[:25], dirty[25:]],
        "dask": lambda: dd.from_pandas(dirty, npartitions=3),
        "parquet": lambda: tmp_path / "table.parquet",
    }[kind]()
    fit = quiet_fit(data, n_components=3)
    assert_allclose(fit.eigenvalues, quiet_fit(clean, n_components=3).eigenvalues, rtol=1e-8)


def test_a_saved_model_reads_new_rows_as_the_fit_did(tmp_path):
    dirty, _ = dirty_table(1, ["share", "komma", "lead", "opinion", "year"])
    fit = quiet_fit(dirty, n_components=2)
    fit.save(tmp_path / "model")
    loaded = el.load(tmp_path / "model")
    rows = dirty[dirty["lead"] == "<LOD"].assign(year="unknown")
    assert_allclose(loaded.transform(rows), fit.scores.loc[rows.index], atol=1e-10)


def test_a_frames_row_of_totals_is_left_out_with_a_warning():
    table = pd.DataFrame(latent(30, 4) + 20, columns=list("abcd")).rename(index="r{}".format)
    with_total = pd.concat([table, table.sum().to_frame("All").T])
    with pytest.warns(el.EigenlensWarning, match="1 row of totals .* row 'All'"):
        fit = el.pca(with_total, 2)
    assert fit.scores.index.equals(table.index)
    assert_allclose(fit.eigenvalues, el.pca(table, 2).eigenvalues)
    assert len(fit.transform(with_total)) == 31
    assert el.bootstrap(fit, with_total, draws=5).draws == 5


@pytest.mark.parametrize("columns", [["a"], ["a", "b", "c"]])
def test_whole_numbers_stored_as_text_are_measurements(columns):
    table = pd.DataFrame((40 * latent(80, 3) + 300).astype(int), columns=list("abc"))
    text = table.astype(dict.fromkeys(columns, str))
    assert_allclose(el.pca(text).eigenvalues, el.pca(table).eigenvalues)


def test_the_command_writes_the_scores_of_the_categories_that_it_fitted(tmp_path):
    table = pd.DataFrame(latent(30, 2), columns=["a", "b"])
    table = table.assign(dose=["0.50", "1.0", "2"] * 10, ward=["01", "10"] * 15)
    table.to_csv(path := tmp_path / "table.csv", index=False)
    flags = ["--variables", "*", "--categorical", "dose,ward", "-k", "2"]
    assert command("fit", path, *flags, "--scores", tmp_path / "scores.csv").code == 0
    fit = el.pca(path, 2, variables="*", categorical=["dose", "ward"])
    assert_allclose(pd.read_csv(tmp_path / "scores.csv")[["PC1", "PC2"]], fit.scores, atol=1e-10)
    assert_allclose(fit.transform(path), fit.scores, atol=1e-10)
