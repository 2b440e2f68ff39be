"""What eigenlens raises and warns. Messages say what is wrong, where, and what to change."""

from importlib import import_module
from types import ModuleType


class EigenlensError(Exception):
    """Base of every error that eigenlens raises.

    >>> import eigenlens as el
    >>> try:
    ...     el.pca([[1.0, 2.0]])
    ... except el.EigenlensError as error:
    ...     print(error)
    The table has 1 row, and PCA needs at least 2. Give it more rows.
    """


class InputError(EigenlensError, ValueError):
    """The data, a file or an option cannot be used as given."""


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
            f"This needs {module}, which is not installed. "
            f'In the eigenlens folder, run: pip install ".[{extra}]"'
        ) from error
