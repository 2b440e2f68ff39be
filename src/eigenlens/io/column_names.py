"""Names for the columns of a file that leaves some blank, or repeats them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from eigenlens.notes import Note


def default_names(count: int) -> list[str]:
    """The names that R gives to columns without any."""
    return [f"V{at + 1}" for at in range(count)]


def unique_names(fields: Iterable[str], notes: list[Note]) -> list[str]:
    """Names without surrounding space. Blank and repeated ones get the names that pandas gives."""
    names = [
        unicodedata.normalize("NFC", field.strip()) or f"Unnamed: {at}"
        for at, field in enumerate(fields)
    ]
    taken, seen, renamed = set(names), Counter[str](), []
    for at, name in enumerate(names):
        if seen[name]:
            while (fresh := f"{name}.{seen[name]}") in taken:
                seen[name] += 1
            taken.add(fresh)
            names[at] = fresh
            renamed.append(fresh)
        seen[name] += 1
    if renamed:
        notes.append(Note("names-repeat", names=renamed))
    return names
