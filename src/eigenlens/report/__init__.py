"""One HTML file that explains a fit, and opens with no network."""

from eigenlens.report.page import write_report

__all__ = ["write_report"]
