"""The report's sentences: the answer, the data's fitness, and the methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from eigenlens import __version__
from eigenlens.model.diagnostics import Diagnostics
from eigenlens.model.model import Model
from eigenlens.model.result import PCAResult
from eigenlens.model.retention import counts, resolved
from eigenlens.names import counted, quoted
from eigenlens.plot.indices import largest
from eigenlens.plot.row_sample import RowSample
from eigenlens.present.components import poles
from eigenlens.present.overview import scaling_words
from eigenlens.present.retention import MAP_VARIABLES, RULE_NAMES

if TYPE_CHECKING:
    from eigenlens.fit.bootstrap import Bootstrap

NAME_WIDTH = 80
_KMO_WORDS = {0.9: "excellent", 0.8: "good", 0.7: "fair", 0.6: "modest", 0.5: "poor", 0: "too low"}
_GAPS = {
    "pairwise": "Where there were gaps, each pair of variables used the rows that have both.",
    "impute": "Any gaps were filled by regularised iterative PCA.",
    "drop": "Any rows with gaps were left out.",
}


def answer(fit: PCAResult) -> list[str]:
    """Three to five sentences."""
    model = fit.model
    share = model.eigenvalues.sum() / model.total
    sentences = [
        f"{counted(model.k, 'component')} {'holds' if model.k == 1 else 'hold'} {share:.1%} of the "
        f"variance of {counted(model.p, 'variable')}"
        f"{f' in {model.n_rows:,} rows' if model.n_rows else ''}.",
        *(_contrast(model, j) for j in range(min(model.k, 3 if model.k == 3 else 2))),
    ]
    answers = sorted({n for n in counts(model, MAP_VARIABLES).values() if n is not None})
    if answers:
        span = f"from {answers[0]} to {answers[-1]}" if len(answers) > 1 else f"{answers[0]}"
        sentences.append(f"{_choice(model)}; the usual rules would keep {span}.")
    else:
        sentences.append(f"{_choice(model)}.")
    return sentences


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _contrast(model: Model, j: int) -> str:
    high, low = (_joined(names) for names in poles(model, j, 3, NAME_WIDTH))
    what = ", and ".join([f"rises with {high}"] * bool(high) + [f"falls with {low}"] * bool(low))
    return f"{model.names[j]} ({model.variances[j] / model.total:.1%}) {what}."


def _choice(model: Model) -> str:
    choice = resolved(model.options, model.n_effective)
    if choice is None:
        return "All the components that have variance were kept"
    if isinstance(choice, float):
        return f"Enough components were kept to reach {100 * choice:g}% of the variance"
    if not isinstance(choice, str):
        return "The number of components was set in advance"
    if model.rule_count:
        return f"The number of components was chosen by {RULE_NAMES[choice]}"
    return f"One component was kept, though {RULE_NAMES[choice]} supports none"


def gaps(model: Model, cloud: RowSample | None) -> str:
    """What the fit did about gaps, and those of any new rows."""
    if model.from_matrix:
        return ""
    own = _GAPS.get(str(model.estimation.missing), "No values were missing.")
    if cloud is None or cloud.fitted:
        return own
    return f"In the fitted rows, {own[0].lower()}{own[1:]} {new_gaps(model, cloud)}"


def new_gaps(model: Model, cloud: RowSample) -> str:
    if not (total := int(cloud.gaps.sum())):
        return "The new rows have no gaps."
    most = [j for j in largest(cloud.gaps, 8) if cloud.gaps[j]]
    where = [f"{cloud.gaps[j]:,} in {quoted(model.variables[j])}" for j in most]
    if rest := total - int(cloud.gaps[most].sum()):
        where.append(f"{rest:,} in other variables")
    return (
        f"The new rows have {counted(total, 'gap')}: {_joined(where)}. "
        "A row with gaps was scored from the values it has."
    )


def _test(chi2: float, df: float, p: float) -> str:
    halves = f"χ²({df:,.0f}) = {chi2:,.1f}", "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return ", ".join(half.replace(" ", "\N{NO-BREAK SPACE}") for half in halves)


def adequacy(found: Diagnostics | None) -> list[str]:
    if found is None:
        return ["KMO and Bartlett's test are left out, as the variables are too many."]
    sentences = []
    if np.isfinite(found.kmo):
        word = next(word for least, word in _KMO_WORDS.items() if round(found.kmo, 2) >= least)
        sentences.append(
            f"The Kaiser-Meyer-Olkin measure (KMO) of how much the variables share is "
            f"{found.kmo:.2f}, which is {word}."
        )
    if np.isfinite(found.bartlett[2]):
        verdict = "finds that" if found.bartlett[2] < 0.05 else "finds no evidence that"
        sentences.append(
            f"Bartlett's test {verdict} the variables correlate: {_test(*found.bartlett)}."
        )
    if np.isfinite(found.sufficiency[2]):
        verdict = "leave" if found.sufficiency[2] < 0.05 else "leave no significant"
        sentences.append(
            f"The kept components {verdict} correlation unexplained: {_test(*found.sufficiency)}."
        )
    return [*sentences, *found.notes]


def methods(
    fit: PCAResult, found: Diagnostics | None, cloud: RowSample | None, stability: Bootstrap | None
) -> str:
    """A paragraph to paste into a paper."""
    model, options = fit.model, fit.model.options
    what = counted(model.p, "variable")
    if model.from_matrix:
        what = f"the matrix of {what}"
    rows = f" and {counted(model.n_rows, 'row')}" if model.n_rows else ""
    share = model.eigenvalues.sum() / model.total
    sentences = [
        f"A {'robust ' * options.robust}principal component analysis of {what}"
        f"{rows.replace('and', 'from') if model.from_matrix else rows} "
        f"({scaling_words(model)}) was run with eigenlens {__version__}, "
        f"seed {options.seed}.",
        "Variances used the divisor n." * (options.ddof == 0),
        "Rows were weighted." * (model.weights is not None or model.schema.weights is not None),
        gaps(model, cloud),
    ]
    if found is not None and np.isfinite(found.bartlett[2]):
        sentences.append(
            f"The Kaiser-Meyer-Olkin measure was {found.kmo:.2f}, and Bartlett's test of "
            f"sphericity gave {_test(*found.bartlett)}."
        )
    sentences.append(
        f"{_choice(model)}: {counted(model.k, 'component')}, with {share:.1%} of the variance."
    )
    if model.rotation is not None:
        sentences.append(
            f"They were rotated by {options.rotate} ({'oblique' if model.oblique else 'orthogonal'}"
            f"), {'with' if options.kaiser_normalize else 'without'} Kaiser normalisation."
        )
    if stability is not None:
        sentences.append(
            f"Stability was measured by Tucker's congruence over {stability.draws:,} bootstrap "
            "samples of the rows."
        )
    if cloud is not None and cloud.limits:
        measures = "Hotelling's T²" + " and the squared residual Q" * bool(cloud.limits.has_q)
        sentences.append(
            f"{'Rows' if cloud.fitted else 'New rows'} were screened by {measures}, "
            f"at the {100 * cloud.limits.level:g}% level."
        )
    return " ".join(filter(None, sentences))
