"""Rows that are not samples: more headers, units and totals. And samples that look like them."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import command

from eigenlens import pca
from eigenlens.data.reading import read
from eigenlens.errors import EigenlensWarning, InputError

VALUES = np.random.default_rng(0).normal([20, 50, 10, 80], [3, 4, 2, 8], (30, 4)).round(2)
HEADER = "Sample,Ca,Mg,Na,K\n"


def line(label, values):
    return ",".join([label, *(f"{value:.2f}" for value in values)]) + "\n"


def lines(values):
    return "".join(line(f"S{at}", row) for at, row in enumerate(values))


def nested(values):
    """Each level's sum above its parts, as regions are published."""
    if len(values) <= 5:
        return line("Area", values.sum(axis=0)) + lines(values)
    return line("Land", values.sum(axis=0)) + "".join(map(nested, np.array_split(values, 3)))


PARTS = np.split(VALUES, [4, 5, 17, 19])
BODY, SUMS, MEANS = lines(VALUES), VALUES.sum(axis=0), VALUES.mean(axis=0)
SPREAD = line("SD", VALUES.std(axis=0, ddof=1)) + line("Max", VALUES.max(axis=0))
SECTIONS = "".join(lines(part) + line("Subtotal", part.sum(axis=0)) for part in np.split(VALUES, 3))
ASIDES = {
    "units": f",mg/L,ug/L,ppm,ppb\n{BODY}",
    "few units": f",-,-,-,kg\n{BODY}",
    "rule": f",-,-,-,-\n{BODY}",
    "numbering": f"(1),(2),(3),(4),(5)\n{BODY}",
    "limits": f"Unit,mg,mg,mg,mg\nLOD,0.1,0.1,0.5,0.2\n{BODY}",
    "total": BODY + line("Total (n=30)", SUMS),
    "total without a label": BODY + line("", SUMS),
    "total first": line("World", SUMS) + BODY,
    "total and mean": BODY + line("Gesamtergebnis", SUMS) + line("Average", MEANS),
    "total and source": BODY + line("Total", SUMS) + "Source: the lab,,,,\n",
    "statistics": BODY + ",,,,\n" + line("Mean", MEANS) + SPREAD + line("n", [30] * 4),
    "subtotals": SECTIONS + line("Grand Total", SUMS),
    "sums above": "".join(line("Area", part.sum(axis=0)) + lines(part) for part in PARTS),
    "sums below": "".join(lines(part) + line("", part.sum(axis=0)) for part in PARTS),
    "pivot table": nested(VALUES).partition("\n")[2] + line("Grand Total", SUMS),
    "hierarchy": nested(VALUES),
    "pivot of means": "".join(
        lines(part) + line(f"Area {at} Total", np.average(part, 0, 1 + np.arange(len(part))))
        for at, part in enumerate(np.split(VALUES, 3))
    )
    + line("Grand Total", np.average(VALUES, 0, np.arange(30) ** 4)),
    "averages": "".join(
        lines(part) + line(f"Area {at} Average", part.mean(axis=0))
        for at, part in enumerate(np.split(VALUES, 3))
    )
    + line("Grand Average", MEANS),
}


@pytest.mark.parametrize("form", ASIDES)
def test_other_rows_are_skipped_with_a_warning(saved, form):
    with pytest.warns(EigenlensWarning, match="Skipped line"):
        table = read(saved(HEADER + ASIDES[form]))
    assert_array_equal(table[["Ca", "Mg", "Na", "K"]], VALUES)


@pytest.mark.parametrize("form", ["sums above", "hierarchy", "pivot of means"])
def test_a_frame_loses_the_same_rows(form):
    with pytest.warns(EigenlensWarning, match="rows of totals"):
        fit = pca(pd.read_csv(StringIO(HEADER + ASIDES[form])))
    assert_allclose(fit.means, MEANS)


def test_rounded_subtotals_beside_a_rate_in_a_streamed_file(saved, small_batches):
    exact = np.random.default_rng(1).lognormal(6, 1, (300, 8, 4))
    blocks = np.concatenate([exact.sum(axis=1, keepdims=True), exact], axis=1).round()
    blocks[..., 3] = (blocks[..., 0] / blocks[..., 1]).round(2)
    with pytest.warns(EigenlensWarning, match="295 more"):
        table = read(saved(HEADER + lines(blocks.reshape(-1, 4))))
    assert_array_equal(table.iloc[:, 1:], blocks[:, 1:].reshape(-1, 4))


def test_large_rows_among_small_ones_are_no_subtotals(saved):
    """Where columns are proportional, some run of towns always adds up to nearly a city."""
    rng = np.random.default_rng(2)
    for _ in range(20):
        sizes = rng.lognormal(8, 2, (60, 1)) * rng.normal(1, 0.002, (60, 4))
        assert len(read(saved(HEADER + lines(-np.sort(-sizes.round(), axis=0))))) == 60


