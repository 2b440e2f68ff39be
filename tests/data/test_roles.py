"""Which columns are fitted: as the user says, or else as their names and cells suggest."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import command, latent

import eigenlens as el
from eigenlens.data.inspection import inspect_table
from eigenlens.data.schema import Role
from eigenlens.data.table import open_table
from eigenlens.errors import InputError
from eigenlens.options import Options

N = 60
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(latent(N, 6), columns=["A1", "A2", "B1", "B2", "Q*", "len [cm]"])
CODES, MEASURED = RNG.integers(1, 4, N), RNG.normal(12, 3, N).round(1)
AGREEMENT = [
    "strongly disagree",
    "disagree",
    "neither agree nor disagree",
    "agree",
    "strongly agree",
]


def schema_of(data, **options):
    return open_table(data, Options(**options)).schema


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        ({"variables": "A*"}, "A1,A2"),
        ({"variables": ["B2", "A1:B1"]}, "A1,A2,B1,B2"),
        ({"variables": ["Q*", "* [cm]"]}, "Q*,len [cm]"),
        ({"variables": "[AB]1"}, "A1,B1"),
        ({"variables": "A1, B2"}, "A1,B2"),
        ({"variables": "??", "exclude": "A2", "supplementary": "B1:B2"}, "A1,Q*"),
        ({"variables": ["A1", "B1"], "exclude": "A*"}, "A1,B1"),
        ({"exclude": "A1:B2"}, "Q*,len [cm]"),
    ],
)
def test_names_patterns_and_ranges(options, variables):
    assert schema_of(TABLE, **options).variables == variables.split(",")


def test_every_selector_that_matches_nothing_is_reported():
    with pytest.raises(InputError, match=r"(?s)'Z\*', which is no column.*Did you mean 'A2'"):
        el.pca(TABLE, variables="Z*", exclude="a2")


def test_unwanted_columns_cause_no_error(tmp_path):
    junk = TABLE.assign(year=np.inf, odd=[*MEASURED[1:], "?!"], code=-999, marks="1,234")
    junk.to_csv(tmp_path / "junk.tsv", sep="\t", index=False)
    for data in (junk.assign(lists=[[1]] * N), tmp_path / "junk.tsv"):
        fit = el.pca(data, variables="A1:B2")
        assert_allclose(fit.transform(data), el.pca(TABLE.iloc[:, :4]).scores, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("Sample Number", np.arange(N), Role.ROW_NAMES),
        ("site", RNG.permutation(N), Role.ROW_NAMES),
        ("subject", CODES, Role.GROUP),
        ("Year", 2000 + CODES, Role.SUPPLEMENTARY),
        ("birth_year", 1970 + CODES, Role.SUPPLEMENTARY),
        ("month", CODES, Role.SUPPLEMENTARY),
        ("decimalLatitude", MEASURED, Role.SUPPLEMENTARY),
        ("zipcode", 98000 + CODES, Role.GROUP),
        ("region_code", 100 * CODES, Role.GROUP),
        ("Class", CODES, Role.GROUP),
        ("batch", CODES, Role.GROUP),
        ("Reading No", np.arange(N), Role.ROW_NAMES),
        ("ID_carro", CODES, Role.GROUP),
        ("Born", 1990 + CODES, Role.SUPPLEMENTARY),
        ("t", np.arange(N), Role.ROW_NAMES),
        ("Rank", 1 + np.arange(N) // 5 * 4 + np.arange(N) % 5 // 2, Role.GROUP),
        ("Rep", CODES, Role.GROUP),
        ("Trt", CODES, Role.GROUP),
        ("Sexo", CODES, Role.GROUP),
        ("Año", 2000 + CODES, Role.SUPPLEMENTARY),
    ],
)
def test_numbers_that_label_a_row_are_not_fitted(name, values, role):
    table = TABLE.assign(**{name: values})
    with pytest.warns(el.EigenlensWarning, match=f"'{name}' was not fitted"):
        fit = el.pca(table, 2)
    assert [column.role for column in fit.model.schema.unfitted] == [role]
    assert name in el.pca(table, variables="*").variables
    assert el.pca(table, supplementary=name).variables == list(TABLE)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("years_of_school", CODES),
        ("class_size", CODES),
        ("rain per year", 1600 + CODES),
        ("lines of code", CODES),
        ("NO", CODES),
        ("ID_12", CODES),
        ("id_score", CODES),
        ("to", CODES),
        ("Weekday", 9000 + RNG.permutation(N)),
        ("rep", CODES % 2),
        ("rank", RNG.permutation(N)),
        ("SPEC.NO", CODES),
        ("reading", CODES),
        ("longitud", MEASURED),
        ("LAT", CODES),
        ("time", MEASURED),
        ("target", MEASURED),
        ("peak wavelength", MEASURED),
    ],
)
def test_measurements_with_such_a_word_in_their_name_are(name, values):
    assert name in el.pca(TABLE.assign(**{name: values})).variables


MONTHS = 199900 + np.arange(N) // 12 * 100 + np.arange(N) % 12 + 1


@pytest.mark.parametrize(
    "values",
    [
        *(np.arange(N), np.arange(N) + 1.0, 2020 - np.arange(N), MONTHS, 100 * MONTHS + 28),
        *(np.arange(N) * 5 // 4, np.arange(N) % 20 + 1),
    ],
)
def test_a_first_column_that_counts_or_dates_the_rows_needs_no_name(values, tmp_path):
    table = pd.DataFrame({"congress": values}).join(TABLE)
    table.to_csv(tmp_path / "table.csv", index=False)
    for data in (table, pl.from_pandas(table), tmp_path / "table.csv"):
        with pytest.warns(el.EigenlensWarning, match="'congress' was not fitted"):
            assert el.pca(data).variables == list(TABLE)
        assert "congress" in el.pca(data, variables="*").variables


@pytest.mark.parametrize(
    "table",
    [
        TABLE.assign(A1=np.arange(N)).iloc[:, :3],
        TABLE.assign(A1=np.arange(N))[:10],
        TABLE.assign(A1=np.arange(N) + 58),
        TABLE.assign(A1=np.arange(N) * 2),
        TABLE.assign(A1=RNG.integers(150_000, 220_000, N)),
        TABLE.assign(A1=RNG.integers(1500, 2200, N)),
        TABLE.rank().sort_values("A1"),
        TABLE.round(1).assign(A1=TABLE["A1"]).rank().sort_values("A1")[:50],
    ],
)
def test_a_first_column_of_measurements_or_of_ranks_among_ranks_is_fitted(table):
    assert "A1" in el.pca(table).variables


def test_a_first_column_that_is_named_as_a_measurement_is_fitted():
    assert "dose_mg" in el.pca(pd.DataFrame({"dose_mg": range(N)}).join(TABLE)).variables


def test_a_weight_for_a_column_that_was_guessed_out_says_so():
    with pytest.raises(InputError, match=r"'year', which is supplementary.*variables"):
        el.pca(TABLE.assign(year=2000 + CODES), column_weights={"year": 2})


def test_the_estimators_never_guess():
    from eigenlens.sklearn import PCA

    assert PCA().fit(TABLE.assign(year=2000 + CODES, ID=range(N))).components_.shape == (8, 8)


def test_categorical_makes_groups_or_categories_of_numbers():
    table = TABLE.assign(dose=CODES)
    assert schema_of(table, categorical="dose").groups == ("dose",)
    assert schema_of(table, categorical="dose", mixed=True).categories == ("dose",)
    assert schema_of(table, categorical="dose", variables=["A*", "dose"]).categories == ("dose",)


def test_a_table_of_mostly_categories_asks_what_to_fit():
    assets = {f"has {at}": RNG.choice(["yes", "no"], N) for at in range(6)}
    table = TABLE[["A1", "A2"]].assign(**assets)
    with pytest.raises(InputError, match=r"mixed=True.*variables=") as caught:
        el.pca(table)
    assert len(schema_of(table, **caught.value.fields["remedy"]).categories) == 6
    assert el.pca(table, variables="A*").variables == ["A1", "A2"]
    assert el.pca(table.iloc[:, :-1]).variables == ["A1", "A2"]


def test_remarks_are_no_group():
    remarks = [f"remark {at}" for at in range(N - 4)] + ["none"] * 4
    assert schema_of(TABLE.assign(remarks=remarks)).groups == ()


class TestAnswers:
    SCORES = pd.DataFrame(RNG.integers(1, 6, (N, 3)), columns=list("abc"))
    WORDS = SCORES.map(lambda score: AGREEMENT[score - 1].capitalize())

    def test_a_usual_scale_is_scored_and_replayed(self):
        fit = el.pca(self.WORDS)
        assert_allclose(fit.means, self.SCORES.mean())
        assert any("Scored the answers" in note for note in fit.notes)
        assert_allclose(fit.transform(self.WORDS[:1]), fit.scores[:1])
        assert_allclose(fit.transform(self.SCORES), fit.scores)

    def test_a_step_that_one_column_lacks_keeps_its_place(self):
        words = self.WORDS.assign(a=["Agree", "Strongly agree"] * (N // 2))
        assert el.pca(words).means["a"] == 4.5

    def test_no_answer_is_a_gap_and_a_slip_an_error(self):
        words = self.WORDS.copy()
        words.loc[3, "b"] = "Don't know"
        with pytest.warns(el.EigenlensWarning, match="1 (gap|missing)"):
            el.pca(words)
        words.loc[3, "b"] = "Agre"
        with pytest.raises(InputError, match=r"'b'.*row 3.*'Agre'"):
            el.pca(words)

    @pytest.mark.parametrize("levels", ["none,mild,bad,awful,worst", "0,1,2,3-5,6+"])
    def test_levels_scores_any_other(self, levels, tmp_path):
        words = self.SCORES.map(lambda score: levels.split(",")[score - 1])
        words.to_csv(tmp_path / "words.csv", index=False)
        for data in (words, tmp_path / "words.csv"):
            fit = el.pca(data, levels=levels)
            assert_allclose(fit.means, self.SCORES.mean())
            assert_allclose(fit.transform(data), fit.scores)

    @pytest.mark.parametrize(
        "steps",
        [
            ["(1) Not useful at all", "(2)", "(3)", "(4)", "(5) Very useful"],
            ["1 - None", "2", "3 - Some", "4", "5 - A lot"],
            ["Poor (1)", "2", "3", "4", "Excellent (5)"],
            [f"{score} = {words}" for score, words in enumerate(AGREEMENT, 1)],
        ],
    )
    def test_ratings_that_carry_their_numbers_are_scored_by_those(self, steps, tmp_path):
        scores = self.SCORES.assign(c=self.SCORES["c"].clip(2, 4))  # nobody chose an end
        words = scores.map(lambda score: steps[score - 1])
        words.to_csv(tmp_path / "words.csv", index=False)
        for data in (words, tmp_path / "words.csv"):
            fit = el.pca(data)
            assert_allclose(fit.means, scores.mean())
            assert_allclose(fit.transform(data), fit.scores)
        assert_allclose(fit.transform(words[:1]), fit.scores[:1])

    def test_a_numbered_refusal_is_a_gap_and_numbered_codes_are_groups(self):
        rating = ["1 Low", "2", "3", "4 High", "9 Refused"] * (N // 5)
        table = TABLE.assign(rating=rating, area=["1 - North", "2 - East", "3 - West"] * (N // 3))
        with pytest.warns(el.EigenlensWarning, match="12 (gaps|missing)"):
            assert el.pca(table).means["rating"] == 2.5
        assert schema_of(table).groups == ("area",)

    def test_several_scales(self, tmp_path):
        pain = ["none", "mild", "bad", "awful", "worst"]
        use = ["none", "yes, once", "bad", "weekly", "daily"]
        words = self.SCORES.map(lambda score: pain[score - 1])
        words["c"] = [use[score - 1] for score in self.SCORES["c"]]
        assert_allclose(el.pca(words, levels=[pain, use]).means, self.SCORES.mean())
        words.to_csv(path := tmp_path / "words.csv", index=False)
        flags = ["--levels", ",".join(pain), "--levels", 'none,"yes, once",bad,weekly,daily']
        assert command("fit", path, *flags, "--save", tmp_path / "model").code == 0
        assert_allclose(el.load(tmp_path / "model").means, self.SCORES.mean())
        with pytest.raises(InputError, match="lists, 'small' and 'large'"):
            el.pca(words, levels=[pain, use, ["small", "large"]])

    def test_levels_leaves_a_usual_scale_that_is_like_it_alone(self):
        levels = [*AGREEMENT[:-1], "strong agree"]
        words = self.WORDS.assign(c=[levels[score - 1] for score in self.SCORES["c"]])
        assert_allclose(el.pca(words, levels=levels).means, self.SCORES.mean())
        with pytest.raises(InputError, match=r"'Strongly disagree'|No column holds"):
            el.pca(self.WORDS, levels=AGREEMENT[:0:-1])  # the same words, of which one is forgotten

    @pytest.mark.parametrize(("word", "remedy"), [("Agre", {}), ("Pass", {"na": ["Pass"]})])
    def test_a_stray_answer_is_told_once_and_a_misspelt_one_is_no_gap(self, word, remedy, tmp_path):
        words = self.WORDS.copy()
        words.loc[3] = word
        words.to_csv(tmp_path / "words.csv", index=False)
        with pytest.raises(InputError) as caught:
            el.pca(tmp_path / "words.csv")
        assert (caught.value.code, caught.value.fields["remedy"]) == ("answer-off-scale", remedy)

    def test_items_on_an_unknown_scale_are_pointed_out(self):
        table = TABLE.join(self.SCORES.map(lambda score: f"step {'abcde'[score - 1]}"))
        assert any("levels: 'a' has 'step a'" in note for note in el.pca(table).notes)
        assert not any("levels:" in note for note in el.pca(table, mixed=True).notes)

    def test_one_word_of_a_scale_among_others_is_a_group(self):
        table = TABLE.assign(smoker=["never"] * 57 + ["former"] * 3, gym=["never", "often"] * 30)
        assert schema_of(table).groups == ("smoker",)

    def test_levels_that_no_column_has(self):
        with pytest.raises(InputError, match="No column holds the answers"):
            el.pca(TABLE.assign(size=["S", "M", "L"] * (N // 3)), levels="small,large")

    @pytest.mark.parametrize("correlation", ["spearman", "polychoric"])
    def test_ordered_categoricals_count_as_their_codes(self, correlation):
        sizes = ["XS", "S", "M", "L", "XL"]
        words = self.SCORES.map(lambda score: sizes[score - 1])
        wanted = el.pca(self.SCORES, correlation=correlation).matrix
        ordered = words.astype(pd.CategoricalDtype(sizes, ordered=True))
        for data in (ordered, pl.from_pandas(words).cast(pl.Enum(sizes))):
            assert_allclose(el.pca(data, correlation=correlation).matrix, wanted)
        assert schema_of(TABLE.assign(size=ordered["a"])).groups == ("size",)


def test_inspection_tells_all_of_a_file_that_would_not_fit(tmp_path, streamed):
    table = pd.DataFrame({"name": [f"s{at}" for at in range(N)], "year": 2000 + CODES})
    table = table.assign(lead=["<1", None, *MEASURED[2:]], mass=["oops", *MEASURED[1:]], void=None)
    table.to_csv(path := tmp_path / "table.csv", index=False)
    for data in (path, table):
        found = inspect_table(data)
        name, year, lead, mass, void = found.columns
        assert found.n_rows == N
        assert (name.type, name.role, name.distinct) == ("text", Role.ROW_NAMES, N)
        assert (year.role, year.minimum, year.maximum) == (Role.SUPPLEMENTARY, 2001, 2003)
        assert (lead.role, lead.gaps, lead.maximum) == (Role.VARIABLE, 2, MEASURED[2:].max())
        assert (mass.type, void.type) == ("number", "empty")
        assert [error.code for error in found.problems] == ["stray-word", "censored-values"]
    assert not inspect_table(path, Options(censored="missing", exclude="mass")).problems
