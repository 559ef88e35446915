"""What every store of the ledger promises, on real SQLite and a real Valkey."""

import asyncio
import logging
import sqlite3
import sys
import threading
from contextlib import asynccontextmanager, closing, contextmanager

import pytest

from esfair.extras import MissingExtraError
from esfair.policy.loader import ConfigError, build_config
from esfair.rescorers.equity.accounts import Account
from esfair.search.ledger_steps import NO_RECORD, Found, Read, StoreError, Swap, Write
from esfair.state import guard
from esfair.state.opening import check_store, store_for
from esfair.state.redis import MOST_CONNECTIONS, RedisStore
from esfair.state.sqlite import SqliteStore
from esfair.state.terms import FORMAT, Limits, UnusableStoreError
from integration.support.people import WOMEN, fair_policy
from integration.support.valkey import PASSWORD, Valkey

A, B, C, ORDER = (letter * 8 for letter in (b"a", b"\0", b"\xff", b"o"))
NOW, HOUR = 1_700_000_000.25, 3600


class SqlitePlace:
    def __init__(self, path):
        self.state = path

    def store(self, limits):
        return SqliteStore(self.state, limits)

    def sql(self, statement):
        with closing(sqlite3.connect(self.state)) as database:
            return database.execute(statement).fetchone()

    def set_format(self, number):
        self.sql(f"PRAGMA user_version = {number}")

    def size(self, table):
        return self.sql(f"SELECT count(*) FROM {table}")[0]

    def resources(self):
        return threading.active_count()

    @contextmanager
    def stalled(self):
        with closing(sqlite3.connect(self.state)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield


class ValkeyPlace:
    def __init__(self, valkey):
        self.state, self.client, self.stalled = valkey.url, valkey.client, valkey.stalled
        self.client.flushall()

    def store(self, limits):
        return RedisStore(self.state, limits)

    def set_format(self, number):
        self.client.set("esfair:format", number)

    def size(self, table):
        assert self.client.hlen(f"esfair:{table}") == self.client.zcard(f"esfair:{table}:age")
        return self.client.hlen(f"esfair:{table}")

    def resources(self):
        return self.client.info()["connected_clients"]


@pytest.fixture(scope="module")
def valkey():
    with Valkey() as server:
        yield server.start()


@pytest.fixture(params=["sqlite", "valkey"])
def place(request, tmp_path):
    if request.param == "sqlite":
        return SqlitePlace(tmp_path / "state.db")
    return ValkeyPlace(request.getfixturevalue("valkey"))


@pytest.fixture
async def connect(place):
    stores = []

    def connect(**limits):
        stores.append(place.store(Limits(**limits)))
        return stores[-1]

    yield connect
    for store in stores:
        await store.close()


def config_with(state):
    policy = {"groups": WOMEN, "rescorer": {"type": "amortized"}}
    return build_config({"upstream": "http://unused", "state": state, "policies": {"p": policy}})


@asynccontextmanager
async def guarded(state):
    store = store_for(config_with(state))
    yield store
    await store.close()


def add(entries, now=NOW, swap=None):
    return Write(now, HOUR, swap, entries)


async def accounts(store, *keys):
    return (await store.read(Read(NOW, ORDER, keys))).accounts


async def test_an_empty_store_has_empty_accounts(connect):
    assert await connect().read(Read(NOW, ORDER, [A])) == Found(NO_RECORD, [Account()])


async def test_entries_add_up_fade_and_are_shared(connect):
    await connect().write(add({A: (1, 0.5), B: (1e-300, 1 / 3)}))
    await connect().write(add({A: (1, 1)}, NOW + 2 * HOUR))
    found = await accounts(connect(), B, C, A)
    assert found == [(1e-300, 1 / 3, NOW), Account(), (1.25, 1.125, NOW + 2 * HOUR)]


async def test_a_clock_that_is_behind_does_not_inflate_history(connect):
    store = connect()
    await store.write(add({A: (1, 1)}))
    await store.write(add({A: (1, 1)}, NOW - HOUR))
    assert await accounts(store, A) == [(2, 2, NOW)]


async def test_the_largest_window_fits_in_one_step(connect):
    keys, store = [number.to_bytes(8) for number in range(10_000)], connect()
    await store.write(add(dict.fromkeys(keys, (1, 2))))
    assert set(await accounts(store, *keys)) == {(1, 2, NOW)}


async def test_of_concurrent_swaps_one_wins_and_only_it_is_charged(connect):
    stores = [connect() for _ in range(4)]
    await accounts(stores[0])
    steps = [add({A: (1, n)}, swap=Swap(ORDER, NO_RECORD, bytes([n]))) for n in range(20)]
    met = await asyncio.gather(*(stores[n % 4].write(step) for n, step in enumerate(steps)))
    winner = met.index(NO_RECORD)
    assert met.count(bytes([winner])) == 19
    assert await stores[0].read(Read(NOW, ORDER, [A])) == Found(bytes([winner]), [(1, winner, NOW)])


async def test_concurrent_writers_lose_no_update(connect):
    stores = [connect() for _ in range(4)]
    await accounts(stores[0])
    await asyncio.gather(*(store.write(add({A: (1, 2)})) for store in stores * 50))
    assert await accounts(stores[0], A) == [(200, 400, NOW)]


async def test_a_record_expires_unless_it_is_written_again(connect, place):
    store = connect(order_seconds=60)
    await store.write(add({}, NOW, Swap(ORDER, NO_RECORD, b"1")))
    await store.write(add({}, NOW + 50, Swap(ORDER, b"1", b"2")))
    assert (await store.read(Read(NOW + 109, ORDER, []))).record == b"2"
    assert (await store.read(Read(NOW + 110, ORDER, []))).record == NO_RECORD
    await store.write(add({}, NOW + 110, Swap(A, NO_RECORD, b"3")))
    assert place.size("orders") == 1


async def test_past_its_bounds_the_oldest_are_dropped(connect, place):
    store = connect(accounts=2, orders=2)
    for moment, (key, expected) in enumerate([(A, b""), (B, b""), (A, b"1"), (C, b"")]):
        await store.write(add({key: (1, 1)}, NOW + moment, Swap(key, expected, b"1")))
    found = [await store.read(Read(NOW, key, [key])) for key in (A, B, C)]
    assert [each.record for each in found] == [b"1", NO_RECORD, b"1"]
    assert [each.accounts != [Account()] for each in found] == [True, False, True]
    assert place.size("accounts") == place.size("orders") == 2


async def test_a_newer_format_is_refused_and_left_alone(connect, place):
    store = connect()
    await store.write(add({A: (1, 1)}))
    place.set_format(FORMAT + 1)
    with pytest.raises(UnusableStoreError, match=f"has format {FORMAT + 1}.*upgrade esfair"):
        await check_store(config_with(place.state))
    with pytest.raises(UnusableStoreError):
        await store.write(add({B: (1, 1)}))
    assert place.size("accounts") == 1


async def test_a_stalled_store_fails_piles_nothing_up_and_recovers(place, monkeypatch, caplog):
    monkeypatch.setattr(guard, "PAUSE_SECONDS", 0)
    caplog.set_level(logging.INFO)
    async with guarded(place.state) as store:
        await store.write(add({A: (1, 1)}))
        before = place.resources()
        with place.stalled():
            steps = [store.write(add({B: (1, 1)})) for _ in range(200)]
            errors = await asyncio.gather(*steps, return_exceptions=True)
        assert all(isinstance(error, StoreError) for error in errors)
        await store.write(add({A: (1, 1)}))
        assert await accounts(store, A) == [(2, 2, NOW)]
        assert place.resources() <= before + MOST_CONNECTIONS
        [abandoned] = await accounts(store, B)
        assert abandoned.attention <= MOST_CONNECTIONS
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]
    assert PASSWORD not in caplog.text


