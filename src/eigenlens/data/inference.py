"""What each column of a table is for: a variable, the rows' names, a group, or nothing."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import zip_longest
from numbers import Integral
from typing import Any

from eigenlens.data.frames import NUMERIC, Frame
from eigenlens.data.schema import Column, Names, Reason, Role, Schema
from eigenlens.data.source import Locator
from eigenlens.errors import InputError
from eigenlens.names import is_identifier, is_unnamed, listing, quoted, suggestion
from eigenlens.options import Options

SAMPLE_ROWS = 2000  # roles come from the first rows, so that streaming a table changes none
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}($|[ T])")
_DRESSED_NUMBER = re.compile(r"[-+−]?[$€£¥]? ?\d[\d.,' ]*[%$€£¥]?")


def is_name(weights: Any) -> bool:
    """Whether `weights` names a column, perhaps of several levels, and is not a vector."""
    if isinstance(weights, tuple):
        return any(isinstance(level, str) for level in weights)
    return isinstance(weights, str | Integral)


def find(name: Hashable, names: Sequence[Hashable], option: str) -> Hashable:
    """The column that an option means. The year 2001 and the text "2001" are one name."""
    if isinstance(name, bool):
        raise InputError(f"{option} takes the columns' names or positions, not a mask of them.")
    for match in (lambda each: each == name, lambda each: str(each) == str(name)):
        for each in filter(match, names):
            return each
    raise InputError(
        f"{option} names {quoted(name)}, which is no column. {suggestion(name, names)}"
    )


def assign(
    names: Sequence[Hashable], frame: Frame | None, request: Options, locate: Locator
) -> Schema:
    """Give each column its role. `frame` holds the first of them, and any others are numbers."""
    types = [] if frame is None else frame.types()
    long = frame is not None and len(frame) > SAMPLE_ROWS
    top = frame.rows(slice(SAMPLE_ROWS)) if frame is not None and long else frame
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"More than one column is named {listing(repeated)}. Rename them.")
    weights = request.weights if is_name(request.weights) else None
    given: dict[Hashable, str] = {}
    for option, chosen in (
        ("exclude", request.exclude),
        ("supplementary", request.supplementary),
        ("weights", () if weights is None else (weights,)),
        ("id", () if request.id is None else (request.id,)),
    ):
        for name in (
            find(each, names, option)
            for each in ([chosen] if chosen[1:] and chosen in names else chosen)
        ):
            if given.setdefault(name, option) != option:
                raise InputError(
                    f"Column {quoted(name)} is given to both {given[name]} and {option}. "
                    "Choose one."
                )

    role = {}
    for column, (name, kind) in enumerate(zip_longest(names, types)):
        numeric = kind is None or kind in NUMERIC
        if given.get(name) == "supplementary":
            role[name] = "number" if numeric else "group"
        elif name in given:
            role[name] = given[name]
        elif top is not None and kind and needs_looking_at(name, kind):
            cells = top.cells(column)
            if frame is not None and all(cell is None for cell in cells):
                cells = frame.cells(column)
            role[name] = _role_of(name, kind, cells, locate)

    def having(*schema: str) -> Names:
        return tuple(name for wanted in schema for name in role if role[name] == wanted)

    if request.variables:
        wanted = {find(each, names, "variables") for each in request.variables}
        for name, kind in zip_longest(names, types):
            if name in wanted:
                role[name] = "variable" if (kind is None or kind in NUMERIC) else "category"
            elif role.get(name, "variable") == "variable":
                role[name] = "unused"
    for name in (find(each, names, "categorical") for each in request.categorical):
        named = request.variables and name in wanted
        role[name] = "category" if named else "group"
    if request.mixed and not request.variables:
        role |= {name: "category" for name in having("group") if name not in given}
    categories = having("category")
    row_names = next(iter(having("id", "names", "identifier", "dates", "index")), None)
    variables = [name for name in names if role.get(name, "variable") == "variable"]
    unfitted = tuple(
        Column(
            name,
            Role.ROW_NAMES if name == row_names else _ROLES[role[name]][0],
            _ROLES[role[name]][1],
        )
        for name in role
        if role[name] not in ("variable", "category")
    )
    if not (variables or categories):
        raise InputError(
            "No column of numbers is left to fit"
            + "".join(f"; {quoted(each.name)} {each.phrase()}" for each in unfitted[:5])
            + ". PCA needs numbers in columns, with one row for each observation."
        )
    return Schema(
        variables,
        len(names) if isinstance(names, range) else None,
        row_names,
        unfitted,
        categories,
    )


_ROLES = {
    "id": (Role.ROW_NAMES, Reason.ASKED),
    "exclude": (Role.EXCLUDED, Reason.ASKED),
    "weights": (Role.WEIGHTS, Reason.ASKED),
    "number": (Role.SUPPLEMENTARY, Reason.ASKED),
    "unused": (Role.UNUSED, Reason.ASKED),
    "group": (Role.GROUP, Reason.TEXT),
    "names": (Role.UNUSED, Reason.TEXT),
    "dates": (Role.UNUSED, Reason.DATES),
    "identifier": (Role.UNUSED, Reason.IDENTIFIER),
    "empty": (Role.UNUSED, Reason.EMPTY),
    "index": (Role.UNUSED, Reason.INDEX),
    "margin": (Role.UNUSED, Reason.MARGIN),
}


def needs_looking_at(name: Hashable, kind: str) -> bool:
    """Whether a column's role depends on its cells. Other numbers are simply variables."""
    return kind not in NUMERIC or is_identifier(name) or is_unnamed(name)


