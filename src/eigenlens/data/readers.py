"""Each kind of input as pieces: some of its rows, with all their columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from eigenlens.data.adapters import Piece, as_piece, as_rows, length_of, locator
from eigenlens.data.annotated import from_anndata, from_array_file, is_anndata
from eigenlens.data.file_table import FileTable
from eigenlens.data.files import Files
from eigenlens.data.frames import SAMPLE_ROWS, Frame
from eigenlens.data.polars_frames import FileFrame
from eigenlens.data.source import Locator, row_number, shifted
from eigenlens.data.storage import is_sparse, on_device
from eigenlens.data.stream import SMALL_CELLS, emptying, locator_among
from eigenlens.data.type_hints import Purpose
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.raw import batch_rows
from eigenlens.notes import Note

Pieces = Iterator[tuple[Piece, Locator]]

_PARSE_COST = 2e-8  # seconds a cell; keeps the plan from reading a file many times
_DISK_COST = 2e-9
_BACKED_ROWS = 5000  # read at once from a sparse matrix on disk


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "to_delayed")


def is_blocks(data: Any) -> bool:
    """Whether `data` is an iterable of blocks of rows, and not itself a table."""
    if isinstance(data, list | tuple):
        return bool(data) and len(getattr(data[0], "shape", None) or np.shape(data[0])) == 2
    table_like = ("shape", "__array__", "collect_schema")
    return (
        isinstance(data, Iterable)
        and not isinstance(data, Mapping | str | bytes)
        and not any(hasattr(data, name) for name in table_like)
    )


class Reader:
    """The rows of one input, in order."""

    single = False  # it is one piece, in memory
    one_shot = False
    from_file = False
    size = 0  # in bytes, of a file
    pass_cost = 0.0
    notes: Sequence[Note] = ()  # complete after a pass

    def pieces(self) -> Pieces:
        """One pass. A bad cell of a file is a gap in it, and is told by `problems` at the end."""
        raise NotImplementedError

    def checked(self, pieces: Pieces) -> Pieces:
        """The pieces of a pass, or an error that lists its problems."""
        return pieces

    def problems(self) -> list[InputError]:
        return []

    def share_read(self) -> float | None:
        return None


class _OnePiece(Reader):
    single = True

    def __init__(self, piece: Piece) -> None:
        self._piece = piece

    def pieces(self) -> Pieces:
        return iter([(self._piece, locator(self._piece))])


class _ArrayFileReader(_OnePiece):
    from_file = True

    def __init__(self, file: ArrayFile) -> None:
        values = as_piece(file.values)
        bare = file.columns is None and file.annotations is None
        super().__init__(values if bare else from_array_file(file, values))
        self.notes = file.notes


class _FileReader(Reader):
    from_file = True
    pass_cost = _PARSE_COST

    def __init__(self, file: FileTable) -> None:
        self._file, self._done = file, 0
        self.notes, self.size = file.notes, file.size

    def pieces(self) -> Pieces:
        for batch in self._file.scan(self._advance):
            yield FileFrame(batch.frame, self._file.row_names), batch.locate

    def _advance(self, done: int) -> None:
        self._done = done

    def checked(self, pieces: Pieces) -> Pieces:
        return self._file.checked(pieces)

    def problems(self) -> list[InputError]:
        return self._file.problems

    def share_read(self) -> float:
        return self._done / max(self.size, 1)


class _BackedReader(Reader):
    """An AnnData whose matrix is on disk, and stored by rows."""

    pass_cost = _DISK_COST

    def __init__(self, data: Any) -> None:
        self._data, self._done = data, 0

    def pieces(self) -> Pieces:
        n, p = self._data.shape
        step = _BACKED_ROWS if hasattr(self._data.X, "format") else batch_rows(p)
        for start in range(0, n, step):
            piece = from_anndata(self._data, as_piece, slice(start, min(start + step, n)))
            self._done = start + len(piece)
            yield piece, locator(piece)

    def share_read(self) -> float:
        return float(self._done / self._data.shape[0])


class _BlockReader(Reader):
    def __init__(self, blocks: Iterable[Any]) -> None:
        self._blocks, self.one_shot = blocks, isinstance(blocks, Iterator)

    def pieces(self) -> Pieces:
        # Only a list is known to hold its blocks: anything else may refill one buffer.
        reused = not isinstance(self._blocks, list | tuple)
        start, first = 0, None
        for each in self._blocks:
            piece = as_piece(as_rows(each)[0])
            first = first or _form(piece)
            _check_alike(first, piece, start)
            rows = range(start, start + length_of(piece))
            yield _own_copy(piece) if reused else piece, partial(shifted, row_number, rows)
            start = rows.stop


def _own_copy(piece: Piece) -> Piece:
    if isinstance(piece, Frame):
        return piece.owned()
    if on_device(piece):
        return piece * 1
    return piece.copy() if is_sparse(piece) else np.array(piece)


def _form(piece: Piece) -> tuple[str, Any]:
    """What must be the same in every block: its kind, and its columns."""
    if isinstance(piece, Frame):
        return "a frame of " + ("Polars" if piece.index() is None else "pandas"), set(piece.names())
    return "a tensor" if on_device(piece) else "an array", range(piece.shape[1])


def _check_alike(first: tuple[str, Any], piece: Piece, start: int) -> None:
    kind, columns = _form(piece)
    if (kind, columns) != first:
        raise InputError(
            "blocks-differ",
            "The block at {where} is {kind} with {width:count column}, and the first is "
            "{first_kind} with {first_width:,}. Give every block the same kind and columns"
            + (": only one has {names:list}." if kind == first[0] else "."),
            where=row_number(start),
            kind=kind,
            width=len(columns),
            first_kind=first[0],
            first_width=len(first[1]),
            names=sorted(set(columns) ^ set(first[1]), key=str),
        )


def reader_of(data: Any, purpose: Purpose, watch_codes: bool) -> Reader:
    """The reader of any input but Dask's, whose rows never come here."""
    if type(data) is not np.ndarray:
        if isinstance(data, Files):
            file = data.open(purpose, watch_codes)
            return _ArrayFileReader(file) if isinstance(file, ArrayFile) else _FileReader(file)
        if is_anndata(data) and data.isbacked and getattr(data.X, "format", "csr") == "csr":
            return _BackedReader(data)
        if is_blocks(data):
            return _BlockReader(data)
    return _OnePiece(as_piece(data))


def first_pieces(pieces: Pieces) -> tuple[Piece, Locator, Pieces]:
    """Enough of the first rows to infer a schema from, and the whole pass again."""
    held = list(islice(pieces, 1))
    if not held:
        raise InputError(
            "no-rows", "The data has no rows. Check that the iterator is not already used up."
        )
    top, locate = held[0]
    if isinstance(top, Frame):
        rows = len(top)
        enough = min(SAMPLE_ROWS, SMALL_CELLS // max(len(top.names()), 1))
        while rows < enough and (more := next(pieces, None)):
            held.append(more)
            rows += len(more[0])
        if len(held) > 1:
            top = top.followed_by([piece for piece, _ in held[1:]])
            locate = locator_among([(len(piece), own) for piece, own in held])
    return top, locate, chain(emptying(held), pieces)
