"""Each figure shows the fit's own numbers, and says what it leaves out."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import Polygon
from plot.drawn import caption, in_order, labels, legend, marks, tips
from scipy import stats
from support import dataset, latent, planted

import eigenlens as el
from eigenlens.sklearn import PCA, IncrementalPCA

TABLE = dataset("decathlon")
FIT = el.pca(TABLE, 4, supplementary=["Rank", "Points"])


def test_scree_marks_the_kept_components_and_both_thresholds():
    ax = el.plot.scree(FIT)
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], 10 * FIT.spectrum)
    dark = [bar.get_facecolor() == ax.patches[0].get_facecolor() for bar in ax.patches]
    assert dark == [True] * 4 + [False] * 6
    mean, noise, running = (line.get_ydata() for line in ax.lines[:3])
    assert mean[0] == 10 and 20 < noise[0] < 28
    np.testing.assert_allclose(running, np.cumsum(10 * FIT.spectrum))
    assert {"Mean eigenvalue (10%)", "Noise (95th percentile)"} <= set(legend(ax))


def test_biplot_draws_scores_and_loadings_at_the_stated_scale():
    ax = el.plot.biplot(FIT, components=(3, 1))
    scale = float(caption(ax).split("× ")[1].split(". ")[0])
    np.testing.assert_allclose(in_order(marks(ax)), in_order(FIT.scores[["PC3", "PC1"]]))
    wanted = pd.concat([FIT.loadings, FIT.supplementary.correlations])[["PC3", "PC1"]]
    np.testing.assert_allclose(in_order(tips(ax)), in_order(wanted * scale))
    assert sum(line.is_dashed() for line in ax.lines) == 2
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC3 (15.2%)", "PC1 (37.5%)")
    assert set(labels(ax)) == {*FIT.variables, "Rank", "Points", *TABLE.index}


def test_a_rotated_biplot_draws_standard_scores():
    fit = el.pca(TABLE, 3, exclude=["Rank", "Points"], rotate="oblimin")
    for data in (None, TABLE):
        ax = el.plot.biplot(fit, data=data)
        np.testing.assert_allclose(in_order(marks(ax)), in_order(fit.standard_scores.iloc[:, :2]))
    assert f"correlate {fit.component_correlations.iloc[0, 1]:.2f}" in caption(ax)


def test_a_biplot_of_many_variables_has_the_strongest():
    fit = el.pca(dataset("bfi").iloc[:300, :25].dropna(), 3)
    ax = el.plot.biplot(fit)
    strongest = (fit.loadings.iloc[:, :2] ** 2).sum(axis=1).nlargest(12).index
    assert labels(ax) == list(strongest) and "12 strongest of 25" in caption(ax)


def test_circle_has_correlations_and_dashed_supplementary_variables():
    ax = el.plot.circle(FIT)
    wanted = pd.concat([FIT.correlations, FIT.supplementary.correlations]).iloc[:, :2]
    np.testing.assert_allclose(in_order(tips(ax)), in_order(wanted))
    assert sum(line.is_dashed() for line in ax.lines) == 2


def test_groups_differ_in_shape_and_colour():
    fit = el.pca(dataset("iris"), 2)
    ax = el.plot.scores(fit)
    assert legend(ax) == ["setosa", "versicolor", "virginica"]
    keys = ax.get_legend().legend_handles
    assert len({key.get_marker() for key in keys}) == len({key.get_color() for key in keys}) == 3
    assert el.plot.scores(fit, color=False).get_legend() is None


def test_ellipses_hold_what_they_say():
    rows = np.random.default_rng(0).standard_normal((1500, 3)) @ [[2, 1, 0], [0, 1, 1], [0, 0, 1]]
    fit, groups = el.pca(rows, 2), np.arange(1500) < 1490
    ax = el.plot.scores(fit, color=groups)
    outline = [each for each in ax.patches if type(each) is Polygon][1].get_path()
    assert outline.contains_points(fit.scores[groups]).mean() == pytest.approx(0.95, abs=0.015)
    assert "95% of its group's rows" in caption(ax)

    ax = el.plot.scores(fit, color=groups, ellipses="mean")
    own = fit.scores[~groups].to_numpy()
    step = ax.patches[0].get_xy()[0] - own.mean(axis=0)
    t2 = 10 * step @ np.linalg.solve(np.cov(own.T), step)
    assert t2 == pytest.approx(2 * 9 / 8 * stats.f.ppf(0.95, 2, 8))
    assert "group's mean" in caption(ax)


@pytest.mark.parametrize("data", [None, "given"])
def test_colours_stay_with_their_rows(data):
    table = TABLE.copy()
    table.iloc[3, 0] = np.nan
    with pytest.warns(el.EigenlensWarning):
        fit = el.pca(table, 2, supplementary=["Rank", "Points"], missing="drop")
    for color in ("Points", table["Points"].to_numpy(), table["Points"].sort_values()):
        ax = el.plot.scores(fit, color=color, data=data and table.dropna().reindex(table.index))
        drawn = next(each for each in ax.collections if each.get_array() is not None)
        np.testing.assert_array_equal(drawn.get_array(), table["Points"].drop(table.index[3]))
        np.testing.assert_allclose(drawn.get_offsets(), fit.scores)


def test_a_fitted_variable_colours_the_rows_given_the_data():
    ax = el.plot.scores(FIT, color="Discus", data=TABLE)
    drawn = next(each for each in ax.collections if each.get_array() is not None)
    np.testing.assert_array_equal(drawn.get_array(), TABLE["Discus"])


def test_dates_colour_the_rows_as_a_number():
    ax = el.plot.scores(FIT, color=pd.date_range("2004-08-01", periods=27, freq="2D"))
    drawn = next(each for each in ax.collections if each.get_array() is not None)
    np.testing.assert_array_equal(drawn.get_array(), np.arange(0, 54, 2))


def test_forty_groups_are_named_on_the_map():
    rng = np.random.default_rng(0)
    groups = np.arange(400) % 40
    rows = 4 * rng.standard_normal((40, 5))[groups] + rng.standard_normal((400, 5))
    ax = el.plot.scores(el.pca(rows, 2), color=[f"g{each}" for each in groups])
    assert ax.get_legend() is None and set(labels(ax)) == {f"g{each}" for each in range(40)}


def test_thousands_of_rows_are_a_density_of_all():
    ax = el.plot.scores(el.pca(planted(5000, [3, 2, 1]), 2))
    assert next(x for x in ax.collections if x.get_array() is not None).get_array().sum() == 5000
    assert len(marks(ax)) == len(labels(ax)) == 10


def test_one_component_is_drawn_alone_or_with_an_axis_that_is_not_kept():
    alone = el.pca(TABLE, 1, exclude=["Rank", "Points"])
    ax = el.plot.biplot(alone)
    np.testing.assert_allclose(np.sort(marks(ax)[:, 0]), np.sort(alone.scores["PC1"]))
    assert "one component" in caption(ax)
    both = el.pca(TABLE, 1, exclude=["Rank", "Points"], second_axis=True)
    for figure in (el.plot.biplot, el.plot.scores, el.plot.circle):
        assert figure(both).get_ylabel() == "PC2 (17.5%, not kept)"


def test_loadings_are_sorted_in_blocks_with_their_values():
    fit = el.pca_from_matrix(dataset("harman74"), 4, rotate="varimax")
    ax = el.plot.loadings(fit)
    wanted = fit.loadings.loc[[text.get_text() for text in ax.get_yticklabels()]].to_numpy()
    np.testing.assert_allclose(ax.collections[0].get_array(), wanted)
    assert np.all(np.diff(np.abs(wanted).argmax(axis=1)) >= 0) and len(wanted) == 24
    assert ax.texts[0].get_text() == f"{wanted[0, 0]:.2f}"


def test_spectra_keep_their_order():
    rng, waves = np.random.default_rng(0), np.arange(1700, 900, -4)
    bands = np.exp(-(((waves - np.array([[1000], [1250], [1500]])) / 70) ** 2))
    rows = rng.random((40, 3)) @ bands + 0.01 * rng.standard_normal((40, 200))
    table = pd.DataFrame(rows, columns=[f"{wave} nm" for wave in waves])
    fit = el.pca(table, 2, scale=False)
    line = el.plot.loadings(fit).lines[1]
    np.testing.assert_allclose(line.get_xydata(), np.c_[waves, fit.loadings["PC1"]])
    shuffled = el.pca(table.sample(frac=1, axis=1, random_state=0), 2, scale=False)
    assert "40 strongest of 200" in caption(el.plot.loadings(shuffled))


def test_contributions_keep_their_signs():
    ax = el.plot.contributions(FIT, component=2)
    names = [text.get_text() for text in ax.get_yticklabels()]
    wanted = (FIT.contributions * np.sign(FIT.loadings)).loc[names, "PC2"]
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], wanted)
    assert {line.get_xdata()[0] for line in ax.lines if line.is_dashed()} == {-10, 10}


def test_residuals_are_the_fits():
    ax = el.plot.residuals(FIT)
    rows, columns = (
        [t.get_text() for t in x] for x in (ax.get_yticklabels(), ax.get_xticklabels())
    )
    drawn, lower = ax.collections[0].get_array(), np.tri(9, dtype=bool)
    np.testing.assert_allclose(drawn[lower], FIT.residuals.loc[rows, columns].to_numpy()[lower])


@pytest.mark.parametrize(
    ("data", "fitted"), [(None, True), (TABLE[::-1], True), (TABLE.assign(Discus=44), False)]
)
def test_outliers_match_the_table_and_know_the_fitted_rows(data, fitted):
    ax = el.plot.outliers(FIT, data=data, level=0.95)
    wanted = FIT.outliers(TABLE if data is None else data, level=0.95, fitted=fitted)
    np.testing.assert_allclose(in_order(marks(ax)), in_order(wanted[["t2", "q"]]))
    limits = ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]
    assert limits == pytest.approx(tuple(wanted[["t2_limit", "q_limit"]].iloc[0]))
    assert {"T² limit (95%)", "Q limit (95%)"} <= set(labels(ax))
    assert caption(ax).startswith(f"{wanted['flagged'].sum()} of 27")


def test_a_fit_without_scores_tells_its_rows_from_as_many_new_ones():
    fit = el.pca(TABLE, 4, scores=False)
    assert "new rows" not in caption(el.plot.outliers(fit, data=TABLE))
    assert "new rows" in caption(el.plot.outliers(fit, data=TABLE.assign(Discus=46)))


def test_a_long_stream_is_sampled_but_every_row_is_judged():
    rows = planted(300_000, [9, 4, 1, 1, 1, 1, 1, 1])
    fit = el.pca(rows, 2, scores=False)
    rows[287_654, 3] += 40
    ax = el.plot.outliers(fit, data=iter(np.array_split(rows, 30)), fitted=False)
    assert labels(ax)[2] == "row 287654: 3"
    assert caption(ax).startswith(f"{fit.outliers(rows)['flagged'].sum():,} of 300,000 rows")


@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
def test_an_estimator_is_drawn_with_its_own_signs_and_names(kind, tmp_path):
    table = -dataset("usarrests")
    estimator = kind(2).fit(table)
    ax = el.plot.biplot(estimator, data=table)
    np.testing.assert_allclose(in_order(marks(ax)), in_order(estimator.transform(table)))
    assert ax.get_xlabel() == f"PC1 ({estimator.explained_variance_ratio_[0]:.1%})"
    correlations = np.corrcoef(table.T, estimator.transform(table).T)[:4, 4:]
    ax = el.plot.circle(estimator)
    np.testing.assert_allclose(in_order(tips(ax)), in_order(correlations))
    assert set(labels(ax)) == set(table)
    assert len(el.plot.save_figures(estimator, tmp_path, format="svg", data=table)) == 7


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (lambda: el.plot.scores(el.pca_from_matrix(FIT.matrix, 2)), "matrix has no scores"),
        (
            lambda: el.plot.biplot(el.pca(TABLE, 2, scores=False)),
            "no rows to draw. Pass the table as data",
        ),
        (lambda: el.plot.residuals(PCA(2).fit(dataset("usarrests"))), "estimator keeps none"),
        (lambda: el.plot.scree(TABLE), "not pandas.DataFrame"),
        (lambda: el.plot.residuals(el.pca(TABLE)), "hold all the variance"),
        (lambda: el.plot.circle(FIT, components=(1, 5)), "no component 5"),
        (lambda: el.plot.circle(FIT, components=(0, 1)), "numbered from 1"),
        (lambda: el.plot.circle(FIT, components=(2, 2)), "two different"),
        (lambda: el.plot.contributions(FIT, component=9), "no component 9"),
        (lambda: el.plot.scores(FIT, color="competiton"), "Did you mean 'Competition'"),
        (lambda: el.plot.scores(FIT, color="Discus"), "Pass the table as data"),
        (lambda: el.plot.scores(FIT, color=[1, 2]), "one value for each row"),
        (lambda: el.plot.scores(FIT, ellipses="all"), "'model' or None"),
        (lambda: el.plot.scores(FIT, "Competition"), "ax must be"),
        (lambda: el.plot.scores(FIT, data=TABLE[:0]), "no rows"),
        (lambda: el.plot.outliers(FIT, level=99), "between 0 and 1"),
        (lambda: el.plot.outliers(el.pca(TABLE, 2, correlation="spearman")), "Pearson"),
    ],
)
def test_what_cannot_be_drawn_has_a_plain_reason(draw, reason):
    with pytest.raises(el.EigenlensError, match=reason):
        draw()


def test_a_fit_without_scores_draws_the_same_maps_from_its_file(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv")
    for scores in (True, False):
        fit = el.pca(path, 1, exclude=["Rank", "Points"], scores=scores, second_axis=True)
        assert "not kept" in el.plot.scores(fit, data=path).get_ylabel()
        el.plot.save_figures(fit, tmp_path / str(scores), format="svg", data=path)
    for name in ("biplot.svg", "scores.svg", "circle.svg", "outliers.svg"):
        assert (tmp_path / "True" / name).read_bytes() == (tmp_path / "False" / name).read_bytes()


def test_a_component_can_be_given_by_name():
    assert el.plot.scores(FIT, components=("PC3", 1)).get_xlabel() == "PC3 (15.2%)"


def test_an_unscaled_fit_shows_its_raw_loadings():
    fit = el.pca(dataset("usarrests"), 2, scale=False)
    ax = el.plot.loadings(fit)
    wanted = fit.loadings.loc[[text.get_text() for text in ax.get_yticklabels()]]
    np.testing.assert_allclose(ax.collections[0].get_array(), wanted)
    assert ax.child_axes[0].get_ylabel() == "Raw loading"


def test_a_supplementary_copy_of_a_variable_has_its_arrow_after_an_oblique_rotation():
    table = TABLE.assign(Copy=TABLE["Discus"])
    fit = el.pca(table, 3, exclude=["Rank", "Points"], supplementary="Copy", rotate="oblimin")
    np.testing.assert_allclose(*tips(el.plot.biplot(fit, arrows=["Discus", "Copy"])))


@pytest.mark.parametrize(
    "names",
    [
        ["1 Mo", "3 Mo", "6 Mo", "1 Yr", "5 Yr", "10 Yr"],
        ["Oct", "Nov", "Dec", "Jan", "Feb", "Mar"],
        [1990, 1995, 2000, 2005, 2010, 2015],
    ],
)
def test_variables_whose_names_are_a_scale_keep_their_order(names):
    fit = el.pca(pd.DataFrame(planted(40, [6, 4, 2, 1, 1, 1]), columns=names), 2)
    for figure, first in (
        (el.plot.loadings, 0),
        (el.plot.contributions, 0),
        (el.plot.residuals, 1),
    ):
        assert [t.get_text() for t in figure(fit).get_yticklabels()] == [*map(str, names[first:])]


def test_the_summary_keeps_a_natural_order_too():
    names = ["3M", "6M", "1Y", "2Y", "5Y", "10Y"]
    text = repr(el.pca(pd.DataFrame(planted(40, [6, 4, 2, 1, 1, 1]), columns=names), 2))
    assert [
        word for line in text.splitlines() for word in line.split()[:1] if word in names
    ] == names


def test_scree_shows_q2_where_it_was_computed():
    fit = el.pca(latent(80, 8, rank=2), "cv")
    ax = el.plot.scree(fit)
    (line,) = (line for line in ax.lines if line.get_marker() == "s")
    counts, drawn = line.get_data()
    np.testing.assert_allclose(drawn, 100 * fit.model.cross_validation.q2[counts])
    assert any("Q²" in name for name in legend(ax))
    assert not any("Q²" in name for name in legend(el.plot.scree(FIT)))


def test_the_second_axis_of_the_scree_plot_measures_the_running_total():
    ax = el.plot.scree(FIT)
    ax.figure.draw_without_rendering()
    (right,), running = ax.child_axes, ax.lines[2]
    on_page = running.get_transform().transform(running.get_xydata())
    np.testing.assert_allclose(right.transData.inverted().transform(on_page)[-1, 1], 100)


def test_given_names_are_in_every_figure_of_their_component(tmp_path):
    fit = FIT.rename({"PC1": "Overall $kill$", "PC2": "Power"})
    for path in el.plot.save_figures(fit, tmp_path, format="svg"):
        if path.stem not in ("residuals", "outliers"):
            assert "$kill$" in path.read_text() and "PC1" not in path.read_text(), path.stem


def test_variables_that_correlate_less_the_further_apart_keep_their_order():
    walks = np.random.default_rng(0).standard_normal((300, 8)).cumsum(axis=1)
    names = list("hgfedcba")
    ax = el.plot.loadings(el.pca(pd.DataFrame(walks, columns=names), 3))
    assert [text.get_text() for text in ax.get_yticklabels()] == names
    items = dataset("bfi").iloc[:500, :25].dropna().set_axis([f"Q{j}" for j in range(25)], axis=1)
    ax = el.plot.loadings(el.pca(items, 5, rotate="varimax"))
    assert [text.get_text() for text in ax.get_yticklabels()] != list(items)


def test_a_mixed_table_has_levels_as_points_and_columns_by_squared_loadings():
    table = dataset("iris")
    fit = el.pca(table, 2, mixed=True)
    ax, species = el.plot.biplot(fit), table.iloc[:, -1]
    (squares,) = (line for line in ax.lines if line.get_marker() == "s")
    means = fit.scores.groupby(species).mean()
    np.testing.assert_allclose(in_order(squares.get_xydata()), in_order(means))
    assert len(tips(ax)) == len(tips(el.plot.circle(fit))) == 4
    assert f"{species.name}=setosa" in labels(ax)
    assert len(labels(el.plot.biplot(fit, arrows=species.name))) == 3
    assert labels(el.plot.circle(fit, arrows=[species.name, table.columns[0]])) == [
        table.columns[0]
    ]

    ax = el.plot.loadings(fit)
    row = [text.get_text() for text in ax.get_yticklabels()].index(species.name)
    eta2 = (means**2).mean() / (fit.scores**2).mean()
    np.testing.assert_allclose(ax.collections[0].get_array()[row], eta2)


def test_categorical_columns_alone_are_mapped_by_their_squared_loadings():
    table = dataset("iris").iloc[:, :4].apply(pd.qcut, q=3, labels=["low", "middle", "high"])
    fit = el.pca(table, 2, mixed=True)
    scores = fit.scores
    eta2 = [(scores.groupby(table[c], observed=True).transform("mean") ** 2).sum() for c in table]
    np.testing.assert_allclose(marks(el.plot.circle(fit)), np.array(eta2) / [(scores**2).sum()])
    assert len(labels(el.plot.biplot(fit))) == 12
    assert labels(el.plot.circle(fit, arrows=f"{table.columns[1]}=low")) == [table.columns[1]]
