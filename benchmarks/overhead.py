"""The proxy's own CPU and memory, with nginx serving canned responses in the cluster's place."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import psutil

from benchmarks import corpus
from benchmarks.contenders import HEADERS
from benchmarks.latency import FAIR, WOMEN
from benchmarks.tables import duration, heading, row, times
from esfair.demo.proxy import local_proxy
from integration.support.nginx import nginx, relaying_nginx

CONNECTIONS = 8
GIGABYTE = 1 << 30
_CANNED = """
    default_type application/json;
    root {folder};
    location ~ _search$ {{ error_page 405 =200 /page.json; return 405; }}
    # Only a proxied request is read to its end before it is answered.
    location = /upload {{
        proxy_pass http://127.0.0.1:$server_port/page.json;
        proxy_method GET; proxy_pass_request_body off; proxy_set_header Content-Length "";
    }}
"""


def run(scale: float) -> None:
    with _canned_cluster() as port:
        policies = {"profiles": {"groups": {"women": WOMEN}, "rescorer": FAIR}}
        config = {"upstream": f"http://127.0.0.1:{port}", "policies": policies}
        with (
            relaying_nginx(f"127.0.0.1:{port}") as (relay_port, relay_pid),
            local_proxy(config) as proxy,
        ):
            [worker] = psutil.Process(proxy.pid).children()
            contenders = [
                (f"http://127.0.0.1:{relay_port}/other/_search", relay_pid, None),
                (f"{proxy.url}/other/_search", worker.pid, None),
                (f"{proxy.url}/profiles/_search", worker.pid, "reordered"),
            ]
            _report_cpu(contenders, max(int(4000 * scale), CONNECTIONS))
            _report_memory(proxy.url, worker.pid)


@contextmanager
def _canned_cluster() -> Iterator[int]:
    """Its page has women only in the last places, so a policy has to move them up."""
    hits = [
        {"_index": "profiles", "_id": str(n), "_score": 9 - n / 7, "_source": profile}
        | {"fields": {"gender": ["f" if n >= 8 else "m"]}}
        for n, profile in enumerate(corpus.profiles(10))
    ]
    page = {"took": 1, "timed_out": False, "_shards": {"total": 2, "successful": 2, "failed": 0}}
    page["hits"] = {"total": {"value": 4321, "relation": "eq"}, "max_score": 9, "hits": hits}
    caps = {"fields": {"gender": {"keyword": {"aggregatable": True}}}}
    with tempfile.TemporaryDirectory(prefix="esfair-") as name:
        folder = Path(name)
        (folder / "page.json").write_text(json.dumps(page, separators=(",", ":")))
        for index in ("profiles", "other"):
            (folder / index).mkdir()
            (folder / index / "_field_caps").write_text(json.dumps({"indices": [index], **caps}))
        with (folder / "download").open("wb") as sparse:
            sparse.truncate(GIGABYTE)
        with nginx(_CANNED.format(folder=folder)) as (port, _):
            yield port


def _report_cpu(contenders: list[tuple[str, int, str | None]], requests: int) -> None:
    turns, spent = 5, [0.0] * len(contenders)
    for turn in range(turns + 1):
        for number, (url, pid, outcome) in enumerate(contenders):
            before = _cpu_seconds(pid)
            asyncio.run(_send_searches(url, requests, outcome))
            spent[number] += (_cpu_seconds(pid) - before) * (turn > 0)  # the first turn warms up
    by_nginx, passed, rescored = (seconds / turns / requests for seconds in spent)
    heading("Proxy CPU per 14 kB response", "Work", "CPU", "Against")
    row("nginx, passed through", duration(by_nginx), "")
    row("esfair, passed through", duration(passed), f"{times(passed / by_nginx)} nginx")
    row("esfair, reordered", duration(rescored), f"{times(rescored / passed)} its pass-through")


def _cpu_seconds(pid: int) -> float:
    spent = psutil.Process(pid).cpu_times()
    return float(spent.user + spent.system)


async def _send_searches(url: str, count: int, outcome: str | None) -> None:
    searches = corpus.searches()

    async def connection(session: aiohttp.ClientSession) -> None:
        for _ in range(count // CONNECTIONS):
            async with session.post(url, data=json.dumps(next(searches))) as response:
                await response.read()
                if (response.status, response.headers.get("X-Esfair-Outcome")) != (200, outcome):
                    raise RuntimeError(f"{url} answered {response.status}, {response.headers}")

    async with aiohttp.ClientSession(headers=HEADERS) as session:
        await asyncio.gather(*[connection(session) for _ in range(CONNECTIONS)])


def _report_memory(url: str, pid: int) -> None:
    process = psutil.Process(pid)
    heading("Resident memory of one worker", "When", "Peak")
    row("After the searches above", f"{process.memory_info().rss / 1e6:.0f} MB")
    for direction, peak in zip(("up", "down"), asyncio.run(_stream(url, process)), strict=True):
        row(f"While 1 GB streams {direction}", f"{peak / 1e6:.0f} MB")


async def _stream(url: str, process: psutil.Process) -> tuple[int, int]:
    uploading, downloading, received = [], [], 0

    async def upload() -> AsyncIterator[bytes]:
        for _ in range(1024):
            uploading.append(process.memory_info().rss)
            yield bytes(GIGABYTE // 1024)

    async with aiohttp.ClientSession(url, raise_for_status=True) as session:
        async with session.post("/upload", data=upload()) as response:
            await response.read()
        async with session.get("/download") as response:
            # Reading slowly is what would make a proxy without back pressure grow.
            async for chunk in response.content.iter_chunked(1 << 20):
                received += len(chunk)
                downloading.append(process.memory_info().rss)
    if (len(uploading), received) != (1024, GIGABYTE):
        raise RuntimeError("A gigabyte did not cross the proxy")
    return max(uploading), max(downloading)
