"""A function's keywords and their documentation, from an options class."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter, cleandoc, signature
from textwrap import fill
from typing import Any, Concatenate, ParamSpec, TypeVar

from eigenlens.declarations import declarations
from eigenlens.io.options import ReadOptions
from eigenlens.names import listing, suggestion
from eigenlens.wording import word

P = ParamSpec("P")
Given = TypeVar("Given")
Result = TypeVar("Result")


def with_keywords_of(
    options: Callable[P, Given],
) -> Callable[[Callable[[Any, Given], Result]], Callable[Concatenate[Any, P], Result]]:
    """Let `function(data, options)` be called as `function(data, **keywords)`.

    `help`, editors and type checkers see each option as a parameter of the function.
    """

    def decorate(function: Callable[[Any, Given], Result]) -> Any:
        known = declarations(options)

        @wraps(function)
        def public(data: Any, *arguments: P.args, **keywords: P.kwargs) -> Result:
            if unknown := [name for name in keywords if name not in known]:
                raise TypeError(_unknown_keyword(function.__name__, unknown[0], known))
            return function(data, options(*arguments, **keywords))

        data = Parameter("data", Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [data, *signature(options).parameters.values()]
        public.__dict__["__signature__"] = signature(function).replace(parameters=parameters)
        public.__doc__ = cleandoc(function.__doc__ or "").replace("{options}", _described(options))
        return public

    return decorate


def _unknown_keyword(function: str, name: str, known: Iterable[str]) -> str:
    hint = suggestion(name, list(known))
    if name in declarations(ReadOptions):
        hint = f"It is one of read: write {function}(eigenlens.read(path, {name}=...))."
    return f"{function} has no keyword {name!r}. {hint}"


def _described(options: Any) -> str:
    entries = []
    for name, (default, declared) in declarations(options).items():
        choices = f"{listing(declared.choices, 9, 'or')}, " if declared.choices else ""
        text = fill(word(declared.help, {}), 96, initial_indent="    ", subsequent_indent="    ")
        entries.append(f"{name} : {choices}default {default!r}\n{text}")
    return "\n".join(entries)
