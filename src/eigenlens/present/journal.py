"""Tables as a journal prints them: each has a title, and a note that explains its terms."""

from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.model.categories import level_scores
from eigenlens.model.model import Model
from eigenlens.present.document import Grid, Part, Section, number, sentences
from eigenlens.present.loadings import loadings_section
from eigenlens.present.retention import variance_grid
from eigenlens.present.squared_loadings import squared_loadings_section
from eigenlens.present.stability import stability_grid

LOADINGS_KEY = (
    "A loading is how strongly a variable goes with a component. If it is negative, the variable "
    "falls as the component rises."
)
_HEADINGS = {"h2": "h²", "u2": "u²", "Q2": "Q²", "Running": "Cumulative"}


def loadings(model: Model, components: int, most: int) -> list[Grid]:
    """With the components' correlations after an oblique rotation, and the tables of categories."""
    section = loadings_section(model, components, most, for_print=True)
    main, *correlations = _titled(section, "Variable")
    note = sentences(
        _extraction(model),
        main.note,
        "h² is the variance of a variable that the components hold, and u² the rest; com, its "
        "complexity, is about how many components it loads on. SS loadings is the variance that a "
        "component holds.",
        "RMSR is the size of a typical residual." if "RMSR" in main.note else None,
        "Alpha is the reliability of the variables that load most on a component."
        if any(row[0] == "Alpha" for row in main.footer)
        else None,
    )
    grids = [main._replace(note=note), *correlations]
    if not model.preparation.categories:
        return grids
    squares = _titled(squared_loadings_section(model, components, most, for_print=True), "Column")
    return [squares[0], _levels(model, components, most), *grids]


def _titled(section: Section, first_heading: str) -> list[Grid]:
    first, *rest = (part for part in section.parts if isinstance(part, Grid))
    return [_headed(first, first_heading)._replace(title=section.title), *rest]


def _headed(grid: Grid, first_heading: str) -> Grid:
    rest = (_HEADINGS.get(heading, heading) for heading in grid.header[1:])
    return grid._replace(header=[first_heading, *rest])


def _extraction(model: Model) -> str:
    method = "Principal components"
    if model.rotation is not None:
        normalised = "with" if model.options.kaiser_normalize else "without"
        method += f", {model.options.rotate} rotation {normalised} Kaiser normalisation"
    return f"{method}; N = {model.n_rows:,}." if model.n_rows else f"{method}."


def _levels(model: Model, components: int, most: int) -> Grid:
    labels, scores = model.preparation.level_labels, level_scores(model)[:most, :components]
    scale = float(abs(scores).max())
    body = [
        [label, *(number(x, scale, 2) for x in row)]
        for label, row in zip(labels, scores, strict=False)
    ]
    note = f"These are {most} of {len(labels):,} levels." if len(labels) > most else ""
    header = ["Level", *model.names[:components]]
    return Grid(header, body, title="Mean scores of the rows at each level", note=note)


def variance(model: Model) -> Grid:
    grid = variance_grid(model)
    title = "Variance of the components"
    if model.rotation is not None:
        title += ", before rotation"
    note = sentences("A component's eigenvalue is its variance.", grid.note.replace("Q2", "Q²"))
    return _headed(grid, "Component")._replace(title=title, note=note)


def stability(model: Model, bootstrap: Bootstrap | None, components: int) -> Part:
    if bootstrap is None:
        return "How much they would change with another sample of rows was not measured."
    grid = stability_grid(model, bootstrap, components)
    interval = f"Low and High bound the eigenvalue's {100 * bootstrap.level:g}% interval."
    note = sentences(grid.note, interval if model.rotation is None else None)
    return _headed(grid, "Component")._replace(title="Stability of the components", note=note)
