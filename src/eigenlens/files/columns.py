"""The typing layer: which columns are numbers, and their cells as numbers, for every format."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from eigenlens.errors import InputError
from eigenlens.files import cells as meaning
from eigenlens.files.cells import OTHER_MARK, SIGN, as_text, gaps, meanings, numbers, stack, unstack
from eigenlens.files.options import ReadOptions
from eigenlens.files.source import Batch, Plain, Source, sample_rows
from eigenlens.names import is_identifier, is_unnamed, listing, quoted

_LATE_CELLS = 20  # how many cells decide a column that starts empty
_NOTES = {
    "comma": "Read {} with a decimal comma.",
    "thousands": "Read {} without thousands marks.",
    "signs": "Read {} without percent or currency signs: 12% is 12.",
    "brackets": "Read numbers in brackets as negative in {}.",
    "stored": "Read {} as numbers, though stored as text.",
}


@dataclass
class Findings:
    """What one pass met: the columns of each kind of conversion, and the spellings of gaps."""

    converted: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    spellings: set[str] = field(default_factory=set)
    numbers_over_words: Counter[str] = field(default_factory=Counter)
    first_word: dict[str, tuple[str, str]] = field(default_factory=dict)

    def notes(self, columns: tuple[str, ...]) -> Iterator[str]:
        """One sentence for each."""
        for kind, sentence in _NOTES.items():
            if found := [name for name in columns if name in self.converted[kind]]:
                yield sentence.format(listing(found, 3) if kind != "comma" else "numbers")
        if odd := sorted(each for each in self.spellings if each.lower() not in ("", "na", "nan")):
            yield f"Read {listing(odd)} as missing."
