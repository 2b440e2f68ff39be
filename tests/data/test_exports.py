"""Files as programs export them: each gives the clean table's fit, or advice that leads to it."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import command, latent

import eigenlens as el
from eigenlens.errors import InputError, SeveralInputErrors

EXPORTS = Path(__file__).with_name("exports")


def eigenvalues(*words):
    done = command(*words, "-k", "all", "--json")
    assert done.code == 0, done.err
    return json.loads(done.out)["eigenvalues"]


def twin(name):
    return eigenvalues("fit", (EXPORTS / name).with_suffix(".clean.csv"))


def advice(*words):
    """The words of the command that a refusal prints."""
    done = command(*words)
    assert done.code == 2, done.out
    return shlex.split(done.err.splitlines()[-1])[1:]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("named_codes.csv", ""),
        ("rownames_consecutive.csv", ""),
        ("likert_words_mixed.csv", ""),
        ("range_labels.csv", ""),
        ("eurostat_colon_flags.tsv", ""),
        ("qualtrics_import_ids.csv", "--variables Q*"),
        ("maxquant_semicolon_lists.txt", "--variables Intensity*"),
        ("featurecounts.txt", "--transpose --exclude Length"),
        ("wavelength_column.csv", "--transpose"),
    ],
)
def test_an_export_gives_its_clean_twin(name, flags):
    assert_allclose(eigenvalues("fit", EXPORTS / name, *flags.split()), twin(name))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("gap_code_minus200.csv", "--na -200"),
        ("gap_code_negative_survey.csv", "--na -1 --na -2 --na -5"),
        ("below_detection.csv", "--censored missing"),
    ],
)
def test_an_ambiguous_export_stops_with_the_command_that_mends_it(name, flags):
    words = advice("fit", EXPORTS / name)
    assert words[2:] == flags.split()
    assert_allclose(eigenvalues(*words), twin(name))


@pytest.mark.parametrize("name", ["gap_code_minus200.csv", "distance_labelled.csv"])
def test_the_user_can_say_that_the_values_are_real(name):
    assert "--as-is" in command("fit", EXPORTS / name).err
    numbers = pd.read_csv(EXPORTS / name, index_col=0).to_numpy()
    assert_allclose(eigenvalues("fit", EXPORTS / name, "--as-is"), el.pca(numbers).eigenvalues)


@pytest.mark.parametrize("half", [False, True])
def test_distances_are_refused(half):
    table = pd.read_csv(EXPORTS / "distance_labelled.csv", index_col=0)
    with pytest.raises(InputError, match="distances"):
        el.pca(table.where(np.tri(len(table), dtype=bool)) if half else table)


@pytest.mark.parametrize("name", ["featurecounts.txt", "wavelength_column.csv"])
def test_samples_in_columns_are_noticed(name):
    assert "--transpose" in command("fit", EXPORTS / name).out
    assert "--transpose" not in command("fit", EXPORTS / name, "--transpose").out


@pytest.mark.parametrize("rows", [40, 5000])
def test_one_command_mends_all_the_problems(tmp_path, streamed, rows):
    clean = pd.DataFrame(latent(rows, 5).round(2) + 20, columns=list("abcde"))
    dirty = clean.astype(object)
    cells = [(3, "a", "oops"), (5, "b", "<0.5"), (7, "c", -200), (-2, "d", -200), (-1, "e", "ERR")]
    for row, name, cell in cells:
        dirty.loc[row % rows, name], clean.loc[row % rows, name] = cell, np.nan
    dirty.to_csv(path := tmp_path / "dirty.csv", index=False)
    clean.to_csv(tmp_path / "clean.csv", index=False)
    with pytest.raises(SeveralInputErrors) as caught:
        el.pca(path)
    codes = [error.code for error in caught.value.errors]
    assert codes == ["stray-word", "stray-word", "censored-values", "gap-codes"]
    assert_allclose(eigenvalues(*advice("fit", path)), eigenvalues("fit", tmp_path / "clean.csv"))


@pytest.mark.parametrize(("how", "stated", "least"), [("half", 0.5, 1), ("limit", 1, 2)])
def test_what_a_censored_value_becomes(tmp_path, how, stated, least):
    (path := tmp_path / "lab.csv").write_text("a,b\n1,<1\n2,n.d.\n4,2\n3,7\n5,BDL\n6,3\n")
    wanted = [stated, least, 2, 7, least, 3]
    assert el.read(path, censored=how)["b"].tolist() == wanted
    assert el.pca(path, censored=how).means["b"] == pytest.approx(np.mean(wanted))


def test_a_column_that_is_mostly_censored_never_becomes_a_group(tmp_path):
    cells = ["<0.5"] * 8 + ["0.7", "0.9"]
    (path := tmp_path / "lab.csv").write_text(
        "a,b\n" + "".join(f"{at % 4},{cell}\n" for at, cell in enumerate(cells))
    )
    with pytest.raises(InputError, match="8 values in 'b' are under a detection limit"):
        el.pca(path)


def test_no_advice_lets_a_second_table_in(tmp_path):
    rows = "".join(f"{at},{at % 3},{at % 5}\n" for at in range(3000))
    (path := tmp_path / "two.csv").write_text(f"a,b,c\n{rows}x,y,z\n{rows}")
    done = command("fit", path)
    assert "line 3002" in done.err
    assert "--na" not in done.err


@pytest.mark.parametrize("index", [np.arange(30) / 4 + 1962, np.arange(30) % 10])
def test_a_saved_index_is_not_fitted(tmp_path, index):
    pd.DataFrame(latent(30, 3), index, list("abc")).to_csv(tmp_path / "table.csv")
    assert el.pca(tmp_path / "table.csv").variables == list("abc")
