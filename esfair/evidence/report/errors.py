"""The error that every part of the report raises."""


class ReportError(Exception):
    """A report cannot be made. The message names the cause and the fix."""