def test_a_firm_called_total_in_each_year_is_a_sample(saved):
    years = "".join(lines(part) + line("Total", part.min(axis=0)) for part in PARTS[2::2])
    assert len(read(saved(HEADER + years))) == 25


def test_rows_that_repeat_or_add_up_inside_a_section_are_kept(saved):
    parts = [np.vstack([part[0], part[0], part[0] * 2, part]) for part in np.split(VALUES, 3)]
    body = "".join(line("Area", part.sum(axis=0)) + lines(part) for part in parts)
    with pytest.warns(EigenlensWarning, match="lines 2, 16 and 30"):
        assert_allclose(read(saved(HEADER + body)).iloc[:, 1:], np.vstack(parts))


@pytest.mark.parametrize("flags", [[], ["--variables", "Ca"], ["--keep-totals"]])
def test_the_fit_its_scores_and_apply_have_the_same_rows(saved, tmp_path, flags):
    path, rows = saved(HEADER + ASIDES["sums above"]), 35 if "--keep-totals" in flags else 30
    scores, model = tmp_path / "scores.csv", tmp_path / "model"
    fitted = command("fit", path, "-k", 1, "--scores", scores, "--save", model, *flags)
    assert f"PCA of {rows} rows" in fitted.out
    assert len(pd.read_csv(scores)) == rows
    command("apply", model, path, "--scores", scores)
    assert len(pd.read_csv(scores)) == rows


def test_totals_can_be_kept_in_python(saved):
    path = saved(HEADER + ASIDES["subtotals"])
    for data in (path, pd.read_csv(path)):
        fit = pca(data, keep_totals=True)
        assert len(fit.scores) == len(fit.transform(data)) == 34
    assert len(pca(read(path, keep_totals=True)).scores) == 34


def test_a_dilution_series_and_rows_that_come_twice_have_no_totals(saved):
    halves = np.outer(0.5 ** np.arange(16), [4e6, 3e6, 9e6, 5e6]).round()
    assert len(read(saved(HEADER + lines(halves)))) == 16
    twice = np.vstack([VALUES[:2].sum(axis=0), VALUES[:2], VALUES[2:4].sum(axis=0), VALUES[2:4]])
    twice = np.vstack([twice, VALUES[4:].repeat(2, axis=0)])
    assert len(read(saved(HEADER + lines(twice)))) == 58


def test_a_row_that_numbers_the_columns_is_no_sample(saved):
    counts = np.random.default_rng(0).lognormal(8, 2, (30, 6)).round()
    with pytest.warns(EigenlensWarning, match="under the header"):
        table = read(saved("Area,a,b,c,d,e,f\n,1,2,3,4,5,6\n" + lines(counts)))
    assert_array_equal(table.iloc[:, 1:], counts)
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(1, 7), (30, 1)), axis=1)
    assert len(read(saved("Judge,a,b,c,d,e,f\nAnn,1,2,3,4,5,6\n" + lines(ranks)))) == 31


def test_a_header_under_numbers_and_a_title(saved):
    top = "Weights,253,52,59,253\nCounts by station,,,,\nStation,Week,Sat,Sun,Week\n"
    assert_array_equal(read(saved(top + BODY)).iloc[:, 1:], VALUES)


def test_the_subtotals_alone_can_be_chosen(saved):
    table = read(saved(HEADER + ASIDES["sums above"]), where={"Sample": "Area"})
    assert_allclose(table.iloc[:, 1:], [part.sum(axis=0) for part in PARTS])


@pytest.mark.parametrize("place", [0, 1500, 3000])
def test_a_total_is_found_anywhere_in_a_streamed_file(saved, small_batches, place):
    rows = (BODY * 100).splitlines(keepends=True)
    rows.insert(place, line("All", 100 * SUMS))
    with pytest.warns(EigenlensWarning, match=f"line {place + 2} of"):
        table = read(saved(HEADER + "".join(rows)))
    assert_array_equal(table.iloc[:, 1:], np.tile(VALUES, (100, 1)))


@pytest.mark.parametrize("label", ["Total", "Mean", "SD", "Max", "N", "Giant"])
def test_a_sample_stays_unless_the_arithmetic_agrees(saved, label):
    body = BODY + line(label, values := (SUMS * 0.7).round(2))
    assert len(read(saved(HEADER + body))) == 31
    with pytest.warns(EigenlensWarning, match="line 33 of"):
        assert len(read(saved(HEADER + body + line("Sum", SUMS + values)))) == 31


def test_a_centre_point_and_a_group_called_total_are_samples(saved):
    design = "run,a,b\nr1,-1,-1\nr2,-1,1\nr3,1,-1\nr4,1,1\nr5,0,0\nr6,0,0\n"
    assert len(read(saved(design))) == 6
    flags = np.random.default_rng(0).integers(0, 2, (200, 3))
    losses = pd.DataFrame(flags[:, 1:], np.where(flags[:, 0], "Total", "Partial"), ["a", "b"])
    assert len(read(saved(losses.to_csv(index_label="loss")))) == 200


