"""The documents' fields that a rescorer ranks by, read from `_source`."""

from collections.abc import Sequence
from typing import Any

from esfair.search import codec
from esfair.search.attributes import values_at
from esfair.search.codec import Members
from esfair.search.exchange import Exchange
from esfair.search.job import Job
from esfair.search.lookup import look_up
from esfair.search.reasons import FailedError, Reason, SkippedError

Features = dict[str, list[list[Any]]]


def read_features(job: Job, hits: Sequence[Members], *, have_source: bool) -> Exchange[Features]:
    """`have_source` says that the request which brought the hits kept none of these fields out."""
    fields = job.policy.rescorer.feature_fields()
    if not fields:
        return {}
    features = _in_sources(fields, hits if have_source else ())
    # Elasticsearch can leave vectors out of `_source` unless they are asked for by name.
    if hits and not all(map(any, features.values())):
        if not job.search.returns_ids():
            raise SkippedError(Reason.ATTRIBUTE_HIDDEN, "The hits have no ids to read fields by.")
        features = _in_sources(fields, (yield from look_up(job, hits, {"_source": fields})))
    for field, values in features.items():
        if len(hits) > 1 and not any(values):  # a lone hit has only one order
            raise FailedError(Reason.MISSING_FIELD, f"No hit has `{field}` in its `_source`.")
    return features


def _in_sources(fields: Sequence[str], hits: Sequence[Members]) -> Features:
    sources = [codec.value_of(hit.get("_source")) for hit in hits]
    return {
        field: [[v for v in values_at(source, field) if v is not None] for source in sources]
        for field in fields
    }
