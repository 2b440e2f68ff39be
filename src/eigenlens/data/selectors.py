"""How options name columns: by a name, a pattern such as "Q*", or a range such as "A1:O5"."""

import re
from collections.abc import Hashable, Sequence
from fnmatch import translate
from functools import cached_property

from eigenlens.errors import InputError
from eigenlens.names import suggestion


class ColumnNames:
    """A table's names, in order. The year 2001 and the text "2001" are one name."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names = names

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        by_text: dict[Hashable, int] = {str(name): j for j, name in enumerate(self.names)}
        return by_text | {name: j for j, name in enumerate(self.names)}

    def position(self, name: Hashable) -> int | None:
        """Where the column of this very name is."""
        return self._positions.get(name, self._positions.get(str(name)))

    def matching(self, selector: Hashable) -> list[Hashable]:
        """The columns that a selector means, if any. A real name wins over the other forms."""
        if (position := self.position(selector)) is not None:
            return [self.names[position]]
        if not isinstance(selector, str):
            return []
        return self._range(selector) or self._pattern(selector) or self._list(selector)

    def _range(self, selector: str) -> list[Hashable]:
        for colon in re.finditer(":", selector):  # the names at its ends may have colons too
            first = self.position(selector[: colon.start()])
            last = self.position(selector[colon.end() :])
            if first is not None and last is not None:
                return list(self.names[min(first, last) : max(first, last) + 1])
        return []

    def _pattern(self, selector: str) -> list[Hashable]:
        if not re.search(r"[*?\[]", selector):
            return []
        # Brackets are first taken as typed, since units are often written in them.
        for pattern in (selector.replace("[", "[[]"), selector):
            matches = re.compile(translate(pattern)).match
            if found := [name for name in self.names if matches(str(name))]:
                return found
        return []

    def _list(self, selector: str) -> list[Hashable]:
        if "," not in selector:
            return []
        parts = [self.matching(part.strip()) for part in selector.split(",")]
        return [name for part in parts for name in part] if all(parts) else []

    def unknown(self, selector: Hashable, option: str) -> InputError:
        """The error for a selector that matches nothing."""
        if isinstance(selector, bool):
            return InputError(
                "column-mask",
                "`{option}` takes the columns' names or positions, not a mask of them.",
                option=option,
            )
        return InputError(
            "unknown-column",
            "`{option}` names {name:quoted}, which is no column. {hint}",
            option=option,
            name=selector,
            hint=suggestion(selector, self.names),
        )
