"""A fair page through esfair, against a plain page and an application that fetches the window."""

import asyncio
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean, median, quantiles
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from benchmarks import corpus
from benchmarks.contenders import HEADERS, Contender, take_turns
from benchmarks.tables import duration, heading, row, times
from esfair.demo.client import Client
from esfair.demo.loading import load_index
from esfair.demo.opensearch import local_opensearch
from esfair.demo.proxy import local_proxy
from integration.support.nginx import relaying_nginx

DOCUMENTS = 60_000
LARGE_DOCUMENTS = 15_000
CLIENTS = 32
Searches = Iterator[dict[str, Any]]

FAIR = {"type": "fair", "shares": {"women": 0.45}}
ALWAYS_MOVES = {"type": "fair", "shares": {"women": 0.95}}
EXPOSURE = {"type": "exposure", "constraint": "disparate_treatment"}
WOMEN = {"field": "gender", "values": ["f"]}
ONE_IN_24 = {"field": "age", "lt": 20}


@dataclass(frozen=True)
class Case:
    title: str
    rescorer: dict[str, Any]
    window: int = 100
    start: int = 0
    batch: int = 0
    index: str = "profiles"
    is_rare: bool = False
    rounds: int = 400

    @property
    def alias(self) -> str:
        return f"case-{CASES.index(self)}"

    def policy(self) -> dict[str, Any]:
        groups = {"women": ONE_IN_24 if self.is_rare else WOMEN}
        return {"groups": groups, "window": self.window, "rescorer": self.rescorer}


CASES = [
    Case("FA\\*IR, window 100", FAIR, rounds=2000),
    Case("FA\\*IR, window 1,000", FAIR, window=1000, rounds=300),
    Case("Exposure, window 100", EXPOSURE, rounds=1000),
    Case("Exposure, window 1,000", EXPOSURE, window=1000, rounds=300),
    Case("Exposure, window 20", EXPOSURE, window=20),
    Case("FA\\*IR, page 3", FAIR, start=20),
    Case("FA\\*IR, page 8", FAIR, start=70),
    Case("FA\\*IR, a page past the window", FAIR, start=100),
    Case("FA\\*IR, `_msearch` of 10", FAIR, batch=10, rounds=100),
    Case("FA\\*IR, documents of 20 kB", FAIR, index="long-profiles", rounds=300),
    Case("FA\\*IR that changes every page", ALWAYS_MOVES),
    Case("FA\\*IR for a group of one in 24", FAIR, is_rare=True),
]


def run(scale: float) -> None:
    with local_opensearch(heap="2g") as cluster:
        load(cluster)
        compare(cluster, CASES, scale)


def load(cluster: str) -> None:
    layout: dict[str, Any] = {"mappings": corpus.MAPPINGS, "shards": 2}
    load_index(cluster, "profiles", corpus.profiles(DOCUMENTS), **layout)
    load_index(cluster, "long-profiles", corpus.profiles(LARGE_DOCUMENTS, 20_000), **layout)
    for case in CASES:
        Client(cluster).send("PUT", f"/{case.index}/_alias/{case.alias}")


def compare(cluster: str, cases: Sequence[Case], scale: float) -> None:
    config = {"upstream": cluster, "policies": {case.alias: case.policy() for case in CASES}}
    searches = corpus.searches()
    with (
        local_proxy(config) as proxy,
        local_proxy(config, module="benchmarks.reference_proxy") as reference,
    ):

        def line_up(case: Case) -> list[Contender]:
            page = {"from": case.start, "size": 10}
            window = page if case.start >= case.window else {"size": case.window}
            entrants = [
                (cluster, page),
                (cluster, window),
                (reference.url, page),
                (proxy.url, page),
            ]
            return [Contender(url, case.alias, paging, case.batch) for url, paging in entrants]

        take_turns(line_up(CASES[0]), searches, int(2000 * scale))  # the JVM compiles
        results = [_measure(case, line_up(case), searches, scale) for case in cases]
        _report(cases, results)
        _report_unchanged(cluster, proxy.url, searches, scale)
        _report_under_load(line_up(CASES[0]), searches, scale)


def _measure(
    case: Case, four: list[Contender], searches: Searches, scale: float
) -> list[Contender]:
    take_turns(four, searches, 70 // (case.batch or 1))  # the proxy learns the policy's needs
    for contender in four:
        contender.reset()
    take_turns(four, searches, max(int(case.rounds * scale), 2))
    return four


def _report(cases: Sequence[Case], results: list[list[Contender]]) -> None:
    heading(
        "Mean latency, one client",
        *("Case", "Pages changed", "Plain", "Application", "Reference plan", "esfair"),
        *("Faster than the application", "Faster than the reference plan"),
    )
    for case, four in zip(cases, results, strict=True):
        _, application, reference, esfair = means = [mean(c.seconds) for c in four]
        changed = four[-1].outcomes.count("reordered") / len(four[-1].outcomes)
        ratios = times(application / esfair), times(reference / esfair)
        row(case.title, f"{changed:.0%}", *map(duration, means), *ratios)


def _report_unchanged(cluster: str, proxy: str, searches: Searches, scale: float) -> None:
    """Beside it, what any proxy adds, and what this one adds before it reads anything."""
    page, alias = {"size": 10}, CASES[0].alias
    with (
        relaying_nginx(urlsplit(cluster).netloc) as (port, _),
        local_proxy({"upstream": cluster, "policies": {}}) as bare,
    ):
        contenders = {
            "Plain": Contender(cluster, alias, page),
            "Through nginx": Contender(f"http://127.0.0.1:{port}", alias, page),
            "Through esfair, with no policy": Contender(bare.url, alias, page),
            "Through esfair, unchanged by FA\\*IR": Contender(proxy, alias, page),
        }
        take_turns(list(contenders.values()), searches, int(1500 * scale))
    heading("A page that needs no change", "Contender", "Median", "Against a plain search")
    plain = median(contenders["Plain"].seconds)
    for name, contender in contenders.items():
        timed = zip(contender.seconds, contender.outcomes, strict=True)
        seconds = median(seconds for seconds, outcome in timed if outcome != "reordered")
        row(name, duration(seconds), times(seconds / plain))


def _report_under_load(four: list[Contender], searches: Searches, scale: float) -> None:
    for _ in range(4):
        for contender in four:
            asyncio.run(_crowd(contender, searches, max(int(25 * scale), 1)))
    heading(f"FA\\*IR, window 100, {CLIENTS} clients at once", "Contender", "Median", "p99")
    for name, contender in zip(
        ("Plain", "Application", "Reference plan", "esfair"), four, strict=True
    ):
        p99 = quantiles(contender.seconds, n=100)[-1]
        row(name, duration(median(contender.seconds)), duration(p99))


async def _crowd(contender: Contender, searches: Searches, searches_each: int) -> None:
    async def client(session: aiohttp.ClientSession) -> None:
        for _ in range(searches_each):
            path, body = contender.request(searches)
            began = time.perf_counter()
            async with session.post(path, data=body) as response:
                contender.record(json.loads(await response.read()), time.perf_counter() - began)

    uncompressed = {**HEADERS, "Accept-Encoding": "identity"}
    async with aiohttp.ClientSession(contender.url, headers=uncompressed) as session:
        await asyncio.gather(*[client(session) for _ in range(CLIENTS)])
