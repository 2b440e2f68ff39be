"""The columns of the table: their roles, their missing values, and the fitted categories."""

import numpy as np
from numpy.typing import NDArray

from eigenlens.model.diagnostics import Diagnostics
from eigenlens.model.model import Model
from eigenlens.names import counted, enumerated, or_unnamed, quoted
from eigenlens.present.document import Grid, sentences, significant

_TREATMENTS = {
    "pairwise": "where values were missing, each pair of variables used the rows that have both",
    "em": "values were missing, so the matrix was estimated by maximum likelihood (EM)",
    "impute": "any missing values were filled by regularised iterative PCA",
    "drop": "any rows with missing values were left out",
}
_MOST_NAMED = 8


def missing_values(model: Model, in_new_rows: NDArray[np.intp] | None = None) -> str:
    """What the fit did about them and, given their counts (p,) in new rows, where they are."""
    if model.from_matrix:
        return ""
    clause = _TREATMENTS.get(str(model.estimation.missing), "no values were missing")
    if in_new_rows is None:
        return f"{clause[0].upper()}{clause[1:]}."
    return f"In the fitted rows, {clause}. {missing_in_new_rows(model, in_new_rows)}"


def missing_in_new_rows(model: Model, gaps: NDArray[np.intp]) -> str:
    if not (total := int(gaps.sum())):
        return "The new rows have no missing values."
    most = [j for j in np.argsort(-gaps, kind="stable")[:_MOST_NAMED] if gaps[j]]
    where = [f"{gaps[j]:,} in {quoted(model.variables[j])}" for j in most]
    if rest := total - int(gaps[most].sum()):
        where.append(f"{rest:,} in other variables")
    return (
        f"The new rows have {counted(total, 'missing value')}: {enumerated(where)}. "
        "Such a row was scored from the values that it has."
    )


def columns_grid(
    model: Model, found: Diagnostics | None, gaps: NDArray[np.intp] | None, most: int
) -> Grid:
    """Each column's role, and what is known of the fitted ones: at most so many of either kind."""
    facts: dict[str, list[str]] = {}
    if not model.from_matrix:
        facts["Mean"] = list(map(significant, model.scaling.means[:most]))
        facts["SD"] = list(map(significant, model.scaling.deviations[:most]))
    if gaps is not None and gaps.any():
        facts["Missing"] = [f"{count:,}" for count in gaps[:most]]
    if found is not None and np.isfinite(found.kmo):
        facts["KMO"] = ["" if np.isnan(x) else f"{x:.2f}" for x in found.kmo_by_variable[:most]]
    body = [
        [str(name), "fitted" if model.deviations[j] else "constant"]
        + [cells[j] for cells in facts.values()]
        for j, name in enumerate(model.variables[:most])
    ]
    body += [
        [str(or_unnamed(column.name))] + [column.phrase().removeprefix("is ")] + [""] * len(facts)
        for column in model.schema.unfitted[:most]
    ]
    every, preparation = model.p + len(model.schema.unfitted), model.preparation
    note = sentences(
        "SD is the standard deviation." if "SD" in facts else None,
        "A supplementary column is compared with the components, and does not shape them."
        if model.schema.supplementary
        else None,
        "Means and SDs are those of the prepared values." if preparation.steps else None,
        "A level's mean is its share of the rows." if preparation.categories else None,
        f"These are {len(body)} of {every:,} columns." if len(body) < every else None,
    )
    return Grid(["Column", "Role", *facts], body, title="The columns", note=note)
