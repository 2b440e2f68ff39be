"""Layouts and scores as a user of the command meets them."""

import json
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenlens.cli import main

pytestmark = pytest.mark.filterwarnings("default::eigenlens.EigenlensWarning")
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(50, 9, (30, 4)).round(2), columns=list("abcd"))
BARCODES = [4_000_000_000_000_000_001 + at for at in range(30)]


@pytest.fixture
def run(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as stopped:
            main([str(word) for word in words])
        return stopped.value.code, *capsys.readouterr()

    return run


def assert_fits(printed, frame):
    found = json.loads(printed)
    assert found["n_rows"] == len(frame)
    largest = np.linalg.eigvalsh(np.corrcoef(frame, rowvar=False))[-1]
    assert_allclose(found["eigenvalues"][0], largest)


def test_the_command_that_mends_a_title_works_when_pasted(run, saved):
    path = saved(f"30,rows,of\n{FRAME.assign(e=FRAME['a'] ** 2).to_csv(header=False, index=False)}")
    code, _, errors = run("fit", path, "--json")
    assert code == 2
    code, printed, _ = run(*shlex.split(errors[errors.index("eigenlens fit") :])[1:])
    assert_fits(printed, FRAME.assign(e=FRAME["a"] ** 2))


def test_the_flag_that_a_second_table_is_named_with_reads_it(run, saved):
    second = FRAME[:12] ** 2
    path = saved(f"{FRAME.to_csv(index=False)}\nSquares\n{second.to_csv(index=False)}")
    _, printed, errors = run("fit", path, "--json")
    assert_fits(printed, FRAME)
    assert "--header-row 34" in errors
    assert_fits(run("fit", path, "--json", "--header-row", 34)[1], second)


@pytest.mark.parametrize(
    "flags",
    [
        ["--exclude", "Length"],
        ["--variables", "*.bam"],
        ["--variables", "a.bam:d.bam"],
        ["--variables", "gene*", "--exclude", "Chr:Length"],
    ],
)
def test_selectors_choose_among_the_columns_before_transposing(run, saved, tmp_path, flags):
    genes = FRAME.add_suffix(".bam").rename(index="gene{}".format).rename_axis("Geneid")
    genes.insert(0, "Length", RNG.integers(500, 9000, 30))
    genes.insert(0, "Chr", "c1;c1")
    path, scores = saved(genes.to_csv(sep="\t")), tmp_path / "scores.csv"
    assert_fits(run("fit", path, "--transpose", *flags, "--json", "--scores", scores)[1], FRAME.T)
    assert pd.read_csv(scores)["Geneid"].tolist() == ["a.bam", "b.bam", "c.bam", "d.bam"]


@pytest.mark.parametrize("index", [False, True])
def test_wavelengths_name_the_variables(run, saved, index):
    spectra = pd.concat(
        [pd.Series(400.13 + 2.37 * np.arange(30), name="nm").round(2), FRAME], axis=1
    )
    printed = run("fit", saved(spectra.to_csv(index=index)), "--transpose", "--json")[1]
    assert_fits(printed, FRAME.T)
    assert json.loads(printed)["variables"][:2] == ["400.13", "402.5"]


def written(path):
    """The cells of the first column of scores and of its second, as they are stored."""
    if path.suffix == ".xlsx":
        return list(zip(*list(openpyxl.load_workbook(path).active.values)[1:], strict=True))[:2]
    table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    return [table.iloc[:, at].tolist() for at in range(2)]


@pytest.mark.parametrize(
    ("source", "name", "flags"),
    [
        *((source, "ID", []) for source in ("csv", "parquet")),
        *((source, "Sample Number", []) for source in ("csv", "parquet")),
        *((source, "tube", ["--id", "tube"]) for source in ("csv", "parquet")),
        ("csv", "", []),
    ],
)
def test_long_identifiers_reach_a_sheet_unchanged(run, tmp_path, source, name, flags):
    table = pd.concat([pd.Series(BARCODES, name=name), FRAME], axis=1)
    getattr(table, f"to_{source}")(path := tmp_path / f"in.{source}", index=False)
    run("fit", path, *flags, "--scores", tmp_path / "scores.xlsx")
    assert list(written(tmp_path / "scores.xlsx")[0]) == list(map(str, BARCODES))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_supplementary_numbers_stay_numbers(run, saved, tmp_path, suffix, style):
    doses = [-1.5e-05, -3.5, *range(28)]
    path = saved(FRAME.assign(dose=doses).to_csv(index=False, **style))
    run("fit", path, "--supplementary", "dose", "--scores", scores := tmp_path / f"out{suffix}")
    assert list(written(scores)[0]) == doses


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_rows_that_r_numbered_keep_their_names(run, saved, tmp_path, suffix):
    path = saved(FRAME.set_axis(map(str, range(1, 31))).to_csv(quoting=2))
    run("fit", path, "--scores", scores := tmp_path / f"out{suffix}")
    assert str(written(scores)[0][18]) == "19"
