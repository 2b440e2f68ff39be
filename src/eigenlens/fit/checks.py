"""What must hold of a table before it is decomposed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.linalg.moments import Totals
from eigenlens.linalg.scaling import Scaling
from eigenlens.notes import Note
from eigenlens.options import Options


class NoVarianceError(InputError):
    """The rows are too few, or all alike."""


def check_rows(rows: int, which: str = "") -> None:
    if rows < 2:
        raise NoVarianceError(
            "too-few-rows",
            "The table has {rows:count row}{which}, and PCA needs at least 2. Give it more rows.",
            rows=rows,
            which=which,
        )


def check_totals(totals: Totals, options: Options) -> None:
    check_rows(totals.rows, " without gaps" if options.missing == "drop" else "")
    check_rows(totals.counted, " of positive weight")
    if not (0 < totals.weight_square < np.inf and totals.effective > 1 + 1e-9):
        raise InputError(
            "extreme-weights",
            "The weights are so extreme that they leave one row to fit. Bring them nearer to 1.",
        )


def check_count(options: Options, n: int | None, p: int) -> None:
    """Refuse more components than n rows, if there are rows, and p variables can give."""
    count, most = options.n_components, p if n is None else min(n - options.center, p)
    if isinstance(count, int) and count > most:
        raise InputError(
            "too-many-components",
            "`n_components` is {count:,}, but "
            + ("" if n is None else "{n:count row} and ")
            + "{p:count variable} give at most {most:count component}. Ask for {most:,} or fewer.",
            count=count,
            n=n,
            p=p,
            most=most,
        )


def constant_notes(scaling: Scaling, names: Sequence[Any]) -> tuple[Note, ...]:
    if np.count_nonzero(scaling.multipliers) == len(names):
        return ()
    constant = np.flatnonzero(scaling.multipliers == 0).tolist()
    if len(constant) == len(names):
        raise NoVarianceError(
            "all-constant", "Every column is constant, so there is no variance. Check the table."
        )
    return (Note("constant", names=[names[j] for j in constant]),)
