"""Regularised iterative PCA: the ordinary estimate of the table with its gaps filled."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats
from eigenlens.fit.dense_rows import DenseRows, dense_rows, source_like
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.pairwise import gap_note
from eigenlens.fit.pearson import pearson
from eigenlens.fit.selection import select, solve
from eigenlens.notes import Note
from eigenlens.stats.imputation import impute


class Imputation(NamedTuple):
    block: Block
    noise: float
    components: int  # that filled the gaps

    def note(self, rows: DenseRows) -> Note:
        n, names = len(self.block), self.block.variables
        return gap_note("gaps-imputed", rows.gaps, n, names, components=self.components)


def imputed(source: Source, spec: Specification) -> Estimate:
    rows = dense_rows(source, spec.options)
    filled = fill_gaps(rows.block, rows.block.weights, spec)
    estimate = pearson(source_like(source, filled.block), spec)
    # With that noise, filling from the model gives the cells that were fitted.
    same = spec.options.n_components == filled.components < estimate.max_rank
    noise = filled.noise if same else None
    return estimate.noting(*rows.notes, filled.note(rows), missing="impute", imputation_noise=noise)


def fill_gaps(block: Block, weights: Floats | None, spec: Specification) -> Imputation:
    options, values = spec.options, block.values
    k = options.n_components
    if not isinstance(k, int):  # then a first fit, with the means in the gaps, decides
        rough = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
        first = spec._replace(options=replace(options, n_components=k or "auto"), keep_matrix=True)
        source = MemorySource(replace(block, values=rough, weights=weights))
        k = select(solve(pearson(source, first), first)).k
    values, noise = impute(values, k, center=options.center, scale=options.scale, weights=weights)
    return Imputation(replace(block, values=values), noise, k)
