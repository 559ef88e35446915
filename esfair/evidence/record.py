"""The decision log's record: one JSON object for each covered search.

Members that are null are left out of the line. A change that a reader of this version would
misread needs a new `FORMAT_VERSION`; an added member does not.
"""

from datetime import datetime

from msgspec import Struct

FORMAT_VERSION = 1


class GroupRecord(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One group of the policy, intersections included, in one search.

    `before` is the page of the plain order, and `after` the same places of the fair order. A
    document is unknown if it lacks the attribute, or is in an index outside the policy. Everyone
    who is neither a member nor unknown is "everyone else".

    name: the group's name in the policy.
    matches: members among all matches. Null if the cluster cannot count the group.
    unknown_matches: unknowns among all matches. Null when `matches` is.
    before, after: members among the hits shown.
    unknown_before, unknown_after: unknowns among the hits shown.
    attention_before, attention_after: the attention of the places that members hold.
    unknown_attention_before, unknown_attention_after: the same for unknowns.
    """

    name: str
    matches: int | None = None
    unknown_matches: int | None = None
    before: int
    after: int
    unknown_before: int
    unknown_after: int
    attention_before: float
    attention_after: float
    unknown_attention_before: float
    unknown_attention_after: float


class Replay(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What the rescorer was given, and what came of it. Lists are texts, which are quick to skip.

    size: how many hits the search asked for.
    window: the policy's window, or less where the search or the index set a limit.
    scores: the plain order's scores, as far as the rescorer saw them, separated by spaces;
        `2.5*3` is three hits of 2.5. Null under a field sort.
    members: for each entry of `groups`, separated by spaces, one character for each hit that the
        rescorer saw: `1` for a member, `0` for anyone else, `?` for an unknown.
    complete: whether those hits are the whole window.
    page: the plain positions, from 0, that the fair order has in the places shown.
    ids: keyed hashes of the `_id`, in its JSON quotes, of each hit of `page`. Null without ids.
    """

    size: int
    window: int
    scores: str | None = None
    members: str
    complete: bool
    page: str
    ids: str | None = None


class Record(Struct, kw_only=True, omit_defaults=True, gc=False):
    """One covered search.

    Everything from `seed` on is null, and `groups` is empty, if no order was worked out: the
    search was skipped or failed, or its page lies wholly past the window.

    version: `FORMAT_VERSION`.
    time: when the search was answered, in RFC 3339 and UTC.
    policy: the policy's name.
    revision: the digest of its settings, as in responses.
    rescorer: its rescorer's `type`.
    outcome: `unchanged`, `reordered`, `shadowed`, `skipped` or `failed`.
    reason: the code of why it was skipped or failed.
    enforced: false in shadow mode and outside a rollout. The client then got `before`, and
        `after` is what it would have got.
    query: a keyed hash of the query, the same for all its pages. Null if it could not be read.
    query_text: the query, if the operator asks for it. In an audit, the query's label.
    viewer: a keyed hash of the viewer's name, if the search gave one.
    seed: a random rescorer's seed, masked with the key, as text since it has 64 bits; else null.
    start: the position, from 0, of the first hit shown.
    shown: how many hits were shown.
    total: how many documents match, after any post filter. Null if they were not counted.
    ndcg: the fair order's NDCG against the plain order's scores, over the depth that the
        response reports. Null without usable scores.
    satisfied_before, satisfied: whether the plain and the fair order meet the policy's constraint.
    attention: the attention of all the places shown, which is the same before and after.
    groups: every group of the policy, in its order.
    replay: what it takes, with the policy at `revision`, to work out the order again.
    """

    version: int
    time: datetime
    policy: str
    revision: str
    rescorer: str
    outcome: str
    reason: str | None = None
    enforced: bool
    query: str | None = None
    query_text: str | None = None
    viewer: str | None = None
    seed: str | None = None
    start: int | None = None
    shown: int | None = None
    total: int | None = None
    ndcg: float | None = None
    satisfied_before: bool | None = None
    satisfied: bool | None = None
    attention: float | None = None
    groups: list[GroupRecord]
    replay: Replay | None = None
