"""Any result as one HTML file that works offline."""

from sparkrules.results.report.page import write_report

__all__ = ["write_report"]
