"""How options name columns: by a name, a pattern such as "Q*", or a range such as "A1:O5"."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from fnmatch import translate
from functools import cached_property
from numbers import Integral
from typing import Any

from eigenlens.data.schema import Names, Schema
from eigenlens.errors import InputError
from eigenlens.names import suggestion
from eigenlens.options import Options

_IF_TURNED = " If they are its rows, `transpose it//pass --transpose`."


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


def is_name(weights: Any) -> bool:
    """Whether `weights` names a column, perhaps of several levels, and is not a vector."""
    if isinstance(weights, tuple):
        return any(isinstance(level, str) for level in weights)
    return isinstance(weights, str | Integral)


class Choices:
    """The columns that a fit's options name. What cannot be met is listed in `problems`.

    Attributes
    ----------
    option_of
        For each such column, the option that decides its role. A name wins over a pattern or a
        range, so `variables="Q*", exclude="Q5"` needs no more said.
    categorical
        The columns whose numbers are codes, whatever their role.
    """

    def __init__(self, names: Sequence[Hashable], options: Options) -> None:
        self.option_of: dict[Hashable, str] = {}
        self.problems: list[InputError] = []
        self._columns = ColumnNames(names)
        by_name: dict[Hashable, str] = {}
        for option, selectors in (
            ("variables", options.variables),
            ("supplementary", options.supplementary),
            ("exclude", options.exclude),
            ("weights", (options.weights,) if is_name(options.weights) else ()),
            ("id", () if options.id is None else (options.id,)),
        ):
            for name, exact in self._chosen(option, selectors):
                self.option_of[name] = option
                if exact and by_name.setdefault(name, option) != option:
                    self.problems.append(_given_twice(name, option, by_name[name]))
        self.option_of |= by_name
        self.categorical = {name for name, _ in self._chosen("categorical", options.categorical)}

    def _chosen(self, option: str, selectors: Names) -> Iterator[tuple[Hashable, bool]]:
        """Each column that an option means, and whether it was given by its own name."""
        columns = self._columns
        if len(selectors) > 1 and selectors in columns.names:  # one name of several levels
            selectors = (selectors,)
        for selector in selectors:
            if not isinstance(selector, Hashable) or isinstance(selector, slice):
                self.problems.append(columns.unknown(str(selector), option))
                continue
            exact = columns.position(selector) is not None
            several = option not in ("weights", "id")
            found = columns.matching(selector) if exact or several else []
            if not found or isinstance(selector, bool):
                self.problems.append(columns.unknown(selector, option))
                if isinstance(selector, bool):
                    return
            yield from ((name, exact) for name in found)

    def given_to(self, *options: str) -> set[Hashable]:
        return {name for name, option in self.option_of.items() if option in options}


def _given_twice(name: Hashable, first: str, second: str) -> InputError:
    return InputError(
        "column-given-twice",
        "Column {name:quoted} is given to both `{first}` and `{second}`. Choose one.",
        name=name,
        first=first,
        second=second,
    )


def find(name: Hashable, names: Sequence[Hashable], option: str) -> Hashable:
    """The one column that an option names."""
    columns = ColumnNames(names)
    if isinstance(name, bool) or (position := columns.position(name)) is None:
        raise columns.unknown(name, option)
    return names[position]


def refuse_repeated(names: Sequence[Hashable], among: Sequence[Hashable] | None = None) -> None:
    """No two columns may have one name, or none of the names `among`."""
    if len(set(names)) < len(names):
        counts = Counter(names)
        if repeated := [name for name in (counts if among is None else among) if counts[name] > 1]:
            raise InputError(
                "names-repeat",
                "More than one column is named {names:list}. Rename them.",
                names=repeated,
            )


def positions(schema: Schema, names: Sequence[Hashable], named: bool) -> list[int]:
    """Where a fit's variables are among the columns of another table."""
    variables = schema.variables
    if named:
        refuse_repeated(names, among=variables)
        found: list[Any] = list(map(ColumnNames(names).position, variables))
        missing = [name for name, j in zip(variables, found, strict=True) if j is None]
        if not missing:
            return found
        # Position stands in for names only where one side has none.
        if schema.width is None or (isinstance(variables[0], str) and isinstance(names[0], str)):
            others = sorted(set(names) - set(variables), key=str)
            hint = suggestion(missing[0], others) if others else ""
            turned = len(missing) == len(variables) > 1
            raise InputError(
                "lacks-columns",
                "The data lacks {names:list}, which the fit needs. Add or rename "
                "{names:that column/those columns}.{hint}" + (_IF_TURNED if turned else ""),
                names=missing,
                hint=f" {hint}" if hint.startswith("Did") else "",
            )
    if len(names) == len(variables):
        return list(range(len(names)))
    if len(names) == schema.width:
        return list(variables)
    raise InputError(
        "wrong-width",
        "The data has {columns:count column}, and the fit has {variables:count variable}. "
        "Without names to match, give the same columns in the same order.",
        columns=len(names),
        variables=len(variables),
    )
