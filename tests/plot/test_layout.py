"""Figures as they are rendered: measured on the page, and saved as files."""

import pickle

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from plot.drawn import assert_apart
from sklearn.datasets import load_breast_cancer
from support import DECATHLON, dataset, planted

import eigenlens as el

FIGURES = [name for name in el.plot.__all__ if name != "save_figures"]
MARKUP = [r"$\bad{$", "<b>x</b>", "_hidden", "Долгота", "a very long name " * 9]
DECATHLON_FIT = el.pca(dataset("decathlon"), 4, supplementary=["Rank", "Points"])
CANCER_FIT = el.pca(load_breast_cancer(as_frame=True).data, 5, rotate="varimax")


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.parametrize("fit", [DECATHLON_FIT, CANCER_FIT], ids=["decathlon", "cancer"])
def test_no_texts_overlap_at_any_size_and_maps_have_equal_scales(fit, name):
    ax = getattr(el.plot, name)(fit)
    for change in ({}, {"size_inches": (5, 4.6), "dpi": 170}):
        ax.figure.set(**change)
        assert_apart(ax)
        if name in ("biplot", "scores", "circle"):
            across, up = np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0]
            assert across == pytest.approx(up, rel=1e-6)


def test_labels_without_room_go_and_the_figure_says_so():
    figure, ax = plt.subplots(figsize=(3, 2.5))
    assert el.plot.biplot(DECATHLON_FIT, ax) is ax
    labels = [text for text in ax.texts if text.get_gid() == "label"]
    assert_apart(ax)
    count = sum(text.get_visible() for text in labels)
    assert 0 < count < 39 and labels[0].get_visible()
    assert f"{count} of 39 labels shown" in [text.get_text() for text in ax.texts]
    figure.set_size_inches(8, 7)
    assert_apart(ax)
    assert all(text.get_visible() for text in labels)
    assert not any("labels shown" in text.get_text() for text in ax.texts)


def test_a_figure_survives_pickling():
    assert_apart(pickle.loads(pickle.dumps(el.plot.biplot(DECATHLON_FIT))))


def test_names_stay_text_and_no_setting_changes(tmp_path):
    rows = [f"${i}^$" for i in range(10)]
    table = pd.DataFrame(planted(10, [5, 3, 2, 1, 1]), rows, MARKUP)
    table["$_$"] = MARKUP[:3:2] * 5
    fit, before = el.pca(table, 2), matplotlib.rcParams.copy()
    assert len(el.plot.save_figures(fit, tmp_path, format="svg", data=table)) == 8
    ax = el.plot.biplot(fit)
    assert_apart(ax)  # a bad formula would have raised
    assert {*MARKUP[:4], *rows} <= {text.get_text() for text in ax.texts}
    assert [text.get_text() for text in ax.get_legend().get_texts()] == MARKUP[:3:2]
    assert matplotlib.rcParams == before


@pytest.mark.parametrize(("format", "magic"), [("png", b"PNG"), ("svg", b"xml"), ("pdf", b"PDF")])
def test_saved_figures_repeat_to_the_byte(tmp_path, format, magic):
    fit = el.pca_from_matrix([[1, 0.5], [0.5, 1]])
    first, second = (el.plot.save_figures(fit, tmp_path / x / "new", format=format) for x in "ab")
    assert [path.stem for path in first] == ["scree", "circle", "loadings", "contributions"]
    for one, other in zip(first, second, strict=True):
        assert one.read_bytes() == other.read_bytes() and magic in one.read_bytes()[:8]
    assert sorted(first[0].parent.iterdir()) == sorted(first)


def test_a_figure_left_by_another_fit_is_named_and_kept(tmp_path):
    for name in ("outliers.svg", "scree.svg", "mine.svg"):
        (tmp_path / name).write_text("old")
    with pytest.warns(el.EigenlensWarning, match="still holds 'outliers.svg', which"):
        el.plot.save_figures(el.pca_from_matrix([[1, 0.5], [0.5, 1]]), tmp_path, format="svg")
    assert (tmp_path / "outliers.svg").read_text() == "old"


def test_a_few_long_names_take_two_lines_round_the_circle():
    names = [f"Q{at}. My manager gives me useful feedback" for at in range(14)]
    rows = planted(50, [4, 1, 1], p=14) + 9 * np.random.default_rng(0).normal(size=(50, 1))
    ax = el.plot.circle(el.pca(pd.DataFrame(rows, columns=names), 2))
    assert_apart(ax)
    labels = [x.get_text() for x in ax.texts if x.get_gid() == "label" and x.get_visible()]
    assert {label.replace("\n", " ") for label in labels} == set(names)


def test_bad_requests_write_nothing(tmp_path):
    for options, reason in (({"format": "bmp"}, "'png', 'svg'"), ({"color": "no"}, "no column")):
        with pytest.raises(el.EigenlensError, match=reason):
            el.plot.save_figures(DECATHLON_FIT, tmp_path / "new", **options)
    assert not list(tmp_path.iterdir())
    with pytest.raises(el.EigenlensError, match="cannot be made"):
        el.plot.save_figures(DECATHLON_FIT, DECATHLON)
