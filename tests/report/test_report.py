"""What the report says, for every kind of fit and of rows."""

import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from report.reading import Report
from scipy import sparse
from support import DECATHLON, dataset, latent, planted

import eigenlens as el

TABLE = dataset("decathlon")
FIT = el.pca(DECATHLON, 4, supplementary=["Rank", "Points"])


def test_the_report_of_the_decathlon(tmp_path):
    report = Report(tmp_path, FIT, DECATHLON, command="eigenlens fit <in.csv")
    chapters = report.chapters
    assert list(chapters) == [
        *("The answer", "Check first", "Data used", "How many components", "What they mean"),
        *("The loadings", "Maps", "Unusual rows", "Methods"),
    ]
    assert report.figures[0] == "biplot" and len(set(report.figures)) == 6
    assert chapters["The answer"].startswith("4 components hold 80.5% of the variance")
    assert "is 0.62" in chapters["Data used"] and "Rank supplementary" in chapters["Data used"]
    assert "Kaiser's rule larger than the mean 4" in chapters["How many components"]
    sure = el.bootstrap(FIT, TABLE, draws=200)
    assert f"PC1 {sure.stability['PC1']:.2f} stable 3.75" in chapters["What they mean"]
    assert "X100m " + " ".join(f"{x:.2f}" for x in FIT.loadings.iloc[0]) in chapters["The loadings"]
    assert "1 of 27 rows flagged" in chapters["Unusual rows"]
    assert "MARTINEAU Discus 47.6" in chapters["Unusual rows"]
    assert f"eigenlens {el.__version__}, seed 0" in chapters["Methods"]
    assert chapters["Methods"].endswith("eigenlens fit <in.csv")
    assert report.rows["names"] == list(TABLE.index)
    np.testing.assert_allclose(report.rows["axes"][2]["values"], FIT.scores["PC3"], atol=1e-4)
    assert {each["name"] for each in report.rows["colors"]} >= set(TABLE.columns)
    ids = re.findall(r' id="(.*?)"', report.html)
    assert len(ids) == len(set(ids))

    first = report.path.read_bytes()
    assert (
        Report(tmp_path, FIT, DECATHLON, command="eigenlens fit <in.csv").path.read_bytes() == first
    )


def test_without_data_there_are_no_causes_and_no_stability(tmp_path):
    chapters = Report(tmp_path, FIT).chapters
    assert "Row T² Q MARTINEAU" in chapters["Unusual rows"]
    assert "was not measured" in chapters["What they mean"]


def test_a_given_bootstrap_is_shown(tmp_path):
    sure = el.bootstrap(FIT, TABLE, draws=30, level=0.9)
    chapters = Report(tmp_path, FIT, stability=sure).chapters
    assert "in 30 bootstrap samples" in chapters["What they mean"]
    low, high = sure.loadings_low.iloc[0, 0], sure.loadings_high.iloc[0, 0]
    assert f"X100m -0.82 [{low:.2f}, {high:.2f}]" in chapters["The loadings"]


def test_a_matrix_has_no_rows_to_show(tmp_path):
    report = Report(tmp_path, el.pca_from_matrix(dataset("ff"), 2, rotate="promax"))
    assert report.figures == ["circle", "scree", "loadings", "residuals"]
    assert (
        "Unusual rows" not in report.chapters and "promax (oblique)" in report.chapters["Methods"]
    )
    assert report.path.stat().st_size < 500_000


def test_new_rows_come_first_at_their_own_level_and_names(tmp_path):
    FIT.save(tmp_path / "model")
    new = TABLE[:3].reset_index(drop=True).assign(Discus=[43.75, 5.072, 48.9], Bib=[*"abc"])
    report = Report(tmp_path, el.load(tmp_path / "model"), new, applied=True, level=0.999, id="Bib")
    title, text = next(iter(report.chapters.items()))
    assert title == "Unusual rows" and text.startswith("1 of 3 rows flagged")
    assert "99.9% of ordinary rows" in text
    assert "b Discus 5.072" in text
    assert f"{FIT.outliers(new, level=0.999)['q_limit'].iloc[0]:#.4g}" in text


