"""What was analysed."""

from eigenlens.data.schema import Column
from eigenlens.model.model import Model
from eigenlens.names import counted, listing, or_unnamed


def scaling_words(model: Model) -> str:
    options = model.options
    if model.from_matrix and options.scale != "pareto":
        return "correlations" if options.scale else "covariances, not standardised"
    if options.correlation != "pearson":
        kind = "Spearman" if options.correlation == "spearman" else options.correlation
        return f"standardised, by {kind} correlations"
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
    if categories := model.preparation.categories:
        columns = counted(len(categories), "categorical column")
        if numbers := model.preparation.n_numbers:
            rows, others = counted(model.n_rows, "row"), counted(numbers, "numeric column")
            return f"Mixed PCA (FAMD) of {rows}, {others} and {columns}"
        return f"PCA of categories (MCA) of {counted(model.n_rows, 'row')} and {columns}"
    kind = "Robust PCA" if model.options.robust else "PCA"
    return f"{kind} of {counted(model.n_rows, 'row')} and {variables}, {scaling_words(model)}"


def unfitted(model: Model) -> list[str]:
    """Each column that was not fitted, with what it became."""
    alike: dict[str, list[Column]] = {}
    for column in model.schema.unfitted:
        alike.setdefault(column.phrase(), []).append(column)
    clauses = [
        listing([or_unnamed(each.name) for each in columns], 12)
        + f" {columns[0].phrase(several=len(columns) > 1)}"
        for columns in alike.values()
    ]
    return [f"Not fitted: {'; '.join(clauses)}."] if clauses else []
