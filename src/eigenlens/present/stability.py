"""How sure a fit is, from its bootstrap."""

import numpy as np

from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.model.model import Model
from eigenlens.present.document import Grid, Section, number
from eigenlens.present.loadings import loadings_title, reading_order


def stability_section(
    model: Model, bootstrap: Bootstrap, components: int, variables: int
) -> Section:
    title = f"How sure: {100 * bootstrap.level:g}% intervals from {bootstrap.draws:,} draws"
    grids = [
        stability_grid(model, bootstrap, components),
        main_intervals(model, bootstrap, variables),
    ]
    return Section(title, grids)


def stability_grid(model: Model, bootstrap: Bootstrap, components: int) -> Grid:
    header = ["", "Congruence", "Verdict"]
    body = [
        [name, f"{congruence:.2f}", _verdict(congruence)]
        for name, congruence in zip(model.names[:components], bootstrap.stability, strict=False)
    ]
    if model.rotation is None:
        header += ["Eigenvalue", "Low", "High"]
        values = np.column_stack(
            [model.eigenvalues, bootstrap.eigenvalues_low, bootstrap.eigenvalues_high]
        )
        for row, interval in zip(body, values, strict=False):
            row += [number(x, model.eigenvalues[0], 2) for x in interval]
    note = (
        f"Congruence is how alike a component's loadings are in {bootstrap.draws:,} bootstrap "
        "samples of the rows. From 0.95 it is the same in each; below 0.85, do not read it on its "
        "own."
    )
    return Grid(header, body, note=note)


def _verdict(congruence: float) -> str:
    shown = round(congruence, 2)
    return "stable" if shown >= 0.95 else "fairly stable" if shown >= 0.85 else "unstable"


def _intervals(model: Model, bootstrap: Bootstrap, decimals: int) -> np.ndarray:
    """(p, k, 3) Each loading and the ends of its interval, as text."""
    values = np.stack([model.loadings, bootstrap.loadings_low, bootstrap.loadings_high], axis=2)
    return np.vectorize(number)(values, np.abs(model.loadings).max(), decimals)


def main_intervals(model: Model, bootstrap: Bootstrap, variables: int) -> Grid:
    """The largest loading of each of the strongest variables."""
    sizes, cells = np.abs(model.loadings), _intervals(model, bootstrap, 3)
    strongest = np.argsort(-sizes.max(axis=1), kind="stable")[:variables]
    main = sizes.argmax(axis=1)
    body = [
        [str(model.variables[i]), model.names[main[i]], *cells[i, main[i]].tolist()]
        for i in reading_order(model, strongest)
    ]
    title = f"{loadings_title(model)}: each variable's largest"
    return Grid(["", "On", "Loading", "Low", "High"], body, title=title)


def all_intervals(model: Model, bootstrap: Bootstrap, components: int) -> Grid:
    cells = _intervals(model, bootstrap, 2)[:, :components]
    body = [
        [str(model.variables[i]), *(f"{x} [{low}, {high}]" for x, low, high in cells[i])]
        for i in reading_order(model, np.arange(model.p), components)
    ]
    title = f"{loadings_title(model)}, with {100 * bootstrap.level:g}% bootstrap intervals"
    return Grid(["", *model.names[:components]], body, title=title)
