"""A bounded, fair sample of the fitted rows, drawn block by block without a second pass."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import (
    Array,
    Floats,
    is_sparse,
    take_rows,
    to_host,
)
from eigenlens.data.stream import joined

MOST_ROWS = 10_000
_FEWEST_ROWS = 100  # of a table so wide that _MOST_CELLS would allow fewer
_MOST_CELLS = 1 << 20
_ROWS_A_BLOCK = 256
_SMALL_BLOCK_CELLS = 1 << 15  # taken whole, so that a small table learns the same in any container
# Multiples of an irrational number fill the unit interval evenly and follow no cycle in the data,
# for far less than a random generator for each block would cost.
_GOLDEN, _SILVER = (5**0.5 - 1) / 2, 2**0.5 - 1


class Drawn(NamedTuple):
    """A copy of m rows of one block, drawn in consecutive pairs to show their autocorrelation."""

    positions: Floats  # (m,) in the block
    keys: Floats  # (m,) a uniform number for each pair: the rows under any one are a fair sample
    values: Array
    weights: Floats | None

    def under(self, key: float) -> "Drawn":
        rows = np.flatnonzero(self.keys < key)
        weights = None if self.weights is None else self.weights[rows]
        return Drawn(self.positions[rows], self.keys[rows], self.values[rows], weights)


class Sample(NamedTuple):
    """The rows of some blocks whose keys are under `share`."""

    share: float
    pieces: list[Drawn]

    @classmethod
    def of(cls, block: Block, most: int) -> "Sample":
        # Offset by the first row, since a block does not know its place in the table.
        first = np.ascontiguousarray(to_host(take_rows(block.values, slice(0, 1))))
        offset = crc32(first.tobytes()) / 2**32
        positions = paired_positions(len(block), min(most, _most_rows(block.values)), offset)
        share = len(positions) / len(block)
        keys = share * ((np.arange(len(positions)) // 2 * _SILVER + offset) % 1)
        values = take_rows(block.values, positions)
        weights = None if block.weights is None else block.weights[positions]
        values = values if is_sparse(values) else to_host(values)
        return cls(share, [Drawn(positions, keys, values, weights)])

    def merged(self, other: "Sample") -> "Sample":
        share = min(self.share, other.share)
        pieces = [*self._under(share), *other._under(share)]
        held = sum(len(piece.keys) for piece in pieces)
        if pieces and held > _most_rows(pieces[0].values):
            share /= 2
            pieces = Sample(1.0, pieces)._under(share)
        return Sample(share, pieces)

    def _under(self, share: float) -> list[Drawn]:
        if share == self.share:
            return self.pieces
        thinned = (piece.under(share) for piece in self.pieces)
        return [piece for piece in thinned if len(piece.keys)]

    def block(self, variables: Sequence[Any]) -> Block:
        return joined([Block(piece.values, variables, piece.weights) for piece in self.pieces])


def paired_positions(n: int, most: int, offset: float = 0) -> Floats:
    """The positions of all n rows, or of two consecutive ones from each of `most` / 2 stretches."""
    if n <= most:
        return np.arange(n)
    stretches = np.arange(most // 2 + 1)
    edges = stretches * n // (most // 2)
    places = (stretches[1:] * _GOLDEN + offset) % 1
    firsts = edges[:-1] + (places * (np.diff(edges) - 1)).astype(np.intp)
    return np.column_stack([firsts, firsts + 1]).ravel()


def _most_rows(values: Array) -> int:
    """Measuring a sparse row makes it dense, so its width counts and not what it stores."""
    return int(np.clip(_MOST_CELLS // values.shape[1], _FEWEST_ROWS, MOST_ROWS))


def sample_of_block(block: Block) -> Sample:
    """A kernel for a stream, whose results `Sample.merged` joins."""
    small = len(block) * block.values.shape[1] <= _SMALL_BLOCK_CELLS
    return Sample.of(block, MOST_ROWS if small else max(_ROWS_A_BLOCK, len(block) // 64))
