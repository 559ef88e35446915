"""The ledger in Valkey or Redis, which several machines share. A script makes each step atomic."""

import struct
from importlib.resources import files

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import AuthenticationError, NoPermissionError, RedisError

from esfair.rescorers.equity.accounts import Account
from esfair.search.ledger_steps import NO_RECORD, Found, Read, StoreError, Swap, Write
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

    async def close(self) -> None:
        await self._client.aclose()

    async def _run(self, name: str, now: float, *arguments: bytes | float) -> list[bytes]:
        expiry = now - self._limits.order_seconds
        try:
            reply: list[bytes] | bytes = await self._script(
                _KEYS, [name, FORMAT, now, expiry, *arguments]
            )
        except (AuthenticationError, NoPermissionError):
            raise UnusableStoreError("it refuses the URL's user name or password") from None
        except (RedisError, OSError) as error:
            # A server that does not know a command quotes its arguments, a log-in's included.
            words = str(error).partition(", with args")[0]
            raise StoreError(words) from None
        if isinstance(reply, bytes):
            raise other_format(reply.decode(errors="replace"))
        return reply
