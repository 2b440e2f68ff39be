"""What can be asked of a finished fit: how many components, how adequate, and one from a file."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from eigenlens.model import storage
from eigenlens.model.diagnostics import diagnose
from eigenlens.model.result import PCAResult, model_of
from eigenlens.model.retention import counts
from eigenlens.model.rows import NoRows

if TYPE_CHECKING:
    from pandas import Series


def choose_components(fit: PCAResult) -> Series:
    """How many components each rule would keep: a Series by rule, NA where one lacks its input.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", exclude=["Rank", "Points"])
    >>> el.choose_components(fit).to_dict()
    {'parallel': 1, 'kaiser': 4, 'broken-stick': 1, 'map': 2}
    """
    import pandas as pd

    return pd.Series(counts(model_of(fit)), dtype="Int64", name="components")


class Adequacy(NamedTuple):
    """A statistic that does not apply is NaN, and `notes` says why."""

    kmo: float
    kmo_by_variable: Series
    bartlett_chi2: float
    bartlett_df: float
    bartlett_p: float
    sufficiency_chi2: float
    sufficiency_df: float
    sufficiency_p: float
    notes: tuple[str, ...]


def adequacy(fit: PCAResult) -> Adequacy:
    """Whether the variables share enough for a PCA, and whether the kept components suffice.

    Returns the Kaiser-Meyer-Olkin measure as `.kmo` and `.kmo_by_variable` (p,), Bartlett's test
    that nothing correlates as `.bartlett_chi2`, `_df` and `_p`, and the test that the kept
    components reproduce the correlations as `.sufficiency_chi2`, `_df` and `_p`.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"])
    >>> round(el.adequacy(fit).kmo, 2)
    0.62
    """
    kmo, by_variable, bartlett, sufficiency, notes = diagnose(model_of(fit))
    return Adequacy(
        kmo, fit._by_variable(by_variable, name="KMO").copy(), *bartlett, *sufficiency, notes
    )


def load(path: str | PathLike[str]) -> PCAResult:
    """Open a model file that `PCAResult.save` wrote. It has every table but those of the rows.

    >>> import tempfile
    >>> import eigenlens as el
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     el.pca([[1, 2], [2, 5], [3, 5], [4, 8]], 1).save(f"{folder}/model.eigenlens")
    ...     el.load(f"{folder}/model.eigenlens").n_components
    1
    """
    model, described = storage.load(path)
    return PCAResult(model, NoRows.LOADED, described)
