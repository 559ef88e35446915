"""Count a policy's groups: by the proxy's own queries, or else in a sample of documents."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from esfair.cluster.inspection.questions import Json, Target, UnansweredError
from esfair.policy.groups import AllGroup, ValueGroup
from esfair.policy.policy import Policy
from esfair.search.attributes import AttributeReader, as_written
from esfair.search.fields import Column
from esfair.search.group_queries import Query, all_of, any_of, group_query, in_indices, within
from esfair.search.reasons import FailedError

SAMPLE_SIZE = 1000
_COMMON_VALUES = 8

Values = dict[str, list[Any]]


@dataclass(frozen=True, slots=True)
class Count:
    documents: int  # all of them, or those in the sample
    members: int
    unknown: int
    unmatched_values: list[str]
    why_sampled: str | None = None


@dataclass(frozen=True, slots=True)
class CommonValues:
    counts: list[tuple[Any, int]]
    is_sampled: bool


class Census:
    def __init__(
        self, target: Target, policy: Policy, reader: AttributeReader, sample_size: int
    ) -> None:
        self._target = target
        self._policy = policy
        self._reader = reader
        self._sample_size = sample_size
        self._drawn: list[Values] | None = None

    async def total(self) -> int:
        [total] = await self._target.counts([{"match_all": {}}])
        return total

    def can_read(self, name: str) -> bool:
        group = self._policy.groups[name]
        if isinstance(group, AllGroup):
            return all(map(self.can_read, group.all))
        return group.field in self._reader.accesses

    async def count(self, name: str) -> Count:
        try:
            return await self._count_by_query(name)
        except FailedError as error:
            why = error.message
        except UnansweredError as error:
            if not error.blames_request:
                raise
            why = f"Asked to count the group, {error}"
        return await self._count_in_sample(name, why)

    async def common_values(self, field: str) -> CommonValues:
        access = self._reader.accesses[field]
        if access.has_doc_values and len(access.columns) == 1:
            with suppress(UnansweredError):
                return CommonValues(await self._top_terms(access.columns[0]), is_sampled=False)
        sample = await self._sample()
        seen = Counter(value for row in sample for value in set(row[field]) if value is not None)
        return CommonValues(seen.most_common(_COMMON_VALUES), is_sampled=True)

    async def _count_by_query(self, name: str) -> Count:
        singles = self._single_values(name)
        queries = [{"match_all": {}}, self._reader.group_query(name), self._others_query(name)]
        queries += [group_query(value, singles, self._reader.accesses) for value in singles]
        total, members, others, *by_value = await self._target.counts(queries)
        unmatched = [value for value, count in zip(singles, by_value, strict=True) if not count]
        return Count(total, members, total - members - others, unmatched)

    async def _count_in_sample(self, name: str, why: str) -> Count:
        sample = await self._sample()
        place = list(self._policy.groups).index(name)
        tally = Counter(self._policy.memberships(row)[place] for row in sample)
        unmatched = [
            value
            for value, single in self._single_values(name).items()
            if not any(single.matches(row[single.field]) for row in sample)
        ]
        return Count(len(sample), tally[True], tally[None], unmatched, why)

    def _single_values(self, name: str) -> dict[str, ValueGroup]:
        group = self._policy.groups[name]
        if not isinstance(group, ValueGroup):
            return {}
        return {value: ValueGroup(field=group.field, values=(value,)) for value in group.values}

    def _others_query(self, name: str) -> Query:
        """Matches the documents that are known to be outside the group."""
        group = self._policy.groups[name]
        if isinstance(group, AllGroup):
            return any_of([self._others_query(part) for part in group.all])
        access = self._reader.accesses[group.field]
        known = within(access, any_of([_has_value(column) for column in access.columns]))
        return all_of([known, _not(self._reader.group_query(name))])

    async def _top_terms(self, column: Column) -> list[tuple[Any, int]]:
        terms = {"terms": {"field": column.name, "size": _COMMON_VALUES}}
        return [(_term(b, column), b["doc_count"]) for b in await self._target.buckets(terms)]

    async def _sample(self) -> list[Values]:
        if self._drawn is None:
            reader = self._reader
            try:
                # A fixed seed gives the same figures from run to run.
                hits = await self._draw({"seed": 0, "field": "_seq_no"})
            except UnansweredError as error:
                if not error.blames_request:
                    raise
                hits = await self._draw({})  # Elasticsearch 9.4 can drop sequence numbers
            self._drawn = [reader.values(h.get("fields", {}), h.get("_source", {})) for h in hits]
        return self._drawn

    async def _draw(self, randomness: Json) -> list[Json]:
        body = {
            "size": self._sample_size,
            "query": {"function_score": {"random_score": randomness}},
            "_source": [access.source_path for access in self._reader.from_source] or False,
            "docvalue_fields": self._reader.doc_value_fields,
        }
        return list((await self._target.search(body))["hits"]["hits"])


def _has_value(column: Column) -> Query:
    tests = [in_indices(column.indices), {"exists": {"field": column.name}}]
    if column.type == "keyword":  # the proxy counts an empty value as unknown
        tests.append(_not({"term": {column.name: ""}}))
    return all_of(tests)


def _not(query: Query) -> Query:
    return {"bool": {"must_not": query}}


def _term(bucket: Json, column: Column) -> Any:
    return bucket.get("key_as_string", as_written(bucket["key"], column.type))
