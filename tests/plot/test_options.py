"""What a user asks of a map is what it shows."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import Polygon
from plot.drawn import (
    assert_apart,
    caption,
    in_order,
    labels,
    legend,
    marks,
    marks_by_look,
    tips,
    visible_labels,
)
from support import command, dataset, latent, planted

import eigenlens as el
from eigenlens.data.table import open_table
from eigenlens.options import Options
from eigenlens.plot.grouping import check_columns

STATES = dataset("usarrests")
STATES_FIT = el.pca(STATES, 2)
LAB = pd.DataFrame(planted(40, [5, 3, 1, 1]), columns=list("abcd")).assign(
    sample_id=[f"S{at}" for at in np.random.default_rng(0).permutation(40)],
    condition=["treated", "control"] * 20,
    batch=np.repeat(["day 10", "day 5", "day 1", "day 20"], 10),
)
LAB_FIT = el.pca(LAB, 2)


def colors(ax):
    return [to_hex(handle.get_color()) for handle in ax.get_legend().legend_handles]


def assert_grouped(ax, scores, *by):
    wanted = [own.to_numpy() for _, own in scores.groupby([np.asarray(each) for each in by])]
    drawn = list(marks_by_look(ax).values())
    assert len(drawn) == len(wanted)
    for one, other in zip(*(sorted(x, key=np.min) for x in (drawn, wanted)), strict=True):
        np.testing.assert_allclose(one, other)


@pytest.mark.parametrize("option", ["color", "shape"])
@pytest.mark.parametrize("form", ["frame", "file", "polars"])
def test_a_series_goes_by_its_labels(option, form, tmp_path):
    LAB.to_csv(tmp_path / "lab.csv", index=False)
    data = {"frame": LAB, "file": tmp_path / "lab.csv", "polars": pl.from_pandas(LAB)}[form]
    fit, by_name = el.pca(data, 2), LAB.set_index("sample_id")["batch"]
    spare = pd.concat([by_name, pd.Series({"S99": "other"})]).sort_index()
    for rows in (None, data):
        ax = el.plot.scores(fit, data=rows, **{"color": False, option: spare})
        assert_grouped(ax, fit.scores, LAB["batch"])
    with pytest.raises(el.EigenlensError, match=r"lacks 'S7'.*'S07'"):
        el.plot.scores(fit, **{option: by_name.rename({"S7": "S07"})})


def test_a_series_follows_the_numbers_of_rows_that_have_no_names():
    rows = LAB[list("abcd")].to_numpy().copy()
    rows[3, 1] = np.nan
    with pytest.warns(el.EigenlensWarning):
        fit = el.pca(rows, 2, missing="drop")
    kept = LAB["batch"].drop(3)
    for color in (LAB["batch"], LAB["batch"].sort_values(), kept.sort_values(), kept.tolist()):
        assert_grouped(el.plot.scores(fit, color=color), fit.scores, kept)


def test_colour_and_shape_show_two_groupings():
    ax = el.plot.scores(LAB_FIT, color="condition", shape="batch")
    assert_grouped(ax, LAB_FIT.scores, LAB["condition"], LAB["batch"])
    assert [len(set(each)) for each in zip(*marks_by_look(ax), strict=True)] == [2, 4]
    days = ["day 1", "day 5", "day 10", "day 20"]
    assert legend(ax) == ["condition", "control", "treated", "batch", *days]
    assert legend(el.plot.scores(LAB_FIT, shape="condition"))[:5] == ["batch", *days]
    assert legend(el.plot.scores(LAB_FIT, color="batch", shape="batch")) == days
    assert len({shape for _, shape in marks_by_look(el.plot.scores(LAB_FIT, shape=False))}) == 1


def test_shapes_share_one_scale_of_colours():
    ax = el.plot.scores(LAB_FIT, color="a", shape="condition", data=LAB)
    shaded = [each for each in ax.collections if each.get_array() is not None]
    assert [each.get_clim() for each in shaded] == [(LAB["a"].min(), LAB["a"].max())] * 2
    assert legend(ax) == ["control", "treated"]


def test_a_legend_keeps_the_order_of_a_categorical():
    order = ["none", "low", "medium", "high"]
    doses = pd.Categorical(["high", "low", "none", "medium"] * 10, [*order, "unused"])
    assert legend(el.plot.scores(LAB_FIT, color=doses)) == order
    assert legend(el.plot.scores(el.pca(LAB.assign(dose=doses), 2), color="dose")) == order
    table = pl.from_pandas(LAB).with_columns(dose=pl.Series(list(doses), dtype=pl.Enum(order)))
    assert legend(el.plot.scores(el.pca(table, 2), color="dose")) == order
    assert legend(el.plot.scores(LAB_FIT, color=table["dose"])) == order


def test_long_names_that_differ_in_the_middle_stay_distinct():
    names = [f"Patients who were given {dose} mg twice a day for one week" for dose in range(4)]
    table = pd.DataFrame(
        planted(12, [4, 3, 2, 1]), [f"{name} {i}" for name in names for i in "abc"]
    )
    fit = el.pca(table.set_axis(names, axis=1).assign(group=names * 3), 2)
    ax = el.plot.biplot(fit)
    assert len(set(legend(ax))) == 4 and len(set(labels(ax)[:4])) == 4
    assert len(set(labels(ax)[4:])) == 12 and len(set(labels(el.plot.circle(fit)))) == 4
    for figure in (el.plot.loadings, el.plot.contributions):
        _, ax = plt.subplots(figsize=(3, 1.2))
        assert len({text.get_text() for text in figure(fit, ax).get_yticklabels()}) == 4


def test_private_columns_reach_no_figure(tmp_path):
    table = LAB.assign(
        salary=np.arange(40) * 1000.5, email=[f"p{at}@example.org" for at in range(40)]
    )
    table.insert(0, "comment", ["secret one", "secret two", "secret three"] + [None] * 37)
    fit = el.pca(table, 2, exclude=["salary", "condition"], id="sample_id")
    for data in (None, table):
        assert legend(el.plot.scores(fit, data=data))[0] == "day 1"
        for option in ("color", "shape"):
            with pytest.raises(el.EigenlensError, match="is excluded"):
                el.plot.scores(fit, data=data, **{option: "salary"})
        for color in ("email", table["email"]):
            with pytest.raises(el.EigenlensError, match="do not repeat"):
                el.plot.scores(fit, data=data, color=color)
    text = "".join(x.read_text() for x in el.plot.save_figures(fit, tmp_path, format="svg"))
    assert "day 5" in text and not any(word in text for word in ("treated", "secret", "@example"))


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"color": "many"}, "too-many-groups"),
        ({"shape": "twenty"}, "too-many-groups"),
        ({"shape": "a"}, "too-many-groups"),
        ({"color": "secret"}, "excluded-column"),
    ],
)
def test_columns_are_checked_before_a_fit(options, code):
    frame = pd.DataFrame(planted(400, [2, 1]), columns=["a", "b"]).assign(
        many=[f"g{at % 200}" for at in range(400)],
        twenty=[f"g{at % 20}" for at in range(400)],
        secret=["x", "y"] * 200,
    )
    table = open_table(frame, Options(exclude=["secret"]))
    check_columns(table, color="twenty")
    check_columns(table, color="a")
    with pytest.raises(el.EigenlensError) as raised:
        check_columns(table, **options)
    assert raised.value.code == code
    with pytest.raises(el.EigenlensError, match="Did you mean 'twenty'"):
        check_columns(table, shape="twnety")


def test_labels_name_all_rows_or_none_or_the_outermost_or_some():
    assert set(visible_labels(el.plot.biplot(STATES_FIT))) == {*STATES.index, *STATES}
    assert labels(el.plot.biplot(STATES_FIT, labels=False)) == labels(el.plot.circle(STATES_FIT))
    outermost = (STATES_FIT.standard_scores**2).sum(axis=1).nlargest(3).index
    assert labels(el.plot.scores(STATES_FIT, labels=3)) == list(outermost)
    assert labels(el.plot.scores(STATES_FIT, labels="Ohio")) == ["Ohio"]
    ax = el.plot.scores(STATES_FIT, labels=["Ohio", "Texas"])
    assert_apart(ax)
    assert visible_labels(ax) == ["Ohio", "Texas"]


def test_a_label_that_was_asked_for_is_drawn_without_room():
    _, ax = plt.subplots(figsize=(2, 2))
    el.plot.biplot(STATES_FIT, ax, labels=True, arrows=True)
    assert set(visible_labels(ax)) == {*STATES.index, *STATES}


def test_a_row_that_was_asked_for_is_kept_from_a_long_table():
    rows = planted(120_000, [4, 2, 1])
    fit = el.pca(rows, 2, scores=False)
    wanted = [7, 61_234, 119_999]
    ax = el.plot.scores(fit, data=np.array_split(rows, 12), labels=wanted)
    assert visible_labels(ax) == list(map(str, wanted))
    np.testing.assert_allclose(marks(ax), fit.transform(rows[wanted]))
    with pytest.raises(el.EigenlensError, match="at most 2,000"):
        el.plot.scores(fit, data=rows, labels=True)


@pytest.mark.parametrize("figure", [el.plot.biplot, el.plot.circle])
def test_arrows_are_all_variables_or_none_or_the_strongest_or_some(figure):
    names = [f"Species number {at}" for at in range(44)]
    fit = el.pca(pd.DataFrame(latent(70, 44), columns=names), 2)
    strongest = list((fit.loadings**2).sum(axis=1).nlargest(44).index)
    for arrows, wanted in ((None, 12), (True, 44), (False, 0), (20, 20)):
        ax = figure(fit, arrows=arrows)
        assert visible_labels(ax) == strongest[:wanted] and len(tips(ax)) == wanted
    assert visible_labels(figure(fit, arrows=strongest[-1:])) == strongest[-1:]


def test_extra_rows_join_the_map_without_displacing_it():
    fit = el.pca(STATES[:47], 2)
    ax = el.plot.scores(fit, extra=STATES[47:])
    np.testing.assert_allclose(in_order(marks(ax)), in_order(fit.transform(STATES)))
    assert set(labels(ax)) == set(STATES.index) and "3 extra rows" in caption(ax)
    assert labels(el.plot.scores(fit, extra=STATES[47:], labels="Wyoming")) == ["Wyoming"]
    assert legend(el.plot.biplot(LAB_FIT, extra=LAB[:2]))[-1] == "Extra rows"


def test_a_second_map_on_the_same_axes_keeps_the_first_in_view():
    fit = el.pca(STATES[:47], 2)
    ax = el.plot.scores(fit, el.plot.scores(fit), data=STATES[47:])
    assert ax.viewLim.count_contains(marks(ax)) == 50 and len(marks_by_look(ax)) == 2
    assert_apart(ax)


def test_a_palette_is_a_list_or_a_mapping_or_a_colour_map():
    by_level = {"treated": "b", "control": "r", "spare": "k"}
    for palette in (["#ff0000", (0, 0, 1), "k"], by_level, pd.Series(by_level)):
        ax = el.plot.scores(LAB_FIT, palette=palette)
        assert colors(ax) == ["#ff0000", "#0000ff"]
        assert {to_hex(color) for color, _ in marks_by_look(ax)} == set(colors(ax))
    assert colors(el.plot.scores(LAB_FIT, palette="Set2")) == ["#66c2a5", "#fc8d62"]
    ax = el.plot.scores(LAB_FIT, color=LAB["a"], palette="magma")
    assert [x.get_cmap().name for x in ax.collections if x.get_array() is not None] == ["magma"]
    assert [to_hex(x) for x, _ in marks_by_look(el.plot.scores(STATES_FIT, palette="gray"))] == [
        "#808080"
    ]


@pytest.mark.parametrize("name", ["scree", "biplot", "circle", "loadings", "outliers"])
def test_the_caption_can_go_or_be_replaced(name):
    figure = getattr(el.plot, name)
    ax = figure(STATES_FIT, caption=False)
    assert not any(text.get_visible() for text in ax.texts if text.get_gid() == "caption")
    ax = figure(STATES_FIT, caption="Costs of $5 to $^")
    assert_apart(ax)
    assert caption(ax) == "Costs of $5 to $^"


def test_a_group_too_small_for_an_ellipse_is_named():
    ax = el.plot.scores(LAB_FIT, color=["rare"] * 4 + ["common"] * 36)
    assert len(ax.patches) == 1 and "'rare' is too small" in caption(ax)
    ax = el.plot.scores(el.pca(LAB[:6], 2), color="condition")
    assert not ax.patches and "too small for ellipses" in caption(ax)


@pytest.mark.parametrize("rotate", [None, "oblimin"])
def test_the_models_ellipse_holds_its_share_of_new_rows(rotate):
    rng, inside = np.random.default_rng(0), []
    mixing = np.array([[2, 2, 2, 1, 1, 1], [0, 0, 0, 1.5, 1.5, 1.5]])
    for _ in range(12):
        rows = rng.standard_normal((1060, 2)) @ mixing + 0.2 * rng.standard_normal((1060, 6))
        fit = el.pca(rows[:60], 2, rotate=rotate)
        (ellipse,) = (
            x for x in el.plot.scores(fit, ellipses="model").patches if type(x) is Polygon
        )
        inside.append(ellipse.get_path().contains_points(fit.transform(rows[60:])).mean())
    assert np.mean(inside) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"labels": ["Ohoi"]}, "Did you mean 'Ohio'"),
        ({"labels": -1}, "a count or some names"),
        ({"arrows": "murdr"}, "Did you mean 'Murder'"),
        ({"shape": STATES["Murder"]}, "at most 10 groups"),
        ({"color": ["a", "b"] * 25, "palette": ["red"]}, "1 colour, for 2 groups"),
        ({"color": ["a", "b"] * 25, "palette": {"a": "red"}}, "no colour for 'b'"),
        ({"palette": ["redd"]}, "no colour"),
        ({"palette": 5}, "no colour"),
        ({"palette": "virdis"}, "colour maps"),
        ({"caption": 3}, "True, False or your own"),
    ],
)
def test_a_bad_option_has_a_plain_reason(options, reason):
    with pytest.raises(el.EigenlensError, match=reason):
        el.plot.biplot(STATES_FIT, **options)


def test_saved_figures_take_shape_labels_and_arrows(tmp_path):
    options = {"shape": "batch", "labels": ["S17"], "arrows": ["b"]}
    el.plot.save_figures(LAB_FIT, tmp_path, format="svg", **options)
    text = (tmp_path / "biplot.svg").read_text()
    assert all(f"<!-- {word} -->" in text for word in ("S17", "b", "day 5", "treated"))
    assert not any(f"<!-- {word} -->" in text for word in ("S18", "a"))


def test_the_command_refuses_a_bad_colour_before_it_fits(tmp_path):
    LAB.to_csv(tmp_path / "lab.csv", index=False)
    outputs = ["--figures", tmp_path / "figures", "--save", tmp_path / "model"]
    for flags, reason in (
        (["--color", "batch", "--exclude", "batch"], "--supplementary batch"),
        (["--shape", "sample_id"], "--shape has 40 different values"),
    ):
        ended = command("fit", tmp_path / "lab.csv", *outputs, *flags)
        assert ended.code == 2 and not ended.out and reason in " ".join(ended.err.split())
    assert [path.name for path in tmp_path.iterdir()] == ["lab.csv"]


def test_a_fitted_categorical_column_gives_colours_and_shapes():
    options = {"mixed": True, "categorical": "dose"}
    table = LAB.assign(dose=np.resize(np.arange(12), 40))
    check_columns(open_table(table, Options(**options)), color="dose", shape="batch")
    fit = el.pca(table, 2, **options)
    for data in (None, table):
        ax = el.plot.scores(fit, data=data, color="condition", shape="batch")
        assert_grouped(ax, fit.scores, LAB["condition"], LAB["batch"])
        assert "means of the 12 groups" in caption(el.plot.scores(fit, data=data, color="dose"))
