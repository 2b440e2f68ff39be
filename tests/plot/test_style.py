"""Figures follow the user's Matplotlib style, and fit the width that they are given."""

from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cycler import cycler
from matplotlib.colors import to_hex, to_rgb
from matplotlib.text import Text
from plot.drawn import assert_apart, marks_by_look
from support import dataset

import eigenlens as el
from eigenlens.plot.saving import scree_svg

FIGURES = [
    "scree",
    "biplot",
    "scores",
    "circle",
    "loadings",
    "contributions",
    "residuals",
    "outliers",
]
FIT = el.pca(dataset("iris"), 2)
ITEMS = dataset("bfi").iloc[:200, :12].dropna()
ITEMS.columns = [f"{name} I would rather not be the centre of attention" for name in ITEMS]
ITEMS_FIT = el.pca(ITEMS.assign(site=np.resize(["Northern clinic", "South"], len(ITEMS))), 3)


def texts(ax):
    ax.figure.draw_without_rendering()
    return [text for text in ax.figure.findobj(Text) if text.get_visible() and text.get_text()]


@pytest.mark.parametrize("name", FIGURES)
def test_all_text_follows_the_styles_size_and_colour(name):
    with plt.style.context(["dark_background", {"font.size": 16}]):
        drawn = texts(getattr(el.plot, name)(FIT))
    assert min(text.get_fontsize() for text in drawn) >= 11.9
    in_cells = name in ("loadings", "residuals")
    outside = [text for text in drawn if text.get_in_layout() or not in_cells]
    assert min(np.mean(to_rgb(text.get_color())) for text in outside) > 0.5


def test_colours_follow_the_styles_cycle():
    cycle = ["#ff0000", "#00aa00", "#123456"]
    with plt.rc_context({"axes.prop_cycle": cycler(color=cycle), "axes.labelsize": 13}):
        ax, bars = el.plot.scores(FIT), el.plot.scree(FIT).patches
        plain = el.plot.scores(FIT, color=False)
    assert [to_hex(color) for color, _ in marks_by_look(ax)] == cycle
    assert (
        to_hex(bars[0].get_facecolor()) == to_hex(next(iter(marks_by_look(plain)))[0]) == cycle[0]
    )
    assert ax.xaxis.label.get_fontsize() == 13


@pytest.mark.parametrize("name", FIGURES)
def test_nothing_is_cut_off_or_too_small_at_a_journals_column_width(name):
    with plt.rc_context({"figure.figsize": (3.4, 3)}):
        ax = getattr(el.plot, name)(ITEMS_FIT)
    assert_apart(ax)
    drawn, page = ax.figure.get_tightbbox(), ax.figure.bbox_inches.padded(0.03)
    assert page.width < 3.5 and page.count_contains(drawn.corners()) == 4
    assert min(text.get_fontsize() for text in texts(ax)) >= 6


def test_files_have_the_styles_width(tmp_path):
    with plt.rc_context({"figure.figsize": (3.5, 3), "savefig.dpi": 60}):
        paths = el.plot.save_figures(ITEMS_FIT, tmp_path)
    assert {plt.imread(path).shape[1] for path in paths} <= {209, 210}


def test_the_scree_plot_of_a_notebook_is_valid_and_in_the_default_style():
    usual = scree_svg(FIT)
    with plt.style.context("dark_background"):
        assert scree_svg(FIT) == usual
    assert "Percent of variance" in "".join(ElementTree.fromstring(usual).itertext())


def test_any_name_gives_a_valid_svg(tmp_path):
    table = pd.DataFrame(FIT.scores.to_numpy()[:9], columns=["a\uffff", "b\x00\ufffe"])
    for path in el.plot.save_figures(el.pca(table), tmp_path, format="svg"):
        assert ElementTree.parse(path).getroot().tag.endswith("svg")


def test_a_notebook_shows_the_scree_plot_with_the_tables():
    page = FIT._repr_html_()
    assert page.index("Eigenvalue") < page.index("Percent of variance") < page.index("Loadings")
    assert not plt.get_fignums()
