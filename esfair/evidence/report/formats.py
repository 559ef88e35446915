"""A report as HTML, CSV or JSON."""

import msgspec

from esfair.evidence.pages import render_page
from esfair.evidence.report import figures
from esfair.evidence.report.errors import ReportError
from esfair.evidence.report.model import Report
from esfair.evidence.report.spreadsheet import as_csv


def render(report: Report, format: str) -> str:
    """`format` is "html", "csv" or "json"."""
    match format:
        case "html":
            return render_page("report.html", report=report, figures=figures)
        case "csv":
            return as_csv(report)
        case "json":
            return msgspec.json.format(msgspec.json.encode(report)).decode() + "\n"
    raise ReportError(f"There is no format {format!r}. Choose html, csv or json.")
