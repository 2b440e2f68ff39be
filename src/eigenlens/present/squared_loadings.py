"""The columns of a fit with categories, each as a whole and not by its levels."""

import numpy as np

from eigenlens.model.categories import fitted_column_names, squared_loadings
from eigenlens.model.model import Model
from eigenlens.present.document import Faint, Grid, Part, Section, Strong, sentences
from eigenlens.present.loadings import (
    SALIENT,
    block_order,
    component_correlations,
    emphasis,
    part_shown,
    strongest,
)


def squared_loadings_section(
    model: Model, components: int, most_columns: int, for_print: bool = False
) -> Section:
    decimals = 2 if for_print else 3
    squares, names = squared_loadings(model)[:, :components], fitted_column_names(model)
    chosen = strongest(squares, most_columns)
    sizes = np.bincount(model.preparation.column_of)
    body = [
        [
            str(names[i]),
            *((Faint if x < SALIENT**2 else Strong)(f"{x:.{decimals}f}") for x in squares[i]),
            str(sizes[i]) if i >= model.preparation.n_numbers else "",
        ]
        for i in chosen[block_order(squares[chosen])]
    ]
    variances = model.variances[:components]
    footer = [
        ["SS loadings", *(f"{x:.{decimals}f}" for x in variances)],
        ["Proportion", *(f"{x / model.total:.{decimals}f}" for x in variances)],
    ]
    note = sentences(
        "For a number this is its squared correlation with the component, and for a categorical "
        "column the share of the component's variance that lies between its levels.",
        emphasis("Values", f"{SALIENT**2:.2f}", for_print),
        part_shown(model, len(chosen), len(names), "column", components),
    )
    parts: list[Part] = [Grid(["", *model.names[:components], "levels"], body, footer, note=note)]
    if model.oblique:
        parts.append(component_correlations(model, components, decimals))
    rotated = "" if model.rotation is None else f" (after {model.options.rotate} rotation)"
    return Section(f"Squared loadings{rotated}", parts)
