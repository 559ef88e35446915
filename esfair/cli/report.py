"""`esfair report`."""

from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


class Format(StrEnum):
    HTML = "html"
    CSV = "csv"
    JSON = "json"

    @classmethod
    def of(cls, output: Path | None) -> "Format":
        """The format that a file's name asks for, or else HTML."""
        suffix = output.suffix.lower() if output else ""
        return next((format for format in cls if suffix == f".{format}"), cls.HTML)


def report(
    logs: Annotated[
        list[Path],
        Argument(
            metavar="LOG...",
            help="A decision log, which brings its rotated files, or a folder. May be gzipped.",
        ),
    ],
    since: Annotated[
        str | None,
        Option(metavar="DATE", help="The first day or time, in UTC: 2026-03-04, yesterday, 7d."),
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="The last day, which is included, or a time.")
    ] = None,
    format: Annotated[
        Format | None,
        Option(case_sensitive=False, help="Default: by the name of --output, else html."),
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write it. Default: standard output.")
    ] = None,
) -> None:
    """Report impact ratios, exposure and the relevance cost from a decision log."""
    from esfair.demo.view import printable
    from esfair.evidence.report import ReportError, build_report, parse_range, render
    from esfair.evidence.report.files import find_files
    from esfair.training.errors import TrainingError
    from esfair.training.files import check_outputs, write_atomically

    try:
        start, end = parse_range(since, until, datetime.now(UTC))
        if output:
            check_outputs([output], find_files(logs))
        found = build_report(logs, since=start, until=end)
        text = render(found, format or Format.of(output))
        if output:
            write_atomically(output, [text.removesuffix("\n")])
        else:
            typer.echo(text.encode(), nl=False)
    except (ReportError, TrainingError) as error:
        typer.echo(printable(str(error)), err=True)
        raise typer.Exit(1) from None
    for warning in found.warnings:
        typer.echo(printable(warning), err=True)
