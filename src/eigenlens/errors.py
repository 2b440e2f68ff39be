"""What eigenlens raises and warns. Messages say what is wrong, where, and what to change."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from eigenlens.wording import Audience, word


class EigenlensError(Exception):
    """Base of every error that eigenlens raises.

    `code` names the kind of fault, and `fields` holds its details. Where some options would mend
    it, the field `remedy` maps them to their values.

    >>> import eigenlens as el
    >>> try:
    ...     el.pca([[1.0, 2.0]])
    ... except el.EigenlensError as error:
    ...     print(error.code, error.fields, error, sep="\\n")
    too-few-rows
    {'rows': 1, 'which': ''}
    The table has 1 row, and PCA needs at least 2. Give it more rows.
    """

    def __init__(self, code: str, template: str, /, **fields: Any) -> None:
        self.code, self.template, self.fields = code, template, fields
        super().__init__(self.text())

    def text(self, audience: Audience = Audience.PYTHON) -> str:
        """The message, with options spelt as this audience types them."""
        return word(self.template, self.fields, audience)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.fields), (self.code, self.template)


class InputError(EigenlensError, ValueError):
    """The data, a file or an option cannot be used as given."""


class SeveralInputErrors(InputError):
    """All that is wrong with one table, so that it can be mended in one go."""

    def __init__(self, errors: Sequence[InputError]) -> None:
        self.errors = tuple(errors)
        remedy: dict[str, Any] = {}
        for error in errors:
            for name, value in error.fields.get("remedy", {}).items():
                repeatable = isinstance(value, list)
                remedy[name] = (
                    [*dict.fromkeys(remedy.get(name, []) + value)] if repeatable else value
                )
        super().__init__("several", "There are {count} problems:", count=len(errors), remedy=remedy)

    def text(self, audience: Audience = Audience.PYTHON) -> str:
        lines = (f"  {number}. {e.text(audience)}" for number, e in enumerate(self.errors, 1))
        return "\n".join([super().text(audience), *lines])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.errors,)


class UnavailableError(EigenlensError):
    """A result lacks what this member or statistic is computed from."""


class ConvergenceError(EigenlensError):
    """An iteration stopped short of its tolerance, and there is nothing to fall back on."""


class MissingExtraError(EigenlensError, ImportError):
    """An optional dependency is not installed."""


class EigenlensWarning(UserWarning):
    """Something was left out, filled or repaired in a way that changes the answer.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", EigenlensWarning)  # stop at any such change
    """


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            "missing-extra",
            "This needs {module}, which is not installed. "
            'In the eigenlens folder, run: pip install ".[{extra}]"',
            module=module,
            extra=extra,
        ) from error
