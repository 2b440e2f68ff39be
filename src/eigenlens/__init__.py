"""Principal component analysis that is exact, fast and explained."""

from eigenlens.errors import EigenlensError, EigenlensWarning

__version__ = "0.1.0.dev0"
__all__ = ["EigenlensError", "EigenlensWarning"]
