"""From what became of a search to its record."""

from collections.abc import Sequence
from datetime import datetime

from esfair.evidence.log.hashing import Hasher
from esfair.evidence.log.replay import masked_seed, replay_of
from esfair.evidence.record import FORMAT_VERSION, GroupRecord, Record
from esfair.rescorers.base import Membership
from esfair.search.decision import Decision
from esfair.search.job import Job
from esfair.search.matching import CountedMatches
from esfair.search.outcome import Outcome

_DIGITS = 6
_LONGEST_QUERY_TEXT = 2000


def record_of(outcome: Outcome, time: datetime, hasher: Hasher) -> Record:
    policy, job = outcome.policy, outcome.job
    record = Record(
        version=FORMAT_VERSION,
        time=time,
        policy=policy.name,
        revision=policy.revision,
        rescorer=policy.rescorer.name,
        outcome=outcome.name,
        reason=outcome.left_plain.reason.value if outcome.left_plain else None,
        enforced=outcome.is_enforced,
        groups=[],
    )
    if job and outcome.decision:
        record.query = hasher(b"query", job.canonical_query)
        if viewer := job.search.named_viewer():
            record.viewer = hasher(b"viewer", viewer.encode(errors="surrogateescape"))
        if policy.rescorer.is_random:
            record.seed = str(masked_seed(job.seed, record, hasher))
        _measure(record, job, outcome.decision)
        ids = [hasher(b"id", bytes(hit["_id"])) for hit in outcome.hits if "_id" in hit]
        record.replay = replay_of(job, outcome.decision, ids)
    return record


def query_text(job: Job) -> str:
    """The query as the client wrote it. The hash, not this, tells queries apart."""
    search = job.search
    written = next((search.body[key] for key in ("query", "knn") if key in search.body), b"")
    text = search.params.get("q", "").encode(errors="surrogateescape") or bytes(written)
    return text[:_LONGEST_QUERY_TEXT].decode(errors="replace")


def _measure(record: Record, job: Job, decision: Decision) -> None:
    # The groups of hits past the window are not known here, and none of those hits moves.
    before = range(decision.candidates.count)[decision.plain_page.start : decision.plain_page.stop]
    after = decision.page[: len(before)]
    weights = job.policy.weights[before.start : before.stop]
    counted = job.matches if isinstance(job.matches, CountedMatches) else None

    record.start, record.shown = job.start, len(before)
    record.total = counted.total if counted else None
    record.ndcg = None if decision.ndcg is None else round(decision.ndcg, _DIGITS)
    record.satisfied_before = bool(decision.placement.satisfied_before)
    record.satisfied = bool(decision.placement.satisfied)
    record.attention = round(sum(weights, 0.0), _DIGITS)
    for name, members in decision.candidates.groups.items():
        plain, fair = [members[p] for p in before], [members[p] for p in after]
        matches, unknown = counted.headcounts.get(name, (None, None)) if counted else (None, None)
        record.groups.append(
            GroupRecord(
                name=name,
                matches=matches,
                unknown_matches=unknown,
                before=plain.count(True),
                after=fair.count(True),
                unknown_before=plain.count(None),
                unknown_after=fair.count(None),
                attention_before=_attention(weights, plain, True),
                attention_after=_attention(weights, fair, True),
                unknown_attention_before=_attention(weights, plain, None),
                unknown_attention_after=_attention(weights, fair, None),
            )
        )


def _attention(weights: Sequence[float], shown: Membership, kind: bool | None) -> float:
    if kind not in shown:
        return 0.0
    places = zip(weights, shown, strict=False)  # places past k get none
    return round(sum([weight for weight, member in places if member is kind], 0.0), _DIGITS)
