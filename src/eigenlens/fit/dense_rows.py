"""All the rows as one array, for the estimators that need them at once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats, is_sparse, materialised, on_device, to_host
from eigenlens.data.stream import HELD_CELLS
from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.pairs import check_cells
from eigenlens.linalg.measure import moments_of, refuse_infinity
from eigenlens.notes import Note
from eigenlens.options import Options


class DenseRows(NamedTuple):
    block: Block  # in float64, on the host
    gaps: Floats  # the count in each column
    notes: tuple[Note, ...]


def dense_rows(source: Source, options: Options) -> DenseRows:
    assert source.in_memory
    block = source.block
    if is_sparse(block.values) and len(block) * source.n_columns > HELD_CELLS:
        raise InputError(
            "too-large-to-densify",
            "Robust, ordinal and imputing fits do not combine with a sparse matrix of over "
            "{limit:,} cells, as they need it dense. Leave the option out, or fill the gaps.",
            limit=HELD_CELLS,
        )
    notes = (Note("copied-to-host"),) if on_device(block.values) else ()
    checks.check_rows(len(block), " without gaps")
    checks.check_count(options, source.n_rows, source.n_columns)
    values = np.ascontiguousarray(to_host(materialised(block.values)), np.float64)
    block = replace(block, values=values)
    if np.isfinite(values).all():
        return DenseRows(block, np.zeros(source.n_columns, int), notes)
    refuse_infinity(block)
    if options.missing == "raise":
        moments_of(MemorySource(block), np.float64, cross=False)  # which names the cell
    gaps = np.count_nonzero(np.isnan(values), axis=0)
    check_cells(len(block) - gaps, block.variables)
    return DenseRows(block, gaps, notes)


def source_like(original: Source, block: Block) -> MemorySource:
    """A float64 copy of some rows as a source, which is no more precise than what it copies."""
    source = MemorySource(block)
    source.progress, source.precision, source.uniform = original.progress, original.precision, False
    return source
