"""Roles that a column's name alone would get wrong, in a frame and in its file alike."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import latent

import eigenlens as el

pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
N = 60
TABLE = pd.DataFrame(latent(N, 6), columns=list("abcdef"))


@pytest.fixture(params=["pandas", "polars", "csv", "parquet"])
def kept(request, tmp_path):
    def keep(frame):
        if request.param in ("pandas", "polars"):
            return frame if request.param == "pandas" else pl.from_pandas(frame)
        path = tmp_path / f"table.{request.param}"
        getattr(frame, f"to_{request.param}")(path, index=False)
        return path

    return keep


def test_long_digits_name_the_rows_whatever_their_column_is_called(kept):
    digits = np.random.default_rng(0).integers(10**18, 9 * 10**18, N)
    with pytest.warns(el.EigenlensWarning, match="'tube' was not fitted"):
        fit = el.pca(kept(TABLE.assign(tube=digits)), 2)
    assert fit.variables == list(TABLE)
    assert fit.row_names == list(map(str, digits))
    assert "tube" in el.pca(kept(TABLE.assign(tube=digits)), 2, variables="*").variables


def test_large_rounded_amounts_are_measurements(kept):
    output = np.random.default_rng(0).integers(10**8, 10**9, N) * 10**8
    assert "output" in el.pca(kept(TABLE.assign(output=output)), 2).variables


def test_words_that_are_counted_are_no_labels(kept):
    words = [f"{letter}{letter}{j}" for letter in "cefghjklmw" for j in range(8)]
    words = sorted([*words, "day", "no", "run", "type", "year", "zip"])
    counts = pd.DataFrame(np.random.default_rng(0).poisson(0.6, (N, len(words))), columns=words)
    assert el.pca(kept(counts), 2).variables == words
    labelled = counts.assign(label=np.arange(N) % 2)
    labelled.insert(0, "month", np.arange(N) % 12 + 1)
    assert el.pca(kept(labelled), 2).variables == words


def test_a_code_among_ratings_stays_a_label(kept):
    ratings = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (N, 60))).add_prefix("q")
    ratings.insert(30, "sex", np.arange(N) % 2)
    assert "sex" not in el.pca(kept(ratings), 2).variables


def test_totals_of_other_columns_are_described_and_not_fitted(kept):
    table = TABLE.assign(late_total=TABLE[["d", "e", "f"]].sum(axis=1), Total=TABLE.sum(axis=1))
    with pytest.warns(el.EigenlensWarning, match="sum"):
        fit = el.pca(kept(table.round(3)), 2)
    assert fit.variables == list(TABLE)
    assert fit.supplementary.correlations.index.tolist() == ["late_total", "Total"]
    assert el.pca(kept(table), 2, variables="*").variables == list(table)


def test_a_total_of_something_else_is_a_measurement(kept):
    assert "total_phenols" in el.pca(kept(TABLE.rename(columns={"d": "total_phenols"}))).variables


def test_a_crosstab_loses_both_margins():
    rows, columns = np.random.default_rng(0).integers(0, 8, (2, 2000)).astype(str)
    table = pd.crosstab("r" + rows, "c" + columns, margins=True)
    assert_allclose(el.pca(table, 2).eigenvalues, el.pca(table.iloc[:-1, :-1], 2).eigenvalues)


@pytest.mark.parametrize("options", [{"exclude": "note"}, {"variables": "a:f"}])
def test_unwanted_columns_may_share_a_name(options):
    notes = pd.DataFrame({0: np.arange(N) % 3, 1: "x"}).set_axis(["note", "note"], axis=1)
    table = pd.concat([notes, TABLE.astype({"b": str})], axis=1)
    fit, plain = el.pca(table, 2, **options), el.pca(TABLE, 2)
    assert_allclose(fit.scores, plain.scores)
    assert_allclose(plain.transform(table), plain.scores)
    assert fit.impute(table).columns.equals(table.columns)
    with pytest.raises(el.EigenlensError, match="More than one column is named 'note'"):
        el.pca(table, 2)


def test_a_level_is_known_however_a_format_keeps_it(kept):
    table = TABLE.assign(owns=TABLE["a"] > TABLE["a"].median(), ward=["01", "02", "10"] * 20)
    fit = el.pca(table, 2, mixed=True, categorical="owns")
    assert_allclose(fit.transform(kept(table)), fit.scores)
    assert_allclose(fit.transform(kept(table.astype({"owns": int, "ward": int}))), fit.scores)


@pytest.mark.parametrize("variables", [[["a", "b"]], slice("a", "c")])
def test_what_is_no_name_is_refused_as_one(variables):
    with pytest.raises(el.EigenlensError, match="which is no column"):
        el.pca(TABLE, variables=variables)


def test_a_dask_frame_gets_the_same_roles():
    dd = pytest.importorskip("dask.dataframe")
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame(rng.integers(1, 6, (N, 60))).add_prefix("q").astype(float)
    ratings.insert(30, "sex", np.arange(N) % 2)
    tubes = TABLE.assign(tube=rng.integers(10**18, 9 * 10**18, N))
    for table in ratings, tubes, TABLE.assign(Total=TABLE.sum(axis=1)):
        assert el.pca(dd.from_pandas(table, 2), 2).variables == el.pca(table, 2).variables


def test_a_sheet_is_not_joined_by_another_column_of_the_same_numbers():
    table, order = TABLE.assign(subject=np.arange(N)), np.random.default_rng(0).permutation(N)
    sheet = pd.DataFrame({"run": order, "sample_id": np.arange(N), "copy": TABLE["a"]})
    fit = el.pca(table, 2, metadata=sheet)
    assert_allclose(fit.supplementary.correlations.loc["copy"], fit.correlations.loc["a"])
    with pytest.raises(el.EigenlensError, match="'run' and 'tube' each hold"):
        el.pca(table, 2, metadata=sheet.rename(columns={"sample_id": "tube"}))


@pytest.mark.parametrize("name", ["a Error", "a.err", "a_2SE", "Uncertainty_a", "a Error1s (ppm)"])
def test_the_error_of_another_column_is_supplementary(kept, name):
    table = kept(TABLE.assign(**{name: TABLE["f"] ** 2}))
    with pytest.warns(el.EigenlensWarning, match="the uncertainty of other columns"):
        fit = el.pca(table, 2)
    assert fit.variables == list(TABLE)
    assert list(fit.supplementary.correlations.index) == [name]
    assert name in el.pca(table, 2, variables="*").variables


@pytest.mark.parametrize("name", ["radius error", "a_sd", "a errors", "error", "terra"])
def test_an_error_that_is_itself_measured_is_a_variable(name):
    assert name in el.pca(TABLE.assign(**{name: TABLE["f"] ** 2}), 2).variables


def beside(names):
    table = pd.DataFrame(latent(N, len(names)), columns=names).assign(fat=TABLE["a"])
    table.insert(0, "moisture", TABLE["b"])
    return table


@pytest.mark.parametrize("form", ["{}", "X{}", "{}.5 nm"])
def test_values_beside_a_spectrum_are_supplementary(kept, form):
    names = [form.format(point) for point in range(1000, 900, -2)]
    with pytest.warns(el.EigenlensWarning, match="'moisture' and 'fat' were not fitted"):
        assert el.pca(kept(beside(names)), 2).variables == names
    assert len(el.pca(kept(beside(names)), 2, variables="*").variables) == 52


@pytest.mark.parametrize(
    "names",
    [range(50), range(2, 51), range(1990, 2000), [*range(200, 240), *range(150, 160)]],
    ids=["from 0", "from 2", "few", "unordered"],
)
def test_numbered_columns_that_are_no_axis_leave_their_neighbours_fitted(names):
    assert len(el.pca(beside(list(map(str, names))), 2).variables) == len(names) + 2


@pytest.mark.parametrize(
    "names",
    [
        [f"{shift:.2f}" for shift in np.arange(2, -0.3, -0.04)],
        [f"{hertz:g}" for hertz in np.logspace(1, 7, 50)],
        [*map(str, range(1980, 2020)), "2020*", "2021 (est)"],
        ["<5", *map(str, range(5, 200, 5)), "200+"],
    ],
    ids=["negative", "exponents", "footnotes", "open ends"],
)
def test_the_ends_of_a_series_are_part_of_it(names):
    assert el.pca(beside(names), 2).variables == names


def test_an_uncertainty_stays_out_with_its_measurement():
    table = TABLE.rename(columns={"b": "a error"})
    assert el.pca(table, 2, exclude="a").variables == list("cdef")


def test_an_error_in_other_units_is_a_measurement():
    table = TABLE.rename(columns={"a": "Stroop (ms)", "b": "Stroop error (%)"})
    assert el.pca(table, 2).variables == list(table)


def test_a_world_among_countries_is_warned_of(kept):
    countries = [*(f"Country {j}" for j in range(N - 1)), "World"]
    with pytest.warns(el.EigenlensWarning, match="The rows include 'World'"):
        el.pca(kept(TABLE.assign(country=countries)), 2)


def test_a_german_statistics_export_loses_its_totals_and_its_footer(tmp_path):
    counts = np.random.default_rng(0).integers(100, 900, (12, 2))
    rows = [(2000 + j // 6, f"Monat {j % 6}", *pair) for j, pair in enumerate(counts.tolist())]
    rows.append((2001, "Insgesamt", *counts.sum(axis=0)))
    lines = [f"{year};{month};{a};{b};{a + b}" for year, month, a, b in rows]
    text = [";;Jungen;Mädchen;Insgesamt", *lines, "__________;;;;", ";;\uff08注1\uff09暫定値;;"]
    (path := tmp_path / "births.csv").write_text("\n".join(text), encoding="utf-8")
    fit = el.pca(path, 2)
    assert fit.variables == ["Jungen", "Mädchen"]
    assert_allclose(fit.eigenvalues, el.pca(counts).eigenvalues)


def test_a_column_is_a_place_only_beside_a_row():
    places = np.arange(N) % 5
    assert "col" in el.pca(TABLE.assign(col=places), 2).variables
    assert el.pca(TABLE.assign(row=np.arange(N) // 5, col=places), 2).variables == list(TABLE)
