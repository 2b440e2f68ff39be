"""How many components were kept, and why."""

import numpy as np

from eigenlens.model.model import Model
from eigenlens.model.retention import chosen_rule, counts_by_rule
from eigenlens.names import counted
from eigenlens.present.document import Grid, Section, number

MAP_VARIABLES = 300  # MAP takes too long on more to be offered unasked
RULE_NAMES = {
    "parallel": "parallel analysis",
    "kaiser": "Kaiser's rule",
    "broken-stick": "the broken stick",
    "map": "Velicer's MAP",
    "cv": "cross-validation",
}
_SHORT_NAMES = {"map": "MAP", "kaiser": "Kaiser"}


def retention_section(model: Model) -> Section:
    return Section(kept_sentence(model), [*other_rules(model), variance_grid(model)])


def kept_sentence(model: Model) -> str:
    choice = chosen_rule(model)
    why = "as asked"
    if choice is None:
        why = "all that have variance"
    elif isinstance(choice, float):
        why = f"to reach {100 * choice:g}%"
    elif isinstance(choice, str):
        why = f"by {RULE_NAMES[choice]}" if model.rule_count else "as the least"
    share = model.kept_share
    return f"{counted(model.k, 'component')} kept ({why}), with {share:.1%} of the variance"


def other_rules(model: Model) -> list[str]:
    choice = chosen_rule(model)
    answers = [
        f"{_SHORT_NAMES.get(rule, rule)} {count}"
        for rule, count in counts_by_rule(model, MAP_VARIABLES).items()
        if count is not None and rule != choice
    ]
    return [f"Other rules would keep: {', '.join(answers)}."] if answers else []


def variance_grid(model: Model, most: int = 10) -> Grid:
    """The leading eigenvalues and the last kept, with Q² where it was computed."""
    values, validation = model.known_eigenvalues, model.cross_validation
    percent = 100 * values / model.total
    running = np.cumsum(percent)

    def row(j: int) -> list[str]:
        cells = [number(values[j], values[0], 4), f"{percent[j]:.1f}", f"{running[j]:.1f}"]
        if validation is not None:
            cells.append(f"{validation.q2[j + 1]:z.3f}" if j + 1 < len(validation.q2) else "")
        return [model.axis_name(j), *cells, "kept" if j < model.k else ""]

    count = len(values) if len(values) <= most else min(most, model.k + 3)
    body = [row(j) for j in dict.fromkeys([*range(count), model.k - 1])]
    if model.k > count + 1:
        body.insert(-1, ["..."])
    header = ["", "Eigenvalue", "Percent", "Running"]
    if validation is None:
        return Grid([*header, ""], body)
    note = "Q2 is the share of held-out variance that the components so far predict."
    return Grid([*header, "Q2", ""], body, note=note)
