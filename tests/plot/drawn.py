"""What a figure holds."""

from itertools import combinations

import numpy as np
from matplotlib.patches import FancyArrowPatch


def labels(ax):
    return [text.get_text() for text in ax.texts if text.get_gid() == "label"]


def caption(ax):
    return next(text.words for text in ax.texts if text.get_gid() == "caption")


def marks(ax):
    drawn = [each for each in ax.collections if type(each).__name__ == "PathCollection"]
    return np.vstack([each.get_offsets() for each in drawn])


def tips(ax):
    return np.array([each._posA_posB[1] for each in ax.patches if type(each) is FancyArrowPatch])


def in_order(points):
    points = np.asarray(points)
    return points[np.argsort(points[:, 0])]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_apart(ax):
    ax.figure.draw_without_rendering()
    fixed = [
        x for x in ("x", "y") if type(getattr(ax, f"{x}axis").major.locator).__name__[0] == "F"
    ]
    ticks = [text for x in fixed for text in getattr(ax, f"get_{x}ticklabels")()]
    texts = [text for text in (*ax.texts, *ticks) if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.1)) for text in texts]
    assert not [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]
    for text in texts:
        if text.get_gid() == "label":
            assert ax.bbox.padded(0.5).count_contains(text.get_window_extent().corners()) == 4


def visible_labels(ax):
    ax.figure.draw_without_rendering()
    return [
        text.get_text() for text in ax.texts if text.get_gid() == "label" and text.get_visible()
    ]


def marks_by_look(ax):
    """The places of the marks, for each pair of a colour and a shape."""
    drawn = [each for each in ax.collections if type(each).__name__ == "PathCollection"]
    return {
        (tuple(each.get_facecolor()[0, :3]), each.get_paths()[0].vertices.tobytes()): np.asarray(
            each.get_offsets()
        )
        for each in drawn
    }
