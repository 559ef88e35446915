"""Keyed hashes, which tell equal things from different ones without showing what they are."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from esfair.policy.config import SHORTEST_KEY, DecisionLog


class Hasher:
    def __init__(self, key: str) -> None:
        self._keyed = hashlib.blake2b(key=hashlib.blake2b(key.encode()).digest(), digest_size=8)

    def __call__(self, kind: bytes, data: bytes) -> str:
        """`kind` keeps a viewer and a document that share a name from sharing a hash."""
        state = self._keyed.copy()
        state.update(b"%b\0%b" % (kind, data))
        return state.hexdigest()


def hasher_for(settings: DecisionLog) -> Hasher:
    """Raises OSError if the key's file cannot be made or read."""
    if settings.key:
        return Hasher(settings.key.get_secret_value())
    return Hasher(_stored_key(Path(f"{settings.path}.key")))


@cache  # a worker's replacement inherits the key, whatever has become of the file
def _stored_key(path: Path) -> str:
    if not path.exists():
        # A link appears whole or not at all, and of several proxies starting at once one wins.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # with mode 600
            print(secrets.token_hex(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    key = path.read_text(errors="replace").strip()
    if len(key) < SHORTEST_KEY:
        raise OSError(f"{path} must hold a key of at least {SHORTEST_KEY} characters")
    return key
