"""Lines of text split into fields by the csv module, at the separator that CleverCSV detects."""

import csv
import re
from collections.abc import Iterator
from itertools import accumulate

from clevercsv import Detector

from eigenlens.errors import InputError
from eigenlens.io.decoding import Chunk, TextFile
from eigenlens.io.rows import Row

_DELIMITERS = "\t;,|"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 20, 8000
_STATED = re.compile(r'"?sep=([ -~\t])')  # the first line that Excel obeys
_QUOTED_LINE = re.compile(r'(?m)^"((?:[^"\n]|"")*+)"\r*$')
# CleverCSV knows few spellings of a number, and would take "1 234,5 €" for a sign of a bad split.
_DECIMAL_COMMA = r"[-+−]?[\d.]++,\d[^\s,;|]*+"
_VALUE = re.compile(rf"(?<=[\t;| ]){_DECIMAL_COMMA}(?!,)|^{_DECIMAL_COMMA}(?=[\t;| ])|[^\t;,| ]+")


def detect_delimiter(head: bytes, label: str, ragged: bool) -> str:
    """The separator of a file that starts with these bytes. A triangle's lines are `ragged`."""
    text = head.decode(errors="ignore")
    if stated := _STATED.match(text):
        return stated[1]
    lines = _sample(text, ragged)
    # Spaces are in the cells of every kind of file, so they separate only if nothing else does.
    unmarked = sum(set(line).isdisjoint(_DELIMITERS) for line in lines)
    delimiters = [*_DELIMITERS, " "] if 2 * unmarked > len(lines) else [*_DELIMITERS]
    dialect = Detector().detect("\n".join(lines), delimiters, method="consistency")
    if dialect is None:
        raise InputError(
            "delimiter-unclear",
            "The fields of {file} could be separated in more than one way. Name the separator "
            "with `delimiter`.",
            file=label,
        )
    return dialect.delimiter or ","


def _sample(text: str, ragged: bool) -> list[str]:
    """The first line and some from below any titles, with a digit in place of each value.

    CleverCSV prefers the separator that gives lines of equal length, so none may be cut short.
    """
    text = _QUOTED_LINE.sub(lambda line: line[1].replace('""', '"'), text)
    text = re.sub('"[^"]*"', "x", text)  # so that the sample cannot start inside a quoted field
    lines = [line[:_SAMPLE_CHARACTERS] for line in text.splitlines()[:1000] if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if ragged:
        lines = sorted(lines, key=lambda line: len(re.findall(r"\d+", line)))[-1:]
    lines = [*lines[:0:-1][:_SAMPLE_LINES], *lines[:1]]
    ends = accumulate(map(len, lines))
    fitting = (line for line, end in zip(lines, ends, strict=True) if end <= _SAMPLE_CHARACTERS)
    return [re.sub(" +", " ", _VALUE.sub("0", line)).strip(" ") for line in fitting]


def split_rows(chunk: Chunk, delimiter: str, file: TextFile) -> Iterator[Row]:
    """Each row of a chunk, with the line on which it starts."""
    raw = chunk.data.splitlines(keepends=True)
    lines = (line.decode() for line in raw)
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    at = 0
    try:
        for fields in reader:
            if reader.line_num > at + 1 or (fields and fields[-1].endswith("\n")):
                # A stray quote would swallow the rows below it, so parse this row again, strictly.
                spanned = (line.decode() for line in raw[at : reader.line_num])
                list(csv.reader(spanned, reader.dialect, strict=True))
            elif len(fields) == 1 and delimiter != " ":
                fields = _unwrapped(fields[0], delimiter)
            yield Row(chunk.lines.start + at, fields)
            at = reader.line_num
    except UnicodeDecodeError:
        raise file.undecodable(f"{file.label}, line {chunk.lines.start + at}") from None
    except csv.Error:
        raise InputError(
            "unclosed-quote",
            "{file}, line {number} opens a quote that is never closed, or has a cell longer than "
            "the limit of {limit:,} characters.",
            file=file.label,
            number=chunk.lines.start + at,
            limit=csv.field_size_limit(),
        ) from None


def _unwrapped(cell: str, delimiter: str) -> list[str]:
    """The fields in a line that is one quoted cell, unless it is a sentence.

    A spreadsheet that expects another separator takes each line for one cell, and saves it so.
    """
    fields = next(csv.reader([cell], delimiter=delimiter), [cell])
    is_sentence = any(field.startswith(" ") for field in fields)
    return fields if len(fields) > 2 and not is_sentence else [cell]
