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


def test_ordered_categories_in_parquet_are_named_with_what_fits_them():
    levels = ["low", "mid", "high"]
    table = TABLE.assign(a=pd.qcut(TABLE["a"], 3, labels=levels))
    table.to_parquet("t.parquet")
    assert any("order of the categories in 'a'" in note for note in el.pca("t.parquet").notes)
    from_file = el.pca("t.parquet", 2, correlation="spearman", levels=levels)
    assert_allclose(from_file.scores, el.pca(table, 2, correlation="spearman").scores)
