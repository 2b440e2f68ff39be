"""Whether the variables suit a PCA, in words."""

import numpy as np

from eigenlens.model.diagnostics import Diagnostics, Test

_KMO_WORDS = {0.9: "excellent", 0.8: "good", 0.7: "fair", 0.6: "modest", 0.5: "poor", 0: "too low"}


def chi_square(test: Test) -> str:
    """As a paper reports it. A line breaks only between the statistic and its p."""
    chi2, df, p = test
    halves = f"χ²({df:,.0f}) = {chi2:,.1f}", "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return ", ".join(half.replace(" ", "\N{NO-BREAK SPACE}") for half in halves)


def adequacy(found: Diagnostics | None) -> list[str]:
    """A sentence for each statistic that applies. `found` is None where the matrix is not kept."""
    if found is None:
        return ["KMO and Bartlett's test are left out, as the variables are too many."]
    said = []
    if np.isfinite(found.kmo):
        word = next(word for least, word in _KMO_WORDS.items() if round(found.kmo, 2) >= least)
        said.append(
            "The Kaiser-Meyer-Olkin measure (KMO) of how much the variables share is "
            f"{found.kmo:.2f}, which is {word}."
        )
    if np.isfinite(p := found.bartlett[2]):
        verdict = "finds that" if p < 0.05 else "finds no evidence that"
        said.append(
            f"Bartlett's test {verdict} the variables correlate: {chi_square(found.bartlett)}."
        )
    if np.isfinite(p := found.sufficiency[2]):
        verdict = "leave" if p < 0.05 else "leave no significant"
        said.append(
            f"The kept components {verdict} correlation unexplained: "
            f"{chi_square(found.sufficiency)}."
        )
    return [*said, *found.notes]
