"""What a fit has to tell. A note is a code with fields, and is worded where it is shown.

Each module of this package words the notes of one topic, in the templates of `wording`. Its
`WARNINGS` are the notes of something that changes the answer, and its `NOTES` are the rest. Model
files store codes and fields, so a released code keeps its meaning and its fields.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from inspect import currentframe
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from eigenlens.errors import EigenlensWarning
from eigenlens.wording import Audience, word

_PACKAGE = str(Path(__file__).parents[1])


@dataclass(init=False)
class Note:
    """`fields` are numbers, names, and lists and mappings of those, as JSON can hold them."""

    code: str
    fields: dict[str, Any]

    def __init__(self, code: str, /, **fields: Any) -> None:
        self.code, self.fields = code, fields

    @property
    def changes_answer(self) -> bool:
        return self.code in _templates("WARNINGS")

    def text(self, audience: Audience = Audience.PYTHON) -> str:
        templates = _templates("WARNINGS" if self.changes_answer else "NOTES")
        return word(templates[self.code], self.fields, audience)

    def __str__(self) -> str:
        return self.text()

    def __hash__(self) -> int:
        return hash(self.code)


@cache
def _templates(kind: str) -> dict[str, str]:
    topics = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {code: text for topic in topics for code, text in getattr(topic, kind, {}).items()}


def warn_of_changes(notes: Iterable[Note]) -> None:
    """Warn of each note that changes the answer, at the line of the user's call."""
    for note in notes:
        if note.changes_answer:
            level, frame = 1, currentframe()
            while frame and frame.f_code.co_filename.startswith(_PACKAGE):
                level, frame = level + 1, frame.f_back
            warnings.warn(EigenlensWarning(note), stacklevel=level)
