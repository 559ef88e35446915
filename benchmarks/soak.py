"""Ten minutes of searches and writes, with reloads, a killed worker and a restarted node."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from itertools import cycle
from typing import Any

import aiohttp
import psutil
import yaml

from benchmarks.soak_traffic import INDEX, LOTTERY, RANKED, WRITES, Traffic
from benchmarks.tables import heading, row
from esfair.demo.client import Client
from esfair.demo.loading import load_index
from esfair.demo.proxy import RunningProxy, local_proxy
from esfair.policy.loader import build_policy
from integration.support.people import MAPPINGS, exposure_policy, fair_policy
from integration.support.two_nodes import TwoNodes, two_nodes

SECONDS = 600
SEARCHERS = 4
# Each client's shortest time between requests, which bounds the load on any machine.
SEARCH_SECONDS, WRITE_SECONDS, RELOAD_SECONDS = 0.02, 0.1, 5
# As fractions of the run.
WORKER_DIES_AT, NODE_DIES_AT, MEMORY_READ_AT = 0.15, 0.3, (0.25, 0.5, 0.75, 1)

_SHARES = 0.5, 0.7, None


def run(scale: float) -> None:
    seconds = SECONDS * scale
    with two_nodes() as nodes:
        cluster, layout = Client(nodes.urls[0]), {"number_of_replicas": 1}
        load_index(cluster, INDEX, RANKED, mappings=MAPPINGS, shards=2, settings=layout)
        cluster.send("PUT", f"/{INDEX}/_alias/{LOTTERY}")
        serials = {"properties": {"serial": {"type": "long"}}}
        load_index(cluster, WRITES, [], mappings=serials, shards=2, settings=layout)
        nodes.wait_until_whole()
        with local_proxy(_config(nodes, _SHARES[0])) as proxy:
            traffic, memory = asyncio.run(_soak(nodes, proxy, seconds))
            log = proxy.log.read_text()
        stored = _stored_serials(cluster)

    heading(f"Soak: {seconds:g} s, two workers, two nodes, generated data", "Measure", "Count")
    counts = {
        "Requests sent": traffic.sent.total(),
        **{f"Of them, {kind}": number for kind, number in sorted(traffic.sent.items())},
        "Reloads": log.count("The policy file is loaded"),
        "Revisions that answered": len(traffic.revisions),
        "Workers replaced": log.count("A worker died"),
        "Tracebacks in the log": log.count("Traceback"),
        "Responses checked": traffic.checked,
        "Wrong responses": traffic.wrong,
        "Writes acknowledged": len(traffic.acknowledged),
        "Acknowledged writes lost": len(traffic.acknowledged - stored.keys()),
        "Writes doubled": sum(copies > 1 for copies in stored.values()),
        "Errors seen": traffic.errors.total(),
        **{f"Of them, {kind}": number for kind, number in sorted(traffic.errors.items())},
    }
    for name, number in counts.items():
        row(name, f"{number:,}")
    moments = [f"At {fraction * seconds:g} s" for fraction in MEMORY_READ_AT]
    heading("Soak: resident memory in MiB", "Process", *moments, "Growth")
    for name, sizes in memory.items():
        row(name, *[f"{size:.1f}" for size in sizes], f"{sizes[-1] - sizes[0]:+.1f}")


def _policy(share: float | None) -> dict[str, Any]:
    return fair_policy([INDEX], share) if share else fair_policy([INDEX], mode="shadow")


def _config(nodes: TwoNodes, share: float | None) -> dict[str, Any]:
    policies = {"people": _policy(share), "lottery": exposure_policy([LOTTERY])}
    addresses = {"upstream": nodes.urls, "listen": "127.0.0.1:0", "admin": "127.0.0.1:0"}
    return {**addresses, "workers": 2, "policies": policies}


async def _soak(
    nodes: TwoNodes, proxy: RunningProxy, seconds: float
) -> tuple[Traffic, dict[str, list[float]]]:
    began, shares = time.monotonic(), cycle(_SHARES)
    supervisor = psutil.Process(proxy.pid)
    survivor, victim = supervisor.children()
    memory: dict[str, list[float]] = {}

    async def until(fraction: float) -> None:
        await asyncio.sleep(began + fraction * seconds - time.monotonic())

    async def repeat(action: Callable[[], Awaitable[None]], period: float) -> None:
        while time.monotonic() < began + seconds:
            await asyncio.gather(action(), asyncio.sleep(period))

    async def reload() -> None:
        text = yaml.safe_dump(_config(nodes, next(shares)))
        await asyncio.to_thread(proxy.config.write_text, text)

    async def inject_faults() -> None:
        await until(WORKER_DIES_AT)
        victim.kill()
        await until(NODE_DIES_AT)
        await asyncio.to_thread(nodes.spare.kill)
        await asyncio.to_thread(nodes.restart_spare)

    async def read_memory() -> None:
        names = {supervisor: "Supervisor", survivor: "Worker that ran throughout"}
        for fraction in MEMORY_READ_AT:
            await until(fraction)
            for process in (supervisor, *supervisor.children()):
                sizes = memory.setdefault(names.get(process, "Replacement worker"), [])
                sizes.append(process.memory_info().rss / 2**20)

    revisions = {build_policy("people", _policy(share)).revision: share for share in _SHARES}
    async with aiohttp.ClientSession(proxy.url, timeout=aiohttp.ClientTimeout(30)) as session:
        traffic = Traffic(session, revisions)
        await asyncio.gather(
            *[repeat(traffic.search, SEARCH_SECONDS) for _ in range(SEARCHERS)],
            repeat(traffic.write, WRITE_SECONDS),
            repeat(reload, RELOAD_SECONDS),
            inject_faults(),
            read_memory(),
        )
    return traffic, memory


def _stored_serials(cluster: Client) -> Counter[int]:
    """How many documents hold each serial, asked of the cluster itself."""
    cluster.send("POST", f"/{WRITES}/_refresh")
    stored: Counter[int] = Counter()
    paging = {"size": 10_000, "sources": [{"serial": {"terms": {"field": "serial"}}}]}
    while True:
        body = {"size": 0, "aggs": {"all": {"composite": paging}}}
        page = cluster.send("POST", f"/{WRITES}/_search", body)["aggregations"]["all"]
        if not page["buckets"]:
            return stored
        stored.update({bucket["key"]["serial"]: bucket["doc_count"] for bucket in page["buckets"]})
        paging["after"] = page["after_key"]
