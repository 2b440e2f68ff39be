"""The answer in a few sentences, for a reader who did not run the fit."""

from eigenlens.model.categories import fitted_column_names
from eigenlens.model.model import Model
from eigenlens.model.retention import chosen_rule, counts_by_rule
from eigenlens.names import counted, enumerated
from eigenlens.present.components import poles
from eigenlens.present.document import Grid, sentences
from eigenlens.present.retention import MAP_VARIABLES, RULE_NAMES

NAME_WIDTH = 80  # a page has room for a questionnaire's whole item
_RULE_TESTS = {
    "parallel": "larger than those of noise",
    "kaiser": "larger than the mean",
    "broken-stick": "larger than a random split",
    "map": "until least correlation is left",
    "cv": "that predict held-out values",
}


def default_title(file_name: str | None, new_rows: int | None) -> str:
    """Of a report on a fit or, given their count, on new rows."""
    source = "" if file_name is None else f" of {file_name}"
    if new_rows is None:
        return f"Principal component analysis{source}"
    return f"{counted(new_rows, 'new row')}{source}, against a fitted model"


def answer(model: Model) -> list[str]:
    """How much the components hold, what the first are, and how their number was chosen."""
    share = model.kept_share
    rows = f" in {model.n_rows:,} rows" if model.n_rows else ""
    held = (
        f"{counted(model.k, 'component')} {'holds' if model.k == 1 else 'hold'} {share:.1%} of the "
        f"variance of {counted_columns(model)}{rows}."
    )
    described = model.k if model.k <= 3 else 2
    return [held, *(_contrast(model, j) for j in range(described)), _choice_among_rules(model)]


def counted_columns(model: Model) -> str:
    """Counted as the table has them, with a categorical column as one."""
    return counted(len(fitted_column_names(model)), "variable")


def _contrast(model: Model, j: int) -> str:
    sides = zip(("rises", "falls"), poles(model, j, 3, NAME_WIDTH), strict=True)
    what = ", and ".join(f"{verb} with {enumerated(names)}" for verb, names in sides if names)
    return f"{model.names[j]} ({model.variances[j] / model.total:.1%}) {what}."


def _choice_among_rules(model: Model) -> str:
    answers = sorted({n for n in counts_by_rule(model, MAP_VARIABLES).values() if n is not None})
    if not answers:
        return f"{how_chosen(model)}."
    span = f"from {answers[0]} to {answers[-1]}" if len(answers) > 1 else str(answers[0])
    return f"{how_chosen(model)}; the usual rules would keep {span}."


def how_chosen(model: Model) -> str:
    """A clause on how the number of components came about."""
    asked = chosen_rule(model)
    if asked is None:
        return "All the components that have variance were kept"
    if isinstance(asked, float):
        return f"Enough components were kept to reach {100 * asked:g}% of the variance"
    if not isinstance(asked, str):
        return "The number of components was set in advance"
    if model.rule_count:
        return f"The number of components was chosen by {RULE_NAMES[asked]}"
    return f"One component was kept, though {RULE_NAMES[asked]} supports none"


def key(model: Model) -> str:
    """What a component is, and what its name stands for."""
    what = "A component is a weighted sum of the variables, and a row's value on it is its score."
    if model.rotation is None:
        return sentences(what, "PC stands for principal component: PC1 holds the most variance.")
    return sentences(
        what,
        "RC stands for rotated component: one that was turned to follow a few variables closely, "
        "which makes it easier to read.",
    )


def rules_grid(model: Model) -> Grid:
    used = chosen_rule(model)
    answers = counts_by_rule(model, MAP_VARIABLES)
    if model.cross_validation is not None:
        answers = {"cv": model.cross_validation.n_components, **answers}

    def name(rule: str) -> str:
        words = RULE_NAMES[rule]
        return words[0].upper() + words[1:] + (" (used)" if rule == used else "")

    body = [
        [name(rule), _RULE_TESTS[rule], "–" if count is None else str(count)]
        for rule, count in answers.items()
    ]
    note = "A dash marks a rule that does not apply." if None in answers.values() else ""
    header = ["Rule", "Keeps components", "Count"]
    return Grid(header, body, title="Components that each rule would keep", note=note)
