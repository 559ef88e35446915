"""A reranked table as CSV, and its figures in a few lines."""

from collections.abc import Iterator, Sequence
from itertools import count
from statistics import fmean

import numpy as np

from esfair.evidence.reranking import RankedList
from esfair.policy.policy import Policy
from esfair.tables import Table
from esfair.tables.cells import csv_lines

ROWS_AT_ONCE = 2_000
MOST_NAMED_QUERIES = 5
COUNTS = ("before", "after", "unknown")


def csv_blocks(table: Table, lists: Sequence[RankedList], *, verbatim: bool) -> Iterator[str]:
    """The header, then blocks of lines. None ends in a line break."""
    names = [_unused("fair_rank", table), _unused("plain_rank", table), *table.columns]
    yield from csv_lines(([name] for name in names), verbatim=verbatim)
    # Joining cells in the file's order, and moving whole lines, is twice as quick as the reverse.
    lines = np.array(csv_lines(table.columns.values(), verbatim=verbatim), dtype=object)
    rows = np.concatenate([ranked.rows for ranked in lists])
    fair = np.concatenate([np.arange(len(ranked.rows)) for ranked in lists]) + 1
    plain = np.concatenate([ranked.plain_places for ranked in lists]) + 1
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        parts = np.column_stack([fair[block], plain[block], lines[rows[block]]])
        yield "\n".join(["%d,%d,%s"] * len(parts)) % tuple(parts.ravel().tolist())


def _unused(name: str, table: Table) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return next(other for other in numbered if other not in table) if name in table else name


def summary(policy: Policy, lists: Sequence[RankedList]) -> Iterator[str]:
    rows = sum(len(ranked.rows) for ranked in lists)
    moved = sum(np.count_nonzero(r.plain_places != np.arange(len(r.rows))) for r in lists)
    queries = f" in {len(lists):,} queries" if len(lists) > 1 else ""
    yield (
        f"Policy {policy.name} ({policy.rescorer.name}, k {policy.k}, window {policy.window}): "
        f"{moved:,} of {rows:,} rows{queries} changed place."
    )
    places = sum(min(policy.k, len(ranked.rows)) for ranked in lists)
    for name in policy.groups:
        before, after, unknown = (sum(r.groups[name][key] or 0 for r in lists) for key in COUNTS)
        own = _own_figures(lists[0].groups[name]) if len(lists) == 1 else ""
        yield (
            f"  {name}: {before:,} of the top {places:,} places before, {after:,} after, "
            f"{unknown:,} unknown{own}"
        )
    if policy.rescorer.has_constraint:
        yield f"  {_verdict(lists)}"
    if ndcgs := [ranked.ndcg for ranked in lists if ranked.ndcg is not None]:
        yield f"  {'Mean ' if queries else ''}NDCG against the plain order: {fmean(ndcgs):.4f}"


def _own_figures(figures: dict[str, float | int | None]) -> str:
    """Those that the rescorer adds, under the names that they have in a response."""
    named = [f"{key} {v:.4g}" for key, v in figures.items() if key not in COUNTS and v is not None]
    return f" ({', '.join(named)})" if named else ""


def _verdict(lists: Sequence[RankedList]) -> str:
    met_before = sum(ranked.satisfied_before for ranked in lists)
    unmet = [repr(ranked.query) for ranked in lists if not ranked.satisfied]
    if len(lists) == 1:
        before, after = "met" if met_before else "not met", "NOT met" if unmet else "met"
        return f"Constraint: {before} before, {after} after"
    more = ", ..." if len(unmet) > MOST_NAMED_QUERIES else ""
    named = f". NOT met in {', '.join(unmet[:MOST_NAMED_QUERIES])}{more}" if unmet else ""
    total, met = len(lists), len(lists) - len(unmet)
    return f"Constraint: met in {met_before:,} of {total:,} queries before, {met:,} after{named}"
