"""The three orders side by side, with what the proxy said about them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from esfair.demo.diagnostics import describe_exposure, describe_fair
from esfair.demo.errors import DemoError
from esfair.demo.scenario import Scenario
from esfair.terminal import printable

Json = Mapping[str, Any]

CELL_WIDTH = 23  # three of them fit in 80 columns


@dataclass(frozen=True)
class Answers:
    plain: Json
    fair: Json
    exposure: Json


def print_comparison(console: Console, scenario: Scenario, answers: Answers) -> None:
    if not answers.plain["hits"]["hits"]:
        raise DemoError("The search matched nothing. Try another --query or --search-field.")

    def say(paragraph: str) -> None:
        console.print(Text("\n" + printable(paragraph)))

    legend = (
        f"* {scenario.group_field} is {' or '.join(scenario.group_values)}    "
        f"? {scenario.group_field} is unknown    (n) place in the plain order"
    )
    for paragraph in scenario.story:
        say(paragraph)
    console.print()
    console.print(_side_by_side(scenario, answers))
    say(legend)
    say(describe_fair(answers.fair["fairness"], scenario))
    say(describe_exposure(answers.exposure["fairness"], scenario))


def _side_by_side(scenario: Scenario, answers: Answers) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("#", justify="right", min_width=2)
    columns = {"Plain": answers.plain, "FA*IR": answers.fair, "Exposure": answers.exposure}
    for heading in columns:
        table.add_column(f"  {heading}", overflow="fold")
    cells = [_cells(scenario, answer) for answer in columns.values()]
    for place, row in enumerate(zip(*cells, strict=True), 1):
        table.add_row(str(place), *row)
    return table


def _cells(scenario: Scenario, answer: Json) -> list[Text]:
    hits = answer["hits"]["hits"]
    places = range(1, len(hits) + 1)
    plain_places = answer.get("fairness", {}).get("plain_positions", places)
    return [
        _cell(scenario, hit, "" if plain == place else f" ({plain})")
        for hit, place, plain in zip(hits, places, plain_places, strict=True)
    ]


def _cell(scenario: Scenario, hit: Json, moved_from: str) -> Text:
    source = hit["_source"]
    values = {value.casefold() for value in _as_texts(source.get(scenario.group_field, []))}
    in_group = any(value.casefold() in values for value in scenario.group_values)
    marker = "*" if in_group else " " if values else "?"
    label = ", ".join(_as_texts(source.get(scenario.label_field, f"row {hit['_id']}")))
    cell = Text(f"{marker} {printable(label)}", style="bold cyan" if in_group else "")
    cell.truncate(CELL_WIDTH - len(moved_from), overflow="ellipsis")
    return cell.append(moved_from, style="dim")


def _as_texts(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value])]
