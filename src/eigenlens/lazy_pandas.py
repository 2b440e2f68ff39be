"""pandas, imported when one of its names is first used.

The command reads with Polars and prints from arrays. Importing pandas as well would add a fifth to
its time on a file of a million rows.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(import_module("pandas"), name)
