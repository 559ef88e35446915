"""Workers, reloads, rollouts and shutdown, with real processes under load."""

import os
import select
import signal
import socket
import ssl
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import trustme
import yaml

from esfair.demo.proxy import local_proxy
from integration.support.observing import eventually, log_records, metric, workers
from integration.support.people import by_merit, exposure_policy, fair_policy
from integration.support.raw import open_socket
from integration.support.servers import http_server
from integration.support.web import Web, ids

QUERY = {"query": by_merit()}
ADMIN = {"admin": "127.0.0.1:0"}
MOST_SEARCHES = 5000


@pytest.fixture(scope="module", autouse=True)
def index(make_index):
    make_index("t-people")


def policy_file(cluster, share=0.5, **settings):
    policies = {"people": fair_policy(["t-people"], share, **settings)}
    config = {"upstream": cluster.url, "listen": "127.0.0.1:0", "workers": 2, **ADMIN}
    return yaml.safe_dump(config | {"policies": policies})


@contextmanager
def serving(path):
    with local_proxy(path) as process:
        proxy = Web(process.url)
        proxy.process = process
        yield proxy


@contextmanager
def under_load(proxy):
    """Counts the statuses of searches that are sent for as long as the block runs."""
    statuses, done = Counter(), threading.Event()

    def client():
        while not done.is_set() and statuses.total() < MOST_SEARCHES:
            statuses[proxy.send("POST", "/t-people/_search", QUERY).status] += 1

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(client) for _ in range(2)]
        try:
            yield statuses
        finally:
            done.set()
    for finished in clients:
        finished.result()


def served(proxy, key):
    """What the annotations say, over enough connections to reach every worker."""
    return {proxy.search("t-people", QUERY)["fairness"][key] for _ in range(16)}


def test_all_workers_give_a_viewer_one_order_and_their_counts_add_up(start_proxy):
    proxy = start_proxy({"people": exposure_policy(["t-people"])}, workers=3, **ADMIN)
    viewer = {"X-Esfair-Viewer": "viewer"}
    assert (
        len({tuple(ids(proxy.search("t-people", QUERY, headers=viewer))) for _ in range(60)}) == 1
    )
    assert metric(proxy, "searches_total", policy="people") == 60
    assert sum(bool(worker.net_connections()[2:]) for worker in workers(proxy)) == 3


@pytest.mark.parametrize("count", [1, 3])
def test_a_killed_worker_is_replaced_and_its_counts_survive(start_proxy, count):
    proxy = start_proxy({"people": fair_policy(["t-people"])}, workers=count, **ADMIN)
    served(proxy, "outcome")
    victim = workers(proxy)[0]
    victim.kill()
    victim.wait(10)
    assert served(proxy, "outcome") == {"reordered"}
    assert (metric(proxy, "worker_restarts_total"), len(workers(proxy))) == (1, count)
    assert metric(proxy, "searches_total") == 32


def test_a_second_proxy_cannot_share_the_address(start_proxy, tmp_path):
    first = start_proxy({}, workers=2)
    config = {"upstream": first.url, "listen": urlsplit(first.url).netloc, "workers": 2}
    (tmp_path / "p.yml").write_text(yaml.safe_dump(config | {"policies": {}}))
    command = [sys.executable, "-m", "esfair", "serve", "--config", tmp_path / "p.yml"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stderr.split(" on ")[0]) == (1, "Cannot listen")


def test_a_changed_file_reaches_every_worker_and_a_broken_one_reaches_none(cluster, tmp_path):
    path = tmp_path / "policy.yml"
    path.write_text(policy_file(cluster))
    with serving(path) as proxy:
        with under_load(proxy) as statuses:
            [first] = served(proxy, "revision")
            path.write_text(policy_file(cluster, 0.7))
            assert eventually(lambda: first not in served(proxy, "revision"))
            second = served(proxy, "revision")

            path.write_text(policy_file(cluster, windw=50))
            assert eventually(lambda: metric(proxy, "config_broken"))
            assert "did you mean 'window'" in log_records(proxy)[-1]["mistakes"][0]
        assert statuses.keys() == {200}
        for worker in workers(proxy):  # their replacements must not fall back to the first file
            worker.kill()
            worker.wait(10)
        assert served(proxy, "revision") == second

        path.write_text(policy_file(cluster, mode="shadow").replace("workers: 2", "workers: 5"))
        assert eventually(lambda: served(proxy, "outcome") == {"shadowed"})
        assert [record["keys"] for record in log_records(proxy) if "keys" in record] == [
            ["workers"]
        ]
        reloads = [metric(proxy, "reloads_total", result=r) for r in ("loaded", "refused")]
        assert (reloads, metric(proxy, "config_broken")) == ([2, 1], 0)


