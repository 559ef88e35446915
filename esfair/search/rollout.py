"""Whether a policy is enforced on a search, or only shadows it."""

from esfair.policy.policy import Policy
from esfair.search.reasons import SkippedError
from esfair.search.request import Search, digest


def is_enforced(policy: Policy, search: Search | None = None) -> bool:
    """A viewer is in or out for all their searches, and stays in as `rollout` grows."""
    if policy.mode == "shadow" or policy.rollout == 1:
        return policy.mode == "enforce"
    if search is None:
        return False
    viewer = search.named_viewer()
    try:
        # Without a viewer the query decides, so that its pages still belong together.
        name = viewer.encode(errors="surrogateescape") if viewer else search.canonical_query()
    except SkippedError:
        return False
    return int.from_bytes(digest(policy.name.encode(), b"rollout", name)) < policy.rollout * 2**64
