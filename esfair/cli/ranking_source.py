"""The ranking that `label` and `explain` describe: a table's, or a search's."""

import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from esfair.cli.credentials import credential_headers
from esfair.cli.options import search_option, table_option
from esfair.cli.output import failing, refusing, stop

if TYPE_CHECKING:
    from esfair.evidence.comparison import Comparison
    from esfair.evidence.label.ranked_table import RankedTable
    from esfair.policy.config import Config
    from esfair.policy.policy import Policy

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
ScoreOption = Annotated[
    str | None, table_option(metavar="COLUMN", help="Rank by this column, highest first.")
]
WeightOption = Annotated[
    list[str] | None,
    table_option(metavar="COLUMN=NUMBER", help="Or by a weighted sum. Repeat for each column."),
]
QueryOption = Annotated[
    str | None,
    search_option(metavar="TEXT", help="Words to search for, by default in every field."),
]
BodyOption = Annotated[
    str | None, search_option(metavar="JSON", help="A search body or template: JSON, a file, or -.")
]
ViewerOption = Annotated[
    str | None, search_option(metavar="NAME", help="Whose draw to show, if the order is random.")
]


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
    sheet: str | None,
    decimal: str | None,
) -> "RankedTable":
    from esfair.evidence.label.ranked_table import rank_table
    from esfair.tables import TableError, read_table

    if bool(score) == bool(weights):
        stop("Say how the table is ranked: with either --score COLUMN or --weight COLUMN=NUMBER.")
    recipe = _recipe(weights or ())
    with refusing(TableError):
        table = read_table(file, sheet=sheet)
        return rank_table(table, score=score, weights=recipe, name=name, decimal=decimal)


def chosen_policy(path: Path | None, name: str | None) -> tuple["Config", "Policy"]:
    from esfair.cli.config_file import choose_policy, load_config

    if path is None:
        stop("Give a table, or --config with the policy file to search with.")
    config = load_config(path)
    return config, choose_policy(config.policies, name)


def search_body(
    query: str | None, fields: Sequence[str] | None, body: str | None
) -> dict[str, Any]:
    from esfair.search.words import filled, placeholders, words_query

    if query is None and body is None:
        stop("Say what to search for: with either --query TEXT or --body JSON.")
    if body is None:
        return {"query": words_query(query or "", fields)}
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
    if query is None and "query" in placeholders(search):
        stop('--body is a template: give the words for its "{{query}}" with --query.')
    if query is not None and placeholders(search) != {"query"}:
        stop('With --query, --body must have "{{query}}" to put it in, and no other placeholder.')
    return search if query is None else filled(search, {"query": query})


def searched(
    config: "Config",
    policy: "Policy",
    index: str | None,
    body: dict[str, Any],
    viewer: str | None,
    user: str | None,
) -> "Comparison":
    import asyncio

    from esfair.cli.config_file import refuse_bad_certificates
    from esfair.cluster.caller import Caller
    from esfair.cluster.node import Headers
    from esfair.cluster.upstream import Upstream
    from esfair.evidence.comparison import ComparisonError, compare

    refuse_bad_certificates(config)
    headers = Headers(credential_headers(user))
    target = index or ",".join(policy.indices)

    async def search() -> "Comparison":
        async with Upstream(config.upstream) as cluster:
            caller = Caller(cluster, headers)
            return await compare(policy, caller, target, body, viewer=viewer, explain=True)

    with failing(ComparisonError):
        return asyncio.run(search())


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
