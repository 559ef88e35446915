"""`esfair init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from esfair.cli.credentials import UserOption, credential_headers
from esfair.cli.options import output_option
from esfair.cli.output import FAILED, failing, refuse_bad_output, stop, tell, write_result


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
    group: Annotated[
        str, typer.Option(metavar="NAME", help="The group's name in the policy and in reports.")
    ] = "protected",
    output: Annotated[
        Path | None, output_option(help="A new file, in place of standard output.")
    ] = None,
    ca_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, help="The authorities that sign the cluster's certificate."
        ),
    ] = None,
    user: UserOption = None,
) -> None:
    """Propose a policy from an index's mapping and values."""
    import asyncio

    from esfair.cli.config_file import refuse_bad_certificates, with_read_timeout
    from esfair.cluster.node import Headers
    from esfair.cluster.proposal.steps import propose, settings_for
    from esfair.cluster.proposal.wording import NoProposalError, escaped
    from esfair.policy.loader import ConfigError

    if protected and not field:
        stop("--protected needs --field: say which field holds these values.")
    if output and os.path.lexists(output):
        stop(escaped(f"{output} exists, and is never overwritten. Give another --output."))
    refuse_bad_output(output, [])
    try:
        settings = with_read_timeout(settings_for(index, group, upstream, ca_file))
    except ConfigError as error:
        told = str(error).replace("policies.main.indices", "INDEX")
        stop(told.replace("policies.main.groups.", "--group "))
    refuse_bad_certificates(settings)
    headers = Headers(credential_headers(user))
    with failing(NoProposalError):
        proposal = asyncio.run(propose(settings, headers, field, protected or []))

    remarks = proposal.warnings
    if output:
        try:
            with output.open("x", encoding="utf-8") as file:
                file.write(proposal.text)
        except OSError as error:
            stop(escaped(f"Cannot write {output}: {error.strerror}."), FAILED)
        done = f"Wrote {output}. Next: esfair check --config {shlex.quote(str(output))}"
        remarks = [*proposal.summary, *remarks, escaped(done)]
    else:
        write_result(None, [proposal.text.removesuffix("\n")])
    tell(*remarks)
