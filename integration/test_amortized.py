"""The amortized rescorer through the proxy, with its ledger in SQLite and in Valkey."""

import json
import sqlite3
import struct
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from multidict import CIMultiDict

from esfair.cluster import searcher
from esfair.cluster.caller import Caller
from esfair.cluster.catalog import Catalog
from esfair.cluster.direct import search_directly
from esfair.cluster.upstream import Upstream
from esfair.measures import amortized_unfairness, attention_weights
from esfair.policy.loader import build_config
from esfair.search.job import ORDER_LIFETIME_SECONDS
from esfair.state.opening import store_for
from integration.support.people import PEOPLE, WOMEN, by_merit
from integration.support.valkey import PASSWORD, Valkey
from integration.support.web import hits, ids

INDEX = "t-amort-people"
QUERY = {"query": by_merit()}
SORTED = QUERY | {"sort": ["_score", "number"]}
WEIGHTS = np.array(attention_weights("log", 20)) / sum(attention_weights("log", 20))
FIRST_PAGE = WEIGHTS[:10].sum()


def amortized(level="item", indices=(INDEX,), **settings):
    rescorer = {"type": "amortized", "level": level, "half_life": "1e9d"}
    return {"indices": list(indices), "groups": WOMEN, "rescorer": rescorer, **settings}


def viewer(name):
    return {"X-Esfair-Viewer": f"viewer-{name}"}


def page(proxy, name, index=INDEX, **body):
    response = proxy.search(index, SORTED | body, headers=viewer(name))
    assert response["fairness"]["outcome"] in ("reordered", "unchanged"), response["fairness"]
    return response


def books(path):
    """All the attention and all the relevance in a SQLite ledger."""
    with closing(sqlite3.connect(path)) as database:
        return database.execute(
            "SELECT total(attention), total(relevance) FROM accounts"
        ).fetchone()


def both(total):
    return pytest.approx((total, total))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def window(cluster, make_index):
    """The score of each hit in the window, in plain order."""
    make_index(INDEX, aliases=["t-amort-groups", "t-amort-fresh"])
    return {h["_id"]: h["_score"] for h in hits(cluster.search(INDEX, SORTED | {"size": 100}))}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("ledger") / "state.db"


@pytest.fixture(scope="module")
def proxy(window, start_proxy, state):
    policies = {
        "items": amortized(),
        "fresh": amortized(indices=["t-amort-fresh"]),
        "groups": amortized("group", ["t-amort-groups"]),
    }
    return start_proxy(policies, state=str(state), workers=2)


@pytest.fixture
def charged(proxy, state):
    """What has been added to the ledger since the test began."""
    before = np.array(books(state))
    return lambda: tuple(books(state) - before)


def unfairness(pages, window, account_of):
    """Worked out from the responses alone."""
    attention, relevance = Counter(), Counter()
    for shown in pages:
        for hit, weight in zip(shown, WEIGHTS, strict=False):
            attention[account_of(hit)] += weight
    for hit, score in window.items():
        relevance[account_of(hit)] += attention.total() * score / sum(window.values())
    return amortized_unfairness([attention[name] for name in relevance], list(relevance.values()))


@pytest.mark.parametrize(
    ("index", "size", "account_of"),
    [
        ("t-amort-fresh", 10, str),
        ("t-amort-groups", 20, lambda hit: PEOPLE[int(hit)].get("gender") == "f"),
    ],
    ids=["items on first pages", "groups"],
)
def test_150_viewers_leave_under_a_tenth_of_the_unfairness(proxy, window, index, size, account_of):
    responses = [page(proxy, number, index, size=size) for number in range(150)]
    plain = unfairness([list(window)[:size]] * 150, window, account_of)
    fair = unfairness(map(ids, responses), window, account_of)
    print(f"unfairness: {plain:.2f} plain, {fair:.2f} amortized")
    assert fair < plain / 10
    assert all(response["fairness"]["satisfied"] for response in responses)


def test_a_viewers_pages_continue_one_order_while_others_search(proxy, window):
    page(proxy, "earlier")
    by_offset, by_cursor, cursor = [], [], {}
    for start in range(0, 112, 8):
        by_offset += ids(page(proxy, "pager", size=8, **{"from": start}))
        response = page(proxy, "pager", size=8, **cursor)
        by_cursor += ids(response)
        cursor = {"search_after": hits(response)[-1]["sort"]}
        page(proxy, f"between-{start}")
    assert by_offset == by_cursor == ids(page(proxy, "pager", size=112))
    assert by_offset[:100] != list(window)
    assert sorted(by_offset[:100]) == sorted(window)


