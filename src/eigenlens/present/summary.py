"""The summary of a fit: the answer first, and about one screen however large the table is."""

from collections.abc import Sequence

import numpy as np

from eigenlens.data.schema import Column
from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.retention import counts, resolved
from eigenlens.model.rows import Rows
from eigenlens.model.supplementary import SupplementaryTables
from eigenlens.names import counted, is_unnamed, listing, printable
from eigenlens.present.document import Faint, Grid, Items, Section

SALIENT = 0.3  # a smaller loading is faint
MOST_COMPONENTS = 6
MOST_VARIABLES = 30
RULE_NAMES = {
    "parallel": "parallel analysis",
    "kaiser": "Kaiser's rule",
    "broken-stick": "the broken stick",
    "map": "Velicer's MAP",
}
MAP_VARIABLES = 300  # MAP takes too long on more to be offered unasked


def summary(
    model: Model, rows: Rows | None, described: SupplementaryTables | None, notes: Sequence[str]
) -> list[Section]:
    wide = not 0.1 <= model.variances[0] < 1e4  # the sums of squares take more room
    shown = min(model.k, MOST_COMPONENTS - wide)
    meanings = [meaning(model, j, rows, described) for j in range(shown)]
    sections = [
        Section(headline(model), unfitted(model)),
        Section(kept(model), [*other_rules(model), variance_grid(model)]),
        loadings_section(model, shown, MOST_VARIABLES, model.labels),
        Section("What the components contrast", [Items(meanings)]),
    ]
    return [*sections, Section("Notes", [Items(notes)])] if notes else sections


def scaling_words(model: Model) -> str:
    options = model.options
    if model.from_matrix and options.scale != "pareto":
        return "correlations" if options.scale else "covariances, not standardised"
    if options.correlation != "pearson":
        return f"standardised, by {options.correlation.replace('sp', 'Sp')} correlations"
    if not options.center:
        return "neither centred nor scaled" if options.scale is False else "scaled, not centred"
    words = {True: "standardised", False: "centred, not scaled", "pareto": "Pareto-scaled"}
    return words[options.scale]


def headline(model: Model) -> str:
    variables = counted(model.p, "variable")
    if model.from_matrix:
        rows = f" from {counted(model.n_rows, 'row')}" if model.n_rows else ""
        return f"PCA of a matrix of {variables}{rows}: {scaling_words(model)}"
    assert model.n_rows is not None
    kind = "Robust PCA" if model.options.robust else "PCA"
    return f"{kind} of {counted(model.n_rows, 'row')} and {variables}, {scaling_words(model)}"


def unfitted(model: Model) -> list[str]:
    """Each column that was not fitted, with what it became."""
    alike: dict[str, list[Column]] = {}
    for column in model.schema.unfitted:
        alike.setdefault(column.phrase(), []).append(column)
    clauses = [
        listing(["(unnamed)" if is_unnamed(each.name) else each.name for each in columns], 12)
        + f" {columns[0].phrase(several=len(columns) > 1)}"
        for columns in alike.values()
    ]
    return [f"Not fitted: {'; '.join(clauses)}."] if clauses else []


def kept(model: Model) -> str:
    choice = resolved(model.options, model.n_effective)
    why = "as asked"
    if choice is None:
        why = "all that have variance"
    elif isinstance(choice, float):
        why = f"to reach {100 * choice:g}%"
    elif isinstance(choice, str):
        why = f"by {RULE_NAMES[choice]}" if model.rule_count else "as the least"
    share = model.eigenvalues.sum() / model.total
    return f"{counted(model.k, 'component')} kept ({why}), with {share:.1%} of the variance"


def other_rules(model: Model) -> list[str]:
    choice = resolved(model.options, model.n_effective)
    answers = [
        f"{rule.replace('map', 'MAP').replace('kaiser', 'Kaiser')} {count}"
        for rule, count in counts(model, MAP_VARIABLES).items()
        if count is not None and rule != choice
    ]
    return [f"Other rules would keep: {', '.join(answers)}."] if answers else []


def number(value: float, scale: float, decimals: int) -> str:
    """To fixed decimals among values of ordinary size, and else to as many significant digits."""
    if 0.1 <= scale < 1e6:
        return f"{value:z.{decimals}f}"
    return f"{value:z.{min(decimals, 2)}e}"


def variance_grid(model: Model, most: int = 10) -> Grid:
    values = model.known_eigenvalues
    percent = 100 * values / model.total
    running = np.cumsum(percent)
    count = min(len(values), most, model.k + 3 if len(values) > most else most)
    body = [
        [f"PC{j + 1}", number(values[j], values[0], 4), f"{percent[j]:.1f}", f"{running[j]:.1f}"]
        + ["kept"] * (j < model.k)
        for j in dict.fromkeys([*range(count), model.k - 1])
    ]
    if model.k > count + 1:
        body.insert(-1, ["..."])
    return Grid(["", "Eigenvalue", "Percent", "Running", ""], body)


def block_order(loadings: Floats) -> np.ndarray:
    """Variables in blocks by the component that each loads on most, strongest first."""
    sizes = np.abs(loadings)
    return np.lexsort((-sizes.max(axis=1).round(12), sizes.round(12).argmax(axis=1)))


