"""Read-only questions to the cluster, which either get a whole answer or raise."""

from dataclasses import dataclass
from typing import Any

from esfair.cluster.caller import Caller
from esfair.cluster.inspection.findings import Finding
from esfair.search import codec
from esfair.search.group_queries import Query
from esfair.search.responses import quoted_cause

Json = dict[str, Any]


class UnansweredError(Exception):
    """The message is the end of a sentence. A status of 200 means that the answer was partial."""

    def __init__(self, status: int, data: bytes = b"") -> None:
        self.status = status
        self.is_refusal = status in (401, 403)
        self.blames_request = status in (200, 400)
        if self.is_refusal:  # the cluster's own words would name the user
            super().__init__(f"the cluster refuses this to these credentials ({status}).")
        else:
            problem = "only in part" if status == 200 else status
            super().__init__(f"the cluster answered {problem}{quoted_cause(data)}")

    def finding(self, subject: str) -> Finding:
        if self.is_refusal:
            return Finding("warning", f"Skipped {subject}: {self}")
        return Finding("error", f"Could not check {subject}: {self}")


@dataclass(frozen=True, slots=True)
class Target:
    """An index expression. Unlike its concrete indices, it keeps the filters of aliases."""

    caller: Caller
    expression: str

    async def ask(self, endpoint: str, body: Json | None = None, **params: str) -> Json:
        if self.expression:
            params["ignore_unavailable"] = "true"
        answer = await self.caller.ask(self.expression, endpoint, params, body)
        try:
            told = codec.value_of(answer.data) if answer.status == 200 else None
        except ValueError:
            told = None
        if not isinstance(told, dict):
            raise UnansweredError(answer.status, answer.data)
        return told

    async def search(self, body: Json) -> Json:
        answer = await self.ask("_search", body)
        if answer["_shards"]["failed"] or answer["timed_out"]:
            raise UnansweredError(200, codec.encode(answer["_shards"]))
        return answer

    async def buckets(self, aggregation: Json, query: Query | None = None) -> list[Json]:
        body = {"size": 0, "query": query or {"match_all": {}}, "aggs": {"all": aggregation}}
        answer = await self.search(body)
        return list(answer.get("aggregations", {}).get("all", {}).get("buckets", ()))

    async def counts(self, queries: list[Query]) -> list[int]:
        buckets = await self.buckets({"filters": {"filters": queries}})
        return [bucket["doc_count"] for bucket in buckets] or [0] * len(queries)