def test_sighup_and_a_config_map_swap_reload(cluster, tmp_path):
    for version, mode in (("one", "enforce"), ("two", "shadow")):
        (tmp_path / version).mkdir()
        (tmp_path / version / "policy.yml").write_text(policy_file(cluster, mode=mode))
    (tmp_path / "..data").symlink_to("one")
    (tmp_path / "policy.yml").symlink_to("..data/policy.yml")
    with serving(tmp_path / "policy.yml") as proxy, under_load(proxy) as statuses:
        os.kill(proxy.process.pid, signal.SIGHUP)
        assert eventually(lambda: metric(proxy, "reloads_total")) == 1
        (tmp_path / "..next").symlink_to("two")
        (tmp_path / "..next").rename(tmp_path / "..data")
        assert eventually(lambda: served(proxy, "outcome") == {"shadowed"})
    assert statuses.keys() == {200}


def test_a_reload_renews_both_certificates(start_proxy, tmp_path):
    authority, file = trustme.CA(), tmp_path / "server.pem"
    secured = {"address": "127.0.0.1:0", "cert_file": str(file)}

    def issue():
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(file)
        return certificate.cert_chain_pems[0].bytes().decode()

    first = issue()
    process = start_proxy({}, listen=secured, admin=secured).process
    addresses = [("127.0.0.1", urlsplit(url).port) for url in (process.url, process.admin_url)]
    assert set(map(ssl.get_server_certificate, addresses)) == {first}
    second = issue()
    os.kill(process.pid, signal.SIGHUP)
    assert eventually(lambda: set(map(ssl.get_server_certificate, addresses)) == {second})


def test_a_reload_changes_the_idle_time_out_of_new_connections(start_proxy):
    proxy = start_proxy({})
    with proxy.process.config.open("a") as file:
        file.write("limits: {client_timeout: 100ms}\n")

    def drops_an_idle_connection():
        with open_socket(proxy) as idle:
            return bool(select.select([idle], [], [], 1)[0])

    assert eventually(drops_an_idle_connection)


def test_a_rollout_enforces_for_a_stable_and_growing_share_of_viewers(start_proxy):
    def enforced(rollout, body):
        proxy = start_proxy({"people": fair_policy(["t-people"], rollout=rollout)})
        lines = [line for n in range(500) for line in ({"preference": f"viewer-{n}"}, body)]
        responses = proxy.ok("POST", "/t-people/_msearch", lines)["responses"]
        return {n for n, r in enumerate(responses) if r["fairness"]["outcome"] != "shadowed"}

    tenth = enforced(0.1, QUERY | {"_source": False})
    assert 30 < len(tenth) < 70
    assert enforced(0.1, {"size": 1}) == tenth < enforced(0.5, {"size": 1})


@pytest.mark.parametrize("finishes", [True, False])
def test_sigterm_drains_within_its_deadline_and_exits_0(tmp_path, finishes):
    with http_server(lambda request, handler: handler.reply(200, request.body)) as upstream:
        config = {"upstream": upstream.url, "listen": "127.0.0.1:0", "policies": {}, "workers": 2}
        config["limits"] = {"drain_timeout": 30 if finishes else 0.5}
        (tmp_path / "p.yml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "esfair", "serve", "--config", tmp_path / "p.yml"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            address = urlsplit(process.stdout.readline().split()[-1])
            with socket.create_connection((address.hostname, address.port), timeout=30) as writer:
                head = b"POST /_bulk HTTP/1.1\r\nHost: p\r\nExpect: 100-continue\r\n"
                writer.sendall(head + b"Content-Length: 8\r\n\r\nhalf")
                assert writer.recv(100).startswith(b"HTTP/1.1 100")
                process.terminate()
                assert eventually(lambda: is_refused(address))
                if finishes:
                    writer.sendall(b"rest")
                answer = writer.makefile("rb").read()
            assert answer.endswith(b"halfrest") if finishes else answer == b""
            assert process.wait(30) == 0


def is_refused(address):
    with socket.socket() as probe:
        return probe.connect_ex((address.hostname, address.port)) != 0


def test_workers_end_when_their_supervisor_is_killed(start_proxy):
    proxy = start_proxy({}, workers=2)
    assert proxy.send("GET", "/").status == 200
    os.kill(proxy.process.pid, signal.SIGKILL)
    assert eventually(lambda: is_refused(urlsplit(proxy.url)))
