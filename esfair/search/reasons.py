"""Why a covered search was served in plain order. The codes are part of the public contract."""

from enum import StrEnum


class Reason(StrEnum):
    NO_HITS_REQUESTED = "no_hits_requested"
    SCROLL = "scroll"
    FIELD_SORT = "field_sort"

    UNREADABLE_REQUEST = "unreadable_request"
    BINARY_FORMAT = "binary_format"
    SIGNED_REQUEST = "signed_request"
    NOT_COVERED = "not_covered"
    STALE_CURSOR = "stale_cursor"
    AMBIGUOUS_CURSOR = "ambiguous_cursor"
    RETRIEVAL_DEPTH = "retrieval_depth"
    SEARCH_PIPELINE = "search_pipeline"
    ATTRIBUTE_HIDDEN = "attribute_hidden"
    IDS_HIDDEN = "ids_hidden"

    MISSING_FIELD = "missing_field"
    UNUSABLE_FIELD = "unusable_field"
    UNUSABLE_SCORES = "unusable_scores"
    UNRESOLVED_INDICES = "unresolved_indices"
    REWRITE_FAILED = "rewrite_failed"
    SHARD_FAILURES = "shard_failures"
    INDEX_CHANGED = "index_changed"
    OUT_OF_TIME = "out_of_time"
    STORE_UNAVAILABLE = "store_unavailable"
    INTERNAL_ERROR = "internal_error"


# These searches are not rankings shown to anyone, so `on_unsupported: reject` lets them by.
NEVER_REJECTED = frozenset({Reason.NO_HITS_REQUESTED, Reason.SCROLL, Reason.FIELD_SORT})
ABOUT_MAPPINGS = frozenset(
    {Reason.MISSING_FIELD, Reason.UNUSABLE_FIELD, Reason.UNRESOLVED_INDICES}
    | {Reason.REWRITE_FAILED, Reason.SHARD_FAILURES}
)


class LeftPlainError(Exception):
    """A covered search cannot be reordered."""

    outcome: str

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message


class SkippedError(LeftPlainError):
    """The request is of a kind that cannot be reordered correctly."""

    outcome = "skipped"


class FailedError(LeftPlainError):
    """The request should have been reordered, and something went wrong."""

    outcome = "failed"
