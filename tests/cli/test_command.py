import json
import shlex
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import DECATHLON, REFERENCE, command, dataset, latent

import eigenlens as el

EVENTS = ["fit", DECATHLON, "--supplementary", "Rank", "--supplementary", "Points"]
FF, BFI = REFERENCE / "data" / "ff.csv", REFERENCE / "data" / "bfi.csv"


def as_json(*words):
    done = command(*words, "--json")
    assert done.code == 0, done.err
    return json.loads(done.out)


def in_a_process(*words, **options):
    words = [sys.executable, "-m", "eigenlens", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True, check=True, **options).stdout


def test_it_prints_what_the_library_prints():
    done = command(*EVENTS, "-k", "kaiser")
    assert done.out == f"{el.pca(DECATHLON, 'kaiser', supplementary=['Rank', 'Points'])}\n"
    assert (done.code, done.err) == (0, "")


def test_a_slip_in_the_flags_exits_with_2_and_an_interrupt_with_130(monkeypatch):
    done = command(*EVENTS, "--rotat", "varimax")
    assert done.code == 2 and "--rotate" in done.err

    def interrupted(flags):
        raise KeyboardInterrupt

    monkeypatch.setattr("eigenlens.cli.fitting.run", interrupted)
    assert command(*EVENTS).code == 130


def test_help_loads_no_numerics():
    code = (
        "import sys; from eigenlens.cli import main\n"
        "try: main(['fit', '--help'])\n"
        "except SystemExit: assert not {'numpy', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {"n_components": "auto"}),
        (
            ["-k", "80%", "--no-scale", "--ddof", 0],
            {"n_components": 0.8, "scale": False, "ddof": 0},
        ),
        (["-k", "all", "--scale", "pareto", "--no-center"], {"scale": "pareto", "center": False}),
        (
            ["-k", 3, "--rotate", "promax", "--no-kaiser-normalize", "--weights", "X100m"],
            {"n_components": 3, "rotate": "promax", "kaiser_normalize": False, "weights": "X100m"},
        ),
        (["-k", 2, "--correlation", "spearman"], {"n_components": 2, "correlation": "spearman"}),
        (["-k", 2, "--robust", "--solver", "svd"], {"n_components": 2, "robust": True}),
    ],
)
def test_flags_are_the_librarys_options(flags, options):
    result = as_json(*EVENTS, *flags)
    fit = el.pca(DECATHLON, supplementary=["Rank", "Points"], **options)
    assert (result["n_rows"], result["variables"]) == (27, fit.variables)
    for name in ("eigenvalues", "spectrum", "loadings", "variance", "residuals", "cos2", "rmsr"):
        assert_allclose(result[name], getattr(fit, name), atol=1e-9)


def test_a_matrix_is_taken_as_one():
    found = as_json("fit", FF, "-k", 1)
    assert np.round(found["loadings"], 3).ravel().tolist() == [
        0.883,
        0.833,
        0.77,
        0.694,
        0.604,
        0.502,
    ]
    assert "taken as a matrix" in found["notes"][0]
    told = as_json("fit", FF, "--matrix", "--n-obs", 200, "--exclude", "V2")
    assert (told["n_rows"], len(told["variables"])) == (200, 5)


def test_gaps_are_warned_of_beside_the_result():
    done = command("fit", BFI, "-k", 5, "--rotate", "oblimin")
    assert done.err.startswith("warning: The table has 508 gaps")
    assert "Loadings (pattern, after oblimin rotation)" in done.out


def test_bootstrap_with_or_without_a_count():
    assert "intervals from 1,000 draws" in command(*EVENTS, "--bootstrap", "-k", 2).out
    assert as_json(*EVENTS, "--bootstrap", 50)["bootstrap"]["draws"] == 50


def test_standard_input_is_read_twice_for_scores(tmp_path):
    in_a_process("fit", "-", "--scores", tmp_path / "s.csv", input=DECATHLON.read_text())
    assert len(pd.read_csv(tmp_path / "s.csv")) == 27


@pytest.mark.parametrize(
    ("suffix", "read"),
    [("csv", pd.read_csv), ("parquet", pd.read_parquet), ("xlsx", pd.read_excel)],
)
def test_scores_keep_each_row_with_its_name_and_groups(suffix, read, tmp_path):
    assert command(*EVENTS, "-k", 2, "--scores", tmp_path / f"s.{suffix}").code == 0
    scores = read(tmp_path / f"s.{suffix}").set_index("Athlete")
    assert list(scores) == ["Rank", "Points", "Competition", "PC1", "PC2"]
    assert scores.index.equals(dataset("decathlon").index)
    assert_allclose(scores.loc["CLAY", ["PC1", "PC2"]].tolist(), [0.8879389, -2.0551314], rtol=1e-7)


