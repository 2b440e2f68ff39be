"""Spearman's and polychoric correlations."""

import numpy as np

from eigenlens.data.source import Source
from eigenlens.data.storage import Floats
from eigenlens.fit.dense_rows import dense_rows, source_like
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.pairwise import estimate_by_pairs
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.scaling import Scaling
from eigenlens.stats.ordinal import spearman
from eigenlens.stats.polychoric import polychoric


def ordinal(source: Source, spec: Specification) -> Estimate:
    block, gaps, notes = dense_rows(source, spec.options)
    kind = spec.options.correlation
    moments = moments_of(source_like(source, block), np.float64, bool(gaps.any()), pairwise=True)

    def correlations(_: Moments, scaling: Scaling) -> Floats:
        varying = np.sign(scaling.multipliers)
        if kind == "spearman":
            matrix = spearman(block.values)
        else:
            matrix = polychoric(block.values, block.variables, block.weights)
        return matrix * varying * varying[:, None]

    return estimate_by_pairs(moments, source.precision, spec, kind, correlations).noting(*notes)
