"""A text file as chunks of UTF-8 that end where a row does."""

import bz2
import codecs
import gzip
import lzma
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.raw import members, reading

MAX_LINE_BYTES = 32 << 20


def _unzipped(raw: IO[bytes]) -> IO[bytes]:
    archive = ZipFile(raw)
    return archive.open(members(archive)[0])


_PACKED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _unzipped,
}
_NOT_TABLES = {
    "JSON": re.compile(rb'\s*(\[\s*(\{|\[\s*[-\d"])|\{\s*"[^"\n]*"\s*:)'),
    "a web page or XML": re.compile(rb"(?i)\s*<(\?xml|!doctype|html|table)\b"),
}
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# A quote opens a field only at the field's start; elsewhere it is a character, as in 5" pipe.
_QUOTED = re.compile(rb'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+("|\Z)')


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
    """A file of text, perhaps compressed. `encoding` is None for as long as it has been ASCII."""

    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        self.path, self.label, self.encoding = path, label, encoding

    def chunks(self, size: int) -> Iterator[Chunk]:
        """The file in chunks of about `size` bytes, each ending in a line feed."""
        line, rest, done = 1, b"", 0
        for block, done in self._blocks(size):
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
                    f"{self.label}, line {line} is longer than the limit of "
                    f"{MAX_LINE_BYTES >> 20} MB, or opens a quote that is never closed."
                )
        if rest:
            rest = rest.removesuffix(b"\n") + b"\n"
            yield Chunk(rest, range(line, line + count(rest, "\n")), done)

    def _blocks(self, size: int) -> Iterator[tuple[bytes, int]]:
        with reading(self.label, "text"), self.path.open("rb") as raw:
            magic = raw.peek(8)
            file = next((use(raw) for key, use in _PACKED.items() if magic.startswith(key)), raw)
            decoder, start = None, True
            while block := file.read(_to_line_end(raw, size) if file is raw else size):
                if self.encoding is None and (not block.isascii() or (start and b"\0" in block)):
                    self.encoding = self._detect(block)
                if self.encoding and not self.encoding.lower().startswith("utf-8"):
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    try:
                        block = decoder.decode(block).encode()
                    except UnicodeError:
                        raise self.undecodable(self.label) from None
                if start:
                    block, start = block.removeprefix(codecs.BOM_UTF8), False
                    self._check_kind(block)
                yield block, raw.tell()

    def _check_kind(self, start: bytes) -> None:
        for kind, pattern in _NOT_TABLES.items():
            if pattern.match(start):
                raise InputError(
                    f"{self.label} is {kind}, which eigenlens does not read. "
                    "Save its table as CSV, xlsx or Parquet."
                )

    def _detect(self, block: bytes) -> str:
        import chardet

        # Only the bytes beyond ASCII tell encodings apart, and they may come late.
        first = int(np.argmax(np.frombuffer(block, np.uint8) > 127)) // 1024 * 1024
        encoding = chardet.detect(block[first:], include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise InputError(
                f"{self.label} is not text, nor a kind of table that eigenlens reads. "
                "Save it as CSV, xlsx or Parquet."
            )
        return encoding

    def undecodable(self, place: str) -> InputError:
        """The error for bytes that the encoding does not allow."""
        return InputError(
            f"{place} is not {self.encoding or 'UTF-8'} text. Name its encoding with --encoding."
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