def test_the_answer_does_not_depend_on_streaming(tmp_path, monkeypatch, request):
    table = pd.DataFrame(latent(3000, 6)).add_prefix("x").assign(PC1=list("abc") * 1000)
    table.loc[2500, "x2"] = np.nan
    table.to_csv(tmp_path / "t.csv")
    words = ["fit", tmp_path / "t.csv", "-k", 2, "--supplementary", "x0", "--scores"]
    held = as_json(*words, tmp_path / "held.csv")
    request.getfixturevalue("streamed")
    monkeypatch.setattr("eigenlens.data.file_table.batch_rows", lambda _: 700)
    streamed = as_json(*words, tmp_path / "streamed.csv")
    assert streamed["notes"] == held["notes"]
    assert_allclose(streamed["loadings"], held["loadings"])
    assert_allclose(streamed["supplementary"]["v_test"], held["supplementary"]["v_test"])
    scores = [pd.read_csv(tmp_path / f"{name}.csv") for name in ("held", "streamed")]
    pd.testing.assert_frame_equal(*scores)
    assert scores[0]["PC1 (input)"].equals(table["PC1"])


def test_tables_are_a_workbook_in_which_names_stay_text(tmp_path):
    dataset("decathlon").rename(columns={"Discus": "=1+1"}).to_csv(tmp_path / "t.csv")
    flags = ["-k", 3, "--rotate", "oblimin", "--bootstrap", 20, "--supplementary", "Points"]
    assert command("fit", tmp_path / "t.csv", *flags, "--tables", tmp_path / "t.xlsx").code == 0
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames[:3] == ["Summary", "Loadings", "Variance"]
    assert {"Component correlations", "Intervals", "Supplementary v_test"} < set(book.sheetnames)
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_figures_and_the_report(tmp_path):
    outputs = ["--figures", tmp_path / "new" / "figures", "--report", tmp_path / "r.html"]
    assert command(*EVENTS, *outputs, "--format", "svg", "--color", "Competition").code == 0
    assert {"scree.svg", "biplot.svg"} < {
        each.name for each in (tmp_path / "new/figures").iterdir()
    }
    assert "--supplementary Rank" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_scores_keep_the_place_of_empty_and_dropped_rows_and_codes_as_typed(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,zip\n1,2,01007\n,,\n2,5,01008\n3,,53\n4,8,53\n5,3,53\n")
    flags = ["--supplementary", "zip", "--missing", "drop", "--scores", tmp_path / "s.csv"]
    assert command("fit", tmp_path / "t.csv", *flags).code == 0
    scores = pd.read_csv(tmp_path / "s.csv", dtype={"zip": str}, skip_blank_lines=False)
    assert scores["PC1"].isna().tolist() == [False, True, False, True, False, False]
    assert scores["zip"][0] == "01007"


def test_a_forgotten_name_of_the_model_costs_no_data(tmp_path):
    (tmp_path / "jan.csv").write_text("a,b")
    assert command("fit", "--save", tmp_path / "jan.csv", DECATHLON).code == 2
    assert (tmp_path / "jan.csv").read_text() == "a,b"


def test_a_matrix_stays_one_without_a_column_or_its_labels(tmp_path):
    wanted = el.pca_from_matrix(dataset("ff").iloc[1:, 1:]).spectrum
    assert_allclose(as_json("fit", FF, "--exclude", "V1")["spectrum"], wanted)
    dataset("ff").iloc[1:, 1:].to_csv(tmp_path / "bare.csv", index=False)
    assert_allclose(as_json("fit", tmp_path / "bare.csv")["spectrum"], wanted)


def test_an_annotated_array(tmp_path):
    anndata = pytest.importorskip("anndata")
    X = latent(40, 6)
    cells = pd.DataFrame({"kind": list("ab") * 20, "depth": X[:, 0]}, [f"c{i}" for i in range(40)])
    anndata.AnnData(X, cells).write_h5ad(tmp_path / "x.h5ad")
    flags = ["-k", 2, "--supplementary", "depth", "--exclude", "5", "--scores", tmp_path / "s.csv"]
    assert as_json("fit", tmp_path / "x.h5ad", *flags)["supplementary"]["groups"] == ["kind"]
    assert_allclose(pd.read_csv(tmp_path / "s.csv")[["PC1", "PC2"]], el.pca(X[:, :5], 2).scores)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-k", 40], "-k is 40, but 27 rows and 10 variables give at most 10"),
        (["-k", "many"], "'kaiser'"),
        (["--exclude", "Discuss"], "Did you mean 'Discus'?"),
        (["--color", "competition"], "Did you mean 'Competition'?"),
        (
            ["--robust", "--correlation", "spearman"],
            "--correlation spearman does not combine with --robust",
        ),
        (["--scores", DECATHLON], "input"),
        (["--scores", "absent/s.csv"], "absent"),
        (["--tables", "t.txt"], ".xlsx"),
        (["--scores", "s.xlsx", "--tables", "s.xlsx"], "both name"),
        (["--figures", DECATHLON], "not a folder"),
        (["--n-obs", 3], "--n-obs is for a matrix"),
        (["--ddof", "x"], "--ddof"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = command(*EVENTS, *flags, "--save", "model")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert not list(tmp_path.iterdir())


class TestApply:
    @pytest.fixture
    def lab(self, tmp_path):
        """A year's samples, and a month's with other columns, a gap and one entry error."""
        table = pd.DataFrame(latent(2040, 14, rank=3, mean=50)).add_prefix("assay")
        table.insert(0, "sample", [f"s{i}" for i in range(2040)])
        table[:2000].to_csv(tmp_path / "year.csv", index=False)
        month = table[2000:].iloc[:, ::-1].assign(comment="ok")
        month.loc[2011, "assay6"] *= 10
        month.loc[2020, "assay2"] = np.nan
        month.to_csv(tmp_path / "month.csv", index=False)
        assert command("fit", tmp_path / "year.csv", "--save", tmp_path / "model").code == 0
        return tmp_path

    def test_another_process_flags_the_error_and_names_its_column(self, lab):
        text = in_a_process("apply", lab / "model", lab / "month.csv")
        assert "of 40 rows flagged; chance alone would flag about 0.9" in text
        worst = text.splitlines()[
            text.splitlines().index(next(x for x in text.splitlines() if "Cause" in x)) + 1
        ]
        assert "line 13: s2011" in worst
        assert "assay6" in worst

    def test_scores_json_and_report_agree_with_the_library(self, lab):
        outputs = ["--scores", lab / "s.csv", "--report", lab / "r.html"]
        result = as_json("apply", lab / "model", lab / "month.csv", *outputs)
        scores, fit = pd.read_csv(lab / "s.csv"), el.load(lab / "model")
        found = fit.outliers(lab / "month.csv")
        assert [flag["name"] for flag in result["flagged"]] == found.index[
            found["flagged"]
        ].tolist()
        assert_allclose(scores[["t2", "q"]], found[["t2", "q"]])
        assert_allclose(scores.filter(like="PC"), fit.transform(lab / "month.csv"))
        assert scores.loc[11, ["comment", "cause"]].tolist() == ["ok", "assay6"]
        assert "1 of 40 rows had gaps (1 in 'assay2')" in result["notes"][0]
        assert "s2011" in (lab / "r.html").read_text(encoding="utf-8")

    def test_a_missing_column_is_named(self, lab):
        pd.read_csv(lab / "month.csv").drop(columns="assay9").to_csv(lab / "short.csv")
        done = command("apply", lab / "model", lab / "short.csv", "--scores", lab / "s.csv")
        assert done.code == 2
        assert "lacks 'assay9'" in done.err
        assert not (lab / "s.csv").exists()

    def test_an_ordinal_model_only_scores(self, tmp_path):
        command("fit", BFI, "--correlation", "polychoric", "--save", tmp_path / "model")
        assert "were not checked" in command("apply", tmp_path / "model", BFI).out


def test_redirected_standard_input_is_not_written_over(tmp_path, monkeypatch):
    (path := tmp_path / "in.csv").write_bytes(DECATHLON.read_bytes())
    with path.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        done = command("fit", "-", "--scores", path)
    assert done.code == 2
    assert "also an input" in done.err
    assert path.read_bytes() == DECATHLON.read_bytes()


def test_an_empty_first_row_keeps_its_place_in_the_scores(tmp_path):
    (tmp_path / "in.csv").write_text("a,b,c\n,,\n1,2,3\n2,1,5\n4,4,4\n3,7,1\n")
    assert command("fit", tmp_path / "in.csv", "-k", 1, "--scores", tmp_path / "out.csv").code == 0
    assert pd.read_csv(tmp_path / "out.csv")["PC1"].isna().tolist() == [True, *[False] * 4]


class TestInspect:
    @pytest.fixture
    def file(self, tmp_path):
        table = pd.DataFrame(latent(40, 3).round(2), columns=["a", "b", "c"])
        table.loc[[3, 9, 20], ["a", "b"]], table.loc[5, "c"] = -200, np.nan
        table.assign(year=[2020, 2021] * 20).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    def test_it_describes_a_file_that_would_not_fit_and_gives_a_command_that_does(self, file):
        assert command("fit", file).code == 2
        done = command("inspect", file)
        assert done.code == 0 and "40 rows and 4 columns, of which 3 would be fitted" in done.out
        assert command(*shlex.split(done.out.splitlines()[-1])[1:]).code == 0

    def test_it_takes_the_flags_of_fit(self, file):
        found = as_json("inspect", file, "--na", -200, "--exclude", "b", "-k", 2)
        columns = [(each["name"], each["role"], each["gaps"]) for each in found["columns"]]
        assert columns[0] == ("a", "variable", 3) and columns[2] == ("c", "variable", 1)
        assert [role for _, role, _ in columns[1::2]] == ["excluded", "supplementary"]
        assert found["problems"] == []


def test_a_path_is_never_respelt_as_a_flag():
    assert "n_components.csv" in command("fit", "n_components.csv").err


def test_one_path_for_the_figures_and_the_model_fails_before_the_fit(tmp_path):
    done = command(*EVENTS, "--figures", tmp_path / "out", "--save", tmp_path / "out")
    assert done.code == 2 and "both name" in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--name", "RC1=Speed"], "--name names 'RC1', which is no component"),
        (["-k", 2, "--name", "PC3=Speed"], "Choose from 'PC1' and 'PC2'"),
        (["--name", "PC1=Speed", "--orient", "Sped=X100m"], "Choose from 'Speed'"),
        (["--orient", "PC1=X100"], "Did you mean 'X100m'"),
        (["--arrows", "Diskus"], "Did you mean 'Discus'"),
        (["--labels", "Macy"], "Did you mean 'Macey'"),
    ],
)
def test_a_name_that_can_name_nothing_fails_before_the_fit(flags, message, monkeypatch):
    monkeypatch.setattr(el, "pca", lambda *_, **__: pytest.fail("the fit began"))
    done = command(*EVENTS, *flags)
    assert done.code == 2 and message in done.err


