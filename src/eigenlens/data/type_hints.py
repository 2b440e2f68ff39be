"""What a fit's options, or a model's schema, say of the columns before their types are inferred."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from eigenlens.data.answers import scale_of
from eigenlens.data.schema import Reason, Role, Schema
from eigenlens.data.selectors import Choices
from eigenlens.options import Options

Purpose = Options | Schema
"""A table is opened either to be fitted, or with the schema of an earlier fit."""


@dataclass(frozen=True)
class TypeHints:
    """Columns go by the text of their names."""

    numbers: frozenset[str] = frozenset()  # hold numbers, whatever their first cells
    asked: frozenset[str] = frozenset()  # were chosen by the user, so no guess makes them labels
    verbatim: frozenset[str] = frozenset()  # are kept as typed
    words: frozenset[str] = frozenset()  # hold answers
    optional: frozenset[str] = frozenset()  # are not needed, so no cell of theirs is an error
    answers: frozenset[str] = frozenset()  # the user's `levels`, of which some may be numbers
    marks: Mapping[str, str] = field(default_factory=dict)  # decimal marks that are known
    censored: str | None = None
    detection_limits: Mapping[str, float] = field(default_factory=dict)
    for_fit: bool = False  # so columns can be excluded


def hints_for(purpose: Purpose, names: Sequence[Hashable]) -> TypeHints:
    if isinstance(purpose, Schema):
        return _hints_of_schema(purpose, _texts(names))
    choices = Choices(names, purpose)
    asked = _texts(choices.given_to("variables", "supplementary", "weights"))
    unwanted = _texts(names) - asked if purpose.variables else frozenset()
    return TypeHints(
        numbers=_texts(choices.given_to("weights")),
        asked=asked - _texts(choices.categorical),
        verbatim=_texts(choices.given_to("exclude", "id")),
        optional=unwanted | _texts(choices.categorical),
        answers=frozenset().union(*map(scale_of, purpose.levels)),
        censored=purpose.censored,
        for_fit=True,
    )


def _hints_of_schema(schema: Schema, names: frozenset[str]) -> TypeHints:
    reading, variables = schema.reading, _texts(schema.variables)
    if not variables <= names:  # they go by position, or their absence is the error to show
        return TypeHints(censored=reading.censored)
    asked = (column for column in schema.unfitted if column.reason is Reason.ASKED)
    needed = variables | _texts(schema.required_numbers)
    return TypeHints(
        numbers=needed - _texts(reading.scales),
        asked=needed,
        verbatim=_texts(c.name for c in asked if c.role in (Role.ROW_NAMES, Role.EXCLUDED)),
        words=_texts(reading.scales),
        optional=names - needed,
        censored=reading.censored,
        detection_limits={str(name): limit for name, limit in reading.detection_limits.items()},
    )


def _texts(names: Iterable[Hashable]) -> frozenset[str]:
    return frozenset(map(str, names))
