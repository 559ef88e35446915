"""The report on a decision log.

files finds the log, reading loads it, and searches, groups and clusters measure it. The result is
a `Report` (model), which formats writes out.
"""

from esfair.evidence.report.build import build_report
from esfair.evidence.report.dates import parse_range
from esfair.evidence.report.errors import ReportError
from esfair.evidence.report.formats import render
from esfair.evidence.report.model import Report

__all__ = ["Report", "ReportError", "build_report", "parse_range", "render"]
