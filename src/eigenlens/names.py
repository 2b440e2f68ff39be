"""Users' names for rows and columns: what they suggest, and how to show them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import takewhile

_IDENTIFIER = re.compile(r"(?i:(.*[\s_.-])?(id|uuid))|.*[a-z](ID|Id)|(?i:id[\s_.-](no|nr|num)\w*)")
_UNNAMED = re.compile(r"\s*|Unnamed: \d+|__index_level_\d+__")
# Control codes drive a terminal, and the bidirectional overrides reorder the rest of a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def is_identifier(name: object) -> bool:
    """Whether a column is named like an identifier: ID, sample_id, PatientID, but not acid."""
    return isinstance(name, str) and _IDENTIFIER.fullmatch(name.strip()) is not None


def is_unnamed(name: object) -> bool:
    """Whether a column's name is blank, or the stand-in that pandas gives a blank one."""
    return isinstance(name, str) and _UNNAMED.fullmatch(name) is not None


def printable(name: object, width: int | None = None) -> str:
    """A name on one line with its control codes spelled out, cut in the middle to `width`."""
    text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(name))
    if width is None or len(text) <= width:
        return text
    tail = (width - 1) // 3
    return f"{text[: width - 1 - tail]}…{text[len(text) - tail :]}"


def labels_of(names: Sequence[object]) -> list[str]:
    """Names for where room is short: unwrapped, and without the words that would hide a difference.

    Long names that would look alike once cut, as the items of one question do, lose what they
    share at either end.
    """
    labels = [re.sub(r" *\r?\n *", " ", name) if "\n" in name else name for name in map(str, names)]
    alike = defaultdict(list)
    for at, label in enumerate(labels):
        if len(label) > 30:
            alike[label[:12], label[-6:]].append(at)
    for group in alike.values():
        if len({printable(labels[at], 24) for at in group}) == len(group):
            continue
        words = [labels[at].split() for at in group]
        head = _shared(words)
        tail = _shared([each[head:][::-1] for each in words])
        for at, each in zip(group, words, strict=True):
            if own := " ".join(each[head : len(each) - tail]):
                labels[at] = "…" * (head > 0) + own + "…" * (tail > 0)
    return labels


def _shared(words: list[list[str]]) -> int:
    """How many first words all have in common."""
    return len(list(takewhile(lambda same: len(set(same)) == 1, zip(*words, strict=False))))


def quoted(name: object) -> str:
    """A name as messages show it."""
    return f"'{printable(name, 60)}'" if isinstance(name, str) else printable(name, 60)


def listing(names: Sequence[object], most: int = 5, last: str = "and") -> str:
    """Names in a sentence: 'a', 'b' and 3 more."""
    shown = [quoted(name) for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, 2,800 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    by_text = {str(each).casefold(): each for each in known}
    if nearest := get_close_matches(str(name).casefold(), by_text, n=1):
        return f"Did you mean {quoted(by_text[nearest[0]])}?"
    return f"Choose from {listing(list(by_text.values()), 12)}."
