"""A fit as the command gives it back: scores, a workbook, JSON, and the bootstrap's section."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.cli.shared import beside, for_output
from eigenlens.data.outputs import each_block
from eigenlens.data.source import Block, Progress, mapped
from eigenlens.data.table import Files
from eigenlens.errors import UnavailableError
from eigenlens.io.writing import write_rows
from eigenlens.model.diagnostics import diagnose
from eigenlens.model.result import PCAResult
from eigenlens.model.retention import counts
from eigenlens.model.scoring import Projector
from eigenlens.present.document import Grid, Section
from eigenlens.present.summary import (
    MAP_VARIABLES,
    MOST_COMPONENTS,
    MOST_VARIABLES,
    block_order,
    headline,
    kept,
    meaning,
    number,
)

_FOR_JSON = (
    *("eigenvalues", "singular_values", "spectrum", "variance", "eigenvectors", "loadings"),
    *("correlations", "component_correlations", "score_weights", "communalities", "uniquenesses"),
    *("complexity", "contributions", "cos2"),
)
_MOST_SHEET_VARIABLES = 250  # in a square matrix, which nobody reads beyond that


def write_scores(fit: PCAResult, data: Files, path: Path, progress: Progress | None) -> None:
    projector, names = fit.projector, fit.model.names
    if (
        fit.model.estimation.missing == "drop"
    ):  # the rows that were left out keep their place, empty
        projector = Projector(projector.imputer, projector.weights, gaps="skip")

    def scored(block: Block) -> Any:
        return beside(block, dict(zip(names, mapped(projector, block).T, strict=True)))

    source = fit.model.open(for_output(data, fit.model.schema, path)).source
    source.progress, source.passes = progress, 1
    write_rows(path, each_block(source, scored))


def as_json(fit: PCAResult, sure: Any) -> dict[str, Any]:
    """From the model's arrays, which spares the command the import of pandas."""
    model = fit.model
    content = {
        "n_rows": model.n_rows,
        "variables": fit.variables,
        "n_components": model.k,
        "components": model.names,
        "options": {
            name: value for name, value in model.options.saved().items() if name != "scores"
        },
        "not_fitted": {str(c.name): c.phrase() for c in model.schema.unfitted},
        "notes": fit.notes,
        "solver": fit.solver._asdict(),
        "choose_components": counts(model, MAP_VARIABLES),
        "total_variance": model.total,
        "means": None if model.from_matrix else model.scaling.means,
        "scales": model.scaling.scales,
    }
    for name in _FOR_JSON:
        with suppress(UnavailableError):
            content[name] = getattr(model, "axes" if name == "eigenvectors" else name)
    if model.has_matrix:
        content |= {name: getattr(model, name) for name in ("matrix", "reproduced", "residuals")}
        content |= {"rmsr": fit.rmsr, "off_diagonal_fit": fit.off_diagonal_fit}
        content["adequacy"] = diagnose(model)._asdict()
    if fit.supplementary_tables is not None:
        content["supplementary"] = {
            "numbers": model.schema.numbers,
            **vars(fit.supplementary_tables),
        }
    return content if sure is None else content | {"bootstrap": sure._asdict()}


