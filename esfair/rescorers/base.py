"""What every rescorer is given and gives back.

Rescorers know nothing of clusters or files: randomness and shares arrive as arguments, so the
proxy and the library get the same answer.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

# One entry per candidate: in the group, outside it, or None where the attribute is unknown.
Membership = Sequence[bool | None]
Figures = dict[str, float | int | None]


class UnusableScoresError(ValueError):
    """The scores are missing, or are ones that the method is not defined for."""


class UnusableFeaturesError(ValueError):
    """A field that the method ranks by holds values that it cannot use."""


@dataclass(slots=True)
class Candidates:
    """The window in plain order, or only its first hits when `complete` is false."""

    count: int
    scores: Sequence[float] | None  # None under a field sort
    groups: Mapping[str, Membership]
    complete: bool = True
    # For each of `feature_fields`, each candidate's values there; none where it lacks the field.
    features: Mapping[str, Sequence[Sequence[Any]]] = field(default_factory=dict)


@dataclass(slots=True)
class Matches:
    """How many documents match a search at all, and how many of them are in each group."""

    total: int = 0
    members: Mapping[str, int] = field(default_factory=dict)

    def share(self, group: str) -> float:
        """Rounded half up to 0.01, so that tables can be cached."""
        total = self.total
        return (200 * self.members[group] + total) // (2 * total) / 100 if total else 0.0


@dataclass(slots=True)
class History:
    """What a ledger knows of a window. It is empty in a first round."""

    totals: Sequence[tuple[float, float]] = ()  # each account's attention and relevance so far
    top: Sequence[int] | None = None  # the order that this viewer has already been given


@dataclass(slots=True)
class Context:
    """The settings of one ranking that are not the rescorer's own."""

    attention: Sequence[float]  # one weight for each of the k positions
    wanted: int  # how many of the k positions the caller needs filled
    depth: int  # how many positions the figures describe; at most `wanted`
    seed: int = 0
    matches: Matches = field(default_factory=Matches)
    detailed: bool = False
    history: History = field(default_factory=History)

    @property
    def k(self) -> int:
        return len(self.attention)


@dataclass(slots=True)
class Placement:
    """A rescorer's answer. Candidates that are not in `top` follow it in plain order."""

    top: list[int]  # the first min(wanted, count) candidates of the fair order
    satisfied: bool
    satisfied_before: bool
    figures: dict[str, Figures]  # per constrained group; those that pinpoint no position
    details: dict[str, Figures] = field(default_factory=dict)  # only when `Context.detailed`
    # Random rescorers give every top k they could have drawn, each with its probability.
    lottery: Sequence[tuple[float, Sequence[int]]] = ()


class Rescorer(BaseModel):
    """A reordering method with its settings, which are the keys of `rescorer:` in a policy."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: ClassVar[str]  # the policy's `type`
    needs_scores: ClassVar[bool] = True
    has_constraint: ClassVar[bool] = True  # on groups' places, which an order meets or misses
    keeps_ledger: ClassVar[bool] = False  # only `Amortized` and its subclasses can

    @property
    def needs_window(self) -> bool:
        """False if a prefix of the window can decide a prefix of the order."""
        return True

    @property
    def reads_documents(self) -> bool:
        """Whether it needs each hit's id or fields, and not just its score and groups."""
        return self.keeps_ledger or bool(self.feature_fields())

    @property
    def is_random(self) -> bool:
        return False

    @abstractmethod
    def rank(self, candidates: Candidates, context: Context) -> Placement | None:
        """Fill the wanted positions, or return None if that takes candidates not yet seen."""

    @abstractmethod
    def named_groups(self) -> tuple[str, ...]:
        """The groups that the settings mention, each of which must be defined."""

    def check_k(self, k: int) -> None:
        """Raise ValueError if these settings cannot fill this many places in bounded time."""

    def for_groups(self, defined: Sequence[str]) -> Self:
        """These settings, with any that default to every defined group filled in."""
        return self

    def least_shares(self) -> Mapping[str, float | str]:
        """The share that each group is to have, as a number or as `"matching"`."""
        return {}

    def minimums(self, context: Context) -> Mapping[str, Sequence[int]]:
        """How many hits of a group each top 1 to k must hold, for explaining a move."""
        return {}

    def matching_groups(self) -> tuple[str, ...]:
        """The groups that must be counted in `Context.matches`."""
        return ()

    def feature_fields(self) -> tuple[str, ...]:
        """The documents' fields that must be in `Candidates.features`."""
        return ()

    def prepare(self, k: int) -> None:
        """Do ahead of the first search whatever can be computed once."""

    def is_slow(self, k: int, window: int, group_count: int) -> bool:
        """Whether one `rank` after `prepare` can take more than about two milliseconds."""
        return False

    def why_idle(self, k: int) -> str | None:
        """A sentence with the fix, if these settings can never move a hit."""
        return None
