"""How any option is declared and checked: those of a fit, of reading, and of the command."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import field, fields
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

from eigenlens.errors import InputError


class Declaration(NamedTuple):
    """What is known of an option beside its name and default."""

    help: str  # in the templates of `wording`
    metavar: str | None = None  # stands for the flag's value; a switch has none
    choices: tuple[Any, ...] = ()
    check: Callable[[str, Any], Any] | None = None  # from name and value to a plain value
    parse: Callable[[Any], Any] = str  # from the flag's text, or its texts if it is repeatable
    repeatable: bool = False
    has_flag: bool = True
    saved: bool = True  # in a model, which must hold nothing of the user's data


def option(default: Any, help: str, metavar: str | None = None, **more: Any) -> Any:
    """A field of an options class."""
    if isinstance(default, bool) and "check" not in more:
        more.setdefault("choices", (True, False))
    return field(default=default, metadata={"option": Declaration(help, metavar, **more)})


@cache
def declarations(options: Any) -> dict[str, tuple[Any, Declaration]]:
    """The default and the declaration of each option of a class."""
    return {f.name: (f.default, f.metadata["option"]) for f in fields(options) if f.metadata}


def check_values(options: Any) -> None:
    """Replace each value that was given by its plain form, or raise an error that names it."""
    values = vars(options)
    for name, (default, declared) in declarations(options.__class__).items():
        if (value := values[name]) is default:
            continue
        if declared.check:
            values[name] = declared.check(name, value)
        elif declared.choices:
            values[name] = one_of(declared.choices, name, value)


def one_of(choices: tuple[Any, ...], name: str, value: Any) -> Any:
    if isinstance(value, Hashable) and value in choices:
        return choices[choices.index(value)]
    raise InputError(
        "unknown-choice",
        "`{option}` cannot be {value:quoted}. The choices are {choices:list 9}.",
        option=name,
        value=value,
        choices=choices,
    )


def whole_number(name: str, value: Any, least: int) -> int:
    """An option that counts something."""
    if isinstance(value, Integral) and int(value) >= least:
        return int(value)
    raise InputError(
        "not-a-count",
        "`{option}` must be a whole number of at least {least}, not {value:quoted}.",
        option=name,
        least=least,
        value=value,
    )


def fraction(name: str, value: Any) -> float:
    """A probability or a tolerance, and not a percentage."""
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(
        "not-a-fraction",
        "`{option}` must lie between 0 and 1, and {value:quoted} does not.",
        option=name,
        value=value,
    )


def column_names(name: str, columns: Any) -> tuple[Hashable, ...]:
    """Columns given as None, one name or several."""
    if columns is None:
        return ()
    columns = columns.tolist() if hasattr(columns, "tolist") else columns
    several = isinstance(columns, Iterable) and not isinstance(columns, str)
    return tuple(columns) if several else (columns,)


def parse_pairs(name: str, texts: Iterable[str]) -> dict[str, str]:
    """The mapping that a repeated flag gives as KEY=VALUE."""
    pairs = [text.partition("=") for text in texts]
    for key, sign, value in pairs:
        if not (key and sign and value):
            raise InputError(
                "not-a-pair",
                "`{option}` takes two things with = between them, not {text:quoted}.",
                option=name,
                text=key + sign + value,
            )
    return {key: value for key, _, value in pairs}