def test_names_of_levels_and_supplementary_columns_pass_the_early_check():
    flags = ["--name", "PC1=Speed", "--orient", "Speed=Competition=OlympicG", "--arrows", "Points"]
    assert as_json(*EVENTS, *flags, "--labels", "Karpov")["components"] == ["Speed"]


def test_align_shows_the_congruence(tmp_path):
    first, second = (part for _, part in el.read(DECATHLON).groupby("Competition"))
    other = el.pca(first, 2, exclude=["Rank", "Points"])
    other.save(tmp_path / "model")
    second.to_csv(tmp_path / "second.csv", index=False)
    words = ["fit", tmp_path / "second.csv", *EVENTS[2:], "-k", 2, "--align", tmp_path / "model"]
    wanted = el.congruence(el.pca(second, 2, exclude=["Rank", "Points"]).align(other), other)
    assert_allclose(as_json(*words)["congruence"], wanted)
    assert f"{wanted.iloc[0, 0]:.2f}" in command(*words).out.partition("congruence")[2]


def test_ellipses_can_be_left_off_the_figures(tmp_path):
    command(*EVENTS, "--figures", tmp_path, "--format", "svg", "--ellipses", "none")
    fit = el.pca(DECATHLON, "auto", supplementary=["Rank", "Points"], second_axis=True)
    el.plot.save_figures(fit, tmp_path / "with", format="svg")
    assert "ellipse" in (tmp_path / "with" / "scores.svg").read_text(encoding="utf-8")
    assert "ellipse" not in (tmp_path / "scores.svg").read_text(encoding="utf-8")


