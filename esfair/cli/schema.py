"""`esfair schema`."""

import json

import typer


def schema() -> None:
    """Print a JSON Schema of the policy file, for editors."""
    from esfair.policy.schema import policy_file_schema

    typer.echo(json.dumps(policy_file_schema(), indent=2))
