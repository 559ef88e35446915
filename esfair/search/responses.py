"""The cluster's answer to a rewritten search, checked before anything is built on it."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Raw

from esfair.search import codec
from esfair.search.codec import Members
from esfair.search.exchange import OWN_REQUEST, Answer, Exchange, Fetch
from esfair.search.reasons import FailedError, Reason

_RESULT_LIMIT = re.compile(rb'"reason":"Result window is too large, [^"\[]*\[([1-9][0-9]*)\]')
# How the usual response begins, which spares decoding it.
_WHOLE = re.compile(rb'^\{"took":\d+,"timed_out":false,"_shards":\{[^{}]*"failed":0\}')
_HEAD_BYTES = 200
_LONGEST_CAUSE = 300
_HITS = msgspec.json.Decoder(list[Members])


class TransientError(FailedError):
    """What a node that has just left the cluster causes, so one more try is worth it."""


class ResultLimitError(FailedError):
    """An index's `max_result_window` is smaller than the fetch."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            Reason.REWRITE_FAILED, f"An index allows only {limit} results (`max_result_window`)."
        )
        self.limit = limit


@dataclass(slots=True)
class Response:
    members: Members
    ranking: Members  # the members of `hits`: `total`, `max_score` and `hits`
    is_partial: bool
    seconds: float
    hit_count: int = 0  # known once `hits` has been called

    def hits(self) -> list[Members]:
        hits = codec.decode(self.ranking["hits"], _HITS)
        self.hit_count = len(hits)
        return hits

    def total(self) -> int | None:
        """At least this many documents match. None if they were not counted."""
        total = codec.value_of(self.ranking.get("total"))
        count = total["value"] if isinstance(total, dict) else total
        return None if count in (None, -1) else int(count)


def read_response(answer: Answer) -> Response:
    members = codec.decode(answer.data, codec.MEMBERS)
    looks_whole = _WHOLE.search(answer.data, 0, _HEAD_BYTES) and "_clusters" not in members
    is_partial = not looks_whole and bool(
        _failed_shards(members) or _failed_clusters(members) or _timed_out(members)
    )
    return Response(
        members, codec.decode(members["hits"], codec.MEMBERS), is_partial, answer.seconds
    )


def fetch_response(fetch: Fetch) -> Exchange[Response]:
    """Raises FailedError if the answer is worse than the one to the client's own request."""
    answer = yield fetch
    if answer.status != 200:
        _notice_result_limit(answer.data)
        raise (TransientError if answer.status >= 500 else FailedError)(
            Reason.REWRITE_FAILED,
            f"The cluster answered {answer.status} when asked for the window"
            + quoted_cause(answer.data),
        )
    response = read_response(answer)
    if response.is_partial:
        own = yield OWN_REQUEST
        members = codec.decode(own.data, codec.MEMBERS) if own.status == 200 else {}
        _refuse_if_worse(response.members, members)
        for key in members.keys() & {"_shards", "_clusters"}:  # their failures quote the request
            response.members[key] = members[key]
    return response


def _refuse_if_worse(rewritten: Members, own: Members) -> None:
    if _failed_shards(rewritten) > _failed_shards(own):
        _notice_result_limit(rewritten["_shards"])
        raise TransientError(
            Reason.SHARD_FAILURES,
            f"Some shards failed when asked for the window{quoted_cause(rewritten['_shards'])}",
        )
    if _failed_clusters(rewritten) > _failed_clusters(own):
        _notice_result_limit(rewritten["_clusters"])
        raise TransientError(
            Reason.SHARD_FAILURES, "A remote cluster failed when asked for the window."
        )
    if _timed_out(rewritten) and not _timed_out(own):
        raise FailedError(Reason.SHARD_FAILURES, "Some shards timed out when asked for the window.")


def _failed_shards(members: Members) -> int:
    return int(codec.value_of(members["_shards"])["failed"]) if members else 0


def _failed_clusters(members: Members) -> int:
    """`skip_unavailable` also skips a remote cluster that answers with an error."""
    counts = codec.value_of(members.get("_clusters")) or {}
    return sum(counts.get(state, 0) for state in ("skipped", "partial", "failed"))


def _timed_out(members: Members) -> bool:
    return bool(codec.value_of(members.get("timed_out")))


def _notice_result_limit(error: bytes | Raw) -> None:
    if limits := _RESULT_LIMIT.findall(bytes(error)):
        raise ResultLimitError(min(map(int, limits)))


def quoted_cause(error: bytes | Raw) -> str:
    """The end of a sentence, with the cluster's own words if it gave any."""
    try:
        told: Any = codec.value_of(error)
        cause = told["failures"][0]["reason"] if "failures" in told else told["error"]
        cause = (cause.get("root_cause") or [cause])[0]
        return f": {cause['type']}: {cause['reason']}"[:_LONGEST_CAUSE]
    except (ValueError, LookupError, TypeError, AttributeError):
        return "."