def test_each_served_position_is_charged_once(proxy, charged):
    first = page(proxy, "reloader")
    page(proxy, "reloader")
    assert charged() == both(FIRST_PAGE)
    page(proxy, "reloader", size=3, search_after=hits(first)[-1]["sort"])
    assert charged() == both(WEIGHTS[:13].sum())
    page(proxy, "reloader", size=50)
    page(proxy, "deep", **{"from": 20})
    assert charged() == both(1)


def test_concurrent_first_requests_agree_on_one_order(proxy, charged):
    with ThreadPoolExecutor(12) as pool:
        requests = [(n // 6, 3 * (n % 6) + 5) for n in range(48)]
        pages = list(pool.map(lambda r: ids(page(proxy, f"rush-{r[0]}", size=r[1])), requests))
    for number, shown in enumerate(pages):
        assert shown == pages[number // 6 * 6 + 5][: len(shown)]
    assert charged() == both(8)


def test_a_batch_is_charged_like_its_searches(proxy, charged):
    lines = [{"index": INDEX}, SORTED, {"index": INDEX}, SORTED | {"from": 10}]
    first, second = proxy.ok("POST", "/_msearch", lines, viewer("batch"))["responses"]
    assert ids(first) + ids(second) == ids(page(proxy, "batch", size=20))
    assert charged() == both(1)


def test_anonymous_callers_share_an_order_and_each_is_charged(proxy, charged):
    responses = [proxy.search(INDEX, SORTED) for _ in range(5)]
    orders = {(response["fairness"]["order_id"], *ids(response)) for response in responses}
    assert len(orders) == len({order[0] for order in orders}) <= 2  # it may be renewed meanwhile
    assert charged() == both(5 * FIRST_PAGE)


@asynccontextmanager
async def in_process(cluster, state, policy):
    """Anonymous searches by the proxy's own searcher, whose clock a test can set."""
    config = build_config({"upstream": cluster.url, "state": state, "policies": {"p": policy}})
    store = store_for(config)
    catalog = Catalog(config.policies, store)
    async with Upstream(config.upstream) as upstream:
        caller = Caller(upstream, CIMultiDict())

        async def search():
            reply = await search_directly(catalog, caller, *policy["indices"], SORTED)
            return json.loads(reply.data)

        yield search
    await store.close()


async def test_renewed_orders_amortize_anonymous_callers(cluster, window, tmp_path, monkeypatch):
    pages = []
    clock = SimpleNamespace(monotonic=time.monotonic)
    clock.time = lambda: len(pages) // 3 * ORDER_LIFETIME_SECONDS
    monkeypatch.setattr(searcher, "time", clock)
    async with in_process(cluster, tmp_path / "state.db", amortized()) as search:
        for _ in range(150):
            pages.append(ids(await search()))
    assert pages[::3] == pages[1::3] == pages[2::3]
    assert unfairness(pages, window, str) < unfairness(pages[:1] * 150, window, str) / 10


async def test_a_retried_search_is_charged_once(cluster, make_index, tmp_path, monkeypatch):
    """Hits that all lack the attribute make the searcher check the alias, which has changed."""
    attempts = Mock(wraps=searcher.fair_search)
    monkeypatch.setattr(searcher, "fair_search", attempts)
    unknown = [{key: value for key, value in p.items() if key != "gender"} for p in PEOPLE]
    make_index("t-amort-unknown", unknown, aliases=["t-amort-alias"])
    policy = amortized(indices=["t-amort-alias"], window=500)  # ranked off the event loop
    async with in_process(cluster, tmp_path / "state.db", policy) as search:
        await search()
        make_index("t-amort-empty", [], aliases=["t-amort-alias"])
        await search()
    assert attempts.call_count == 3
    assert books(tmp_path / "state.db") == both(2 * FIRST_PAGE)


def test_searches_without_ids_or_hits_charge_nothing(proxy, charged):
    hidden = proxy.search(INDEX, QUERY | {"stored_fields": "_none_"})
    assert hidden["fairness"]["reason"] == "ids_hidden"
    assert ids(page(proxy, "nothing", query={"match_none": {}})) == []
    assert charged() == both(0)


def test_a_remembered_order_outlives_a_deleted_hit_and_a_reload(cluster, make_index, start_proxy):
    index = make_index("t-amort-changing")
    proxy = start_proxy({"p": amortized(indices=[index])})
    page(proxy, "earlier", index)
    before = ids(page(proxy, "a", index, size=20))
    cluster.ok("DELETE", f"/{index}/_doc/{before.pop(3)}?refresh=true")
    assert ids(page(proxy, "a", index, size=20))[:19] == before
    file = proxy.process.config
    assert file.with_name("esfair-state.db").exists()
    revision = page(proxy, "a", index)["fairness"]["revision"]
    file.write_text(file.read_text().replace("1e9d", "1d"))
    eventually(lambda: page(proxy, "a", index)["fairness"]["revision"] != revision)
    assert ids(page(proxy, "a", index, size=20))[:19] == before


def test_the_store_holds_no_names(proxy, state):
    page(proxy, "secret", query={"match": {"skills": "welding"}})
    stored = b"".join(path.read_bytes() for path in state.parent.iterdir())
    assert not [word for word in (b"viewer-", b"welding", b"t-amort", b"women") if word in stored]


def test_shadow_mode_leaves_the_live_ledger_alone(window, start_proxy, tmp_path):
    state = str(tmp_path / "state.db")
    shadow = start_proxy({"p": amortized(mode="shadow")}, state=state)
    responses = [shadow.search(INDEX, SORTED, headers=viewer(name)) for name in "ab"]
    assert [ids(response) for response in responses] == [list(window)[:10]] * 2
    assert [response["fairness"]["would_reorder"] for response in responses] == [False, True]
    live = start_proxy({"p": amortized()}, state=state)
    assert ids(page(live, "b")) == list(window)[:10]


def test_the_ledger_and_orders_survive_kill_9(window, start_proxy, tmp_path):
    state = tmp_path / "state.db"
    victim = start_proxy({"p": amortized()}, state=str(state))
    pages = [ids(page(victim, number)) for number in range(5)]
    supervisor = psutil.Process(victim.process.pid)
    for process in [*supervisor.children(), supervisor]:
        process.kill()
    heir = start_proxy({"p": amortized()}, state=str(state))
    assert [ids(page(heir, number)) for number in range(5)] == pages
    assert ids(page(heir, "new")) not in pages
    assert books(state) == both(6 * FIRST_PAGE)

    with closing(sqlite3.connect(state)) as database:
        database.execute("PRAGMA user_version = 99")
    command = [sys.executable, "-m", "esfair", "serve", "--config", heir.process.config]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert refused.returncode == 2
    assert refused.stderr.startswith(f"Cannot use `state` ({state}): it has format 99")


def test_two_proxies_share_a_valkey_that_comes_and_goes(window, start_proxy):
    def reasons():
        replies = [p.send("POST", f"/{INDEX}/_search", SORTED, viewer("probe")) for p in proxies]
        return [(reply.status, reply.json["fairness"].get("reason")) for reply in replies]

    lost, served = [(200, "store_unavailable"), (503, "store_unavailable")], [(200, None)] * 2
    with Valkey() as valkey:
        policies = [{"p": amortized(on_error=choice)} for choice in ("pass", "reject")]
        proxies = [start_proxy(each, state=valkey.url) for each in policies]
        assert reasons() == lost
        assert ids(proxies[0].search(INDEX, SORTED)) == list(window)[:10]
        valkey.start()
        eventually(lambda: reasons() == served)

        with ThreadPoolExecutor(8) as pool:
            pages = list(pool.map(lambda n: ids(page(proxies[n % 2], n // 2)), range(120)))
        assert pages[::2] == pages[1::2]
        accounts = [struct.unpack("<ddd", raw) for raw in valkey.client.hvals("esfair:accounts")]
        assert tuple(np.sum(accounts, axis=0)[:2]) == both(61 * FIRST_PAGE)

        with valkey.stalled():
            assert reasons() == lost
        eventually(lambda: reasons() == served)
        valkey.close()
        assert reasons() == lost
        valkey.start()
        eventually(lambda: reasons() == served)
    logs = "".join(proxy.process.log.read_text() for proxy in proxies)
    assert "is available again" in logs
    assert PASSWORD not in logs
