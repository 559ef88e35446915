"""The `state` key: where the ledger is kept."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import SecretStr

from esfair.policy.validation import problem

DEFAULT_FILE = "esfair-state.db"

# Wide enough that a mistyped URL is not taken for a path, which messages would show.
_LOOKS_LIKE_URL = re.compile(r"://|^\s*(rediss?|valkeys?):|:.*@", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, slots=True)
class RedisUrl:
    """Printing one leaves out its credentials."""

    address: str
    with_credentials: SecretStr

    def __str__(self) -> str:
        return self.address


def redis_url(value: object) -> RedisUrl | None:
    """None if the value is not meant as a URL."""
    if not isinstance(value, str) or not _LOOKS_LIKE_URL.search(value):
        return None
    try:
        parts = urlsplit(value)
        is_valid = (
            value.startswith(("redis://", "rediss://"))
            and parts.hostname
            and parts.port != 0
            and re.fullmatch(r"/?[0-9]{0,5}", parts.path)
            and not re.search(r"[?#\s]", value)
        )
    except ValueError:
        is_valid = False
    if not is_valid:
        raise problem(
            "write the URL like redis://USER:PASSWORD@host:6379/0, or rediss:// for TLS, "
            "with no query, and percent-encode any / ? # or space in the password"
        )
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return RedisUrl(address, SecretStr(value))