def test_the_gaps_of_new_rows_are_counted_and_named(tmp_path):
    new = TABLE[:4].assign(Discus=[np.nan, np.nan, 48.9, 44], X100m=[11, 11, np.nan, 11])
    chapters = Report(tmp_path, FIT, new, applied=True).chapters
    for title in ("Unusual rows", "Data used", "Methods"):
        assert "have 3 missing values: 2 in 'Discus' and 1 in 'X100m'." in chapters[title]
    assert "In the fitted rows, no values were missing." in chapters["Data used"]


def test_long_names_are_whole_in_the_prose(tmp_path):
    name = "Q7. Promotion is fair in my team, as far as I can tell"
    chapters = Report(tmp_path, el.pca(TABLE.rename(columns={"X100m": name}), 2)).chapters
    assert f"'{name}'" in chapters["The answer"] and f"'{name}'" in chapters["What they mean"]


def test_a_part_of_the_loadings_says_that_it_is_a_part(tmp_path):
    fit = el.pca(planted(20, [9, 4, 1, 1], p=600), 2)
    assert "20 of 600 variables" in Report(tmp_path, fit).chapters["The loadings"]


def test_gaps_are_counted_by_column(tmp_path):
    table = TABLE.copy()
    table.iloc[:3, 1] = np.nan
    with pytest.warns(el.EigenlensWarning):
        fit = el.pca(table, 2, missing="drop")
    chapters = Report(tmp_path, fit, table).chapters
    assert re.search(r"Long.jump fitted \S+ \S+ 3 ", chapters["Data used"])
    assert "of 24 rows" in chapters["Unusual rows"]


def test_a_million_rows_make_a_small_file_that_names_the_bad_one(tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((1_000_000, 2)) @ rng.standard_normal((2, 8))
    rows += 0.3 * rng.standard_normal(rows.shape)
    rows[912_345, 6] = 77
    table = pd.DataFrame(rows).add_prefix("v")
    fit = el.pca(table, 2, scores=False)
    report = Report(tmp_path, fit, table)
    flagged = fit.outliers(table, fitted=True)["flagged"].sum()
    assert report.path.stat().st_size < 10_000_000
    assert report.chapters["Unusual rows"].startswith(f"{flagged:,} of 1,000,000 rows")
    assert "Q 912345 v6 77.00 " in report.chapters["Unusual rows"]
    assert "912345" in report.rows["names"][: report.rows["drawn"]]
    assert f"The 2,000 worst of the {flagged:,} flagged rows" in report.chapters["Unusual rows"]


ROWS = planted(60, [4, 2, 1, 0.5])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        pytest.param(ROWS[:, :1], {}, id="one variable"),
        pytest.param(ROWS[:3, :2], {}, id="three rows and no residual"),
        pytest.param(
            np.c_[ROWS * 1e-12, np.ones(60)], {"scale": False}, id="tiny, with a constant"
        ),
        pytest.param(planted(20, [9, 4, *[1] * 9], p=5000), {"n_components": 2}, id="wide"),
        pytest.param(ROWS, {"n_components": 2, "correlation": "spearman"}, id="ranks"),
        pytest.param(sparse.csr_array(ROWS * (ROWS > 0)), {"n_components": 2}, id="sparse"),
        pytest.param(da.from_array(ROWS, (25, 4)), {"n_components": 1}, id="dask"),
    ],
)
def test_awkward_tables_get_a_whole_report(tmp_path, data, options):
    fit = el.pca(data, **options)
    report = Report(tmp_path, fit, data)
    scores = np.asarray(fit.scores)[:, 0]
    np.testing.assert_allclose(report.rows["axes"][0]["values"], scores, atol=1e-4 * np.ptp(scores))
    assert {"biplot", "scree", "loadings", "circle"} <= set(report.figures)
    assert ("scores" in report.figures) == (len(scores) > 40)
    assert not re.search(r"\b(nan|inf|None)\b(?! of)", " ".join(report.chapters.values()))


