"""Write down what a rescorer was given, and work out a page again from that."""

from collections.abc import Sequence
from itertools import groupby

import msgspec

from esfair.evidence.log.hashing import Hasher
from esfair.evidence.record import Record, Replay
from esfair.policy.policy import Policy
from esfair.rescorers.base import Candidates, Matches
from esfair.rescorers.order import full_order
from esfair.search.decision import Decision, context_of
from esfair.search.job import Job

_CHARACTERS = {True: "1", False: "0", None: "?"}
_MEMBERSHIPS = {character: member for member, character in _CHARACTERS.items()}


class ReplayError(ValueError):
    """The record and the policy do not hold all that the order depended on."""


def replay_of(job: Job, decision: Decision, ids: Sequence[str]) -> Replay:
    candidates = decision.candidates
    columns = ["".join(map(_CHARACTERS.__getitem__, c)) for c in candidates.groups.values()]
    return Replay(
        size=job.size,
        window=job.window,
        scores=None if candidates.scores is None else _written(candidates.scores),
        members=" ".join(columns),
        complete=candidates.complete,
        page=" ".join(map(str, decision.page)),
        ids=" ".join(ids) or None,
    )


def masked_seed(seed: int, record: Record, hasher: Hasher) -> int:
    """Masks a seed, or unmasks one. A bare seed would confirm a guess at the query and viewer."""
    occasion = f"{int(record.time.timestamp())} {record.query} {record.viewer}"
    return seed ^ int(hasher(b"seed", occasion.encode()), 16)


def replayed_page(record: Record, policy: Policy, hasher: Hasher | None = None) -> list[int]:
    """The plain positions, from 0, that the policy gives the record's page. Raises ReplayError."""
    replay, rescorer = record.replay, policy.rescorer
    if replay is None or record.start is None:
        raise ReplayError("No order was worked out for this search.")
    if record.revision != policy.revision:
        raise ReplayError(f"The record is of revision {record.revision}, not {policy.revision}.")
    if rescorer.feature_fields() or rescorer.keeps_ledger:
        raise ReplayError(f"`{rescorer.name}` reads fields or a ledger that records do not hold.")
    if record.seed and hasher is None:
        raise ReplayError("A random rescorer's seed can be read only with the log's key.")
    matches = {group.name: group.matches for group in record.groups if group.matches is not None}
    if not matches.keys() >= set(rescorer.matching_groups()):
        raise ReplayError("The policy's shares follow the matches, which were not counted.")

    columns = replay.members.split(" ")
    written = dict(zip([group.name for group in record.groups], columns, strict=True))
    candidates = Candidates(
        count=len(columns[0]),
        scores=None if replay.scores is None else _read(replay.scores),
        groups={name: [_MEMBERSHIPS[c] for c in written[name]] for name in policy.groups},
        complete=replay.complete,
    )
    seed = masked_seed(int(record.seed), record, hasher) if record.seed and hasher else 0
    context = context_of(
        policy, record.start + replay.size, seed, Matches(record.total or 0, matches)
    )
    placement = rescorer.rank(candidates, context)
    if placement is None:
        raise ReplayError("The record holds too few hits to decide its page.")
    end = record.start + len(replay.page.split())
    return full_order(placement.top, end)[record.start : end]


def _written(scores: Sequence[float]) -> str:
    # The encoder writes the shortest exact digits, several times quicker than `repr`.
    texts = msgspec.json.encode(scores)[1:-1].decode().split(",")
    if len(set(texts)) == len(texts):
        return " ".join(texts)
    runs = [(text, len(list(run))) for text, run in groupby(texts)]
    return " ".join([text if count == 1 else f"{text}*{count}" for text, count in runs])


def _read(written: str) -> list[float]:
    runs = (run.partition("*") for run in written.split())
    return [float(score) for score, _, count in runs for _ in range(int(count or 1))]
