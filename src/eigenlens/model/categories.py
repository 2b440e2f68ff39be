"""What a fit says of whole columns, and of the levels of the categorical ones."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.notes import Note

_RARE_SHARE = 0.02
_RARE_ROWS = 3


def fitted_column_names(model: Model) -> Sequence[Hashable]:
    """The fitted columns: the numbers, and then the categorical ones."""
    return model.preparation.columns if model.preparation.categories else model.variables


def squared_loadings(model: Model) -> Floats:
    """(columns, k) With each component, r² of a number and η² of a categorical column.

    η² = Σ share · (the level's mean standard score)², which in an indicator's correlation r with
    the component is Σ (1 - share) r².
    """
    preparation, squares = model.preparation, model.correlations**2
    if not preparation.categories:
        return squares
    assert preparation.weights is not None
    squares *= (preparation.weights / preparation.given_weights)[:, None]
    firsts = np.flatnonzero(np.diff(preparation.column_of, prepend=-1))
    return np.add.reduceat(squares, firsts)


def level_scores(model: Model) -> Floats:
    """(levels, k) The mean scores of each level's rows.

    Without missing values they follow from the covariance of the level's indicator.
    """
    if model.level_means is not None:
        return model.reported(model.level_means)
    categories, n = model.preparation.categories, model.n_effective
    if not categories or n is None:
        return np.empty((0, model.k))
    shares = np.concatenate([each.shares for each in categories])
    deviations = model.scaling.deviations[-len(shares) :, None]
    covariances = model.correlations[-len(shares) :] * deviations * np.sqrt(model.variances)
    return np.asarray(covariances * (n - model.options.ddof) / n / shares[:, None])


def rare_level_notes(model: Model) -> Iterator[Note]:
    """A level's weight is the inverse of its share, so a few rows can make a component."""
    preparation = model.preparation
    if not preparation.categories or model.n_effective is None:
        return
    shares = np.concatenate([category.shares for category in preparation.categories])
    limit = max(_RARE_SHARE, min((_RARE_ROWS + 0.5) / model.n_effective, 0.1))
    squares = model.pattern[:, :5] ** 2
    parts = (squares / squares.sum(axis=0))[preparation.n_numbers :] * (shares < limit)[:, None]
    for name, part in zip(model.names, parts.T, strict=False):
        order = np.argsort(-part, kind="stable")
        half = order[: np.searchsorted(np.cumsum(part[order]), 0.5) + 1]
        # In a column of very many levels all are rare, but together they are not few rows.
        if part.sum() > 0.5 and shares[half].sum() < 0.15:
            levels = [preparation.level_labels[j] for j in order if part[j] >= part.max() / 4]
            yield Note("rare-levels", component=name, levels=levels, share=float(part.sum()))
            return
