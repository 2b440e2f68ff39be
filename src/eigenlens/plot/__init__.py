"""Figures of a fit. Each takes the fit and optional Matplotlib axes, and returns the axes."""

from eigenlens.plot.api import (
    biplot,
    circle,
    contributions,
    control,
    loadings,
    outliers,
    residuals,
    scores,
    scree,
)
from eigenlens.plot.saving import save_figures

__all__ = [
    "biplot",
    "circle",
    "contributions",
    "control",
    "loadings",
    "outliers",
    "residuals",
    "save_figures",
    "scores",
    "scree",
]
