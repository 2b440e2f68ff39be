"""Numbers as a few wide ranges, so that a map can be coloured by them without holding them."""

from itertools import pairwise

import numpy as np

from eigenlens.data.storage import Floats

MOST_BINS = 5


def edges_of(values: Floats) -> list[float]:
    """Round numbers that cut the values into bins of about equal size, each from its edge up.

    Every bin holds at least two different values, since a bin of one would give that value away.
    So answers on a five-point scale get two bins, and yes or no gets no edge at all.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    bins = min(MOST_BINS, len(distinct) // 2)
    below = np.cumsum(counts) - counts  # the rows under each distinct value
    edges, start = [], 0
    for step in range(1, bins):
        nearest = int(np.argmin(np.abs(below - counts.sum() * step / bins)))
        start = min(max(nearest, start + 2), len(distinct) - 2 * (bins - step))
        edges.append(_roundest(float(distinct[start - 1]), float(distinct[start])))
    return edges


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits that is over `low`, and not over `high`."""
    middle = low / 2 + high / 2
    candidates = (float(f"{x:.{digits}g}") for digits in range(1, 18) for x in (middle, high))
    return next(x for x in candidates if low < x <= high)


def labels_of(edges: list[float]) -> list[str]:
    """One for each bin. The outer ones are open, and so do not tell the least or greatest value."""
    texts = [f"{edge:z,.10g}" for edge in edges]
    inner = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *inner, f"{texts[-1]} or more"]
