"""What a report holds of individual rows and of its sender, found by searching its bytes."""

import re

import numpy as np
import pandas as pd
import pytest
from report.reading import Page, Report
from support import command, latent

import eigenlens as el
from eigenlens.notes import Note
from eigenlens.present.disclosure import notes_for_reader
from eigenlens.report.bins import edges_of, labels_of
from eigenlens.report.provenance import public_command

N = 120
pytestmark = pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")


def survey():
    rng, hidden = np.random.default_rng(0), latent(N, 8, rank=2, mean=0)
    table = pd.DataFrame(np.clip(np.round(3 + hidden[:, :6] / 1.5), 1, 5).astype(int))
    table = table.add_prefix("Q")
    table.insert(0, "name", [f"Person{i:03}x" for i in range(N)])
    remarks = [f"private remark {i}" for i in range(N)]
    return table.assign(
        smokes=(hidden[:, 6] > 0).astype(int),
        height=(170 + 5 * hidden[:, 7]).round(4),
        age=rng.uniform(20, 60, N).round(5),
        team=rng.choice(["north", "south"], N),
        email=[f"user{i}@example.org" for i in range(N)],
        salary=rng.integers(10**7, 10**8, N),
        religion=rng.choice(["Zorbian", "Quuxite"], N),
        comment=remarks,
        complaint=[f"rare grievance {i}" if i % 20 == 0 else None for i in range(N)],
    )


