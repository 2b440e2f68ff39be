"""What each component contrasts. It describes, and leaves the naming to the user."""

import re

import numpy as np

from eigenlens.model.model import Model
from eigenlens.model.rows import Rows
from eigenlens.model.supplementary import SupplementaryTables
from eigenlens.names import printable, shortened
from eigenlens.present.document import sentences
from eigenlens.present.loadings import SALIENT

# Names that would run into the sentence around them, as a questionnaire's items do.
_RUNS_ON = re.compile(r"[.?!]$|[,;] | and |( \S+){3}")
_MOST_COMPARED = 200
_FAMILY_LEVEL = 0.05  # the chance that any unrelated column is said to go with any component


def poles(model: Model, j: int, most: int = 4, width: int = 30) -> tuple[list[str], list[str]]:
    """The variables that are high, and those that are low, where component j is high."""
    column = model.loadings[:, j]
    order = np.argsort(-np.abs(column), kind="stable")
    strong = order[np.abs(column[order]) >= 0.6 * abs(column[order[0]])]

    high, low = strong[column[strong] > 0], strong[column[strong] < 0]
    # One more name takes no more room than "1 more" would.
    shown = [pole if len(pole) <= most + 1 else pole[:most] for pole in (high, low)]
    # Among the other variables too, since what tells an item apart is what they do not share.
    among = [*np.concatenate(shown), *order[:_MOST_COMPARED]]
    names = shortened([model.variables[i] for i in among], width)[: sum(map(len, shown))]
    if any(_RUNS_ON.search(name) for name in names):
        names = [f"'{name}'" for name in names]

    def with_rest(names: list[str], pole: np.ndarray) -> list[str]:
        return [*names, f"{len(pole) - len(names):,} more"] if len(pole) > len(names) else names

    return with_rest(names[: len(shown[0])], high), with_rest(names[len(shown[0]) :], low)


def meaning(
    model: Model,
    j: int,
    rows: Rows | None,
    supplementary: SupplementaryTables | None,
    width: int = 30,
) -> str:
    """Component j by its variables, its supplementary columns and, given rows, its extremes."""
    sides = zip(("high", "low"), poles(model, j, width=width), strict=True)
    contrast = "; ".join(f"{word} {', '.join(names)}" for word, names in sides if names)
    related = [] if supplementary is None else _related_columns(model, j, supplementary, width)
    extremes = None
    if rows is not None and rows.label(0) is not None:
        low, high = (rows.called(i, width) for i in rows.extremes[:, j])
        extremes = f"Highest row: {high}; lowest: {low}."
    return sentences(
        f"{model.names[j]}: {contrast}.",
        f"Goes with {', '.join(related)}." if related else None,
        extremes,
    )


def _related_columns(
    model: Model, j: int, supplementary: SupplementaryTables, width: int
) -> list[str]:
    """The supplementary columns that are tied to a component both strongly and beyond chance."""
    numbers = model.schema.supplementary
    names = [*numbers, *supplementary.groups]
    shares = np.r_[supplementary.correlations[:, j] ** 2, supplementary.eta2[:, j]]
    # Bonferroni's correction, for every column tried against every component.
    real = supplementary.p_values[:, j] * supplementary.p_values.size < _FAMILY_LEVEL
    related = np.flatnonzero(real & (shares >= SALIENT**2))
    deviation = np.sqrt(model.variances[j])

    def detail(i: int) -> str:
        if i < len(numbers):
            return f"r = {supplementary.correlations[i, j]:.2f}"
        own = [at for at, (column, _) in enumerate(supplementary.levels) if column == names[i]]
        top = own[int(np.argmax(supplementary.centroids[own, j]))]
        # The v-test of a single row is its standard score, and that of two is √2 times their mean.
        if supplementary.v_test[top, j] < 1.2 * supplementary.centroids[top, j] / deviation:
            return f"{shares[i]:.0%} of its variance"  # to name that level would name its row
        level = printable(supplementary.levels[top][1], width)
        return f"{shares[i]:.0%} of its variance; high in {level}"

    strongest = related[np.argsort(-shares[related], kind="stable")[:3]]
    return [f"{printable(names[i], width)} ({detail(i)})" for i in strongest]
