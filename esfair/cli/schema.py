"""`esfair schema`."""

import json

from esfair.cli.output import write_result


def schema() -> None:
    """Print a JSON Schema of the policy file, for editors."""
    from esfair.policy.schema import policy_file_schema

    write_result(None, [json.dumps(policy_file_schema(), indent=2)])
