"""The ledger on a real Valkey that is set up wrongly, or is in trouble."""

import asyncio
import logging
import re
from contextlib import asynccontextmanager, closing
from importlib.resources import files
from types import SimpleNamespace

import pytest

from esfair.search.ledger_steps import NO_RECORD, StoreError, Swap
from esfair.state import guard
from esfair.state.opening import check_store, inspect_store
from esfair.state.redis_errors import ACCESS_RULES
from esfair.state.terms import UnusableStoreError
from integration.support.valkey import PASSWORD, Valkey, free_port
from integration.test_stores import NOW, ORDER, A, accounts, add, config_with, guarded


@pytest.fixture
def valkey(monkeypatch):
    monkeypatch.setattr(guard, "PAUSE_SECONDS", 0)
    with Valkey() as server:
        yield server.start()


async def refusal(url):
    with pytest.raises(UnusableStoreError) as caught:
        await check_store(config_with(url))
    assert PASSWORD not in str(caught.value)
    return str(caught.value)


def demote(valkey, primary):
    valkey.client.replicaof("127.0.0.1", primary.port)


@asynccontextmanager
async def relay_to(valkey):
    """An address that new connections follow to `port`. It can lose one reply."""
    relay = SimpleNamespace(port=valkey.port, loses_reply=False)

    async def pump(source, sink, is_reply):
        with closing(sink):
            while data := await source.read(2**16):
                if is_reply and relay.loses_reply:
                    relay.loses_reply = False
                    return
                sink.write(data)

    async def connect(from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", relay.port)
        await asyncio.gather(
            pump(from_client, to_server, False), pump(from_server, to_client, True)
        )

    async with await asyncio.start_server(connect, "127.0.0.1") as server:
        relay.url = f"redis://:{PASSWORD}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield relay


async def test_a_cluster_is_refused():
    with Valkey() as node:
        node.start("--cluster-enabled", "yes", "--cluster-port", str(free_port()))
        assert "Redis Cluster" in await refusal(node.url)


async def test_a_server_without_scripts_is_refused():
    with Valkey() as server:
        assert "EVALSHA" in await refusal(server.start("--rename-command", "EVALSHA", "").url)


async def test_a_missing_database_and_foreign_keys_are_refused(valkey):
    assert "no database" in await refusal(valkey.url + "99")
    valkey.client.set("esfair:orders", "theirs")
    assert "another program" in await refusal(valkey.url)


async def test_a_server_is_refused_only_if_it_could_evict_the_ledger(valkey):
    for limit, policy in [("1gb", "volatile-lru"), (0, "allkeys-lru")]:
        valkey.client.config_set("maxmemory", limit, "maxmemory-policy", policy)
        await inspect_store(config_with(valkey.url))
    valkey.client.config_set("maxmemory", "1gb")
    assert "noeviction" in await refusal(valkey.url)


async def test_the_stated_access_rules_suffice_and_each_is_tried_at_the_start(valkey):
    def user_with(rules):
        valkey.client.script_flush()
        valkey.client.execute_command("ACL SETUSER", "ledger", "reset", "on", ">word", *rules)
        return f"redis://ledger:word@127.0.0.1:{valkey.port}/1"

    rules = ACCESS_RULES.split()
    script = (files("esfair.state") / "redis.lua").read_text()
    assert {f"+{name.lower()}" for name in re.findall(r"call\('(\w+)'", script)} <= set(rules)
    for missing in rules:
        assert ACCESS_RULES in await refusal(user_with(set(rules) - {missing}))
    await inspect_store(config_with(user_with(rules)))
    assert valkey.client.info("keyspace") == {}
    async with guarded(user_with(rules)) as store:
        await store.write(add({A: (1, 1)}, swap=Swap(ORDER, NO_RECORD, b"1")))
        assert await accounts(store, A) == [(1, 1, NOW)]


async def test_a_check_leaves_a_ledger_as_it_was(valkey):
    async with guarded(valkey.url) as store:
        await store.write(add({A: (1, 1)}, swap=Swap(ORDER, NO_RECORD, b"1")))
    before = {key: valkey.client.dump(key) for key in valkey.client.scan_iter()}
    await inspect_store(config_with(valkey.url))
    assert {key: valkey.client.dump(key) for key in valkey.client.scan_iter()} == before


async def test_a_server_that_only_reads_is_reported_but_stops_no_start(valkey):
    valkey.client.config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="maxmemory"):
        await inspect_store(config_with(valkey.url))
    valkey.client.config_set("maxmemory", 0)
    with Valkey() as primary:
        demote(valkey, primary.start())
        with pytest.raises(StoreError, match="replica"):
            await inspect_store(config_with(valkey.url))
        await check_store(config_with(valkey.url))


async def test_a_full_server_charges_nothing_and_is_logged_once(valkey, caplog):
    caplog.set_level(logging.INFO)
    async with guarded(valkey.url) as store:
        await store.write(add({A: (1, 1)}))
        valkey.client.config_set("maxmemory", 1)
        for _ in range(3):
            with pytest.raises(StoreError, match="maxmemory"):
                await store.write(add({A: (1, 1)}, swap=Swap(ORDER, NO_RECORD, b"1")))
            assert await accounts(store, A) == [(1, 1, NOW)]
        valkey.client.config_set("maxmemory", 0)
        await store.write(add({A: (1, 1)}))
    assert [record.levelname for record in caplog.records] == ["WARNING", "INFO"]


async def test_after_a_failover_writes_reach_the_new_primary(valkey):
    with Valkey() as successor:
        async with relay_to(valkey) as relay, guarded(relay.url) as store:
            await asyncio.gather(*(store.write(add({A: (1, 1)})) for _ in range(20)))
            demote(valkey, successor.start())
            relay.port = successor.port
            with pytest.raises(StoreError, match="replica"):
                await store.write(add({A: (1, 1)}))
            await asyncio.gather(*(store.write(add({A: (1, 1)})) for _ in range(20)))
        assert successor.client.hlen("esfair:accounts") == 1


async def test_neither_a_lost_reply_nor_a_lost_script_charges_twice(valkey):
    async with relay_to(valkey) as relay, guarded(relay.url) as store:
        await accounts(store)
        relay.loses_reply = True
        with pytest.raises(StoreError):
            await store.write(add({A: (1, 1)}))
        valkey.client.script_flush()
        await store.write(add({A: (1, 1)}))
        assert await accounts(store, A) == [(2, 2, NOW)]
