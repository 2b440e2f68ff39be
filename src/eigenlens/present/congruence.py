"""How like another fit's components a fit's are."""

from eigenlens.model.model import Model
from eigenlens.model.orientation import congruence_between
from eigenlens.present.document import Grid, Section

_MOST_COMPONENTS = 8


def congruence_section(model: Model, other: Model, label: str) -> Section:
    """`label` names the other fit, whose components are the columns."""
    table = congruence_between(model, other)[:_MOST_COMPONENTS, :_MOST_COMPONENTS]
    body = [
        [name, *(f"{value:z.2f}" for value in row)]
        for name, row in zip(model.names, table, strict=False)
    ]
    note = (
        "The rows are this fit's components. From 0.95 two count as the same, and from 0.85 as "
        "similar."
    )
    grid = Grid(["", *other.names[:_MOST_COMPONENTS]], body, note=note)
    return Section(f"Tucker's congruence with {label}", [grid])
