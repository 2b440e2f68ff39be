"""What a figure can be drawn from."""

from typing import Protocol, runtime_checkable

from eigenlens.errors import InputError
from eigenlens.model.result import PCAResult


@runtime_checkable
class Estimator(Protocol):
    """Those of `eigenlens.sklearn`, which figures need not import."""

    def as_result(self) -> PCAResult: ...


Fit = PCAResult | Estimator


def result_of(fit: Fit) -> PCAResult:
    if isinstance(fit, PCAResult):
        return fit
    if isinstance(fit, Estimator):
        return fit.as_result()
    raise InputError(
        "not-a-fit",
        "A figure needs the result of pca, or a fitted estimator of eigenlens.sklearn, "
        "and not {kind}. Fit first.",
        kind=f"{type(fit).__module__.partition('.')[0]}.{type(fit).__name__}",
    )
