"""Layouts of real exports: where the table starts and ends, and what separates its fields."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import eigenlens as el
from eigenlens.errors import EigenlensWarning, InputError
from eigenlens.io import decoding

VALUES = np.random.default_rng(0).normal([20, 50, 10, 80], [3, 4, 2, 8], (24, 4)).round(2)
NAMES = ["Ca", "Mg", "Fe", "K"]
HEADER = "site,Ca,Mg,Fe,K\n"


def lines(values=VALUES, label="S{}", delimiter=","):
    rows = ([label.format(at + 1), *map(str, row)] for at, row in enumerate(values))
    return "".join(delimiter.join(row) + "\n" for row in rows)


BODY = lines()


def assert_is_the_table(table, values=VALUES):
    assert list(table)[1:] == NAMES
    assert_array_equal(table[NAMES], values)


def workbook(path, text):
    """The text as a sheet, with its numbers as numbers."""
    rows = [
        [pd.to_numeric(x, errors="coerce") for x in row] for row in csv.reader(io.StringIO(text))
    ]
    cells = [
        [cell or None if np.isnan(number) else number for cell, number in zip(*pair, strict=True)]
        for pair in zip(csv.reader(io.StringIO(text)), rows, strict=True)
    ]
    pd.DataFrame(cells).to_excel(path / "book.xlsx", header=False, index=False)
    return path / "book.xlsx"


@pytest.mark.parametrize("width", [4, 60, 3000])
@pytest.mark.parametrize(
    ("delimiter", "label"),
    [
        (",", "sp|P{}|X_HUMAN"),
        ("\t", "sp|P{0}|X_HUMAN;sp|Q{0}|Y_HUMAN"),
        ("\t", "IDX,A,L{}"),
        (",", "k__Bacteria;p__Firmicutes;g__{}"),
        (";", "Lee, Ann {}"),
        ("|", "Site number {} of the north bank"),
    ],
)
def test_other_separators_in_the_cells(saved, delimiter, label, width):
    values = np.random.default_rng(0).integers(0, 10 ** np.arange(width).clip(2, 7), (12, width))
    header = delimiter.join(["label", *(f"Intensity {at}" for at in range(width))])
    table = el.read(saved(f"{header}\n{lines(values, label, delimiter)}"))
    assert table["label"][0] == label.format(1)
    assert_array_equal(table.iloc[:, 1:], values)


@pytest.mark.parametrize("spelling", ["{:.1f} €", "{:,.1f}", "{:.1f} %"])
@pytest.mark.parametrize("delimiter", ";\t")
def test_spaces_and_commas_in_numbers_do_not_separate(saved, delimiter, spelling):
    values = (100 * VALUES).round()
    cells = [
        [spelling.format(x).replace(",", " ").replace(".", ",") for x in row] for row in values
    ]
    text = f"Table of results\n\n{HEADER.replace(',', delimiter)}{lines(cells, 'S {}', delimiter)}"
    assert_is_the_table(el.read(saved(text)), values)


@pytest.mark.parametrize("every", [1, 5])
def test_lines_that_are_one_quoted_cell(saved, every):
    quoted = (HEADER + lines(label='"Lee, {}"')).replace('"', '""').splitlines()
    plain = (HEADER + lines(label="Lee {}")).splitlines()
    text = "".join(f'"{quoted[at]}"\n' if at % every == 0 else f"{plain[at]}\n" for at in range(25))
    table = el.read(saved(text))
    assert_is_the_table(table)
    assert table["site"][4] == "Lee, 5"


FOOTERS = [
    "Source: the office",
    "End of report\n",
    "\nOffice of Figures, Yearly Outlook Tables, May 2031",
    "\nCa: calcium (mg/L)\nMg: magnesium, total\n\n(c) The Union, 2001-2021\n",
    "=========\nFootnotes\n1 - Adjusted for age.\n",
    "# 24 rows, in 3 ms\n",
    "All values are the means of three separate readings.,,,,\n",
    "\n,provisional,,,\n",
]


@pytest.mark.parametrize("footer", FOOTERS)
def test_text_under_the_table(saved, tmp_path, footer):
    table = el.read(saved(HEADER + BODY + footer))
    assert_is_the_table(table)
    assert "remark" in " ".join(map(str, table.attrs["notes"]))


@pytest.mark.parametrize("footer", FOOTERS[:3])
def test_text_under_a_long_table(saved, small_batches, footer):
    assert_is_the_table(el.read(saved(HEADER + BODY * 60 + footer)), np.tile(VALUES, (60, 1)))


@pytest.mark.parametrize("footer", ["Source: the office", "Figures are provisional"])
def test_text_right_under_a_sheet_whose_first_column_is_numbers(tmp_path, footer):
    text = HEADER + lines(label="{}") + footer
    assert_is_the_table(el.read(workbook(tmp_path, text)))


def test_a_last_sample_with_only_a_name_stays(saved):
    assert len(el.read(saved(f"{HEADER}{BODY}Saint Vincent and the Grenadines,,,,\n"))) == 25


@pytest.mark.parametrize("last", ["S25,1.5,2.5", "\nS25,1.5", "S25,1.5,2,3,4,5"])
def test_a_last_line_that_was_cut_is_no_footer(saved, last):
    with pytest.raises(InputError, match="should have 5"):
        el.read(saved(HEADER + BODY + last))


def test_titles_of_sections_do_not_end_the_table(saved):
    text = f"{HEADER}{lines(VALUES[:12])}\nSecond day, after repair\n{lines(VALUES[12:])}"
    assert_is_the_table(el.read(saved(text)))


SECOND = np.random.default_rng(1).random((9, 7)).round(3)


@pytest.mark.parametrize("kind", ["text", "long text", "sheet"])
@pytest.mark.parametrize("between", ["\n", "\nYearly figures\n"])
@pytest.mark.parametrize("names", ["site,Ca,Mg,Fe,K", "year,a,b", "year,a,b,c,d,e,f,g"])
def test_a_second_table_is_named_and_can_be_read(
    saved, tmp_path, small_batches, names, between, kind
):
    first = np.tile(VALUES, (50 if kind == "long text" else 1, 1))
    second = SECOND[:, : names.count(",")]
    above = HEADER + lines(first) + between
    text = f"{above}{names}\n{lines(second, 'Y{}')}\nMade in 2033\n"
    path = workbook(tmp_path, text) if kind == "sheet" else saved(text)
    with pytest.warns(EigenlensWarning, match="where another begins") as warned:
        assert_is_the_table(el.read(path), first)
    number = warned[0].message.args[0].fields["number"]
    assert number == above.count("\n") + 1
    table = el.read(path, header_row=number)
    assert list(table) == names.split(",")
    assert_array_equal(table.iloc[:, 1:], second)


@pytest.mark.parametrize("second", ["\nCa,Mg,Fe,K\n", "\nBy year\n,2031,2032,2033,2034\n"])
def test_a_second_table_under_one_without_a_first_name(saved, second):
    with pytest.warns(EigenlensWarning, match="where another begins"):
        assert_is_the_table(el.read(saved(f"Ca,Mg,Fe,K\n{BODY}{second}{BODY}")))


def test_a_sample_that_matches_a_header_of_numbers_is_data(saved):
    text = "Sample,1,2,3\n" + lines([[2, 5, 1], [4, 4, 2], [1, 2, 3], [5, 3, 3]])
    assert len(el.read(saved(text.replace("\n", "\n\n")))) == 4


def test_a_small_table_above_a_long_one_is_warned_of(saved):
    path = saved(f"lamp,a,b\n{lines(SECOND[:, :2], '{}')}\n{HEADER}{BODY * 4}")
    with pytest.warns(EigenlensWarning, match="not the 9 rows of numbers above"):
        assert len(el.read(path)) == 96
    with pytest.warns(EigenlensWarning, match="where another begins"):
        assert list(el.read(path, header_row=1)) == ["lamp", "a", "b"]


@pytest.mark.parametrize(
    "top",
    [
        "# A station\n# Ca = calcium\n#\n# site,Ca,Mg,Fe,K\n#\n",
        "# made by, for, and, in, May\n## site,Ca,Mg,Fe,K\n\n",
        "# one, two, three, four, five\nsite,Ca,Mg,Fe,K\n",
        "Source,Latitude,Longitude,City,Zone\nNSRDB,40.5,-108.5,none,UTC\nsite,Ca,Mg,Fe,K\n",
        "Section,of,the,report\nsite,Ca,Mg,Fe,K\n",
        "Reads,Passed,Share,Least,Most\n9000,7000,95.6,6.9,9.4\nsite,Ca,Mg,Fe,K\n",
    ],
)
def test_names_among_comments_and_settings(saved, top):
    assert_is_the_table(el.read(saved(top + BODY)))


@pytest.mark.parametrize(
    "under",
    [
        'Where,"Rate it.\nHow much?",Rate this,Rate that,Rate all\n{id},{q1},{q2},{q3},{q4}\n',
        "Units,,mg,,\n[0],lab_ca,lab_mg,lab_fe,lab_k\n",
        "Transform:,5,5,6,2\n",
        "factors,1,0,1,1\ntransform,5,5,6,2\n",
    ],
)
def test_more_rows_of_a_header(saved, under):
    with pytest.warns(EigenlensWarning, match="under the header"):
        assert_is_the_table(el.read(saved(HEADER + under + lines(label="1/{}/2031"))))


def test_a_header_of_wavelengths_and_wavenumbers(saved):
    spectra, axis = np.random.default_rng(0).random((20, 14)).round(4), np.linspace(700, 7000, 14)
    top = lines([(1e7 / axis).round(2)], "Specimen/nm") + lines([axis.round()], "Specimen/cm")
    with pytest.warns(EigenlensWarning, match="Skipped line 2"):
        table = el.read(saved(top + lines(spectra, "jar{}")))
    assert list(table)[1] == "14285.71"
    assert_array_equal(table.iloc[:, 1:], spectra)


def test_a_second_header_above_answers_in_words(saved):
    answers = np.random.default_rng(0).choice(["red", "blue"], (30, 3))
    with pytest.warns(EigenlensWarning, match="'Response'"):
        table = el.read(saved(f"who,a,b,c\n,Response,Response,Response\n{lines(answers)}"))
    assert len(table) == 30


def test_a_table_of_words_whose_row_names_are_numbers(saved):
    answers = np.random.default_rng(0).choice(["red", "blue"], (30, 2))
    assert list(el.read(saved(f'"","a","b"\n{lines(answers, "{}")}')))[1:] == ["a", "b"]


def test_header_row_overrides_every_guess(saved):
    path = saved(f'A "title\n{HEADER}0,1,2,3,4\n{BODY}')
    assert list(el.read(path, header_row=3)) == list("01234")
    assert_is_the_table(el.read(saved(f"# notes\n# {HEADER}# more\n{BODY}"), header_row=2))
    assert list(el.read(saved("r\n,a,b\na,1\nb,.5,1\n"), header_row=2, matrix=True)) == ["a", "b"]


@pytest.mark.parametrize("number", [2, 99])
def test_a_header_row_without_names(saved, number):
    with pytest.raises(InputError, match=f"no names in line {number}"):
        el.read(saved(f"Title\n\n{HEADER}{BODY}"), header_row=number)


def test_a_title_is_not_blamed_if_the_rows_below_are_ragged(saved):
    with pytest.raises(InputError, match="line 1 has 3 fields") as raised:
        el.read(saved(f"24,rows,of\n{BODY}S25,1,2\n{BODY}"))
    assert "remedy" not in raised.value.fields


@pytest.mark.parametrize("title", ["24,rows,of", "a,b,c,d,e\n\nw,x,y,z,and,more\np,q,r,s"])
def test_the_advice_for_a_title_of_many_fields_works(saved, title):
    path = saved(f"{title}\n{BODY}")
    with pytest.raises(InputError, match="fields and should have 5") as raised:
        el.read(path)
    assert_array_equal(el.read(path, **raised.value.fields["remedy"]).iloc[:, 1:], VALUES)


@pytest.mark.parametrize("start", ["x^2", "BMI", "MZ", "ID3"])
def test_text_that_starts_like_a_binary_format(saved, start):
    table = el.read(saved(HEADER.replace("site", start) + lines(label=start + " {}")))
    assert_is_the_table(table)
    assert table[start][0] == f"{start} 1"


def test_an_accent_beyond_the_sample_names_the_option(saved, monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 200)
    text = f"{HEADER}{BODY}Zoë,1,2,3,4\n"
    assert el.read(saved(text))["site"][24] == "Zoë"
    with pytest.raises(InputError, match=r"line 26 is not utf-8.*encoding.*cp1252"):
        el.read(path := saved(text, encoding="cp1252"))
    assert el.read(path, encoding="cp1252")["site"][24] == "Zoë"
