"""The group to propose: the user's, or else a guess that says what it rests on."""

from dataclasses import dataclass

from esfair.cluster.proposal.survey import OLDER, Candidate, as_bounds

_WOMEN = frozenset({"f", "female", "w", "woman", "women"})
_NOT_STATED = frozenset({"", "unknown", "n/a", "null", "unspecified", "prefer not to say"})


@dataclass(frozen=True, slots=True)
class Choice:
    candidate: Candidate
    values: list[str]
    guessed: str | None = None  # how, as the end of a sentence

    @property
    def bounds(self) -> dict[str, str] | None:
        return as_bounds(self.values) if self.candidate.is_numeric else None


def guess_values(candidate: Candidate) -> Choice | None:
    """None unless the field has both documents in the guessed group and others."""
    if candidate.is_age:
        splits = 0 < candidate.shares[OLDER] < 1
        return Choice(candidate, [OLDER], "ages from 40, an arbitrary line") if splits else None
    spellings: dict[str, str] = {}
    shares: dict[str, float] = {}
    for value, share in candidate.shares.items():
        if (folded := value.casefold()).strip() not in _NOT_STATED:
            spellings.setdefault(folded, value)
            shares[folded] = shares.get(folded, 0) + share
    if len(shares) < 2 or not candidate.has_few_values:
        return None
    women = [value for folded, value in spellings.items() if folded in _WOMEN]
    if candidate.is_gender and 0 < len(women) < len(shares):
        return Choice(candidate, women, "the values that seem to mean women")
    commonest = max(shares, key=shares.__getitem__)
    others = [value for folded, value in spellings.items() if folded != commonest]
    return Choice(candidate, others, "the listed values other than the commonest")