TABLE = survey()
EXCLUDED = ["email", "salary", "religion"]
SECRETS = [
    *("@example.org", "Zorbian", "Quuxite", "private remark", "rare grievance"),
    *map(str, TABLE["salary"]),
    *map(str, TABLE["age"]),
]
FLAGS = ["-k", 2, "--id", "name", "--supplementary", "age"]
FLAGS += [word for name in EXCLUDED for word in ("--exclude", name)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home") / "Smith, Jo"
    folder.mkdir()
    title = "A survey\n\n"  # which gives a note that names the file
    (folder / "staff.csv").write_text(title + TABLE.to_csv(index=False))
    return folder


def run(folder, *words):
    assert (ran := command(*words, "--report", folder / "r.html")).code == 0, ran.err
    return Page(folder / "r.html")


@pytest.fixture(scope="module")
def page(folder):
    return run(folder, "fit", folder / "staff.csv", *FLAGS, "--save", folder / "model")


def held(page):
    return [secret for secret in SECRETS if secret in page.html]


def test_excluded_columns_and_free_text_are_not_in_the_page(page):
    assert not held(page)
    offered = {color["name"] for color in page.rows["colors"]}
    assert offered - {"Unusual rows"} == {"team", "age", "height", *TABLE.filter(regex="^Q")}


def test_nor_are_they_from_a_frame_or_among_new_rows(tmp_path, folder, page):
    fit = el.pca(TABLE, 2, id="name", supplementary="age", exclude=EXCLUDED)
    assert not held(Report(tmp_path, fit, TABLE))
    assert not held(Report(tmp_path, fit))
    assert not held(run(folder, "apply", folder / "model", folder / "staff.csv"))


def test_numbers_are_held_only_as_ranges_of_several_values(page):
    for color in page.rows["colors"]:
        if color["name"] in ("team", "Unusual rows"):
            continue
        by_bin = TABLE[color["name"]].groupby(color["codes"])
        assert 2 <= len(by_bin) <= 5 and by_bin.nunique().min() >= 2
        assert np.all(by_bin.max()[:-1].to_numpy() < by_bin.min()[1:].to_numpy())
    exact = [height for height in TABLE["height"] if str(height) in page.html]
    assert not exact


def test_the_top_says_what_is_held(page):
    assert page.text.index(page.disclosure) < page.text.index("The answer")
    assert "the names and scores of all 120 rows; their 'team';" in page.disclosure
    assert "8 columns, only as wide ranges" in page.disclosure


def test_the_page_names_the_file_and_none_of_its_folders(page, folder):
    assert "Principal component analysis of staff.csv" in page.text
    assert "of staff.csv, above the table" in page.chapters["Check first"]
    assert "eigenlens fit staff.csv -k 2" in page.text and "--report r.html" in page.text
    assert "Smith" not in page.html and folder.parent.name not in page.html


def test_without_rows_nothing_of_a_row_is_left(tmp_path):
    table = TABLE.copy()
    table.loc[17, [*table.filter(regex="^Q"), "height"]] = range(4321, 4328)  # PC1 is this row
    table.loc[17, "team"] = "solo team"
    table.to_csv(path := tmp_path / "staff.csv", index=False)
    words = ["fit", path, *FLAGS, "--labels", "Person005x"]
    whole = run(tmp_path, *words)
    assert "One row, Person017x" in whole.text and "solo team" in whole.html

    page = run(tmp_path, *words, "--no-rows")
    assert not re.search(r"Person\d|solo team|\b4,?32[1-7]\b", page.path.read_text("utf-8"))
    assert not held(page) and 'id="rows"' not in page.html
    assert page.figures == ["circle", "scree", "loadings", "residuals"]
    assert page.disclosure == "This page holds nothing of individual rows."
    assert "leaves out 1 note on individual rows" in page.chapters["Check first"]
    assert re.match(r"\d+ of 120 rows flagged", page.chapters["Unusual rows"])


def test_without_rows_the_page_does_not_depend_on_their_names_or_order(tmp_path):
    rows = pd.DataFrame(latent(60, 6, rank=2), [f"a{i}" for i in range(60)]).add_prefix("v")
    other = rows[::-1].set_axis([f"b{i}" for i in range(60)])
    first, second = (Report(tmp_path, el.pca(each, 2), rows=False) for each in (rows, other))
    assert first.text == second.text
    assert all(first.texts_of(name) == second.texts_of(name) for name in first.figures)


def test_without_rows_a_shift_is_told_but_not_where(tmp_path):
    times = pd.date_range("2031-05-06", periods=600, freq="min")
    rows = pd.DataFrame(latent(600, 6, rank=2), times).add_prefix("v")
    rows.iloc[450:, 2] += 8
    report = Report(tmp_path, el.pca(rows[:300], 2), rows[300:], applied=True, rows=False)
    assert "a lasting shift began and goes on" in report.chapters["Over time"]
    assert "2031-" not in report.html and "control" not in report.figures


@pytest.mark.parametrize(
    "note",
    [
        Note("total-rows", count=1, first="/home/jo/a.csv, line 9"),
        Note("gap-codes", values=[999], names=["age"]),
        Note("sentence", text="A note from an old model file."),
    ],
    ids=lambda note: note.code,
)
def test_notes_that_point_to_a_row_are_only_counted(note):
    assert notes_for_reader([note], False) == ["This page leaves out 1 note on individual rows."]
    assert not re.search("home|`|--|=", notes_for_reader([note], True)[0])


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (np.arange(100.0), ["under 20", "20 to under 40", "40 to under 60", "60 to under 80"]),
        (np.array([1, 2, 3, 3, 3, 4, 5.0]), ["under 3"]),
        (np.r_[np.zeros(90), 1:11.0], ["under 2", "2 to under 4", "4 to under 6", "6 to under 8"]),
        (np.array([1e-9, 2e-9, np.nan, 8e-9, 9e-9]), ["under 5e-09"]),
    ],
)
def test_bins_have_round_edges_and_open_ends(values, labels):
    *found, last = labels_of(edges_of(values))
    assert found == labels and last == f"{labels[-1].split()[-1]} or more"


@pytest.mark.parametrize("values", [[], [0, 1, 1, 0], [1, 2, 3], [np.nan, 4]])
def test_too_few_different_values_get_no_bins(values):
    assert edges_of(np.array(values, float)) == []


def test_a_command_loses_its_folders_and_nothing_else():
    given = "eigenlens fit examples/*.csv ~/a.csv --exclude km/h --save=/tmp/m --labels Jo"
    public = "eigenlens fit '*.csv' a.csv --exclude km/h --save=m --labels "
    assert public_command(given, rows=True) == public + "Jo"
    assert public_command(given, rows=False) == public + "..."
