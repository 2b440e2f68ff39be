"""The steps of `prepare`. Every subclass of `Step` in a module of this package is offered."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module
from math import isfinite
from pkgutil import iter_modules
from typing import Any

from eigenlens.errors import InputError
from eigenlens.prepare.step import Step


@cache
def kinds() -> dict[str, type[Step]]:
    """Each step's class, by its name."""
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return {
        form.partition(":")[0]: kind
        for module in modules
        for kind in vars(module).values()
        if isinstance(kind, type) and issubclass(kind, Step) and kind is not Step
        for form in kind.forms
    }


def parse_step(text: Any) -> Step:
    """The step that a text such as "top:500" names. It has learnt nothing yet."""
    name, *arguments = str(text).split(":")
    if name not in kinds():
        raise InputError(
            "unknown-step",
            "`prepare` has no step {step:quoted}. The steps are {forms}.",
            step=str(text),
            forms=", ".join(
                form for kind in dict.fromkeys(kinds().values()) for form in kind.forms
            ),
        )
    kind, numbers = kinds()[name], [_number(argument) for argument in arguments]
    forms = [form for form in kind.forms if form.partition(":")[0] == name]
    if None in numbers or len(numbers) not in [form.count(":") for form in forms]:
        raise InputError(
            "bad-step",
            "`prepare` cannot take {step:quoted}. Write {forms}.",
            step=text,
            forms=" or ".join(forms),
        )
    return kind(text, *numbers)


def _number(text: str) -> int | float | None:
    with suppress(ValueError):
        if isfinite(number := float(text)):
            return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return None


def step_from_record(record: Mapping[str, Any]) -> Step:
    return kinds()[record["text"].partition(":")[0]](**record)
