"""Set aside what a model's limits will be learned from: its scores, or a sample of its rows.

The learning itself waits until limits are first asked for, which for most fits is never.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from eigenlens.data.source import Block, Relay, Source, T
from eigenlens.data.storage import (
    Array,
    Floats,
    is_sparse,
    stacked,
    stored_cells,
    take_rows,
    to_host,
)
from eigenlens.data.table import Table
from eigenlens.model.calibration import OwnRows, calibrate, measured
from eigenlens.model.deferred import Deferred
from eigenlens.model.model import Model
from eigenlens.model.outliers import distances_from_scores
from eigenlens.model.rows import Rows
from eigenlens.stats.tails import Calibration

MOST_ROWS = 10_000
_FEWEST_ROWS = 100  # of a table so wide that _MOST_CELLS would allow fewer
_MOST_CELLS = 1 << 20
_MOST_HELD_CELLS = 1 << 23
_ROWS_A_BLOCK = 256
_SMALL_BLOCK_CELLS = 1 << 15  # taken whole, so that a small table learns the same in any container
# Multiples of an irrational number fill the unit interval evenly and follow no cycle in the data,
# for far less than a random generator for each block would cost.
_GOLDEN, _SILVER = (5**0.5 - 1) / 2, 2**0.5 - 1


class Piece(NamedTuple):
    """A copy of m rows of one block, drawn in consecutive pairs to show their autocorrelation."""

    positions: Floats  # (m,) in the block
    lots: Floats  # (m,) a uniform number for each pair: the rows under any one are a fair sample
    values: Array
    weights: Floats | None

    def under(self, lot: float) -> "Piece":
        rows = np.flatnonzero(self.lots < lot)
        weights = None if self.weights is None else self.weights[rows]
        return Piece(self.positions[rows], self.lots[rows], self.values[rows], weights)


class Sample(NamedTuple):
    """The rows of some blocks whose lots are under `share`."""

    share: float
    pieces: list[Piece]

    @classmethod
    def of(cls, block: Block, most: int) -> "Sample":
        # Offset by the first row, since a block does not know its place in the table.
        first = np.ascontiguousarray(to_host(take_rows(block.values, slice(0, 1))))
        offset = crc32(first.tobytes()) / 2**32
        positions = _pairs(len(block), min(most, _most_rows(block.values)), offset)
        share = len(positions) / len(block)
        lots = share * ((np.arange(len(positions)) // 2 * _SILVER + offset) % 1)
        values = take_rows(block.values, positions)
        weights = None if block.weights is None else block.weights[positions]
        values = values if is_sparse(values) else to_host(values)
        return cls(share, [Piece(positions, lots, values, weights)])

    def merged(self, other: "Sample") -> "Sample":
        share = min(self.share, other.share)
        pieces = [*self._under(share), *other._under(share)]
        held = sum(len(piece.lots) for piece in pieces)
        if pieces and held > _most_rows(pieces[0].values):
            share /= 2
            pieces = Sample(1.0, pieces)._under(share)
        return Sample(share, pieces)

    def _under(self, share: float) -> list[Piece]:
        if share == self.share:
            return self.pieces
        thinned = (piece.under(share) for piece in self.pieces)
        return [piece for piece in thinned if len(piece.lots)]

    def own_rows(self, model: Model) -> OwnRows:
        pieces = self.pieces
        follows = np.concatenate([_follows(piece.positions) for piece in pieces])
        weights = [piece.weights for piece in pieces if piece.weights is not None]
        values = stacked([piece.values for piece in pieces])
        block = Block(values, model.variables, np.concatenate(weights) if weights else None)
        return measured(model, follows, block)


def _pairs(n: int, most: int, offset: float = 0) -> Floats:
    """The positions of all n rows, or of two consecutive ones from each of `most` / 2 stretches."""
    if n <= most:
        return np.arange(n)
    stretches = np.arange(most // 2 + 1)
    edges = stretches * n // (most // 2)
    places = (stretches[1:] * _GOLDEN + offset) % 1
    firsts = edges[:-1] + (places * (np.diff(edges) - 1)).astype(np.intp)
    return np.column_stack([firsts, firsts + 1]).ravel()


def _follows(positions: Floats) -> Floats:
    return np.diff(positions, prepend=-2) == 1


def _most_rows(values: Array) -> int:
    """Measuring a sparse row makes it dense, so its width counts and not what it stores."""
    return int(np.clip(_MOST_CELLS // values.shape[1], _FEWEST_ROWS, MOST_ROWS))


class Sampling(Relay):
    """Draws a sample during a fit's first pass, so that the limits cost no further one."""

    def __init__(self, inner: Source) -> None:
        super().__init__(inner)
        self.n_rows = inner.n_rows
        self.sample: Sample | None = None

    def fold(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T], work: float) -> T:
        if self.sample is not None:
            return self.inner.fold(kernel, merge, work)
        both = self.inner.fold(partial(_with_sample, kernel), partial(_both, merge), work)
        self.n_rows, self.sample = self.inner.n_rows, both[1]
        return both[0]


def _with_sample(kernel: Callable[[Block], T], block: Block) -> tuple[T, Sample]:
    small = len(block) * block.values.shape[1] <= _SMALL_BLOCK_CELLS
    most = MOST_ROWS if small else max(_ROWS_A_BLOCK, len(block) // 64)
    return kernel(block), Sample.of(block, most)


def _both(
    merge: Callable[[T, T], T], first: tuple[T, Sample], second: tuple[T, Sample]
) -> tuple[T, Sample]:
    return merge(first[0], second[0]), first[1].merged(second[1])


def calibrated(model: Model, table: Table, rows: Rows | None, first_pass: Source) -> Model:
    """The model, able to learn its limits."""
    if model.options.correlation != "pearson":
        return model
    if rows is not None and _scores_suffice(model, rows):
        return replace(model, calibrator=Deferred(partial(_from_scores, model, rows)))
    sample = sample_of(table, first_pass)
    if sample is None or not sample.pieces:
        return model
    if sum(stored_cells(piece.values) for piece in sample.pieces) > _MOST_HELD_CELLS:
        learn = partial(calibrate, model, sample.own_rows(model))  # too many to hold on to
    else:
        learn = partial(_from_sample, model, sample)
    return replace(model, calibrator=Deferred(learn))


def sample_of(table: Table, first_pass: Source) -> Sample | None:
    if table.source.in_memory:
        return Sample.of(table.source.block, MOST_ROWS)
    while isinstance(first_pass, Relay):
        if isinstance(first_pass, Sampling):
            return first_pass.sample
        first_pass = first_pass.inner
    return None


def _scores_suffice(model: Model, rows: Rows) -> bool:
    """Scores do not show a row's gaps, nor a Q so small that their rounding hides it."""
    if model.estimation.missing not in (None, "drop"):
        return False
    rounding = np.finfo(rows.block.values.dtype).eps * model.total
    return not 0 < model.discarded < 1e4 * rounding


def _from_scores(model: Model, rows: Rows) -> Calibration:
    scores, lengths = rows.projection
    chosen = _pairs(len(scores), MOST_ROWS)
    weights = None if rows.block.weights is None else rows.block.weights[chosen]
    distances = distances_from_scores(model.eigenvalues, scores[chosen], lengths[chosen])
    return calibrate(model, OwnRows(_follows(chosen), weights, scores[chosen], distances))


def _from_sample(model: Model, sample: Sample) -> Calibration:
    return calibrate(model, sample.own_rows(model))
