"""A paragraph of methods, to paste into a paper."""

import numpy as np

from eigenlens import __version__
from eigenlens.fit.bootstrap import Bootstrap
from eigenlens.model.diagnostics import Diagnostics
from eigenlens.model.limits import Limits
from eigenlens.model.model import Model
from eigenlens.names import counted
from eigenlens.present.adequacy import chi_square
from eigenlens.present.answer import counted_columns, how_chosen
from eigenlens.present.document import sentences
from eigenlens.present.overview import scaling_words


def methods(
    model: Model,
    found: Diagnostics | None,
    missing_values: str,
    bootstrap: Bootstrap | None,
    limits: Limits | None,
) -> str:
    """`missing_values` is the sentence on those, and `limits` what rows were checked against."""
    share = model.kept_share
    weighted = model.weights is not None or model.schema.weights is not None
    return sentences(
        _analysis(model),
        model.preparation.sentence(),
        "Variances used the divisor n." if model.options.ddof == 0 else None,
        "Rows were weighted." if weighted else None,
        missing_values,
        *_adequacy(found),
        f"{how_chosen(model)}: {counted(model.k, 'component')}, with {share:.1%} of the variance.",
        _rotation(model),
        _stability(bootstrap),
        _screening(limits),
    )


def _analysis(model: Model) -> str:
    what = counted_columns(model)
    if model.from_matrix:
        what = f"the matrix of {what}"
    if model.n_rows:
        what += f" {'from' if model.from_matrix else 'and'} {counted(model.n_rows, 'row')}"
    return (
        f"A {'robust ' if model.options.robust else ''}principal component analysis of {what} "
        f"({scaling_words(model)}) was run with eigenlens {__version__}, seed {model.options.seed}."
    )


def _adequacy(found: Diagnostics | None) -> list[str]:
    said = []
    if found is not None and np.isfinite(found.kmo):
        said.append(f"The Kaiser-Meyer-Olkin measure was {found.kmo:.2f}.")
    if found is not None and np.isfinite(found.bartlett[2]):
        said.append(f"Bartlett's test of sphericity gave {chi_square(found.bartlett)}.")
    return said


def _rotation(model: Model) -> str | None:
    if model.rotation is None:
        return None
    kind, options = "oblique" if model.oblique else "orthogonal", model.options
    return (
        f"They were rotated by {options.rotate} ({kind}), "
        f"{'with' if options.kaiser_normalize else 'without'} Kaiser normalisation."
    )


def _stability(bootstrap: Bootstrap | None) -> str | None:
    if bootstrap is None:
        return None
    return (
        f"Stability was measured by Tucker's congruence over {bootstrap.draws:,} bootstrap "
        "samples of the rows."
    )


def _screening(limits: Limits | None) -> str | None:
    if limits is None:
        return None
    measures = "Hotelling's T² and the squared residual Q" if limits.has_q else "Hotelling's T²"
    return (
        f"{'Rows' if limits.fitted else 'New rows'} were screened by {measures}, "
        f"at the {100 * limits.level:g}% level."
    )