@pytest.mark.parametrize("cells", ["S99,ERR,ERR,ERR,ERR", "Blank,<0.1,<0.2,<0.5,n.d."])
def test_a_first_sample_without_readings_is_not_taken_for_units(saved, cells):
    with pytest.raises(InputError, match="line 2: the column 'Ca'"):
        read(saved(f"{HEADER}{cells}\n{BODY}"))


@pytest.mark.filterwarnings("ignore::eigenlens.EigenlensWarning")
@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Land,GDP,,Pop,\n,2019,2020,2019,2020", "Land,GDP 2019,GDP 2020,Pop 2019,Pop 2020"),
        ("Sample,Abs,Abs,Abs,Abs\nnm,400,410,420,430", "Sample,400,410,420,430"),
        (",Pre,,Post,\nSample,Ca,Mg,Ca,Mg", "Sample,Pre Ca,Pre Mg,Post Ca,Post Mg"),
        (",Ca,Ca,Mg,Mg\n,mean,sd,mean,sd\nsite,,,,", "site,Ca mean,Ca sd,Mg mean,Mg sd"),
        ("Who,Rate these,,Age,Pay\n,Price,Speed,years,euros", "Who,Price,Speed,years,euros"),
        (",Ca,Mg,Na,K\nUnit,mg/L,ug/L,ppm,ppb", "Unnamed: 0,Ca,Mg,Na,K"),
        ("Sample,Ca,Ca,Na,K\n-,mg/L,ug/L,ppm,ppb", "Sample,Ca,Ca.1,Na,K"),
        ("Operator,JB,,,\nDilution,10,10,10,10\n\nSample,Ca,Mg,Na,K", "Sample,Ca,Mg,Na,K"),
        ("Sample,18.07,49.02,11.5,77.11", "Sample,18.07,49.02,11.5,77.11"),
    ],
)
def test_headers_of_several_kinds(saved, top, names):
    table = read(saved(f"{top}\n{BODY}"))
    assert list(table) == names.split(",")
    assert_array_equal(table.iloc[:, 1:], VALUES)


@pytest.mark.parametrize("first", ["Blank,0,0,0,0", "S99,900,800,700,600"])
def test_an_odd_first_sample_under_repeated_names_is_data(saved, first):
    assert len(read(saved(f"Sample,A,A,B,B\n{first}\n{BODY}"))) == 31


def test_an_unknown_corner_over_numbered_samples_is_a_question(saved):
    with pytest.raises(InputError, match=r"header=True.* or .*header=False"):
        read(saved(f"Wine,18.07,49.02,11.5,77.11\n{BODY}"))


@pytest.mark.parametrize(
    "foot", ["Notes:\na below the limit", "Source: Smith, Jones and Lee, 2020"]
)
def test_footnotes(saved, foot):
    assert len(read(saved(f"{HEADER}{BODY}\n{foot}\n"))) == 30


def test_a_repeated_header_is_named(saved):
    with pytest.raises(InputError, match="line 32 repeats the header"):
        read(saved((HEADER + BODY) * 2))


def test_a_file_named_twice(saved):
    with pytest.warns(EigenlensWarning, match="more than once"):
        assert len(read([saved(HEADER + BODY)] * 2)) == 60


def test_percentages_among_fractions(saved):
    with pytest.warns(EigenlensWarning, match="mixed in 'b'"):
        read(saved("a,b\n1,0.10\n2,11%\n3,12%\n"))


def test_many_blocks_of_numbers_are_warned_of(saved):
    with pytest.warns(EigenlensWarning, match="many blocks"):
        assert len(read(saved("LM=3\n1.5 2.5\n3.5 1.5\n2.5 4.5\nID=x\n" * 20))) == 60


def test_lists_of_numbers_are_not_blamed_on_the_transposed_variables(saved):
    rows = "".join(line(f"P{j},{'4;3' if j < 3 else 4}", row) for j, row in enumerate(VALUES))
    path = saved("Protein,Peptides,s1,s2,s3,s4\n" + rows)
    with pytest.raises(InputError, match="'Peptides' holds lists, such as '4;3'"):
        read(path, transpose=True)
    assert "4 rows and 30 variables" in command("fit", path, "--transpose", "--variables", "s*").out


def test_a_transposed_sample_without_readings_is_not_left_out(saved):
    with pytest.raises(InputError, match=r"column 3.*'n\.d\.'"):
        read(saved(",s,t,u,v\na,1,n.d.,3,1\nb,2,n.d.,5,7\nc,4,n.d.,1,2\n"), transpose=True)


def test_the_index_that_pandas_saved_labels_the_rows(tmp_path):
    pd.DataFrame({"a": [1.5, 2]}, pd.Index([7, 3], name="subject")).to_parquet(tmp_path / "t")
    assert read(tmp_path / "t")["subject"].tolist() == ["7", "3"]