def loadings_section(
    model: Model, components: int, variables: int, labels: Sequence[object]
) -> Section:
    """The loadings of the first components, for the variables that they hold the most of."""
    loadings = model.standard_loadings[:, :components]
    chosen = np.arange(model.p)
    if model.p > variables:
        ranks = np.argsort(-np.abs(loadings), axis=0, kind="stable")[:variables]
        chosen = np.array(
            list(dict.fromkeys(ranks.ravel()))[: min(variables, max(20, 4 * components))]
        )
    # In a wide table every loading may be small, and then the largest still show.
    salient = min(SALIENT, float(np.abs(loadings).max(axis=0).min()) / 2)
    h2 = model.cos2.sum(axis=1)
    body = [
        [
            str(labels[i]),
            *((Faint if abs(x) < salient else str)(f"{x:z.3f}") for x in loadings[i]),
            f"{h2[i]:.3f}",
            f"{max(1 - h2[i], 0):.3f}" if model.deviations[i] else "",
            f"{model.complexity[i]:.1f}".replace("nan", ""),
        ]
        for i in chosen[block_order(loadings[chosen])]
    ]
    variances, names = model.variances[:components], model.names[:components]
    footer = [
        [
            "SS loadings",
            *(number(x, variances[0], 3 if variances[0] < 100 else 1) for x in variances),
        ],
        ["Proportion", *(f"{x / model.total:.3f}" for x in variances)],
    ]
    parts: list[str | Grid | Items] = [Grid(["", *names, "h2", "u2", "com"], body, footer)]
    remarks = [f"Loadings under {salient:.2g} are blank or faint."] * any(
        isinstance(cell, Faint) for row in body for cell in row
    )
    if len(chosen) < model.p or components < model.k:
        remarks.append(
            f"These are {len(chosen)} of {counted(model.p, 'variable')}, "
            f"on {components} of {counted(model.k, 'component')}."
        )
    remarks.append(f"Mean complexity {np.nanmean(model.complexity):.1f}.")
    if model.has_matrix and model.varying > 1:
        rmsr, fit = model.off_diagonal
        remarks.append(f"RMSR {number(rmsr, model.total / model.p, 2)}.")
        remarks += [f"Off-diagonal fit {fit:z.2f}."] * bool(np.isfinite(fit))
    parts.append(" ".join(remarks))
    if model.oblique:
        phi = model.component_correlations
        rows = [[name, *(f"{x:z.3f}" for x in phi[i, : i + 1])] for i, name in enumerate(names)]
        parts.append(Grid(["Correlations", *names], rows))
    title = "Loadings" if model.options.scale is True else "Loadings over each variable's deviation"
    if model.rotation is not None:
        title += f" ({'pattern, ' * model.oblique}after {model.options.rotate} rotation)"
    return Section(title, parts)


def poles(model: Model, j: int, most: int = 4, width: int = 30) -> tuple[list[str], list[str]]:
    """The variables that are high, and those that are low, where component j is high."""
    column = model.loadings[:, j]
    order = np.argsort(-np.abs(column), kind="stable")
    strong = order[np.abs(column[order]) >= 0.6 * abs(column[order[0]])]

    def named(side: np.ndarray) -> list[str]:
        count = len(side) if len(side) <= most + 1 else most
        names = [printable(model.labels[i], width) for i in side[:count]]
        return names + [f"{len(side) - count:,} more"] * (len(side) > count)

    return named(strong[column[strong] > 0]), named(strong[column[strong] < 0])


def meaning(
    model: Model, j: int, rows: Rows | None, described: SupplementaryTables | None, width: int = 30
) -> str:
    """What component j contrasts. It describes, and leaves the naming to the user."""
    sides = zip(("high", "low"), poles(model, j, width=width), strict=True)
    contrast = "; ".join(f"{word} {', '.join(names)}" for word, names in sides if names)
    sentences = [f"{model.names[j]}: {contrast}."]
    if described is not None and (companions := _companions(model, j, described, width)):
        sentences.append(f"Goes with {', '.join(companions)}.")
    if rows is not None and rows.label(0) is not None:
        low, high = (rows.called(i, width) for i in rows.extremes[:, j])
        sentences.append(f"Rows run from {low} to {high}.")
    return " ".join(sentences)


def _companions(model: Model, j: int, described: SupplementaryTables, width: int) -> list[str]:
    """The supplementary columns that are tied to a component both strongly and beyond chance."""
    n = model.n_effective or 1
    found = [
        (r * r, f"{printable(name, width)} (r = {r:.2f})")
        for name, r in zip(model.schema.numbers, described.correlations[:, j], strict=True)
        if abs(r) >= max(SALIENT, 2 / np.sqrt(n))
    ]
    for name, eta2 in zip(described.groups, described.eta2[:, j], strict=True):
        own = [i for i, (column, _) in enumerate(described.levels) if column == name]
        chance = (len(own) - 1 + 2 * np.sqrt(2 * (len(own) - 1))) / n
        if eta2 >= max(SALIENT**2, chance):
            top = described.levels[own[int(np.argmax(described.centroids[own, j]))]][1]
            detail = f"eta2 = {eta2:.2f}, high in {printable(top, width)}"
            found.append((eta2, f"{printable(name, width)} ({detail})"))
    return [text for _, text in sorted(found, reverse=True)[:3]]
