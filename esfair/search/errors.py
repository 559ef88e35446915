"""The proxy's own errors, in the shape that clients expect of the cluster's."""

from typing import Any


def error_body(status: int, kind: str, reason: str) -> dict[str, Any]:
    cause = {"type": f"esfair_{kind}", "reason": reason}
    return {"error": {"root_cause": [cause], **cause}, "status": status}
