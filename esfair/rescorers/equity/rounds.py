"""One call of `rerank` against a ledger."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from esfair.rescorers.amortized import Amortized
from esfair.rescorers.base import Candidates, Context, History, Placement, Rescorer
from esfair.rescorers.equity.accounts import Accounts


def window_ids(ids: Iterable[Hashable] | None, count: int, pool: Iterable[int]) -> list[Hashable]:
    """The ids of the candidates in `pool`, from a column of `count`. Empty if there is none."""
    if ids is None:
        return []
    try:
        column = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
        distinct = set(column)
    except TypeError:
        raise TypeError("ids must be a column of texts, numbers or other hashable values") from None
    if len(column) != count:
        raise ValueError(f"ids has {len(column)} rows, but scores has {count}")
    if len(distinct) < count:
        raise ValueError("some ids repeat: give each item its own")
    return [column[index] for index in pool]


def rank_and_charge(
    rescorer: Rescorer,
    candidates: Candidates,
    context: Context,
    ids: list[Hashable],
    ledger: Accounts,
) -> Placement | None:
    """One viewer, who sees all k positions."""
    if not isinstance(rescorer, Amortized):
        raise ValueError(f"{type(rescorer).__name__} keeps no ledger: leave ledger out")
    if not isinstance(ledger, Accounts):
        raise TypeError(f"got ledger={ledger!r}, expected an esfair.Ledger()")
    if rescorer.level == "item" and len(ids) < candidates.count:
        raise ValueError("a ledger of items needs ids, to know an item from one call to the next")
    names = rescorer.accounts(ids, candidates.groups)
    history = History(ledger.totals(names, rescorer.half_life))
    placement = rescorer.rank(candidates, replace(context, history=history, detailed=True))
    if placement:
        entries = rescorer.entries(candidates, context.attention, dict(enumerate(placement.top)))
        ledger.charge(dict(zip(names, entries, strict=True)), rescorer.half_life)
    return placement
