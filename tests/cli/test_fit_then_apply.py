"""A saved model gives the fitted file the scores that the fit gave it."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import command, latent

import eigenlens as el

TABLE = pd.DataFrame(latent(60, 5), columns=list("abcde")).round(3)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def both_scores(table, *flags):
    table.to_csv("t.csv", index=False)
    assert not command("fit", "t.csv", "-k", 2, "--save", "m", "--scores", "a.csv", *flags).code
    assert not command("apply", "m", "t.csv", "--scores", "b.csv").code
    return pd.read_csv("a.csv"), pd.read_csv("b.csv")


def test_a_model_keeps_the_codes_for_a_missing_value():
    table = TABLE.astype(object)
    table.loc[[3, 8], ["a", "b"]] = -999
    table.loc[5, "c"] = "lost"
    fitted, applied = both_scores(table, "--na", "-999", "--na", "lost")
    assert_allclose(applied[list(fitted)], fitted)
    assert_allclose(el.load("m").transform("t.csv"), fitted)
    assert el.load("m").impute("t.csv")["a"].min() > -999


def test_a_component_named_like_a_check_keeps_its_scores():
    fitted, applied = both_scores(TABLE, "--name", "PC1=q")
    assert_allclose(applied["q"], fitted["q"])
    assert (applied["q (check)"] >= 0).all()


@pytest.mark.filterwarnings("ignore:The table has 1 gap")
@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
def test_ordered_categories_in_a_file_count_as_their_codes(name):
    levels = ["never", "low", "mid", "high"]  # no row has the first
    answers = pd.qcut(TABLE["a"], 3, labels=levels[1:]).cat.set_categories(levels)
    table = TABLE.drop(columns="a").assign(**{"q.1": answers.mask(TABLE.index == 3)})
    table.to_feather(name) if "feather" in name else table.to_parquet(name, row_group_size=7)
    from_file, from_frame = (el.pca(each, 2, correlation="spearman") for each in (name, table))
    assert list(from_file.loadings.index) == list(table)
    assert_allclose(from_file.scores, from_frame.scores)
    assert_allclose(from_frame.transform(name), from_frame.scores)


@pytest.mark.parametrize("groups", [pd.cut(TABLE["a"], 3), pd.Categorical(["x", None, "y"] * 20)])
def test_a_feather_file_may_hold_any_categorical_of_pandas(groups):
    TABLE.assign(group=groups).to_feather("t.feather")
    fit = el.pca("t.feather", 2)
    assert_allclose(fit.scores, el.pca(TABLE, 2).scores)
    assert fit.model.schema.groups == ("group",)


def test_whole_numbers_of_a_sample_sheet_come_back_whole():
    TABLE.rename_axis("id").to_csv("t.csv")
    sheet = pd.DataFrame({"id": TABLE.index, "batch": TABLE.index % 2, "dose": TABLE.index / 2})
    sheet[::-1].to_csv("sheet.csv", index=False)
    assert not command("fit", "t.csv", "--metadata", "sheet.csv", "--scores", "s.csv").code
    assert pd.read_csv("s.csv")[list(sheet)].equals(sheet)


def test_without_pyarrow_ordered_categories_are_named_with_what_fits_them(monkeypatch):
    monkeypatch.setattr("eigenlens.io.categoricals.find_spec", lambda name: None)
    levels = ["low", "mid", "high"]
    table = TABLE.assign(a=pd.qcut(TABLE["a"], 3, labels=levels))
    table.to_parquet("t.parquet")
    assert any("order of the categories in 'a'" in note for note in el.pca("t.parquet").notes)
    from_file = el.pca("t.parquet", 2, correlation="spearman", levels=levels)
    assert_allclose(from_file.scores, el.pca(table, 2, correlation="spearman").scores)
