"""The ledger in a SQLite file, which the workers of one machine share."""

import asyncio
import sqlite3
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from esfair.rescorers.equity.accounts import Account
from esfair.search.ledger_steps import NO_RECORD, Found, Read, StoreError, Write
from esfair.state.terms import BUDGET_SECONDS, FORMAT, Limits, UnusableStoreError, other_format

T = TypeVar("T")
Step = TypeVar("Step", Read, Write)

_APPLICATION_ID = int.from_bytes(b"esfr")
_PAGE_BYTES = 1024
_CACHE_KIBIBYTES = 16 * 1024
_LOGGED_PAGES = 10_000
_COLUMNS = {"accounts": "attention REAL, relevance REAL", "orders": "record BLOB"}


class SqliteStore:
    """One connection on one thread, so a locked file can hold up no more than that."""

    def __init__(self, path: Path, limits: Limits) -> None:
        self._path = path
        self._limits = limits
        self._thread = ThreadPoolExecutor(1, "ledger")
        self._connection: sqlite3.Connection | None = None

    async def read(self, step: Read) -> Found:
        return await asyncio.wrap_future(self._thread.submit(self._do, "BEGIN", self._read, step))

    async def write(self, step: Write) -> bytes:
        work = self._thread.submit(self._do, "BEGIN IMMEDIATE", self._write, step)
        return await asyncio.wrap_future(work)

    async def verify(self) -> None:
        """Raise the StoreError that a search would meet."""
        await self.read(Read(0, b"", []))

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    def _do(self, begin: str, work: Callable[[sqlite3.Connection, Step], T], step: Step) -> T:
        try:
            database = self._connection = self._connection or _connect(self._path)
            with database:
                database.execute(begin)
                _check_format(database)
                return work(database, step)
        except sqlite3.Error as error:
            self._disconnect()
            is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            raise (StoreError if is_busy else UnusableStoreError)(str(error)) from error

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _read(self, database: sqlite3.Connection, step: Read) -> Found:
        record = self._record(database, step.order, step.now)
        return Found(record, _accounts(database, step.accounts))

    def _write(self, database: sqlite3.Connection, step: Write) -> bytes:
        met, limits = NO_RECORD, self._limits
        if swap := step.swap:
            met = self._record(database, swap.order, step.now)
            if met != swap.expected:
                return met
            database.execute("DELETE FROM orders WHERE at <= ?", [step.now - limits.order_seconds])
            database.execute(
                "INSERT INTO orders VALUES (?1, ?2, ?3)"
                " ON CONFLICT (key) DO UPDATE SET record = ?2, at = ?3",
                [swap.order, swap.record, step.now],
            )
            _trim(database, "orders", limits.orders)
        held = _accounts(database, step.entries)
        database.executemany(
            "INSERT INTO accounts VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT (key) DO UPDATE SET attention = ?2, relevance = ?3, at = ?4",
            [
                (key, *account.plus(entry, step.now, step.half_life))
                for (key, entry), account in zip(step.entries.items(), held, strict=True)
            ],
        )
        _trim(database, "accounts", limits.accounts)
        return met

    def _record(self, database: sqlite3.Connection, key: bytes, now: float) -> bytes:
        query = "SELECT record FROM orders WHERE key = ? AND at > ?"
        row = database.execute(query, [key, now - self._limits.order_seconds]).fetchone()
        return row[0] if row else NO_RECORD


def _connect(path: Path) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        database = sqlite3.connect(path, timeout=BUDGET_SECONDS, isolation_level=None)
        on_failure.callback(database.close)
        # A search rewrites about a page for each account. So pages are small, stay in memory, and
        # are copied from the log to the file in bulk.
        database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        database.execute(f"PRAGMA cache_size = {-_CACHE_KIBIBYTES}")
        database.execute(f"PRAGMA wal_autocheckpoint = {_LOGGED_PAGES}")
        with database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                _create(database)
            if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
                raise UnusableStoreError("it is another program's database; name a new file")
            _check_format(database)
        # A commit then survives the death of the process without waiting for the disk.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        on_failure.pop_all()
    return database


def _create(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")
    # Triggers keep the sizes, because count(*) reads a whole table.
    database.execute("CREATE TABLE sizes (accounts INTEGER, orders INTEGER)")
    database.execute("INSERT INTO sizes VALUES (0, 0)")
    for table, columns in _COLUMNS.items():
        database.execute(
            f"CREATE TABLE {table} (key BLOB PRIMARY KEY, {columns}, at REAL) WITHOUT ROWID"
        )
        database.execute(f"CREATE INDEX {table}_by_age ON {table} (at)")
        for event, change in (("INSERT", "+ 1"), ("DELETE", "- 1")):
            database.execute(
                f"CREATE TRIGGER {table}_{event} AFTER {event} ON {table}"
                f" BEGIN UPDATE sizes SET {table} = {table} {change}; END"
            )


def _check_format(database: sqlite3.Connection) -> None:
    [found] = database.execute("PRAGMA user_version").fetchone()
    if found != FORMAT:
        raise other_format(found)


def _accounts(database: sqlite3.Connection, keys: Collection[bytes]) -> list[Account]:
    query = f"SELECT * FROM accounts WHERE key IN ({','.join('?' * len(keys))})"
    held = {key: Account(*values) for key, *values in database.execute(query, list(keys))}
    return [held.get(key) or Account() for key in keys]


def _trim(database: sqlite3.Connection, table: str, most: int) -> None:
    [size] = database.execute(f"SELECT {table} FROM sizes").fetchone()
    if size > most:
        oldest = f"SELECT key FROM {table} ORDER BY at LIMIT ?"
        database.execute(f"DELETE FROM {table} WHERE key IN ({oldest})", [size - most])
