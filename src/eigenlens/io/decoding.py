"""A text file as chunks of UTF-8 that end where a row does."""

import bz2
import codecs
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import chardet
import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.raw import members, reading
from eigenlens.notes import Note

MAX_LINE_BYTES = 32 << 20
SAMPLE_BYTES = 4 << 20  # from which the encoding is detected

# A table has too few letters for more candidates: given all, chardet takes "µg/L" for Thai.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_NOT_TABLES = {
    "JSON": re.compile(rb'\s*(\[\s*(\{|\[\s*[-\d"])|\{\s*"[^"\n]*"\s*:)'),
    "a web page or XML": re.compile(rb"(?i)\s*<(\?xml|!doctype|html|table)\b"),
}
# A quote opens a field only at the field's start; elsewhere it is a character, as in 5" pipe.
_QUOTED = re.compile(rb'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+("|\Z)')
_LINE_END = re.compile(rb"\r\n?|\n")


def _unzipped(raw: IO[bytes]) -> IO[bytes]:
    archive = ZipFile(raw)
    return archive.open(members(archive)[0])


_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _unzipped,
}


class Chunk(NamedTuple):
    """Whole rows, the numbers of their lines, and how much of the file has been read."""

    data: bytes
    lines: range
    done: int


def count(data: bytes, character: str) -> int:
    """As bytes.count, four times faster."""
    if character.encode() not in data:
        return 0
    codes, code, step = np.frombuffer(data, np.uint8), ord(character), 1 << 19  # stays in cache
    return sum(
        int(np.count_nonzero(codes[at : at + step] == code)) for at in range(0, len(data), step)
    )


class TextFile:
    """A file of text, perhaps compressed."""

    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        self.path, self.label = path, label
        found = encoding or self._detected_encoding()
        self._starts_as_ascii = not encoding and found == "ascii"
        self.encoding = "utf-8" if self._starts_as_ascii else found
        self.notes: list[Note] = []
        if not encoding and not self.encoding.lower().startswith("utf"):
            self.notes.append(Note("not-utf-8", file=label, encoding=self.encoding))

    def _detected_encoding(self) -> str:
        with self._opened() as (file, _):
            sample = file.read(SAMPLE_BYTES)
        found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=_ENCODINGS)
        if found["encoding"] is None:
            raise InputError(
                "not-a-table",
                "{file} is not text, nor a kind of table that eigenlens reads. "
                "Save it as CSV, xlsx or Parquet.",
                file=self.label,
            )
        return found["encoding"]

    @contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], BufferedReader]]:
        """The decompressed bytes, and the file that they come from."""
        with reading(self.label, "text"), self.path.open("rb") as raw:
            start = raw.peek(8)
            opened = (use(raw) for magic, use in _DECOMPRESSORS.items() if start.startswith(magic))
            yield next(opened, raw), raw

    def chunks(self, size: int, first_line: int = 1) -> Iterator[Chunk]:
        """The file from a line on, in chunks of about `size` bytes, each ending in a line feed."""
        above = first_line - 1
        for chunk in self._chunks(size):
            if above:
                ends = [each.end() for each in islice(_LINE_END.finditer(chunk.data), above)]
                above -= len(ends)
                chunk = Chunk(chunk.data[ends[-1] :], chunk.lines[len(ends) :], chunk.done)
            if chunk.data:
                yield chunk

    def _chunks(self, size: int) -> Iterator[Chunk]:
        line, rest, done = 1, b"", 0
        for block, done in self._utf8_blocks(size):
            # An old Mac ends its lines with a bare carriage return.
            if b"\n" not in block and b"\r" in block[:-1]:
                block = block.replace(b"\r", b"\n")
            cut = block.rfind(b"\n") + 1
            data = rest + block[:cut] if cut else b""
            if not cut:
                rest += block
            else:
                whole = _whole_rows(data)
                data, rest = data[:whole], data[whole:] + block[cut:]
            if data:
                lines = range(line, line + count(data, "\n"))
                yield Chunk(data, lines, done)
                line = lines.stop
            if len(rest) > MAX_LINE_BYTES:
                raise InputError(
                    "line-too-long",
                    "{file}, line {number} is longer than the limit of {megabytes} MB, or opens a "
                    "quote that is never closed.",
                    file=self.label,
                    number=line,
                    megabytes=MAX_LINE_BYTES >> 20,
                )
        if rest:
            rest = rest.removesuffix(b"\n") + b"\n"
            yield Chunk(rest, range(line, line + count(rest, "\n")), done)

    def _utf8_blocks(self, size: int) -> Iterator[tuple[bytes, int]]:
        """Blocks, each with the bytes of the file read so far. The parsers check UTF-8 as it is."""
        codec = codecs.lookup(self.encoding)
        decoder = None if codec.name.startswith("utf-8") else codec.incrementaldecoder()
        with self._opened() as (file, raw):
            is_first = True
            while block := file.read(_to_line_end(raw, size) if file is raw else size):
                try:
                    block = decoder.decode(block).encode() if decoder else block
                except UnicodeError:
                    raise self.undecodable(self.label) from None
                if is_first:
                    block, is_first = block.removeprefix(codecs.BOM_UTF8), False
                    self._refuse_markup(block)
                yield block, raw.tell()

    def _refuse_markup(self, start: bytes) -> None:
        for kind, pattern in _NOT_TABLES.items():
            if pattern.match(start):
                raise InputError(
                    "unread-format",
                    "{file} is {kind}, which eigenlens does not read. "
                    "Save its table as CSV, xlsx or Parquet.",
                    file=self.label,
                    kind=kind,
                )

    def undecodable(self, place: str) -> InputError:
        """The error for bytes that the encoding does not allow."""
        # Only the start was sampled, so a first accent further down passed for UTF-8.
        remedy = {"encoding": "cp1252"} if self._starts_as_ascii else {}
        return InputError(
            "undecodable",
            "{place} is not {encoding} text. Name its encoding with `encoding`: Windows saves "
            "cp1252 in western Europe and the Americas, cp1251 for Russian, gbk for Chinese and "
            "cp932 for Japanese.",
            place=place,
            encoding=self.encoding,
            remedy=remedy,
        )


def _to_line_end(file: IO[bytes], size: int) -> int:
    """`size` and the rest of its last line, since a block of whole lines need not be copied."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(size))
    file.seek(start)
    return size


def _whole_rows(data: bytes) -> int:
    """The length of `data` without a last row that ends inside a quoted field."""
    if count(data, '"') % 2 == 0:
        return len(data)
    row = end = 0
    for field in _QUOTED.finditer(data):
        row = data.rfind(b"\n", end, field.start()) + 1 or row
        if not field[1]:
            return row
        end = field.end()
    return len(data)
