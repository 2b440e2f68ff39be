"""Delimited text as people save it."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from support import DECATHLON

from eigenlens.data.files import Files, open_files
from eigenlens.data.reading import read
from eigenlens.errors import EigenlensWarning, InputError
from eigenlens.io import decoding
from eigenlens.io.options import ReadOptions

TABLE = pd.read_csv(DECATHLON).iloc[:, :11].rename(columns={"Long.jump": "Größe"})
CSV = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CSV)
    return file.getvalue()


FORMS = {
    "clean": CSV,
    "byte order mark": CSV.encode("utf-8-sig"),
    "european": EUROPEAN.encode("cp1252"),
    "sep line": f"sep=;\n{EUROPEAN}",
    "unicode text": CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "bars": CSV.replace(",", "|"),
    "aligned": TABLE.to_string(index=False),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "padded": TABLE.to_csv(index=False, quoting=2).replace(",", ", "),
    "old mac": CSV.replace("\n", "\r"),
    "doubled returns": CSV.replace("\n", "\r\r\n"),
    "no last line end": CSV.strip(),
    "titles": f"Results, final\nExported 3 May\n\n{CSV}",
    "padded titles": f"Results{',' * 10}\nRows,27{',' * 9}\n{CSV}",
    "groups above": f",Track,Field,Field,Field,Track,Track,Field,Field,Field,Track\n{CSV}",
    "empty rows": f"{HEADER}\n\n{',' * 10}\n{BODY}  \n",
    "remark": f"{CSV}\nSource: the organisers\n",
    "code fence": f"```csv\n{CSV}```\n",
    "comments": f"# made by, us\n#\n{HEADER}\n# the first day\n{BODY}",
    "long preamble": "".join(f"!key{at} some value\n" for at in range(60)) + CSV,
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing in rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "trailing in header only": f"{HEADER},\n{BODY}",
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode(), 5),
    "zip": zipped("__MACOSX/._a.csv", "in/a.csv"),
    "xz": lzma.compress(CSV.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(saved, form):
    assert_frame_equal(read(saved(FORMS[form])), TABLE)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("14.83%", 14.83),
        ("14,830.5", 14830.5),
        ("1.234.567,5", 1234567.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("−2.5", -2.5),
        ("-$2.50", -2.5),
        ("2,50 €", 2.5),
        ("(1,200.5)", -1200.5),
        ("１２.５", 12.5),
        (" 1e-3 ", 0.001),
        ("-Inf ", -np.inf),
        *((gap, np.nan) for gap in ["", "NA", "NaN", " n/a", "#DIV/0!", "-", ".", "NULL"]),
    ],
)
def test_spellings_of_a_number(saved, cell, value):
    assert_array_equal(read(saved(f"a\tb\n1\t2\n3\t{cell}\n5\t6\n"))["b"], [2, value, 6])


@pytest.mark.parametrize(
    "cell", ["see note", "<0.5", "12 kg", "10²", "1,23,4", "3/4", "1-2", "n.d."]
)
def test_a_stray_word_names_its_cell(saved, cell):
    path = saved(f"a\tb\n1\t2\n\n3\t{cell}\n5\t6\n")
    with pytest.raises(
        InputError, match=f"line 4: the column 'b'.*'{cell}'.*(na=.*text=|censored=)"
    ):
        read(path)
    assert read(path, na=cell)["b"].isna().sum() == 1
    assert read(path, text="b")["b"][1] == cell


def test_measurements_among_many_copies_of_one_word_are_not_a_group(saved):
    cells = ["<LOD"] * 20 + [str(at + 0.5) for at in range(8)]
    with pytest.raises(InputError, match="'<LOD'"):
        read(saved("a,b,c\n" + "".join(f"{at},1,{cell}\n" for at, cell in enumerate(cells))))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n1.234;0,5\n2.345;1,5\n", 1234),
        ("a;b\n1.234;0.5\n2.345;1.5\n", 1.234),
        ("a;b\n1,234;1\n2,345;2\n", 1.234),
        ('a,b\n"1,234",1\n"2,345",2\n', 1234),
        ("a\tb\n1.234\t1\n2.345\t2\n", 1.234),
    ],
)
def test_neighbours_or_the_separator_settle_three_digits(saved, text, value):
    assert read(saved(text))["a"][0] == value


@pytest.mark.parametrize(
    "text",
    ["a;b\n1.234;1\n2.345;2\n", "a\tb\n1,234\t1\n2,345\t2\n", "a\tb\n1.234\t1\n928\t2\n857\t3\n"],
)
def test_otherwise_the_user_does(saved, text):
    with pytest.raises(InputError, match=r"line 2: '1.234' in the column 'a'.*decimal="):
        read(saved(text))
    assert {read(saved(text), decimal=mark)["a"][0] for mark in ".,"} == {1.234, 1234}


def test_odds_beside_hundreds_are_fractions_if_the_file_shows_its_points(saved):
    assert read(saved("a,b\n1.375,0.5\n300,0.7\n500,0.1\n750,0.3\n"))["a"][0] == 1.375


def column_of(cells, delimiter=",", other="0.5"):
    return f"a{delimiter}b\n" + "".join(f'{other}{delimiter}"{cell}"\n' for cell in cells.split())


@pytest.mark.parametrize("marks", [",.,", ".,;"])
@pytest.mark.parametrize(
    "cells",
    [
        "1.274 1,548 1.411 1.685",
        "1.27 1,548 14.1 NA",
        "$1.27 $1,548 $3.50 $2",
        "0.274 1,548 912.411 55.500",
        "2.5 1,548 12400.5 800",
        "46,9 1,548 950.5 870.25",
    ],
)
def test_a_mark_out_of_pattern_is_not_taken_for_thousands(saved, cells, marks):
    swap = str.maketrans(",.", marks[:2])
    path = saved(column_of(cells.translate(swap), marks[2], f"0{marks[1]}5"))
    with pytest.raises(InputError, match=r"line 3: '.?1.548' in the column 'b'.*decimal="):
        read(path)
    assert next(open_files(path, ReadOptions(decimal=marks[1])).batches()).frame["b"][1] == 1548


@pytest.mark.parametrize(
    "cells", ["950 1,548 12,400", "1.274 1,548 14,830.0", "2.5 1,548 950.25 12,400"]
)
def test_real_thousands(saved, cells):
    assert read(saved(column_of(cells)))["b"][1] == 1548


def test_a_second_decimal_mark_is_read_with_a_warning(saved):
    with pytest.warns(EigenlensWarning, match=r"mark in 'b': '46,9' is 46.9 at .*line 3"):
        assert read(saved(column_of("43.75 46,9 50.2")))["b"][1] == 46.9


def test_a_column_with_no_value_is_text(saved):
    table = open_files(saved("a,b,c,d\n1,,NA,-9\n2,,NA,-9\n"), ReadOptions(na=("-9",)))
    frame = next(table.batches()).frame
    assert frame.dtypes == [pl.Float64, *[pl.String] * 3]
    assert frame.rows() == [(1, None, None, None), (2, None, None, None)]


def test_codes_for_gaps_match_by_value(saved):
    table = read(saved("a,b\n-99,1\n-99.0,2\n3,-9\n"), na=-99)
    assert_array_equal(table, [[np.nan, 1], [np.nan, 2], [3, -9]])


def test_identifiers_dates_and_names_stay_text(saved):
    text = "ID,day,country,x,y\n007,01.02.2024,NA,1,2\n1e5,2024-02-03,DE,3,4\n"
    assert read(saved(text)).iloc[:, :3].to_numpy().tolist() == [
        ["007", "01.02.2024", "NA"],
        ["1e5", "2024-02-03", "DE"],
    ]


def test_names_are_never_patterns(saved):
    table = read(saved("*,^a.*$,ab,^g$\n1,2%,NA,x\n3,4%,5,y\n"))
    assert table.iloc[1].to_dict() == {"*": 3, "^a.*$": 4, "ab": 5, "^g$": "y"}


def test_blank_and_repeated_names(saved):
    table = read(saved(",a,a ,a.1\n0,1,2,3\n1,4,5,7\n"))
    assert list(table) == ["Unnamed: 0", "a", "a.2", "a.1"]
    assert "'a.2'" in table.attrs["notes"][0]
    assert list(read(saved('"a" "b"\n"r" 1 2\n"s" 3 5\n'))) == ["Unnamed: 0", "a", "b"]


@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (4, 2), (30, 3), (5, 40)])
@pytest.mark.parametrize(
    "style", [{}, {"delimiter": ",", "fmt": "%g"}, {"header": "made today\nby a run of 5 steps"}]
)
def test_savetxt_just_works(tmp_path, shape, style):
    for seed in range(4):
        values = np.random.default_rng(seed).standard_normal(shape).round(3)
        np.savetxt(tmp_path / "x.txt", values, **style)
        assert_array_equal(read(tmp_path / "x.txt"), values)


def test_savetxt_header(tmp_path):
    for delimiter in " ,":
        np.savetxt(tmp_path / "x", np.eye(3), delimiter=delimiter, header=delimiter.join("abc"))
        assert list(read(tmp_path / "x")) == ["a", "b", "c"]


@pytest.mark.parametrize(
    "names",
    [
        [1990, 2000, 2005],
        [450, 532, 650],
        [0, 1, 2],
        [400.5, 402.5, 404.5],
        list(range(4000, 3000, -100)),
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_a_header_of_numbers(saved, names, index):
    table = pd.DataFrame(np.random.default_rng(0).random((9, len(names))), columns=names)
    found = read(saved(table.to_csv(index=index)))
    assert list(found)[index:] == list(map(str, names))
    assert len(found) == 9


def test_a_first_row_that_could_be_either(saved):
    path = saved("1,2,3,4\n2,5,1,3\n4,4,2,1\n1,3,2,5\n")
    with pytest.raises(InputError, match=r"line 1.*header=True.* or .*header=False"):
        read(path)
    assert [len(read(path, header=header)) for header in (True, False)] == [3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 fields and should have 3"),
        ("a,b,c\n1,2,3\n6,7,8\n4,5", "line 4 has 2 fields and should have 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "line 3 has 4 fields and should have 3"),
        ("a,b,c\n1,9,3,4,5\n6,7,8,9,0\n", "line 1 has 3 fields and should have 5"),
        ("a,b,c,d,e\n1,2,3\n6,7,8\n", "line 1 has 5 fields and should have 3"),
        ('a,b,c\n1,2,"x\n3,4,y\n5,6,"z"\n', "line 2 opens a quote"),
        ("1,2,x\n3,4,5\n6,7,8\n9,1,2\n", "line 1"),
        (np.random.default_rng(0).bytes(3000), "not text"),
        (gzip.compress(CSV.encode())[:-30], "cut short"),
        (zipped("a.csv")[:-30], "zip archive: it is damaged"),
        (zipped("a.csv", "b.csv"), "zip archive of 'a.csv' and 'b.csv'.*Unpack"),
        (zipped("a.xlsx"), "Unpack"),
        *((TABLE.to_json(orient=each), "is JSON") for each in ("records", "columns", "values")),
        (TABLE.to_html(), "is a web page"),
    ],
    ids=range(19),
)
def test_bad_files(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_a_line_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="line 2 is longer than the limit of 1 MB"):
        read(saved("a,b\n" + "1," * 2_000_000))


def test_another_encoding(saved):
    path = saved("имя,рост,вес\nа,1,2\nб,3,5\n", encoding="cp1251")
    assert list(read(path, encoding="cp1251")) == ["имя", "рост", "вес"]
    with pytest.raises(InputError, match=r"line 1 is not utf-8 text.*its encoding"):
        read(path, encoding="utf-8")


@pytest.mark.usefixtures("small_batches")
class TestLongFiles:
    START = "name,a,b,c\n" + "".join(f"n{at},{at % 7},{at % 5},\n" for at in range(3000))

    @pytest.mark.parametrize(("cell", "value"), [("2.5", 2.5), ("late", "late")])
    def test_late_decimals_and_late_first_values(self, saved, cell, value):
        table = read(saved(f"{self.START}z,0.25,1,{cell}\n"))
        assert table.iloc[-1].tolist() == ["z", 0.25, 1, value]

    @pytest.mark.parametrize(
        ("line", "message"),
        [("z,1,oops,", "line 3002: the column 'b'.*'oops'"), ("z,1,2", "line 3002 has 3 fields")],
    )
    def test_late_faults(self, saved, line, message):
        with pytest.raises(InputError, match=message):
            read(saved(f"{self.START}{line}\nz,1,2,\n"))

    def test_words_first_and_numbers_for_the_rest(self, saved):
        with pytest.raises(InputError, match=r"line 2: the column 'c'.*'pending'"):
            read(saved("a,b,c\n" + "1,2,pending\n" * 1100 + "1,2,3.5\n" * 2000))

    def test_a_late_mark_out_of_pattern(self, saved):
        with pytest.raises(InputError, match="line 3002: '1,548'"):
            read(saved(column_of("1.25 " * 3000 + "1,548")))

    def test_a_late_thousands_point(self, saved):
        assert read(saved("a;b\n" + "1,5;7\n" * 3000 + "2,5;1.234\n"))["b"].iloc[-1] == 1234

    @pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
    def test_a_late_accent(self, saved, encoding):
        table = read(saved(f"{self.START}Zoë Müller,1,2,\n", encoding=encoding))
        assert table["name"].iloc[-1] == "Zoë Müller"

    def test_an_accent_beyond_the_sample_gets_a_remedy_that_works(self, saved, monkeypatch):
        monkeypatch.setattr(decoding, "SAMPLE_BYTES", 1000)
        path = saved(f"{self.START}Zoë Müller,1,2,\n", encoding="cp1252")
        with pytest.raises(InputError) as refused:
            read(path)
        assert read(path, **refused.value.fields["remedy"])["name"].iloc[-1] == "Zoë Müller"

    def test_passes_repeat(self, saved):
        path = saved(f"Title\n{self.START}\nz,5%,1,\n")
        table, seen = pickle.loads(pickle.dumps(open_files(path))), []
        first = list(table.scan(seen.append))
        notes = list(table.notes)
        assert pl.concat(b.frame for b in table.batches()).equals(pl.concat(b.frame for b in first))
        assert table.notes == notes
        assert len(notes) == 3
        assert seen == sorted(seen)
        assert seen[-1] == table.size == path.stat().st_size
        assert max(batch.frame.height for batch in first) <= 1500 // 4
        assert first[-1].locate(first[-1].frame.height - 1) == f"{path}, line 3004"


def test_several_files_are_one_table(saved, tmp_path):
    saved("a,b,g\n1,2,\n3,4,\n"), saved("g;b;a\nx;6,5;5\n")
    table = read(tmp_path / "*" / "data.csv")
    assert_array_equal(table[["a", "b"]], [[1, 2], [3, 4], [5, 6.5]])
    assert table["g"][2] == "x"
    with pytest.raises(InputError, match="only one has 'b' and 'c'"):
        read([saved("a,b\n1,2\n"), saved("a,c\n1,2\n")])


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    table = open_files("-", ReadOptions())
    assert [next(table.batches()).locate(1) for _ in "12"] == ["standard input, line 3"] * 2


def test_transposing(saved):
    turned = TABLE.assign(meeting=["A", "B", "C"] * 9)
    order = ["meeting", *TABLE.columns[1:]]
    text = turned.set_index("Athlete")[order].T.rename_axis("Athlete").to_csv(sep=";")
    assert_frame_equal(read(saved(text), transpose=True), turned[["Athlete", *order]])
    spectra = read(saved("nm,s,t\n400,1,2\n402,7,3\n404,5,5\n"), transpose=True)
    assert spectra.to_dict("list") == {
        "nm": ["s", "t"],
        "400": [1, 2],
        "402": [7, 3],
        "404": [5, 5],
    }


@pytest.mark.parametrize("repeats", [1, 900])
def test_rows_of_bare_separators_can_keep_their_places(saved, small_batches, repeats):
    body = "x,1,2\n,,\n\n , ,\ny,3,4\n" * repeats
    path = saved(f"name,a,b\n,,\n{body},,\nTotal,{4 * repeats},{6 * repeats}\n,,\n")
    table = open_files(path, ReadOptions(keep_empty=True))
    batches = list(table.batches())
    found = pl.concat(b.frame for b in batches)["a"].to_list()
    assert found == [None, *[1, None, None, 3] * repeats]
    assert [line for b in batches for line in b.positions][:5] == [2, 3, 4, 6, 7]
    assert f"Skipped {repeats + 2} empty lines" in str(table.notes[-1])


def test_standard_input_can_be_reopened(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n01,2\n03,4\n")))
    files = Files("-", ReadOptions())
    assert files.columns() == ["a", "b"]
    table = files.reopened(text=("a",)).opened
    assert next(table.batches()).frame["a"].to_list() == ["01", "03"]
    assert table.label == "standard input"
