"""Principal component analysis that is exact, fast and explained.

>>> import eigenlens as el
>>> fit = el.pca("examples/decathlon.csv", 4, exclude=["Rank", "Points"], rotate="varimax")
>>> fit.variance["cumulative"].round(2).tolist()
[0.29, 0.5, 0.67, 0.8]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eigenlens.errors import EigenlensError, EigenlensWarning

if TYPE_CHECKING:
    from eigenlens import plot as plot
    from eigenlens.data.reading import read
    from eigenlens.fit.bootstrap import bootstrap
    from eigenlens.fit.cross_validation import cross_validate
    from eigenlens.fit.from_matrix import pca_from_matrix
    from eigenlens.fit.pipeline import pca
    from eigenlens.model.api import adequacy, choose_components, congruence, load, reliability
    from eigenlens.model.monitoring import monitor
    from eigenlens.model.result import PCAResult
    from eigenlens.present.workbook import write_tables
    from eigenlens.report import write_report

__version__ = "0.1.0.dev0"
__all__ = [
    "EigenlensError",
    "EigenlensWarning",
    "PCAResult",
    "adequacy",
    "bootstrap",
    "choose_components",
    "congruence",
    "cross_validate",
    "load",
    "monitor",
    "pca",
    "pca_from_matrix",
    "read",
    "reliability",
    "write_report",
    "write_tables",
]

# Each name is imported when first used, so that the command starts without NumPy.
_HOMES = {
    "PCAResult": "model.result",
    "adequacy": "model.api",
    "bootstrap": "fit.bootstrap",
    "choose_components": "model.api",
    "congruence": "model.api",
    "cross_validate": "fit.cross_validation",
    "reliability": "model.api",
    "write_tables": "present.workbook",
    "load": "model.api",
    "monitor": "model.monitoring",
    "pca": "fit.pipeline",
    "pca_from_matrix": "fit.from_matrix",
    "read": "data.reading",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name in ("plot", "sklearn"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "plot"]
