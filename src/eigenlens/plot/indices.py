"""Choosing among rows and variables."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Floats
from eigenlens.names import shortened

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
_ALL_COMPARED = 5000  # names; of more, only those that are drawn are kept distinct


def largest(values: Floats, count: int) -> Indices:
    """The places of the largest values, the largest first."""
    some = np.arange(len(values))
    if count < len(values):
        some = np.argpartition(-values, count)[:count]
    return some[np.argsort(-values[some], kind="stable")]


def outermost(scores: Floats, count: int) -> Indices:
    """The rows that lie furthest from the origin, in standard deviations."""
    squares = scores**2
    return largest(squares @ (1 / np.maximum(squares.mean(axis=0), np.finfo(float).tiny)), count)


def labels_for(names: Sequence[Hashable], chosen: Indices, width: int) -> list[str]:
    """Short labels for some of the names. None could be taken for another name, drawn or not."""
    if len(names) > _ALL_COMPARED:
        return shortened((names[j] for j in chosen), width)
    labels = shortened(names, width)
    return [labels[j] for j in chosen]
