"""One run of the demo: cluster, data, proxy, and the same search with and without it."""

import json
import shlex
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

from rich.console import Console

from esfair.demo.client import Client
from esfair.demo.errors import DemoError
from esfair.demo.index import check_index_name, demo_index, exposure_alias
from esfair.demo.opensearch import local_opensearch
from esfair.demo.processes import log_tail
from esfair.demo.proxy import local_proxy
from esfair.demo.scenario import Scenario
from esfair.demo.stopping import Stopped
from esfair.demo.view import Answers, Json, print_comparison

USUAL_PORT = 9201
USUAL_ADMIN_PORT = 9202
# Exposure draws one order per viewer. Naming one makes the output repeat.
SEARCH = "_search?preference=demo"


def run_demo(
    scenario: Scenario,
    *,
    upstream: str | None,
    index: str,
    once: bool,
    progress: Callable[[str], None],
) -> None:
    check_index_name(index)
    alias = exposure_alias(index)
    with ExitStack() as running:
        if upstream is None:
            upstream = running.enter_context(local_opensearch(progress=progress))
        cluster = Client.from_url(upstream)
        progress(f"Loading {len(scenario.documents):,} documents into {cluster.url}/{index}")
        running.enter_context(demo_index(cluster, index, scenario))
        progress("Starting the proxy")
        config = {
            "upstream": cluster.url,
            "listen": f"127.0.0.1:{0 if once else _port(USUAL_PORT)}",
            "admin": f"127.0.0.1:{0 if once else _port(USUAL_ADMIN_PORT)}",
            "console": scenario.console,
            "policies": scenario.policies(index, alias),
        }
        proxy = running.enter_context(local_proxy(config))
        through_proxy = Client(proxy.url, cluster.authorization)
        answers = Answers(
            plain=_search(cluster, index, scenario),
            fair=_rescored(through_proxy, index, scenario, proxy.log),
            exposure=_rescored(through_proxy, alias, scenario, proxy.log),
        )
        print_comparison(Console(), scenario, answers)
        if once:
            return
        # Once the demo is up, a signal is the ordinary way to end it.
        with suppress(Stopped):
            print(
                "\nThe proxy is up. See the moves, the label and the explanations in a browser:\n\n"
                f"    http://localhost:{urlsplit(proxy.admin_url or '').port}/\n\n"
                f"Or try:\n\n{_curl_line(through_proxy, index, scenario)}\n\n"
                f"Search {alias} instead for the exposure order.\n"
                f"Plain results: {cluster.url}\n"
                f"Policy: {proxy.config}\n"
                "Press Ctrl-C to stop and remove everything.",
                flush=True,
            )
            while True:
                time.sleep(1)


def _search(server: Client, index: str, scenario: Scenario) -> Json:
    answer: Json = server.send("POST", f"/{index}/{SEARCH}", scenario.search)
    return answer


def _rescored(proxy: Client, index: str, scenario: Scenario, log: Path) -> Json:
    answer = _search(proxy, index, scenario)
    annotation = answer.get("fairness", {})
    if annotation.get("outcome") not in ("reordered", "unchanged"):
        cause = annotation.get("message", "no policy covers it.")
        raise DemoError(f"The proxy left the search plain: {cause}\n{log_tail(log)}")
    return answer


def _port(usual: int) -> int:
    """The usual port if it is free, else 0, which asks for any."""
    try:
        socket.create_server(("127.0.0.1", usual)).close()
    except OSError:
        return 0
    return usual


def _curl_line(proxy: Client, index: str, scenario: Scenario) -> str:
    login = ["-u", "USER"] if proxy.authorization else []  # curl asks for the password
    url = f"{proxy.url}/{index}/{SEARCH}&pretty"
    body = json.dumps(scenario.search, separators=(",", ":"))
    return shlex.join(
        ["curl", "-s", *login, url, "-H", "Content-Type: application/json", "-d", body]
    )