async def test_after_a_failure_steps_fail_without_waiting(monkeypatch):
    monkeypatch.setattr(guard, "PAUSE_SECONDS", HOUR)
    async with guarded(Valkey().url) as store:
        for message in ("onnect", "a moment ago"):
            with pytest.raises(StoreError, match=message):
                await accounts(store)


async def test_files_that_are_not_a_ledger_are_refused(tmp_path):
    (tmp_path / "text").write_text("not a database, but long enough to be read as one")
    SqlitePlace(tmp_path / "other").sql("CREATE TABLE t (x)")
    for name, cause in [("text", "not a database"), ("other", "another"), ("no/dir", "unable")]:
        with pytest.raises(UnusableStoreError, match=f"`state` .*{name}.*{cause}"):
            await check_store(config_with(tmp_path / name))


async def test_no_file_is_made_unless_a_policy_needs_it(tmp_path):
    settings = {"upstream": "http://unused", "state": tmp_path / "state.db"}
    config = build_config(settings | {"policies": {"p": fair_policy(["p"])}})
    await check_store(config)
    await store_for(config).write(add({A: (1, 1)}))
    assert list(tmp_path.iterdir()) == []


async def test_a_wrong_password_is_named_but_not_shown(valkey):
    config = config_with(valkey.url.replace(PASSWORD, PASSWORD + "2"))
    with pytest.raises(UnusableStoreError, match="user name or password") as caught:
        await check_store(config)
    assert PASSWORD not in f"{caught.value} {config!r}"


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hush/x@h",
        "redis:/:hush@h",
        "http://u:hush@h",
        "redis://h?password=hush",
        "u:hush@h",
    ],
)
def test_a_malformed_url_is_refused_without_its_password(url):
    with pytest.raises(ConfigError, match="write the URL like") as caught:
        config_with(url)
    assert "hush" not in str(caught.value)


async def test_a_missing_client_library_is_explained(monkeypatch):
    monkeypatch.delitem(sys.modules, "esfair.state.redis")
    monkeypatch.setitem(sys.modules, "redis.asyncio", None)
    with pytest.raises(MissingExtraError, match=r"redis extra.* pip install 'redis>="):
        await check_store(config_with("redis://unused"))
