"""The table of loadings, on the scale of `fit.loadings`, as the prose and the intervals are."""

from math import floor, log10

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.reliability import scales
from eigenlens.names import counted
from eigenlens.present.document import Faint, Grid, Part, Section, Strong, number, sentences
from eigenlens.present.variable_order import has_natural_order

SALIENT = 0.3  # a smaller correlation is faint


def block_order(loadings: Floats) -> np.ndarray:
    """Variables in blocks by the component that each loads on most, strongest first."""
    sizes = (np.abs(loadings) / np.abs(loadings).max()).round(12)
    return np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))


def reading_order(model: Model, chosen: np.ndarray, components: int | None = None) -> np.ndarray:
    """Some variables in their natural order if there is one, and else in blocks by component."""
    if has_natural_order(model):
        return np.sort(chosen)
    return np.asarray(chosen[block_order(model.loadings[chosen, :components])])


def loadings_title(model: Model) -> str:
    title = "Loadings"
    if not model.unit_variances:
        own_units = model.options.scale is False
        title += " in the variables' own units" if own_units else " of the scaled variables"
    if model.rotation is None:
        return title
    return f"{title} ({'pattern, ' if model.oblique else ''}after {model.options.rotate} rotation)"


def loadings_section(
    model: Model, components: int, variables: int, for_print: bool = False
) -> Section:
    """The loadings of the first components, for the variables that they hold the most of."""
    loadings = model.loadings[:, :components]
    chosen = strongest(loadings, variables)
    peaks = np.abs(loadings).max(axis=0)
    # In a wide table every correlation may be small, and then the largest still show.
    salient = min(SALIENT, peaks.min() / 2) if model.unit_variances else SALIENT * peaks
    faint = np.abs(loadings) < salient
    scale = 1.0 if model.unit_variances else float(peaks.max())
    shares = 2 if for_print else 3  # decimals
    whole_digits = 2 if scale >= 100 else 1 if scale >= 10 else 0  # beyond the first
    decimals = max(shares - whole_digits, 1)

    weights = model.preparation.given_weights
    communalities, uniquenesses = model.communalities / weights, model.uniquenesses / weights

    def cell(value: float, largest: float) -> str:
        if for_print and 1e-4 <= largest < 1 and not model.unit_variances:
            return f"{value:z.{2 - floor(log10(largest))}f}"  # a page has room for the zeros
        return number(value, largest, decimals)

    def squared(value: float) -> str:
        return cell(value, scale**2)

    body = [
        [
            str(model.variables[i]),
            *(
                (Faint if small else Strong)(cell(x, scale))
                for x, small in zip(loadings[i], faint[i], strict=True)
            ),
            squared(communalities[i]),
            squared(uniquenesses[i]) if model.deviations[i] else "",
            f"{model.complexity[i]:.1f}".replace("nan", ""),
        ]
        for i in reading_order(model, chosen, components).tolist()
    ]
    variances, names = model.variances[:components], model.names[:components]
    footer = [
        ["SS loadings", *map(squared, variances)],
        ["Proportion", *(f"{x / model.total:.{shares}f}" for x in variances)],
        *_alphas(model, components),
    ]
    cutoff = f"{salient:.2g}" if model.unit_variances else f"{SALIENT:.0%} of a component's largest"
    note = sentences(
        emphasis("Loadings", cutoff, for_print) if faint[chosen].any() else None,
        part_shown(model, len(chosen), model.p, "variable", components),
        *_fit_measures(model),
    )
    parts: list[Part] = [Grid(["", *names, "h2", "u2", "com"], body, footer, note=note)]
    if model.oblique:
        parts.append(component_correlations(model, components, shares))
    return Section(loadings_title(model), parts)


def emphasis(what: str, cutoff: str, for_print: bool) -> str:
    """What the `Strong` and `Faint` cells of a table mean."""
    if for_print:
        return f"{what} of {cutoff} or more in size are bold."
    return f"{what} under {cutoff} are blank or faint."


def component_correlations(model: Model, components: int, decimals: int) -> Grid:
    phi, names = model.component_correlations, model.names[:components]
    body = [
        [name, *(f"{x:z.{decimals}f}" for x in phi[i, : i + 1])] for i, name in enumerate(names)
    ]
    return Grid(["", *names], body, title="Correlations among the components")


def strongest(loadings: Floats, most: int) -> np.ndarray:
    """Every variable or, of too many, each component's strongest in turn."""
    p, k = loadings.shape
    if p <= most:
        return np.arange(p)
    ranks = np.argsort(-np.abs(loadings), axis=0, kind="stable")[:most]
    return np.array(list(dict.fromkeys(ranks.ravel()))[: min(most, max(20, 4 * k))])


def _alphas(model: Model, components: int) -> list[list[str]]:
    """Only a rotation aims at sets of items that each measure one thing."""
    if model.rotation is None or not (model.options.standardised and model.has_matrix):
        return []
    alphas = (scale.alpha for scale in scales(model)[:components])
    return [["Alpha", *("" if np.isnan(alpha) else f"{alpha:z.2f}" for alpha in alphas)]]


def part_shown(model: Model, rows: int, total: int, noun: str, components: int) -> str | None:
    """The sentence for a table that has only some of its rows, or of the components."""
    if rows == total and components == model.k:
        return None
    return (
        f"These are {rows} of {counted(total, noun)}, "
        f"on {components} of {counted(model.k, 'component')}."
    )


def _fit_measures(model: Model) -> list[str]:
    measures = [f"Mean complexity {np.nanmean(model.complexity):.1f}."]
    if model.has_matrix and model.varying > 1:
        rmsr, fit = model.off_diagonal
        measures.append(f"RMSR {number(rmsr, model.total / model.p, 2)}.")
        if np.isfinite(fit):
            measures.append(f"Off-diagonal fit {fit:z.2f}.")
    return measures
