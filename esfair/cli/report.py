"""`esfair report`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from esfair.cli.credentials import UserOption, credential_headers
from esfair.cli.options import config_option, output_option
from esfair.cli.output import failing, refuse_bad_output, refusing, stop, tell, write_result

if TYPE_CHECKING:
    from esfair.evidence.report import Report


class Format(StrEnum):
    HTML = "html"
    CSV = "csv"
    JSON = "json"

    @classmethod
    def of(cls, output: Path | None) -> "Format":
        """The format that a file's name asks for, or else HTML."""
        suffix = output.suffix.lower() if output else ""
        return next((format for format in cls if suffix == f".{format}"), cls.HTML)


FormatOption = Annotated[
    Format | None, Option(case_sensitive=False, help="Default: by the name of --output, else html.")
]
OutputOption = Annotated[
    Path | None, output_option(help="Where the report goes. Default: standard output.")
]


def write_report(found: "Report", format: Format | None, output: Path | None) -> None:
    from esfair.evidence.report import render

    write_result(output, [render(found, format or Format.of(output)).removesuffix("\n")])
    if output:
        tell(f"Wrote {output}.")


def report(
    logs: Annotated[
        list[Path] | None,
        Argument(
            metavar="LOG...",
            help="A decision log, which brings its rotated files, or a folder. May be gzipped.",
        ),
    ] = None,
    config: Annotated[
        Path | None,
        config_option(help="In place of LOG: read this policy file's log or log index."),
    ] = None,
    user: UserOption = None,
    since: Annotated[
        str | None,
        Option(metavar="DATE", help="The first day or time, in UTC: 2026-03-04, yesterday, 7d."),
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="The last day, which is included, or a time.")
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Report impact ratios, exposure and the relevance cost from a decision log."""
    from esfair.evidence.report import ReportError, build_report, parse_range
    from esfair.evidence.report.files import find_files

    with refusing(ReportError):
        start, end = parse_range(since, until, datetime.now(UTC))
        if bool(logs) == bool(config):
            stop("Name either a log or, with --config, the file that sets one.")
        with _log_of(config, user, start, end) if config else nullcontext(logs or []) as paths:
            if output:
                files = find_files(paths)
                keys = [key for file in files for key in file.parent.glob("*.key")]
                refuse_bad_output(output, [*files, *keys, config])
            found = build_report(paths, since=start, until=end)
        write_report(found, format, output)
    tell(*found.warnings)


@contextmanager
def _log_of(
    config: Path, user: str | None, since: datetime | None, until: datetime | None
) -> Iterator[list[Path]]:
    """The file's log. An index is copied with the reader's credentials, never the writer's."""
    from esfair.cli.config_file import load_config, refuse_bad_certificates
    from esfair.evidence.log.index import ExportError, export_index

    settings = load_config(config)
    if (log := settings.decision_log) is None:
        stop(f"{config} sets no decision_log.")
    if log.path:
        yield [log.path]
        return
    refuse_bad_certificates(settings)
    with tempfile.TemporaryDirectory(prefix="esfair-") as folder:
        copy = Path(folder, f"index {log.index}")
        headers = credential_headers(user)
        with failing(ExportError):
            export_index(settings.upstream, headers, str(log.index), copy, since, until)
        yield [copy]
