"""`compare` and the commands that use it, against a real cluster."""

import asyncio

import yaml
from typer.testing import CliRunner

from esfair.cli import app
from esfair.cluster.caller import Caller
from esfair.cluster.node import Headers
from esfair.cluster.upstream import Upstream
from esfair.evidence.comparison import compare
from esfair.policy.loader import build_config


def compared(url, policy, target, body, **options):
    config = build_config({"upstream": url, "policies": {"p": policy}})

    async def search():
        async with Upstream(config.upstream) as upstream:
            caller = Caller(upstream, Headers())
            return await compare(config.policies["p"], caller, target, body, **options)

    return asyncio.run(search())


def run_command(folder, url, policy, *arguments):
    path = folder / "policy.yml"
    path.write_text(yaml.safe_dump({"upstream": url, "policies": {"p": policy}}))
    return CliRunner().invoke(app, [*arguments, "-c", str(path)], catch_exceptions=False)
