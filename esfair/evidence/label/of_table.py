"""The label of a table."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from esfair.evidence.label.label import (
    MOST_NUMERIC_ATTRIBUTES,
    POLICY_GROUPS,
    Label,
    measure_order,
    tie_notes,
)
from esfair.evidence.label.ranked_table import RankedTable
from esfair.evidence.label.scoring import TOP, Recipe, attribute, ingredients
from esfair.measures.columns import Codes, Floats, Indexes, membership_column
from esfair.policy.policy import Policy
from esfair.tables import Table, TableError

MOST_VALUES = 12


def label_of_table(
    ranked: RankedTable, attributes: Sequence[str] = (), policy: Policy | None = None
) -> Label:
    """Groups are each value of the columns in `attributes`, and a policy's. Raises TableError."""
    notes = [*ranked.notes, *tie_notes(ranked.scores)]
    groups = {POLICY_GROUPS: _policy_groups(ranked, policy)} if policy else {}
    if policy:
        notes.append(f"The groups are those of the policy {policy.name}. It reorders nothing here.")
    columns = [ranked.table.find(name) for name in attributes]
    for column in columns:
        groups[column], rarer = _value_groups(ranked, column)
        if rarer:
            notes.append(f"Only the {MOST_VALUES} commonest values of {column} are shown.")
    leaders = [ranked.name(position) for position in range(min(TOP, len(ranked.rows)))]
    return Label(
        subject=ranked.table.source,
        count=len(ranked.rows),
        recipe=_recipe(ranked),
        ingredients=ingredients(ranked.scores, _numeric_columns(ranked, columns)),
        orders=[measure_order("plain", leaders, ranked.scores, groups)],
        notes=notes,
    )


def _recipe(ranked: RankedTable) -> Recipe:
    if ranked.score_column:
        sentence = f"Rows are ranked by {ranked.score_column}. How it was made is not declared."
        return Recipe([attribute(ranked.score_column, None, ranked.scores)], sentence)
    weights = ranked.weights.items()
    terms = " + ".join(f"{weight:g} \N{MULTIPLICATION SIGN} {name}" for name, weight in weights)
    return Recipe(
        [attribute(name, weight, ranked.ingredients[name]) for name, weight in weights],
        f"Rows are ranked by {terms}. The weights apply to each column in its own units, so the "
        "largest need not matter most.",
    )


def _numeric_columns(ranked: RankedTable, taken: Sequence[str]) -> dict[str, Floats]:
    numbers = dict(ranked.ingredients)
    for column in ranked.table.columns:
        is_taken = column in (*numbers, *taken, ranked.score_column, ranked.name_column)
        if not is_taken and len(numbers) < MOST_NUMERIC_ATTRIBUTES:
            with suppress(TableError):
                numbers[column] = ranked.table.numbers(column, decimal=ranked.decimal)[ranked.rows]
    return numbers


def _distinct(ranked: RankedTable, names: Sequence[str]) -> tuple[Table, Indexes]:
    """The distinct rows of some columns, which are few, and which of them each position has."""
    table = ranked.table
    columns = list(dict.fromkeys(map(table.find, names)))
    seen: dict[tuple[str, ...], int] = {}
    cells = zip(*(table.columns[column] for column in columns), strict=True)
    kinds = np.array([seen.setdefault(row, len(seen)) for row in cells])
    distinct = dict(zip(columns, zip(*seen, strict=True), strict=True))
    return Table(table.source, distinct), kinds[ranked.rows]


def _policy_groups(ranked: RankedTable, policy: Policy) -> dict[str, Codes]:
    distinct, kinds = _distinct(ranked, policy.fields)
    rows = zip(*map(distinct.values, policy.fields), strict=True)
    decided = [policy.memberships(dict(zip(policy.fields, row, strict=True))) for row in rows]
    return {
        name: membership_column(list(members), name)[kinds]
        for name, members in zip(policy.groups, zip(*decided, strict=True), strict=True)
    }


def _value_groups(ranked: RankedTable, column: str) -> tuple[dict[str, Codes], bool]:
    """A group for each of the commonest values, letter case aside, and whether there are more."""
    distinct, kinds = _distinct(ranked, [column])
    sizes = np.bincount(kinds, minlength=len(distinct)).tolist()
    rows = [{value.casefold(): value for value in row} for row in distinct.values(column)]
    counts: dict[str, int] = {}
    spellings: dict[str, str] = {}
    for row, size in zip(rows, sizes, strict=True):
        for key, value in row.items() if size else ():
            counts[key] = counts.get(key, 0) + size
            spellings.setdefault(key, value)
    if not counts:
        raise TableError(f"{ranked.table.source}: no ranked row has a value in {column!r}.")
    groups = {}
    for key in sorted(counts, key=lambda key: -counts[key])[:MOST_VALUES]:
        members = [key in row if row else None for row in rows]
        groups[f"{spellings[key]} ({column})"] = membership_column(members, column)[kinds]
    return groups, len(counts) > MOST_VALUES
