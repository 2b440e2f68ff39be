"""The table of rows that are beyond a limit."""

from collections.abc import Sequence

import numpy as np

from eigenlens.model.limits import Checks, Limits
from eigenlens.model.model import Model
from eigenlens.names import counted, shortened
from eigenlens.present.document import Grid, sentences, significant
from eigenlens.present.outliers import SEVERAL

_NAME_WIDTH = 60
NOT_CHECKED = "Rows are checked only by a fit of Pearson's correlations or of covariances."


def measures_key(limits: Limits, unscored: int) -> str:
    return sentences(
        "T² is how far a row lies from the centre, within the kept components.",
        "Q is how badly they fit it." if limits.has_q else None,
        f"{100 * limits.level:g}% of ordinary rows stay under the limit of each.",
        f"{counted(unscored, 'row')} could not be scored." if unscored else None,
    )


def flagged_grid(
    model: Model, names: Sequence[str], checks: Checks, limits: Limits, flagged: int, named: bool
) -> Grid:
    """The rows of `checks`, which are the worst of so many `flagged`."""
    measures = {"T²": (checks.t2, limits.t2)}
    if limits.has_q:
        measures["Q"] = (checks.q, limits.q)
    has_causes = bool(np.any(checks.cause >= 0))
    blamed = np.unique(checks.cause[checks.cause >= 0]).tolist()
    labels = shortened([model.variables[j] for j in blamed], _NAME_WIDTH)
    variables = dict(zip(blamed, labels, strict=True))

    def cause(i: int) -> list[str]:
        if not has_causes:
            return []
        variable = variables[checks.cause[i]]
        if not checks.sole[i]:
            return [f"{SEVERAL} (most: {variable})", "", ""]
        return [variable, significant(checks.observed[i]), significant(checks.expected[i])]

    body = [
        [name, *cause(i), *(significant(values[i]) for values, _ in measures.values())]
        for i, name in enumerate(shortened(names, _NAME_WIDTH))
    ]
    causes = ["Cause", "Observed", "Expected"] if has_causes else []
    footer = [["Limit", *[""] * len(causes), *(significant(x) for _, x in measures.values())]]
    title = f"The {len(body):,} worst of the {flagged:,} flagged rows"
    if len(body) == flagged:
        title = "The flagged row" if flagged == 1 else f"All {flagged:,} flagged rows, worst first"
    note = sentences(
        None if named else "Rows are numbered from 0.",
        "A variable is the cause where its expected value, which follows from the rest of the row, "
        "would bring the row within the limits. Otherwise the row is odd in several."
        if has_causes
        else None,
    )
    return Grid(["Row", *causes, *measures], body, footer, title, note)
