"""The mean scores of each fitted level, where missing values keep the loadings from giving them."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from eigenlens.data.adapters import category_codes
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats
from eigenlens.linalg.moments import ratio
from eigenlens.model.model import Model
from eigenlens.model.rows import projector_of
from eigenlens.model.scoring import Projector
from eigenlens.prepare.categories import Category


def with_level_means(model: Model, source: Source) -> Model:
    """It takes a pass over the prepared rows, if it is needed."""
    categories = model.preparation.categories
    filled = model.estimation.fitted_gaps or any(each.gaps for each in categories)
    if not (categories and filled):
        return model
    sums = source.fold(partial(_level_sums, projector_of(model), categories), add, 2 * model.k)
    return replace(model, level_means=ratio(sums[:, 1:], sums[:, :1]))


def _level_sums(projector: Projector, categories: tuple[Category, ...], block: Block) -> Floats:
    """(levels, 1 + k) The weighted sums of a column of ones, and of the scores."""
    terms = np.c_[np.ones(len(block)), projector.project(block).scores]
    if block.weights is not None:
        terms *= block.weights[:, None]
    sums = []
    for category in categories:
        codes, levels = category_codes(block, category.name)
        totals = np.stack([np.bincount(codes + 1, term, len(levels) + 1)[1:] for term in terms.T])
        found = dict(zip(levels, totals.T, strict=True))
        sums += [found.get(level, np.zeros(len(totals))) for level in category.levels]
    return np.array(sums)
