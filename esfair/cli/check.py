"""`esfair check`."""

import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated

import typer

from esfair.cli.credentials import UserOption, credential_headers
from esfair.cli.options import ConfigOption
from esfair.cli.output import FAILED, say, show
from esfair.cluster.inspection.findings import Chapter, Finding, Level, counted
from esfair.terminal import printable

if TYPE_CHECKING:
    from esfair.cluster.node import Headers
    from esfair.policy.config import Config

_COLOURS = {"note": None, "warning": "yellow", "error": "red"}
_MARGIN = 11


def check(
    config: ConfigOption,
    offline: Annotated[
        bool, typer.Option("--offline", help="Check the file and its settings only.")
    ] = False,
    user: UserOption = None,
) -> None:
    """Validate the policy file, then hold it against the cluster."""
    import asyncio

    from esfair.cli.config_file import load_config
    from esfair.cluster.node import Headers

    settings = load_config(config)
    headers = None if offline else Headers(credential_headers(user))
    levels = asyncio.run(_print_chapters(_chapters(settings, headers)))
    say(f"{counted(levels['error'], 'error')}, {counted(levels['warning'], 'warning')}.")
    raise typer.Exit(FAILED if levels["error"] else 0)


async def _chapters(config: "Config", headers: "Headers | None") -> AsyncIterator[Chapter]:
    from esfair.cluster.inspection.tour import inspect
    from esfair.search.ledger_steps import StoreError
    from esfair.state.opening import inspect_store
    from esfair.state.terms import UnusableStoreError

    async for chapter in inspect(config, headers):
        yield chapter
    if headers is None:  # offline: the store belongs to the machine that serves
        return
    try:
        await inspect_store(config)
    except StoreError as error:
        level: Level = "error" if isinstance(error, UnusableStoreError) else "warning"
        yield Chapter("Ledger", [Finding(level, f"Cannot use `state` ({config.state}): {error}")])


async def _print_chapters(chapters: AsyncIterator[Chapter]) -> Counter[Level]:
    levels: Counter[Level] = Counter()
    async for chapter in chapters:
        levels.update(finding.level for finding in chapter.findings)
        show(typer.style(chapter.title, bold=True), *map(_line, chapter.findings), "")
    return levels


def _line(finding: Finding) -> str:
    text = printable(finding.text)
    if sys.stdout.isatty():  # in a pipe, one line for each finding suits grep
        width = max(shutil.get_terminal_size().columns - _MARGIN, 30)
        lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
        text = ("\n" + " " * _MARGIN).join(lines)
    return typer.style(f"  {finding.level}".ljust(_MARGIN), fg=_COLOURS[finding.level]) + text
