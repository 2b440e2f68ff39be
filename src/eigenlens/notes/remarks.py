"""What a careful analyst would notice in a finished fit."""

NOTES = {
    "lone-row": (
        "One row, {row}, holds {share:.0%} of {component}'s variance. If it is a total or a slip, "
        "remove it. Otherwise compare a fit with `robust=True`."
    ),
    "levels-spelt-alike": (
        "In {name:quoted}, {values:list} count as different levels. If they are one, spell them "
        "alike."
    ),
    "dominant-variable": (
        "{name:quoted} holds {share:.1%} of the variance, so the first component is little else. "
        "If that is only its units, standardise with `scale=True`."
    ),
    "consecutive-numbers": (
        "Consecutive whole numbers in {names:list} were fitted as measurements. "
        "If they only number or date the rows, exclude them."
    ),
    "duplicate-columns": (
        "Some columns are duplicates but for their units, and so count twice: {pairs}. "
        "Exclude one of each pair."
    ),
    "rule-lacks-input": (
        "The rule {rule:quoted} lacks its input here, so one component is kept. "
        "Give a count of components."
    ),
    "rule-lacks-rows": (
        "The rule {rule:quoted} lacks its input here, so one component is kept. "
        "Give the number of rows as `n_obs`, or a count of components."
    ),
    "nothing-beats-noise": (
        "No component beats noise, so there may be no structure to find. One is kept to show."
    ),
    "nothing-passes": (
        "No component passes the rule {rule:quoted}, so there may be no structure to find. "
        "One is kept to show."
    ),
    "borderline-count": (
        "The number of components is borderline: {component} has the eigenvalue {value:.3g}, "
        "against {threshold:.3g} to be kept. Compare a fit of {other:count component}."
    ),
    "equal-eigenvalues": (
        "The eigenvalues of {runs} are equal, so only the span of their axes is defined, and not "
        "each axis."
    ),
    "close-eigenvalues": (
        "The eigenvalues of {runs} are within sampling error of each other. Read those components "
        "together, as another sample could mix them."
    ),
    "close-kept-eigenvalues": (
        "The eigenvalues of {runs} are within sampling error of each other. Read those components "
        "together, as another sample could mix them, or rotate them."
    ),
    "few-rows": (
        "With only {rows:count row}, the components may change much with another sample. "
        "A bootstrap shows by how much."
    ),
}
