"""The public functions of a finished fit: retention, adequacy, alpha, congruence, and `load`."""

from __future__ import annotations

from os import PathLike
from typing import NamedTuple

from eigenlens import lazy_pandas as pd
from eigenlens.model import storage
from eigenlens.model.diagnostics import diagnose
from eigenlens.model.orientation import congruence_between
from eigenlens.model.registry import REGISTRY, Entry, Sheet, labelled
from eigenlens.model.reliability import scales
from eigenlens.model.result import PCAResult, model_of
from eigenlens.model.retention import counts_by_rule
from eigenlens.model.rows import NoRows


def choose_components(fit: PCAResult) -> pd.Series:
    """How many components each rule would keep: a Series by rule, NA where one lacks its input.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", exclude=["Rank", "Points"])
    >>> el.choose_components(fit).to_dict()
    {'parallel': 1, 'kaiser': 4, 'broken-stick': 1, 'map': 2}
    """
    return pd.Series(counts_by_rule(model_of(fit)), dtype="Int64", name="components")


class Adequacy(NamedTuple):
    """A statistic that does not apply is NaN, and `notes` says why."""

    kmo: float
    kmo_by_variable: pd.Series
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
        kmo, labelled(by_variable, fit.variables, name="KMO").copy(), *bartlett, *sufficiency, notes
    )


def reliability(fit: PCAResult) -> pd.DataFrame:
    """For each component: its `items`, those that load most on it, and their standardised `alpha`.

    An item that loads negatively is reversed first. Alpha is NaN for fewer than two items.

    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", 2, exclude=["Rank", "Points"], rotate="varimax")
    >>> el.reliability(fit)["alpha"].round(2).tolist()
    [0.82, 0.61]
    """
    model = model_of(fit)
    rows = [([model.variables[i] for i in items.tolist()], alpha) for items, alpha in scales(model)]
    return pd.DataFrame(rows, model.names, ["items", "alpha"])


def congruence(fit: PCAResult, other: PCAResult) -> pd.DataFrame:
    """Tucker's coefficient (k, other's k) for each pair of components, over the common variables.

    From 0.95 two components count as the same, and from 0.85 as similar.

    >>> import eigenlens as el
    >>> table = el.read("examples/decathlon.csv").drop(columns=["Rank", "Points"])
    >>> first, second = (el.pca(part, 2) for _, part in table.groupby("Competition"))
    >>> el.congruence(first.align(second), second).round(2).loc["PC1", "PC1"].item()
    0.85
    """
    mine, theirs = model_of(fit), model_of(other)
    return pd.DataFrame(congruence_between(mine, theirs), mine.names, theirs.names)


REGISTRY.append(
    Entry(
        "reliability",
        reliability,
        Sheet("Reliability", "The items that load most on each component, and their alpha"),
        when=lambda model: model.rotation is not None,
    )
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
    model, supplementary = storage.load(path)
    return PCAResult(model, NoRows.LOADED, supplementary)