def test_apply_draws_the_control_chart_and_joins_a_sample_sheet(tmp_path):
    table = pd.DataFrame(latent(300, 6, rank=2)).add_prefix("x")
    table.insert(0, "sample", [f"s{i}" for i in range(300)])
    table.loc[260:, "x3"] += 30
    el.pca(table[:200], 2).save(tmp_path / "model")
    table[200:].to_csv(tmp_path / "new.csv", index=False)
    table[["sample"]].assign(crew=["day", "night"] * 150).to_csv(
        tmp_path / "crews.csv", index=False
    )
    flags = ["--metadata", tmp_path / "crews.csv", "--color", "crew", "--figures", tmp_path]
    scores = tmp_path / "scores.csv"
    done = command("apply", tmp_path / "model", tmp_path / "new.csv", *flags, "--scores", scores)
    assert done.code == 0, done.err
    assert (tmp_path / "control.png").exists()
    assert pd.read_csv(scores)["crew"].tolist() == ["day", "night"] * 50


def test_words_that_hold_values_are_not_offered_as_gaps_to_go_on_with(tmp_path):
    table = pd.DataFrame(latent(30, 3)).add_prefix("x").astype(object)
    table.loc[7, "x1"] = "12 kg"
    table.to_csv(tmp_path / "t.csv", index=False)
    assert command("fit", tmp_path / "t.csv").err.rstrip().endswith("--exclude x1")


def test_a_flag_of_reading_given_to_pca_points_to_read():
    with pytest.raises(TypeError, match=r"read\(path, transpose=\.\.\.\)"):
        el.pca(DECATHLON, transpose=True)
    with pytest.raises(TypeError, match="Did you mean 'rotate'"):
        el.pca(DECATHLON, rotation="varimax")
