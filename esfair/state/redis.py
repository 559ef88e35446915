"""The ledger in Valkey or Redis, which several machines share. A script makes each step atomic."""

import struct
import time
from contextlib import suppress
from importlib.resources import files

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from esfair.rescorers.equity.accounts import Account
from esfair.search.ledger_steps import NO_RECORD, Found, Read, Swap, Write
from esfair.state.redis_errors import explained, is_from_replica
from esfair.state.terms import FORMAT, Limits, UnusableStoreError, other_format

MOST_CONNECTIONS = 8

_KEYS = [
    f"esfair:{name}" for name in ("format", "accounts", "accounts:age", "orders", "orders:age")
]
_ACCOUNT = struct.Struct("<ddd")
_ENTRY = struct.Struct("<8sdd")
_NO_SWAP = Swap(b"", NO_RECORD, NO_RECORD)


class RedisStore:
    def __init__(self, url: str, limits: Limits) -> None:
        self._limits = limits
        # A pool's connections do not retry, which could add a page's entries twice.
        pool = BlockingConnectionPool.from_url(url, max_connections=MOST_CONNECTIONS, protocol=2)
        self._client = Redis.from_pool(pool)
        self._script = self._client.register_script((files(__package__) / "redis.lua").read_text())

    async def read(self, step: Read) -> Found:
        record, accounts = await self._run("read", step.now, step.order, b"".join(step.accounts))
        return Found(record, list(map(Account._make, _ACCOUNT.iter_unpack(accounts))))

    async def write(self, step: Write) -> bytes:
        swap = step.swap or _NO_SWAP
        entries = b"".join([_ENTRY.pack(key, *entry) for key, entry in step.entries.items()])
        settings = step.half_life, self._limits.accounts, self._limits.orders
        [met] = await self._run(
            "write", step.now, swap.order, swap.expected, swap.record, entries, *settings
        )
        return met

    async def verify(self) -> None:
        """Raise the StoreError that a search would meet. Nothing is left on the server."""
        await self._run("rehearse", time.time())
        memory = {}
        with suppress(RedisError):  # a restricted user may not ask
            memory = await self._client.info("memory")
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise UnusableStoreError(
                "it evicts keys when it is full, which would erase the ledger unnoticed; "
                "set `maxmemory-policy noeviction`"
            )

    async def close(self) -> None:
        await self._client.aclose()

    async def _run(self, name: str, now: float, *arguments: bytes | float) -> list[bytes]:
        expiry = now - self._limits.order_seconds
        try:
            reply: list[bytes] | bytes = await self._script(
                _KEYS, [name, FORMAT, now, expiry, *arguments]
            )
        except (RedisError, OSError) as error:
            if is_from_replica(error):
                # After a failover the name leads to the new primary, but open connections don't.
                with suppress(RedisError, OSError):
                    await self._client.connection_pool.disconnect(inuse_connections=False)
            raise explained(error) from None
        if isinstance(reply, bytes):
            raise other_format(reply.decode(errors="replace"))
        return reply