def _role_of(name: Hashable, kind: str, cells: list[Any], locate: Locator) -> str:
    present = [cell for cell in cells if cell is not None]
    if cells and not present:
        return "empty"
    if kind == "other" or not all(isinstance(cell, Hashable) for cell in present):
        raise InputError(
            f"Column {quoted(name)} holds lists, objects or complex numbers. "
            "Spread it over columns of real numbers, or exclude it."
        )
    unique = len(set(present)) == len(present) > len(cells) / 2
    if is_identifier(name):
        return "identifier" if unique else "group"
    if kind in NUMERIC:  # and unnamed
        if sum(cell == cell for cell in present) < len(cells) / 4:
            return "margin"
        return "index" if unique and all(cell % 1 == 0 for cell in present) else "variable"
    if kind == "text" and _holds_numbers(name, present, unique):
        check_numbers(name, cells, locate)
        return "variable"
    dated = kind == "date" or all(_DATE.match(str(cell)) for cell in present[:20])
    return "group" if not unique else "dates" if dated else "names"


def _holds_numbers(name: Hashable, cells: list[Any], unique: bool) -> bool:
    """Whether a column typed as text is really measurements."""
    if all(isinstance(cell, str) and cell.isdecimal() for cell in cells):
        return False  # codes, which somebody took care to keep as text
    if unique and is_unnamed(name):
        return False
    numbers = sum(_is_number(cell) or _is_dressed_number(cell) for cell in cells)
    return numbers > len(cells) / 2


def _is_dressed_number(cell: Any) -> bool:
    dotted_date = isinstance(cell, str) and cell.count(".") > 1 and "," not in cell
    return isinstance(cell, str) and not dotted_date and bool(_DRESSED_NUMBER.fullmatch(cell))


def _is_number(cell: Any) -> bool:
    with suppress(TypeError, ValueError):
        float(cell)
        return not (isinstance(cell, str) and "_" in cell)  # Python reads "1_2" as 12
    return False


def check_numbers(name: Hashable, cells: list[Any], locate: Locator) -> None:
    """Name the first cell of a variable that is not a number."""
    for row, cell in enumerate(cells):
        if cell is not None and not _is_number(cell):
            raise InputError(
                f"Column {quoted(name)} should hold numbers, but {locate(row)} has {quoted(cell)}. "
                "Correct that cell, leave it empty, or do without the column. In a file, --na (or "
                "`na` in eigenlens.read) declares a word to be a gap."
            )


def positions(schema: Schema, names: Sequence[Hashable], named: bool) -> list[int]:
    """Where a fit's variables are among the columns of another table."""
    variables = schema.variables
    if named:
        place: dict[Any, Any] = {str(name): j for j, name in enumerate(names)}
        place |= {name: j for j, name in enumerate(names)}
        found: list[Any] = [place.get(name, place.get(str(name))) for name in variables]
        missing = [name for name, j in zip(variables, found, strict=True) if j is None]
        if len(set(names)) < len(names):
            counts = Counter(names)
            if repeated := [name for name in variables if counts[name] > 1]:
                raise InputError(f"More than one column is named {listing(repeated)}. Rename them.")
        if not missing:
            return found
        # Position stands in for names only where one side has none.
        if schema.width is None or (isinstance(variables[0], str) and isinstance(names[0], str)):
            others = sorted(set(names) - set(variables), key=str)
            hint = suggestion(missing[0], others) if others else ""
            raise InputError(
                f"The data lacks {listing(missing)}, which the fit needs. Add or rename "
                f"{'that column' if len(missing) == 1 else 'those columns'}. "
                f"{hint if hint.startswith('Did') else ''}".rstrip()
            )
    if len(names) == len(variables):
        return list(range(len(names)))
    if len(names) == schema.width:
        return list(variables)
    raise InputError(
        f"The data has {len(names):,} columns, and the fit has {len(variables):,} variables. "
        "Without names to match, give the same columns in the same order."
    )
