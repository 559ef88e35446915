"""Generated decision logs."""

from datetime import UTC, datetime

import msgspec

from esfair.evidence.record import FORMAT_VERSION, GroupRecord, Record

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


def group(pool, before, after, name="women"):
    """Each text has a letter for each document: m for a member, o for another, ? for unknown."""

    def attention(page, letter):
        return sum(1 / place for place, hit in enumerate(page, 1) if hit == letter)

    return GroupRecord(
        name=name,
        matches=pool.count("m"),
        unknown_matches=pool.count("?"),
        before=before.count("m"),
        after=after.count("m"),
        unknown_before=before.count("?"),
        unknown_after=after.count("?"),
        attention_before=attention(before, "m"),
        attention_after=attention(after, "m"),
        unknown_attention_before=attention(before, "?"),
        unknown_attention_after=attention(after, "?"),
    )


def search(pool="m" * 50 + "o" * 50, before="ooom", after="omom", name="women", **members):
    measured = {
        "shown": len(before),
        "total": len(pool),
        "attention": sum(1 / place for place in range(1, len(before) + 1)),
        "groups": [group(pool, before, after, name)],
    }
    return unmeasured(**{"outcome": "reordered", **measured, **members})


def unmeasured(**members):
    usual = {"version": FORMAT_VERSION, "time": NOON, "policy": "jobs", "revision": "aaa111"}
    usual |= {"rescorer": "fair", "enforced": True, "query": "q", "groups": []}
    return Record(**usual | members)


def lines(records):
    return msgspec.json.Encoder().encode_lines(records)
