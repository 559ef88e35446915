"""A rescorer applied to columns in any order: the library's way in."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from esfair.measures.attention import AttentionModel, attention_weights
from esfair.measures.columns import (
    INSIDE,
    UNKNOWN,
    Codes,
    Column,
    Floats,
    check_length,
    check_whole,
    membership_column,
    number_column,
)
from esfair.measures.relevance import ndcg_of_sorted
from esfair.rescorers.base import (
    Candidates,
    Context,
    Figures,
    Matches,
    Membership,
    Placement,
    Rescorer,
    UnusableScoresError,
)
from esfair.rescorers.equity.accounts import Accounts
from esfair.rescorers.equity.rounds import rank_and_charge, window_ids
from esfair.rescorers.feature_columns import feature_values
from esfair.rescorers.order import DEFAULT_K, resolve_window

Indexes = NDArray[np.intp]

_MEMBERSHIPS = np.array([False, True, None])  # indexed by code


@dataclass(frozen=True, eq=False)
class Ranking:
    """What `rerank` did. Indexes are positions in its input."""

    order: list[int]  # every index, first place first
    satisfied: bool  # whether the constraint is met; in expectation, for a random rescorer
    satisfied_before: bool  # the same for the order by score
    ndcg: float | None  # of this order's top k against the order by score
    groups: dict[str, Figures]  # the rescorer's figures, and each group's counts in the top k
    _find_exposure: Callable[[], Floats] = field(repr=False)

    @cached_property
    def exposure(self) -> Floats:
        """Each input item's expected attention. Found when read, as it can take many solves."""
        return self._find_exposure()

    def __getstate__(self) -> dict[str, Any]:
        # The unsolved draws cannot be pickled, so a copy gets their result.
        return vars(self) | {"exposure": self.exposure, "_find_exposure": None}


def rerank(
    scores: Column,
    groups: Mapping[str, Column],
    rescorer: Rescorer,
    *,
    k: int = DEFAULT_K,
    window: int | None = None,
    seed: int = 0,
    attention: AttentionModel = "log",
    features: Mapping[str, Any] = {},
    ids: Iterable[Hashable] | None = None,
    ledger: Accounts | None = None,
) -> Ranking:
    """Order items by score, highest first, and let `rescorer` refill the first `k` places.

    `groups` maps each name to a column of True, False and, where unknown, None, NaN or NA. Columns
    are lists, arrays or data-frame columns, matched by position. The rescorer chooses from the
    best `window` items, by default all. Tied scores keep the input's order. `seed` picks a random
    rescorer's draw. `features` maps each field that the rescorer ranks by to a column of numbers,
    texts or vectors. `Amortized` reads and charges `ledger`, in which `ids` name the items.
    """
    _check_settings(rescorer, k, window, seed)
    numbers = _read_scores(scores)
    codes = _read_groups(groups, rescorer, len(numbers))
    rescorer = rescorer.for_groups(tuple(codes))

    plain = (-numbers).argsort(kind="stable")
    pool = plain[:window]
    pool_scores = cast("Sequence[float]", numbers.take(pool).data)  # a view: no copy either way
    pool_codes = {name: column.take(pool) for name, column in codes.items()}
    memberships = {name: _membership(column) for name, column in pool_codes.items()}
    counts = {n: int(np.count_nonzero(codes[n] == INSIDE)) for n in rescorer.matching_groups()}
    k = int(k)
    context = Context(
        attention_weights(attention, k), k, k, int(seed), Matches(len(numbers), counts)
    )
    fields = {
        name: feature_values(features, name, len(numbers), pool)
        for name in rescorer.feature_fields()
    }
    candidates = Candidates(len(pool), pool_scores, memberships, features=fields)
    if ledger is None:
        placement = rescorer.rank(candidates, context)
    else:
        pool_ids = window_ids(ids, len(numbers), pool.tolist())
        placement = rank_and_charge(rescorer, candidates, context, pool_ids, ledger)
    assert placement is not None, "a complete window always has an answer"

    top = np.fromiter(placement.top, np.intp, len(placement.top))
    return Ranking(
        order=_order(plain, top),
        satisfied=placement.satisfied,
        satisfied_before=placement.satisfied_before,
        ndcg=ndcg_of_sorted(pool_scores, placement.top, k),
        groups={
            name: placement.figures.get(name, {}) | _counts(column, top)
            for name, column in pool_codes.items()
        },
        _find_exposure=partial(_exposure, placement, plain, context),
    )


def _check_settings(rescorer: object, k: int, window: int | None, seed: int) -> None:
    if not isinstance(rescorer, Rescorer):
        raise TypeError(f"got {rescorer!r}, expected a rescorer such as esfair.Fair(shares=...)")
    check_whole("k", k, least=1)
    resolve_window(k, None)  # k has the proxy's upper limit; the window has none
    check_whole("seed", seed, least=0)
    if window is not None:
        check_whole("window", window, least=k)


def _read_scores(scores: Column) -> Floats:
    numbers = number_column(scores, "scores")
    missing = np.isnan(numbers)
    if np.count_nonzero(missing):
        raise UnusableScoresError(
            f"the score in row {missing.argmax()} is missing or NaN: drop or fill such rows"
        )
    return numbers


def _read_groups(groups: Mapping[str, Column], rescorer: Rescorer, count: int) -> dict[str, Codes]:
    if not isinstance(groups, Mapping) or not groups:
        raise ValueError('groups must map names to columns, such as {"women": is_woman}')
    for name in rescorer.named_groups():
        if name not in groups:
            known = ", ".join(map(repr, groups))
            raise ValueError(f"the rescorer names the group {name!r}, but groups has only {known}")
    codes = {}
    for name, column in groups.items():
        label = f"group {name!r}"
        codes[name] = membership_column(column, label)
        check_length(codes[name], label, count)
    return codes


def _membership(codes: Codes) -> Membership:
    values = _MEMBERSHIPS.take(codes) if UNKNOWN in codes.tobytes() else codes.view(bool)
    return cast("Membership", values.tolist())


def _order(plain: Indexes, top: Indexes) -> list[int]:
    """`full_order` on arrays, for inputs of millions."""
    placed = np.zeros(len(plain), dtype=bool)
    placed[top] = True
    return cast("list[int]", np.concatenate([plain[top], plain[~placed]]).tolist())


def _exposure(placement: Placement, plain: Indexes, context: Context) -> Floats:
    count = len(placement.top)
    weights = np.fromiter(context.attention, np.float64, count)
    exposure = np.zeros(len(plain))
    for chance, top in placement.lottery or [(1.0, placement.top)]:
        exposure[plain[np.fromiter(top, np.intp, count)]] += chance * weights
    return exposure


def _counts(codes: Codes, top: Indexes) -> Figures:
    before, after = codes[: len(top)].tobytes(), codes.take(top).tobytes()
    return {
        "before": before.count(INSIDE),
        "after": after.count(INSIDE),
        "unknown": after.count(UNKNOWN),
    }