def sheets(fit: PCAResult, sure: Any) -> dict[str, Any]:
    """The workbook: what a reader wants first, then the tables to look things up in."""
    import pandas as pd

    from eigenlens.model.questions import adequacy, choose_components

    model, book = fit.model, {}

    def add(name: str, caption: str, table: Any) -> None:
        book[name] = pd.DataFrame(table).copy()
        book[name].attrs["caption"] = caption

    lines = [("Analysis", headline(model)), ("Kept", kept(model))]
    lines += [
        ("Component", meaning(model, j, None, fit.supplementary_tables, width=200))
        for j in range(min(model.k, 20))
    ]
    lines += [("Note", note) for note in fit.notes]
    add(
        "Summary",
        "Principal component analysis",
        pd.DataFrame(lines, columns=["", "Text"]).set_index(""),
    )
    by_variable = [fit.loadings, fit.communalities, fit.uniquenesses, fit.complexity]
    table = pd.concat(by_variable, axis=1).iloc[block_order(model.standard_loadings)]
    add("Loadings", "Loadings, sorted, with communality (h2) and uniqueness (u2)", table)
    add("Variance", "The variance of each kept component", fit.variance)
    values = fit.spectrum if model.has_spectrum else fit.eigenvalues
    shares = values / model.total
    table = {"eigenvalue": values, "proportion": shares, "cumulative": shares.cumsum()}
    add("Eigenvalues", "Eigenvalues, before any rotation", table)
    add(
        "How many", "The components that each rule would keep", choose_components(fit).astype(float)
    )
    add("Correlations", "Correlations of the variables with the components", fit.correlations)
    if model.oblique:
        add(
            "Component correlations",
            "Correlations among the components",
            fit.component_correlations,
        )
    add("Eigenvectors", "Unit axes, never rotated", fit.eigenvectors)
    add("Contributions", "Each variable's percent of each axis", fit.contributions)
    add("Cos2", "The share of each variable that each axis holds", fit.cos2)
    if not model.from_matrix:
        table = pd.concat([fit.means, fit.scales, fit.score_weights], axis=1)
        add("Score weights", "Standard score = the sum of weight * (value - mean) / scale", table)
    if model.has_matrix:
        tests = adequacy(fit)._asdict()
        by_variable, notes = tests.pop("kmo_by_variable"), tests.pop("notes")
        add(
            "Adequacy",
            " ".join(["KMO, Bartlett's test and sufficiency.", *notes]),
            {"value": tests},
        )
        add("KMO", "Sampling adequacy of each variable", by_variable)
    if model.has_matrix and model.p <= _MOST_SHEET_VARIABLES:
        add("Matrix", "The matrix analysed", fit.matrix)
        add("Residuals", "What the kept components leave of the matrix", fit.residuals)
    if fit.supplementary_tables is not None:
        for name, table in fit.supplementary._asdict().items():
            if len(table):
                table.index = [
                    " = ".join(map(str, i)) if name in ("centroids", "v_test") else i
                    for i in table.index
                ]
                add(f"Supplementary {name}", f"Columns that were not fitted: {name}", table)
    if sure is not None:
        ends = [sure.loadings_low.add_suffix(" low"), sure.loadings_high.add_suffix(" high")]
        table = pd.concat(ends, axis=1).iloc[:, np.arange(2 * model.k).reshape(2, -1).T.ravel()]
        add("Intervals", f"{sure.level:.0%} bootstrap intervals of the loadings", table)
        add("Stability", "Median congruence with the bootstrap's draws", sure.stability)
    return book


def stability_sections(fit: PCAResult, sure: Any) -> list[Section]:
    if sure is None:
        return []
    model = fit.model
    shown, scale = range(min(model.k, MOST_COMPONENTS)), model.eigenvalues[0]
    low, high = sure.eigenvalues_low.to_numpy(), sure.eigenvalues_high.to_numpy()
    components = [
        [
            model.axis_names[j],
            *(number(each[j], scale, 3) for each in (model.eigenvalues, low, high)),
            model.names[j],
            f"{sure.stability.iloc[j]:.2f}",
        ]
        for j in shown
    ]
    sizes = np.abs(model.standard_loadings)
    strongest = np.argsort(-sizes.max(axis=1), kind="stable")[:MOST_VARIABLES]
    ends = (model.loadings, sure.loadings_low.to_numpy(), sure.loadings_high.to_numpy())
    variables = [
        [
            model.labels[i],
            model.names[j],
            *(number(each[i, j], scale**0.5, 3) for each in ends),
        ]
        for i in strongest[block_order(model.standard_loadings[strongest])]
        for j in [int(np.argmax(sizes[i]))]
    ]
    parts: list[str | Grid] = [
        Grid(["", "Eigenvalue", "Low", "High", "Component", "Stability"], components),
        "Stability is the median congruence with the draws; under 0.85, another sample would give "
        "another component. Each variable's main loading:",
        Grid(["", "On", "Loading", "Low", "High"], variables),
    ]
    return [Section(f"How sure: {sure.level:.0%} intervals from {sure.draws:,} draws", parts)]
