"""`esfair init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from esfair.cli.credentials import UserOption, credential_headers


def init(
    index: Annotated[str, typer.Argument(metavar="INDEX", help="An index, alias or pattern.")],
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="The cluster.")
    ] = "http://localhost:9200",
    field: Annotated[
        str | None, typer.Option(metavar="NAME", help="The field that defines the group.")
    ] = None,
    protected: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE",
            help="A value of the group, or for numbers a bound such as '>=50'. Repeat for several.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new file, in place of standard output.")
    ] = None,
    ca_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The authorities that sign the cluster's certificate."),
    ] = None,
    user: UserOption = None,
) -> None:
    """Propose a policy from an index's mapping and values."""
    import asyncio

    from esfair.cluster.node import Headers
    from esfair.cluster.proposal.steps import propose, settings_for
    from esfair.cluster.proposal.wording import NoProposalError, escaped
    from esfair.policy.loader import ConfigError

    if protected and not field:
        _stop("--protected needs --field: say which field holds these values.", 2)
    if output and os.path.lexists(output):
        _stop(escaped(f"{output} exists, and is never overwritten. Give another --output."), 2)
    try:
        settings = settings_for(index, upstream, ca_file)
    except ConfigError as error:
        _stop(str(error).replace("policies.main.indices", "INDEX"), 2)
    headers = Headers(credential_headers(user))
    try:
        proposal = asyncio.run(propose(settings, headers, field, protected or []))
    except NoProposalError as error:
        _stop(str(error), 1)

    remarks = proposal.warnings
    if output:
        try:
            with output.open("x", encoding="utf-8") as file:
                file.write(proposal.text)
        except OSError as error:
            _stop(escaped(f"Cannot write {output}: {error.strerror}."), 2)
        done = f"Wrote {output}. Next: esfair check --config {shlex.quote(str(output))}"
        remarks = [*proposal.summary, *remarks, escaped(done)]
    else:
        typer.echo(proposal.text.encode(), nl=False)  # a policy file is UTF-8 in any locale
    for remark in remarks:
        typer.echo(remark, err=True)


def _stop(message: str, status: int) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(status)
