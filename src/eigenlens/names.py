"""Users' names for rows and columns: what they suggest, and how to show them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise
from os.path import commonprefix
from typing import Any

_IDENTIFIER = re.compile(r"(?i:(.*[\s_.-])?(id|uuid))|.*[a-z](ID|Id)|(?i:id[\s_.-](no|nr|num)\w*)")
_UNNAMED = re.compile(r"\s*|Unnamed: \d+|__index_level_\d+__")
# Control codes drive a terminal, and the bidirectional overrides reorder the rest of a line.
# Surrogates, U+FFFE and U+FFFF are not allowed in XML, and so would break an SVG or a workbook.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile(r" *\r?\n *")
_LAST_WORD = re.compile(r"[^\W_]*$")
# A hyphen is a minus only at the start of a word. A point is decimal in "1.5", but not "1.5.2".
_NUMBER = re.compile(r"((?:(?<![^\s(\[=])-)?(?:(?<![\d.])\d+\.\d+(?![\d.])|\d+))")
_IN_MESSAGES = 60  # letters of a name
_MOST_PIECES = 3  # of a shortened name


def is_identifier(name: object) -> bool:
    """Whether a column is named like an identifier: ID, sample_id, PatientID, but not acid."""
    if not isinstance(name, str) or "id" not in name.lower():
        return False  # which spares the slow pattern for nearly every column of a wide table
    return _IDENTIFIER.fullmatch(name.strip()) is not None


def is_unnamed(name: object) -> bool:
    """Whether a column's name is blank, or the stand-in that pandas gives a blank one."""
    return isinstance(name, str) and _UNNAMED.fullmatch(name) is not None


def or_unnamed(name: object) -> object:
    """A column's name, or a word in place of a blank one."""
    return "(unnamed)" if is_unnamed(name) else name


def printable(name: object, width: int | None = None) -> str:
    """A name on one line with its control codes spelled out, cut in the middle to `width`."""
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(name))
    if width is None or len(text) <= width:
        return text
    tail = (width - 1) // 3
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def shortened(names: Iterable[object], width: int) -> list[str]:
    """Printable labels of at most `width` letters, which differ wherever the names do.

    A long name is cut in its middle, and a sentence at its end. Those that begin alike, as the
    items of one question do, are shown from the word at which they part.

    >>> stem = "How satisfied are you with the "
    >>> shortened([f"{stem}price of the meal?", f"{stem}taste of the meal?", "Age"], 20)
    ['…price of the meal?', '…taste of the meal?', 'Age']
    """
    given = [str(name) for name in names]
    texts = {name: printable(_LINE_BREAK.sub(" ", name)) for name in given}
    labels = {name: _cut(text, width) for name, text in texts.items()}
    starts: dict[str, set[int]] = {name: set() for name in texts if len(texts[name]) > width}
    looks = {name: texts[name][: 2 * width // 3] for name in starts}
    for _ in range(_MOST_PIECES):
        for group in _alike(looks):
            shared = commonprefix([texts[name] for name in group])  # noqa: RUF071 (not paths)
            word_start = _LAST_WORD.search(shared, max(len(shared) - width // 4, 0))
            assert word_start is not None
            for name in group:
                starts[name].add(word_start.start())
                labels[name] = _pieces(texts[name], sorted(starts[name]), width)
        looks = {name: labels[name] for name in starts}
    _number_repeats(labels, width)
    return [labels[name] for name in given]


def _cut(text: str, width: int) -> str:
    if len(text) <= width or text.count(" ") < 3:
        return printable(text, width)
    end = text.rfind(" ", 3 * width // 4, width)
    return f"{text[: width - 1 if end < 0 else end].rstrip()}…"


def _alike(looks: dict[str, str]) -> list[list[str]]:
    """The groups of two or more names that look the same."""
    groups = defaultdict(list)
    for name, look in looks.items():
        groups[look].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _pieces(text: str, starts: list[int], width: int) -> str:
    """As much of the text from each of these places as fits, with ellipses for the rest."""
    if len(starts) == 1 and len(text) - starts[0] < width:
        rest = text[starts[0] :]
        room = width - len(rest) - 1
        return f"{text[:room]}…{rest}" if room >= 5 else f"…{rest}"
    length = (width - 1) // len(starts) - 1
    label, end = "", 0
    for start in starts:
        if start > end:
            label += "…"
        label += text[max(start, end) : start + length]
        end = start + length
    return f"{label}…" if end < len(text) else label


def _number_repeats(labels: dict[str, str], width: int) -> None:
    """The last resort, for names that differ in more places than a label can show."""
    taken = set(labels.values())
    for group in _alike(labels):
        number = 1
        for name in group[1:]:
            label = labels[name]
            while labels[name] in taken:
                number += 1
                suffix = f" ({number})"
                labels[name] = label[: max(width - len(suffix), 0)] + suffix
            taken.add(labels[name])


def natural_key(name: object) -> tuple[list[str | float], str]:
    """A key that sorts names as people do, by the numbers in them and without regard to case.

    >>> sorted(["day 10", "Day 5", "day 0.5", "day -1"], key=natural_key)
    ['day -1', 'day 0.5', 'Day 5', 'day 10']
    """
    parts = _NUMBER.split(str(name).casefold())
    return [float(part) if at % 2 else part for at, part in enumerate(parts)], str(name)


def level_order(levels: Sequence[Any]) -> list[int]:
    """The places of a group's levels, sorted: numbers and dates rising, and text naturally."""
    places = range(len(levels))
    if not any(isinstance(level, str) for level in levels):
        with suppress(TypeError):
            return sorted(places, key=levels.__getitem__)
    return sorted(places, key=lambda at: natural_key(levels[at]))


def quoted(name: object) -> str:
    """A name as messages show it."""
    text = printable(name, _IN_MESSAGES)
    return f"'{text}'" if isinstance(name, str) else text


def listing(names: Sequence[object], most: int = 5, last: str = "and") -> str:
    """Names in a sentence: 'a', 'b' and 3 more."""
    some = list(names[:most])
    labels = zip(some, shortened(map(printable, some), _IN_MESSAGES), strict=True)
    shown = [f"'{label}'" if isinstance(name, str) else label for name, label in labels]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return enumerated(shown, last)


def enumerated(phrases: Sequence[str], last: str = "and") -> str:
    """As in: a, b and c."""
    return f" {last} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, 2,800 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    by_text = {str(each).casefold(): each for each in known}
    if nearest := get_close_matches(str(name).casefold(), by_text, n=1):
        return f"Did you mean {quoted(by_text[nearest[0]])}?"
    return f"Choose from {listing(list(by_text.values()), 12)}."


def spanned(unit: str, numbers: Sequence[int]) -> str:
    """Lines or rows in a sentence: line 4, lines 1 to 3, lines 2, 7 and 9."""
    if len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers)):
        return f"{unit}s {numbers[0]} to {numbers[-1]}"
    return f"{unit if len(numbers) == 1 else unit + 's'} {listing(numbers)}"
