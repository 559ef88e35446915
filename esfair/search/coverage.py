"""Which policy covers a search, and on which of its concrete indices."""

from collections.abc import Iterable, Mapping, Sequence

from esfair.policy.policy import Policy
from esfair.search import wildcards
from esfair.search.attributes import AttributeReader, Row, reader_for
from esfair.search.fields import FieldCaps, field_accesses
from esfair.search.reasons import FailedError, Reason


class Coverage:
    """A policy as it applies to one caller's view of one target."""

    def __init__(self, policy: Policy, caps: FieldCaps | None, covered: frozenset[str]) -> None:
        """`caps` is None if the cluster would not say which indices the target names."""
        self.policy = policy
        self.caps = caps
        self.covered = covered
        self._reader: AttributeReader | None = None

    def reader(self) -> AttributeReader:
        """Raises FailedError if the policy's fields cannot be read here."""
        if self._reader is None:
            if self.caps is None:
                raise FailedError(
                    Reason.UNRESOLVED_INDICES,
                    "The cluster would not say which indices this search names (`_field_caps`).",
                )
            accesses = field_accesses(self.policy, self.caps, self.covered)
            self._reader = reader_for(self.policy, accesses)
        return self._reader

    def blank_outsiders(self, rows: list[Row], indices: Sequence[str]) -> list[Row]:
        """Hits from indices outside the policy are in no group. `indices` has each hit's."""
        if self.covered.issuperset(indices):
            return rows
        if self.caps is None or not set(self.caps.indices).issuperset(indices):
            raise FailedError(
                Reason.UNRESOLVED_INDICES,
                "A hit came from an index that the cluster did not list for this search.",
            )
        unknown = self.reader().unknown
        pairs = zip(rows, indices, strict=True)
        return [row if index in self.covered else unknown for row, index in pairs]

    def is_same_as(self, other: "Coverage") -> bool:
        return (self.policy, self.caps, self.covered) == (other.policy, other.caps, other.covered)


def included_names(expression: Iterable[str]) -> list[str]:
    """The names and patterns of an index expression, without its exclusions."""
    names = [name for name in expression if name and not name.startswith("-")]
    return ["*" if name == "_all" else name for name in names] or ["*"]


def by_precedence(policies: Mapping[str, Policy], target: str) -> list[Policy]:
    """Policies that name the target literally, then the others, each in the file's order."""
    return sorted(policies.values(), key=lambda policy: not names_literally(policy, target))


def names_literally(policy: Policy, target: str) -> bool:
    return any(name in policy.indices for name in included_names(target.split(",")))


def selects(expression: Iterable[str], name: str) -> bool:
    """Whether an index expression picks this name by its spelling alone."""
    selected = False
    for entry in expression:
        if wildcards.matches(entry.removeprefix("-"), name):
            selected = not entry.startswith("-")
    return selected


def spelled_out(policy: Policy, indices: Iterable[str]) -> frozenset[str]:
    """The indices that a policy picks by name. As in the cluster, `*` skips `.hidden` ones."""
    explicit = [entry for entry in policy.indices if not entry.startswith("*")]
    return frozenset(
        index
        for index in indices
        if selects(explicit if index.startswith(".") or ":" in index else policy.indices, index)
    )


def overlaps_in_spelling(policy: Policy, target: str) -> bool:
    names = included_names(target.split(","))
    return any(selects(policy.indices, name) for name in names) or any(
        selects(names, name) for name in included_names(policy.indices)
    )


def reached_through_other_aliases(
    policy: Policy, target: str, shared: frozenset[str]
) -> frozenset[str]:
    """Of the indices that policy and target share, those that each reaches by its own alias."""
    names = included_names(target.split(","))
    if overlaps_in_spelling(policy, target) or any(name.startswith("<") for name in names):
        return frozenset()
    return frozenset(i for i in shared if not selects(names, i) and not selects(policy.indices, i))
