"""`esfair explain`."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from esfair.cli import options
from esfair.cli import ranking_source as source
from esfair.cli.credentials import UserOption
from esfair.cli.output import BAD_INPUT, FAILED, say, stop, write_result

if TYPE_CHECKING:
    from esfair.evidence.comparison import Comparison
    from esfair.evidence.explain.pair import Explanation, Side


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def explain(
    first: Annotated[str, typer.Argument(help="A hit's id, or a row's name.")],
    second: Annotated[str, typer.Argument(help="Another, above or below it.")],
    file: source.FileArgument = None,
    places: Annotated[
        bool, typer.Option("--places", help="The two are places in the final order, from 1.")
    ] = False,
    score: source.ScoreOption = None,
    weight: source.WeightOption = None,
    sheet: options.SheetOption = None,
    decimal: options.DecimalOption = None,
    config: options.OptionalConfigOption = None,
    policy: options.PolicyOption = None,
    index: options.IndexOption = None,
    query: source.QueryOption = None,
    search_field: options.SearchFieldOption = None,
    body: source.BodyOption = None,
    viewer: source.ViewerOption = None,
    user: UserOption = None,
    name: source.NameOption = None,
    kind: Annotated[Format, typer.Option("--format", help="What to print.")] = Format.TEXT,
) -> None:
    """Say why one hit or row is above another, and what would change that."""
    from esfair.evidence.explain.pair import explain_pair, explain_rows

    if file is None:
        source.refuse_unused("a search", score=score, weight=weight, sheet=sheet, decimal=decimal)
        settings, chosen = source.chosen_policy(config, policy)
        search = source.search_body(query, search_field, body)
        comparison = source.searched(settings, chosen, index, search, viewer, user)
        _need_two(len(comparison.order), FAILED)
        named = None if places else partial(_hits_named, comparison, name)
        result = explain_pair(
            comparison, *_pair(first, second, comparison.order, named), name_field=name
        )
    else:
        source.refuse_unused(
            "a table",
            config=config,
            policy=policy,
            index=index,
            query=query,
            search_field=search_field,
            body=body,
            viewer=viewer,
            user=user,
        )
        table = source.ranked_table(file, score, weight, name, sheet, decimal)
        _need_two(len(table.rows), BAD_INPUT)
        order = range(len(table.rows))
        result = explain_rows(
            table, *_pair(first, second, order, None if places else table.positions_named)
        )
    if kind is Format.JSON:
        write_result(None, [source.as_json(result)])
    else:
        say(*_lines(result))


def _hits_named(comparison: "Comparison", field: str | None, name: str) -> list[int]:
    return [i for i, hit in enumerate(comparison.hits) if name in (hit.id, hit.name(field))]


def _need_two(count: int, status: int) -> None:
    if count < 2:
        stop("Fewer than two items are ranked, so there is no order to explain.", status)


def _pair(
    first: str, second: str, order: Sequence[int], named: Callable[[str], list[int]] | None
) -> tuple[int, int]:
    """The two as plain positions. Without `named`, they were given as places."""
    one, other = (
        _at_name(item, order, named) if named else _at_place(item, order)
        for item in (first, second)
    )
    if one == other:
        stop("Pick two different items.")
    return one, other


def _at_place(text: str, order: Sequence[int]) -> int:
    if not (text.isdecimal() and 1 <= float(text) <= len(order)):
        stop(f"--places takes numbers from 1 to {len(order)}, and not {text!r}.")
    return order[int(float(text)) - 1]


def _at_name(name: str, order: Sequence[int], named: Callable[[str], list[int]]) -> int:
    found = named(name)
    if len(found) != 1:
        stop(
            f"{len(found) or 'None'} of the {len(order):,} ranked items are called {name!r}. "
            "Choose the names with --name, or pick items with --places."
        )
    return found[0]


def _lines(result: "Explanation") -> Iterator[str]:
    yield result.answer
    if result.method:
        yield result.method
    for side in (result.upper, result.lower):
        yield ""
        yield from _side_lines(side)
    for paragraph in (result.reversals, result.notes):
        if paragraph:
            yield from ("", *paragraph)


def _side_lines(side: "Side") -> Iterator[str]:
    groups = ", ".join(name for name, is_member in side.groups.items() if is_member)
    yield f"{side.place}. {side.name}" + (f" ({groups})" if groups else "")
    if side.score is not None:
        yield f"   Score {side.score:.5g}" + (f" = {side.formula}" if side.formula else "")
    if side.move:
        yield f"   {side.move}"
    if side.influences:
        yield "   Importance (up, down), and its places by score over the feature's range:"
    for one in side.leading_influences:
        yield (
            f"     {one.importance:.3g} ({one.upward:.3g}, {one.downward:.3g})  {one.feature}: "
            f"places {one.best_place} to {one.worst_place}, from {one.low:.4g} to {one.high:.4g}"
        )
