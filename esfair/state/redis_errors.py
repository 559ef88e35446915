"""Which of a Redis server's errors will pass, and which the operator has to mend.

They are told apart by their words, since a server wraps those that arise inside a script.
"""

from redis.exceptions import AuthenticationError, NoPermissionError

from esfair.search.ledger_steps import StoreError
from esfair.state.terms import UnusableStoreError

ACCESS_RULES = (
    "~esfair:* +select +evalsha +script|load +get +set +hget +hset +hdel "
    "+zadd +zscore +zcard +zcount +zrange +zremrangebyrank"
)

_NO_ACCESS = f"the URL's user lacks a permission; it needs {ACCESS_RULES}"
_CLUSTER = "it is a Redis Cluster; the ledger needs a server with cluster mode off"
_LASTING = {
    "hash to the same slot": _CLUSTER,
    "not allowed in cluster mode": _CLUSTER,
    "ACL failure in script": _NO_ACCESS,
    "The user executing the script": _NO_ACCESS,  # before Redis 7.2
    "DB index is out of range": "it has no database with the URL's number",
    "WRONGTYPE": "another program uses keys that start with `esfair:`; name another database",
    "CERTIFICATE_VERIFY_FAILED": (
        "its certificate has expired, is for another host, or is not trusted; "
        "SSL_CERT_FILE can name a private authority"
    ),
}


def explained(error: Exception) -> StoreError:
    """The message holds no credentials."""
    # A server that does not know a command quotes its arguments, a log-in's included.
    words = str(error).partition(", with args")[0]
    if isinstance(error, AuthenticationError):
        return UnusableStoreError("it refuses the URL's user name or password")
    if isinstance(error, NoPermissionError):
        return UnusableStoreError(_NO_ACCESS)
    if cause := next((cause for sign, cause in _LASTING.items() if sign in words), None):
        return UnusableStoreError(cause)
    if words.startswith("unknown command"):
        return UnusableStoreError(f"it lacks a command that the ledger needs ({words})")
    if is_from_replica(error):
        return StoreError("it is a read-only replica; unless it is failing over, name the primary")
    return StoreError(words.partition(" script: ")[0])


def is_from_replica(error: Exception) -> bool:
    return "write against a read only" in str(error)
