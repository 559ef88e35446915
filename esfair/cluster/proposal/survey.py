"""The fields of an index that could define a group, and the shares of their values."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

from esfair.cluster.inspection.census import SAMPLE_SIZE, Census
from esfair.cluster.inspection.indices import result_limits
from esfair.cluster.inspection.questions import Target, UnansweredError
from esfair.cluster.proposal.wording import NoProposalError, escaped, quoted
from esfair.policy.loader import ConfigError, build_policy
from esfair.policy.mistakes import shortened
from esfair.policy.policy import Policy
from esfair.policy.validation import did_you_mean
from esfair.search.attributes import AttributeReader
from esfair.search.fields import NUMERIC_TYPES, FieldAccess, FieldCaps, field_access
from esfair.search.reasons import FailedError

MOST_FIELDS_ASKED = 100
MOST_CANDIDATES = 20
OLDER = ">=40"

_FEW_VALUES = 8  # as many as a census reports
_NEARLY_ALL = 0.9
_AGE_BANDS = ("<25", OLDER, ">=60")
_BOUNDS = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_BOUND = re.compile(r"([<>]=?) *(-?[0-9]+(?:\.[0-9]+)?)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_LIKELY_WORDS = (  # the likeliest first
    *("gender", "sex", "female", "ethnicity", "ethnic", "race", "disability", "disabled"),
    *("religion", "caste", "nationality", "veteran", "minority", "age"),
)


@dataclass(frozen=True, slots=True)
class Candidate:
    field: str
    shares: dict[str, float]  # of all documents: the commonest values first, or ranges of age
    is_numeric: bool = False
    is_age: bool = False
    has_few_values: bool = True
    is_sampled: bool = False

    @property
    def is_likely(self) -> bool:
        """Whether its name suggests an attribute of people."""
        return self.is_age or unlikeliness(self.field) < _LIKELY_WORDS.index("age")

    @property
    def is_gender(self) -> bool:
        return unlikeliness(self.field) <= _LIKELY_WORDS.index("female")

    def __str__(self) -> str:
        shares = [f"{quoted(shortened(value))} {share:.1%}" for value, share in self.shares.items()]
        is_whole = len(shares) < _FEW_VALUES or math.isclose(sum(self.shares.values()), 1)
        more = "" if is_whole else ", ..."
        sampled = " (in a sample)" if self.is_sampled else ""
        return f"{quoted(self.field)}{sampled}: {', '.join(shares) or 'no values'}{more}"


def unlikeliness(field: str) -> int:
    words = {word.lower() for word in _WORD.findall(field)}
    places = (place for place, word in enumerate(_LIKELY_WORDS) if word in words)
    return next(places, len(_LIKELY_WORDS))


def as_bounds(texts: list[str]) -> dict[str, str] | None:
    """The keys of a range group, if every text is a bound such as `>=40`."""
    matches = [match for text in texts if (match := _BOUND.fullmatch(text))]
    return {_BOUNDS[m[1]]: m[2] for m in matches} if len(matches) == len(texts) else None


class Survey:
    def __init__(self, target: Target, caps: FieldCaps, documents: int, sample_size: int) -> None:
        self.documents = documents
        self._target = target
        self._caps = caps
        self._covered = frozenset(caps.indices)
        self._sample_size = sample_size
        self.fields = sorted(filter(self._is_own_field, caps.fields))

    @classmethod
    async def of(cls, target: Target, caps: FieldCaps) -> "Survey":
        [documents] = await target.counts([{"match_all": {}}])
        if not documents:
            raise NoProposalError("There are no documents, so there are no values to go by.")
        limits: dict[str, int] = {}
        with suppress(UnansweredError):  # readers often may not see settings
            limits = await result_limits(target)
        return cls(target, caps, documents, min([SAMPLE_SIZE, *limits.values()]))

    async def candidates(self) -> list[Candidate]:
        """The likeliest first. A wide mapping is not asked about in full."""
        found: list[Candidate] = []
        fields = sorted(filter(self._is_worth_asking, self.fields), key=unlikeliness)
        for field in fields[:MOST_FIELDS_ASKED]:
            candidate = await self.describe(field)
            if candidate.shares and (candidate.has_few_values or candidate.is_likely):
                found.append(candidate)
            if len(found) == MOST_CANDIDATES:
                break
        return found

    async def describe(self, field: str) -> Candidate:
        access = self._access(field)
        is_numeric = _is_numeric(access)
        if is_numeric and "age" in map(str.lower, _WORD.findall(field.rpartition(".")[2])):
            return await self._describe_age(access)
        common = await self._census(_probe(field), access).common_values(field)
        pool = min(self.documents, self._sample_size) if common.is_sampled else self.documents
        shares = {_as_text(value): count / pool for value, count in common.counts}
        has_few = len(shares) < _FEW_VALUES or sum(shares.values()) >= _NEARLY_ALL
        is_sampled = pool < self.documents
        return Candidate(field, shares, is_numeric, has_few_values=has_few, is_sampled=is_sampled)

    async def _describe_age(self, access: FieldAccess) -> Candidate:
        bands = {band: as_bounds([band]) or {} for band in _AGE_BANDS}
        census = self._census(_probe(access.field, bands), access)
        counts = {band: await census.count(band) for band in bands}
        shares = {band: count.members / (count.documents or 1) for band, count in counts.items()}
        is_sampled = counts[OLDER].documents < self.documents
        return Candidate(access.field, shares, is_numeric=True, is_age=True, is_sampled=is_sampled)

    def _census(self, policy: Policy, access: FieldAccess) -> Census:
        return Census(self._target, policy, AttributeReader(policy, (access,)), self._sample_size)

    def _access(self, field: str) -> FieldAccess:
        if field not in self._caps.fields:
            hint = did_you_mean(field, self.fields) or "."
            raise NoProposalError(
                f"The field {quoted(field)} is not mapped, or is hidden from these credentials"
                + escaped(hint)
            )
        try:
            return field_access(_probe(field), field, self._caps, self._covered)
        except (FailedError, ConfigError) as error:
            raise NoProposalError(escaped(str(error))) from None

    def _is_own_field(self, field: str) -> bool:
        """Not the cluster's metadata, an object, or the `.keyword` of a text field."""
        types = self._caps.types(field, self._covered).keys() - {"object", "nested"}
        parent, _, last = field.rpartition(".")
        is_copy = last == "keyword" and "text" in self._caps.types(parent, self._covered)
        return bool(types) and not is_copy and not field.startswith("_")

    def _is_worth_asking(self, field: str) -> bool:
        """Numbers are mostly amounts, and the cluster cannot count a group on analysed text."""
        try:
            access = self._access(field)
        except NoProposalError:
            return False
        is_amount = _is_numeric(access) and unlikeliness(field) == len(_LIKELY_WORDS)
        return bool(access.columns) and not is_amount


def _probe(field: str, bands: dict[str, dict[str, str]] | None = None) -> Policy:
    """Fields are read and counted on behalf of a policy, so here is one that is never applied."""
    tests = bands or {"any": {"values": "any"}}
    groups = {name: {"field": field, **test} for name, test in tests.items()}
    rescorer = {"type": "fair", "shares": {next(iter(groups)): 0.5}}
    return build_policy("probe", {"groups": groups, "rescorer": rescorer})


def _is_numeric(access: FieldAccess) -> bool:
    return bool(access.columns) and all(column.type in NUMERIC_TYPES for column in access.columns)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
