"""The ranking that `label` and `explain` describe: a table's, or a search's."""

import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from esfair.cli.credentials import credential_headers

if TYPE_CHECKING:
    from esfair.evidence.comparison import Comparison
    from esfair.evidence.label.ranked_table import RankedTable
    from esfair.policy.config import Config
    from esfair.policy.policy import Policy

# The proxy may wait for as long as its client does, but a command has to end.
_READ_TIMEOUT_SECONDS = 60.0


def _table(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="For a table")


def _search(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="For a search")


FileArgument = Annotated[
    Path | None, typer.Argument(help="A table to rank. Leave it out to search the cluster.")
]
NameOption = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The column or field that names items. Default: the first, or the id.",
    ),
]
PolicyFileOption = Annotated[Path | None, typer.Option("--config", "-c", help="The policy file.")]
PolicyOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which policy, if the file has several.")
]
ScoreOption = Annotated[str | None, _table("COLUMN", "Rank by this column, highest first.")]
WeightOption = Annotated[
    list[str] | None, _table("COLUMN=NUMBER", "Or by a weighted sum. Repeat for each column.")
]
DecimalOption = Annotated[
    str | None, _table("MARK", "The decimal mark, where 1,234 could be read two ways.")
]
IndexOption = Annotated[
    str | None, _search("NAME", "What to search. Default: the policy's indices.")
]
QueryOption = Annotated[str | None, _search("TEXT", "Words to search for.")]
SearchFieldOption = Annotated[
    list[str] | None, _search("FIELD", "Where to look for them. Repeatable. Default: everywhere.")
]
BodyOption = Annotated[str | None, _search("JSON", "Or a search body: JSON, a file of it, or -.")]
ViewerOption = Annotated[str | None, _search("NAME", "Whose draw to show, if the order is random.")]


def stop(message: object, status: int = 2) -> NoReturn:
    from esfair.demo.view import printable

    typer.echo(printable(str(message)), err=True)
    raise typer.Exit(status)


def refuse_unused(source: str, **options: object) -> None:
    """An option that was ignored would leave its user believing that it had an effect."""
    for name, value in options.items():
        if value is not None:
            stop(f"--{name.replace('_', '-')} does not apply to {source}. See --help.")


def ranked_table(
    file: Path,
    score: str | None,
    weights: Sequence[str] | None,
    name: str | None,
    decimal: str | None,
) -> "RankedTable":
    from esfair.evidence.label.ranked_table import rank_table
    from esfair.tables import TableError, read_table

    if bool(score) == bool(weights):
        stop("Say how the table is ranked: with either --score COLUMN or --weight COLUMN=NUMBER.")
    if decimal not in (None, ".", ","):
        stop(f"--decimal takes . or , and not {decimal!r}.")
    recipe = _recipe(weights or ())
    try:
        return rank_table(read_table(file), score=score, weights=recipe, name=name, decimal=decimal)
    except TableError as error:
        stop(error)


def chosen_policy(path: Path | None, name: str | None) -> tuple["Config", "Policy"]:
    from esfair.cli.config_file import load_config

    if path is None:
        stop("Give a table, or --config with the policy file to search with.")
    config = load_config(path)
    if not config.policies:
        stop(f"{path} has no policy.")
    if name is None and len(config.policies) == 1:
        [name] = config.policies
    if name not in config.policies:
        stop(f"Choose a policy of {path} with --policy: {', '.join(config.policies)}.")
    return config, config.policies[name]


def search_body(
    query: str | None, fields: Sequence[str] | None, body: str | None
) -> dict[str, Any]:
    if (query is None) == (body is None):
        stop("Say what to search for: with either --query TEXT or --body JSON.")
    if body is None:
        words = {"query": query, "lenient": True} | ({"fields": fields} if fields else {})
        return {"query": {"simple_query_string": words}}
    refuse_unused("--body", search_field=fields)
    try:
        if body == "-":
            body = sys.stdin.read()
        elif not body.lstrip().startswith(("{", "[")):
            body = Path(body).read_text(encoding="utf-8-sig")
        search = json.loads(body)
    except OSError as error:
        stop(f"Cannot read --body {body}: {error.strerror}.")
    except (ValueError, RecursionError) as error:
        stop(f"--body is not JSON: {error}.")
    if not isinstance(search, dict):
        stop('--body must be a JSON object, such as {"query": {"match_all": {}}}.')
    return search


def searched(
    config: "Config",
    policy: "Policy",
    index: str | None,
    body: dict[str, Any],
    viewer: str | None,
    user: str | None,
) -> "Comparison":
    """Exits with status 1 if the cluster refuses the search, or it cannot be reordered."""
    import asyncio

    from esfair.cluster.caller import Caller
    from esfair.cluster.node import Headers
    from esfair.cluster.upstream import Upstream
    from esfair.evidence.comparison import ComparisonError, compare

    headers = Headers(credential_headers(user))
    timeout = config.upstream.read_timeout or _READ_TIMEOUT_SECONDS
    target = index or ",".join(policy.indices)

    async def search() -> "Comparison":
        async with Upstream(
            config.upstream.model_copy(update={"read_timeout": timeout})
        ) as cluster:
            caller = Caller(cluster, headers)
            return await compare(policy, caller, target, body, viewer=viewer, explain=True)

    try:
        return asyncio.run(search())
    except ComparisonError as error:
        stop(error, 1)
    except OSError as error:
        stop(f"Cannot use the certificates under `upstream`: {error.strerror}.")


def as_json(result: Any) -> str:
    import msgspec

    # Escapes keep control characters in documents away from the terminal.
    plain = msgspec.json.decode(msgspec.json.encode(result))
    return json.dumps({"format": 1, **plain}, indent=2)


def _recipe(options: Sequence[str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for option in options:
        column, _, text = option.rpartition("=")
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if not column or not math.isfinite(weight):
            stop(f"--weight takes COLUMN=NUMBER, such as faculty=0.5, and not {option!r}.")
        if column.strip().casefold() in map(str.casefold, weights):
            stop(f"--weight names {column} twice.")
        weights[column.strip()] = weight
    return weights