def test_steps_categories_and_em_reach_the_methods(tmp_path):
    iris = dataset("iris")
    mixed = Report(tmp_path, el.pca(iris, 2, mixed=True), iris).chapters
    assert "of 5 variables" in mixed["The answer"] and "(FAMD)" in mixed["Methods"]
    fit = el.pca(iris, 2, mixed=True)
    squares, setosa = fit.squared_loadings.loc["Species"], fit.categories.loc["Species=setosa"]
    assert "Species {:.2f} {:.2f} 3".format(*squares) in mixed["The loadings"]
    assert "Species=setosa {:.2f} {:.2f}".format(*setosa) in mixed["The loadings"]

    iris.iloc[::7, 0] = np.nan
    with pytest.warns(el.EigenlensWarning):
        fit = el.pca(iris, 2, prepare=["log"], missing="em")
    methods = Report(tmp_path, fit).chapters["Methods"]
    assert fit.model.preparation.sentence() in methods and "maximum likelihood (EM)" in methods


def test_given_names_alphas_and_q2_are_shown(tmp_path):
    items = dataset("bfi").dropna().filter(regex="^[NE]")[:400]
    fit = el.pca(items, "cv", rotate="varimax").rename({"RC1": "Worry & fear"})
    report = Report(tmp_path, fit)
    chapters, alphas = report.chapters, el.reliability(fit)["alpha"]
    assert "Alpha " + " ".join(f"{alpha:.2f}" for alpha in alphas) in chapters["The loadings"]
    assert f"Cross-validation (used) that predict held-out values {len(alphas)}" in report.text
    assert "Q²" in chapters["How many components"]
    assert f"{fit.q2[1]:.3f} kept" in chapters["How many components"]
    assert "Worry & fear: high" in chapters["What they mean"] and "RC1" not in report.html


def test_shape_labels_and_arrows_reach_the_maps(tmp_path):
    table = TABLE.assign(Half=["upper", "lower", "middle"] * 9)
    fit = el.pca(table, 2, exclude=["Rank", "Points"])
    report = Report(tmp_path, fit, shape="Half", labels=["CLAY"], arrows=["Discus"])
    shown = set(report.texts_of("biplot"))
    assert {"CLAY", "Discus", "Half", "upper"} <= shown and not {"SEBRLE", "X100m"} & shown
    shape = report.rows["shape"]
    assert [shape["levels"][code] for code in shape["codes"]] == list(table["Half"])


def test_one_cause_is_named_only_where_it_explains_the_row(tmp_path):
    rows = pd.DataFrame(latent(300, 12, rank=2)).add_prefix("v")
    new = rows[:2].set_axis(["slip", "stranger"])
    new.loc["slip", "v3"] += 12
    new.loc["stranger"] += 6 * np.resize([1, -1], 12)
    text = Report(tmp_path, el.pca(rows, 2), new, applied=True).chapters["Unusual rows"]
    assert f"slip v3 {new.loc['slip', 'v3']:#.4g}" in text
    assert "stranger Several variables" in text


def test_long_names_of_many_rows_fill_the_file_only_up_to_its_limit(tmp_path):
    names = [f"{i} {'試料' * 28}" for i in range(40_000)]
    table = pd.DataFrame(latent(len(names), 12), names).add_prefix("v")
    report = Report(tmp_path, el.pca(table, 10))
    held = len(report.rows["names"])
    assert 9_000_000 < report.path.stat().st_size < 10_000_000
    assert report.rows["drawn"] < held < len(names) and f"{held:,} of the" in report.disclosure


def test_the_input_is_never_overwritten(tmp_path):
    path = tmp_path / "table.csv"
    TABLE.to_csv(path)
    with pytest.raises(el.EigenlensError, match="also an input"):
        el.write_report(FIT, path, path)
    assert path.read_text() == TABLE.to_csv(lineterminator="\n")
