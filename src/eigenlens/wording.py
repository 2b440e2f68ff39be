"""The language of messages. A note or an error is a template and fields, worded when it is shown.

A template is a format string with these further specifications:

| Written | Gives |
|---|---|
| `{name:quoted}` | `'height'` |
| `{names:list}`, `{names:list 12}` | `'a', 'b' and 3 more`, naming at most 5, or 12 |
| `{rows:count row}` | `1 row`, `2,800 rows` |
| `{names:is/are}` | The first form for a count or a length of one, and else the second |
| `{remedy:options}` | A mapping of options to values, each spelt as below |

An option stands between backticks, and is spelt as its audience would type it:

| Written | In Python | For the command |
|---|---|---|
| `n_obs` | n_obs | --n-obs |
| `missing=drop` | missing="drop" | --missing drop |
| `exclude={names}` | exclude=["a", "b"] | --exclude a --exclude b |
| `pca_from_matrix//--matrix` | pca_from_matrix | --matrix |

A reader has no options to type, so is spared each later sentence or clause that has one.

Only templates are searched for backticks, so nothing that a user typed is ever respelt.
"""

import json
import re
import shlex
from collections.abc import Mapping, Sized
from enum import Enum, auto
from string import Formatter
from typing import Any

from eigenlens.names import counted, listing, printable, quoted

_OPTION = re.compile("`([^`]+)`")
_CLAUSE_END = re.compile("(?<=[.;]) ")
_LITERALS = {"True": True, "False": False, "None": None}
# Keywords of `read`, which `pca` lacks: Python's users are told where to pass them.
_READING = frozenset(
    [
        "sheet",
        "encoding",
        "na",
        "where",
        "transpose",
        "matrix",
        "delimiter",
        "decimal",
        "header",
        "header_row",
        "layer",
    ]
)


class Audience(Enum):
    """Who is shown a message."""

    PYTHON = auto()  # types keywords
    COMMAND = auto()  # types flags
    READER = auto()  # of a report or a workbook, who may have used neither


def word(template: str, fields: Mapping[str, Any], audience: Audience = Audience.PYTHON) -> str:
    """The template as a sentence for this audience."""
    formatter = _Formatter(audience)
    if audience is Audience.READER:
        first, *later = _CLAUSE_END.split(template)
        template = " ".join([first, *(clause for clause in later if "`" not in clause)])
        template = re.sub(";$", ".", template)
    text, *rest = _OPTION.split(template)
    pieces = [formatter.vformat(text, (), fields)]
    for option, text in zip(rest[::2], rest[1::2], strict=True):
        pieces += [_option(option, fields, formatter), formatter.vformat(text, (), fields)]
    return "".join(pieces)


class _Formatter(Formatter):
    def __init__(self, audience: Audience) -> None:
        self.audience = audience

    def format_field(self, value: Any, format_spec: str) -> str:
        kind, _, argument = format_spec.partition(" ")
        if kind == "quoted":
            return quoted(value)
        if kind == "list":
            return listing(list(value), int(argument or 5))
        if kind == "count":
            return counted(len(value) if isinstance(value, Sized) else value, argument)
        if kind == "options":
            separator = " " if self.audience is Audience.COMMAND else ", "
            return separator.join(spelt(name, each, self.audience) for name, each in value.items())
        if "/" in format_spec:
            one, several = format_spec.split("/")
            return one if (len(value) if isinstance(value, Sized) else value) == 1 else several
        return printable(format(value, format_spec))


def _option(written: str, fields: Mapping[str, Any], formatter: _Formatter) -> str:
    audience = formatter.audience
    if "//" in written:
        in_python, on_command = written.split("//")
        chosen = on_command if audience is Audience.COMMAND else in_python
        return formatter.vformat(chosen, (), fields)
    name, _, value = written.partition("=")
    name = name.format_map(fields)
    if not value:
        return flag(name) if audience is Audience.COMMAND else name
    if value.startswith("{"):
        return spelt(name, fields[value[1:-1]], audience)
    return spelt(name, int(value) if value.isdigit() else _LITERALS.get(value, value), audience)


def flag(name: str) -> str:
    """The command's flag for a keyword."""
    return "-k" if name == "n_components" else f"--{name.replace('_', '-')}"


def spelt(name: str, value: Any, audience: Audience) -> str:
    """An option with its value, ready to paste."""
    if audience is Audience.COMMAND:
        return printable(shlex.join(command_words(name, value)))
    literal = repr(value) if value is None or isinstance(value, bool) else _json(value)
    if audience is Audience.READER:
        return printable(f"the option {name} = {literal}")
    return printable(f"read(..., {name}={literal})" if name in _READING else f"{name}={literal}")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def command_words(name: str, value: Any) -> list[str]:
    """The arguments that give the command this option."""
    if name == "scale" and value is True:
        return ["--scale", "standard"]
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    values = list(value) if isinstance(value, list | tuple) else ["all" if value is None else value]
    if name == "prepare":
        values = [values]
    values = [",".join(map(str, x)) if isinstance(x, list | tuple) else x for x in values]
    return [argument for each in values for argument in (flag(name), str(each))]
